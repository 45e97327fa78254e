"""Tells mail scanners that pose as browsers from people, by their behaviour.

Each signal is also shown by some people, so a click is a scanner's only with two. One of them may
be a burst, which shows only at its third link: its earlier clicks are then judged again.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from models import DAY, Click
from shorturls.generations import Generations
from shorturls.networks import CLOUD, MAIL

V = TypeVar("V")

BURST = "burst"
HEAD = "head_first"
NO_LANGUAGE = "no_language"
OLD_BROWSER = "old_browser"

BURST_SECONDS = 10  # For three links.
SLOW_BURST_SECONDS = 60  # Gateways add delays. It applies with a signal that people seldom show.
HEAD_SECONDS = 30
HANDOVER_SECONDS = 8  # From a mail network's HEAD to the GET that a cloud sends for it.
AT_CLICK_SECONDS = 1  # From its HEAD to the GET of the person whose click caused it.
MAX_WRITES = 20_000  # To each generation of each memory, which bounds its size.

_CHROME = re.compile(r"\(Windows NT .* Chrome/(\d{1,4})\.")
_CHROME_100 = datetime(2022, 3, 29, tzinfo=UTC).timestamp()
_RELEASE_INTERVAL = 30.5 * DAY
_OLD_RELEASES = 40

# The last three different short URLs, the newest first, each as its id and when it was opened.
_Links = tuple[int, float, int, float, int, float]
_NEVER = float("-inf")
_NO_LINKS: _Links = (0, _NEVER, 0, _NEVER, 0, _NEVER)


class _Memory(Generations[V]):
    """Keeps a value for some seconds at least, unless too many others are written meanwhile.

    It counts writes and not keys, since a value may grow with each write.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__(MAX_WRITES)
        self._seconds, self._rotates_at, self._writes = seconds, 0.0, 0

    def write(self, key: int, value: V, at: float) -> None:
        self._writes += 1
        if at > self._rotates_at or self._writes > self._max_size:
            self.rotate()
            self._rotates_at, self._writes = at + self._seconds, 0
        self._newer[key] = value


@dataclass(slots=True)
class Suspect:
    """A request that shows a signal. Its caller sets `click`, which a burst may yet change."""

    at: float
    signals: list[str]
    click: Click | None = None
    earlier: list["Suspect"] | None = None  # The suspects that this one has proved scanners.

    @property
    def is_scanner(self) -> bool:
        return len(self.signals) > 1

    @property
    def reason(self) -> str:
        return " ".join(self.signals)


@dataclass(slots=True)
class _Address:
    """What the suspects from one address have done. Its other visitors are no part of it."""

    links: _Links = _NO_LINKS
    burst_at: float = _NEVER
    undecided: list[Suspect] = field(default_factory=list)


class Detector:
    """Remembers the last minute's requests, in memory only."""

    MAX_UNDECIDED = 200  # For each address.

    def __init__(self) -> None:
        self._browsers: _Memory[_Links] = _Memory(BURST_SECONDS)
        self._addresses: _Memory[_Address] = _Memory(SLOW_BURST_SECONDS)
        self._heads: _Memory[float] = _Memory(HEAD_SECONDS)
        self._unanswered: _Memory[list[float]] = _Memory(HANDOVER_SECONDS)
        self._last_head_at = _NEVER

    def note_head(self, link: int, at: float, address: str, user_agent: str, network: str) -> None:
        self._last_head_at = at
        self._heads.write(hash((address, link)), at, at)
        self._heads.write(hash((address, user_agent)), at, at)
        if network == MAIL:
            self._heads.write(hash((MAIL, link)), at, at)
            times = self._unanswered.get(link) or []
            self._unanswered.write(link, [*times[-self.MAX_UNDECIDED :], at], at)

    def observe(
        self,
        link: int,
        at: float,
        address: str,
        user_agent: str,
        network: str,
        has_language: bool,
        has_referrer: bool,
    ) -> Suspect | None:
        """Judge a request with a browser's User-Agent; None if it shows no signal."""
        if network or not has_language or at - self._last_head_at < HEAD_SECONDS:
            signals = [network] if network else []
            if not has_language:
                signals.append(NO_LANGUAGE)
            if self._follows_head(link, at, address, user_agent, network, has_referrer):
                signals.append(HEAD)
            if network and _chrome_version(user_agent) < _current_chrome(at) - _OLD_RELEASES:
                signals.append(OLD_BROWSER)
            # Tabs opened from a page or on a phone, through a VPN or a cloud desktop, are no burst.
            if signals == [CLOUD] and (has_referrer or "Mobile" in user_agent):
                return Suspect(at, signals)
            if signals:
                return self._follow(Suspect(at, signals), link, address)
            # Safe Links also sends HEAD when a person clicks. That one counts against nobody.
            if (times := self._unanswered.get(link)) and at - times[-1] < AT_CLICK_SECONDS:
                times.pop()
        # By browser, as different people in one office open different links at the same time.
        key = hash((address, user_agent))
        links = _with_link(self._browsers.get(key) or _NO_LINKS, link, at)
        self._browsers.write(key, links, at)
        return Suspect(at, [BURST]) if 0 <= at - links[5] < BURST_SECONDS else None

    def _follows_head(
        self, link: int, at: float, address: str, user_agent: str, network: str, has_referrer: bool
    ) -> bool:
        """Whether a HEAD just before was this visitor's.

        Microsoft sends HEAD from its mail network, and GET from another address as Windows. A busy
        link gets such HEADs all the time, so each counts against only one request from a cloud.
        """
        if at - self._last_head_at >= HEAD_SECONDS:
            return False
        handed_over = False
        if network and not has_referrer and "Windows" in user_agent:
            times = self._unanswered.get(link)
            handed_over = bool(times and at - times.pop() < HANDOVER_SECONDS)
        return (
            handed_over
            or self._had_head((address, link), at)
            or self._had_head((address, user_agent), at)
            or (network == MAIL and self._had_head((MAIL, link), at))
        )

    def _had_head(self, key: tuple[str, object], at: float) -> bool:
        return 0 <= at - (self._heads.get(hash(key)) or _NEVER) < HEAD_SECONDS

    def _follow(self, suspect: Suspect, link: int, address: str) -> Suspect:
        at, key = suspect.at, hash(address)
        known = self._addresses.get(key) or _Address()
        self._addresses.write(key, known, at)
        known.links = _with_link(known.links, link, at)
        seconds = BURST_SECONDS if suspect.signals == [CLOUD] else SLOW_BURST_SECONDS
        if 0 <= at - known.links[5] < seconds:
            known.burst_at = at
        if 0 <= at - known.burst_at < SLOW_BURST_SECONDS:
            suspect.earlier = [one for one in known.undecided if at - one.at < SLOW_BURST_SECONDS]
            known.undecided = []
            for each in (suspect, *suspect.earlier):
                each.signals.append(BURST)
        elif not suspect.is_scanner:
            known.undecided.append(suspect)
            del known.undecided[: -self.MAX_UNDECIDED]
        return suspect


def _with_link(links: _Links, link: int, at: float) -> _Links:
    first, first_at, second, second_at, third, third_at = links
    if link == first:
        return link, at, second, second_at, third, third_at
    if link == second:
        return link, at, first, first_at, third, third_at
    return link, at, first, first_at, second, second_at


@lru_cache(maxsize=256)
def _chrome_version(user_agent: str) -> float:
    """Of Chrome on Windows, which updates itself; infinity for any other browser."""
    found = _CHROME.search(user_agent)
    return int(found[1]) if found else float("inf")


def _current_chrome(at: float) -> float:
    return 100 + (at - _CHROME_100) / _RELEASE_INTERVAL
