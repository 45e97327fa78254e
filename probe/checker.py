"""Ask for an address as a browser would, and judge what comes back."""

import random
import re
import string
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from enum import IntEnum
from http.cookiejar import CookieJar
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import settings
import urls
from extract.links import links
from models import FetchError, Link, LinkKind, Verdict
from parsing import Document
from probe import forwards, hosts, verdicts
from probe.client import ANY, HTML, IMAGE, Client
from probe.deadpages import Proof
from probe.fragments import Places
from probe.reading import Likeness
from probe.response import Response, media_type
from probe.verdicts import Judgement
from runtime import cpu

T = TypeVar("T")

_OPENING, _WHOLE_PAGE = 512 * 1024, 10 * 1024 * 1024
_WORTH_DRAINING = 64 * 1024  # Reading so much costs less than a new connection.
_JUDGED_IN_PLACE = 64 * 1024  # Parsing so much costs less than a trip to the CPU thread.
_GLANCE, _LONG_LOOK = 2.0, 8.0
_MAX_FORWARDS = 8
_PAUSES = (0.5, 2.5)
_RATE_LIMITED_TRIES = 4
_ACCEPT = {
    LinkKind.IMAGE: IMAGE,
    LinkKind.STYLESHEET: "text/css,*/*;q=0.1",
    LinkKind.SCRIPT: ANY,
    LinkKind.MEDIA: ANY,
}
_SECTION = re.compile(r"https?://[^/]+/(?:[A-Za-z_-]+/(?=[^?]))?")

# One at a time on the CPU thread, so that a preview never queues behind hundreds of links.
cpu_turn = threading.Lock()


class Need(IntEnum):
    """How much is wanted of a page; each includes those before it."""

    GLANCE = 0
    PLACES = 1
    LINKS = 2
    PAGE = 3  # The answer and its document, in place of the links.


@dataclass(frozen=True, slots=True)
class Visit:
    """The outcome of one try at one address."""

    judgement: Judgement
    places: Places | None = None  # If they were asked for, and it is a page.
    links: list[Link] | None = field(default=None, repr=False)  # Likewise.
    response: Response | None = None
    document: Document | None = field(default=None, repr=False)

    def of(self, url: str) -> Judgement:
        """The judgement of one of the links that differ only in their fragment."""
        fragment = url.partition("#")[2]
        if self.judgement.verdict is not Verdict.OK or not (
            self.places and self.places.lack(fragment)
        ):
            return self.judgement
        return verdicts.without_place(self.judgement, unquote(fragment))


class _Sample(NamedTuple):
    url: str
    likeness: Likeness | None


def pause_before_retry(judgement: Judgement, tries: int) -> float | None:
    """Seconds to wait after `tries` tries, or None if the judgement stands."""
    if not judgement.passing:
        return None
    asked = judgement.retry_after
    if asked is not None and asked * tries > hosts.LONGEST_PAUSE:
        return None
    if judgement.code == "rate_limited":
        return 0.0 if tries < _RATE_LIMITED_TRIES else None  # The host's queue does the waiting.
    if tries > (1 if judgement.code == "timeout" else len(_PAUSES)):
        return None
    return max(asked or 0, _PAUSES[tries - 1])


class Checker:
    """Make one for each run: it remembers what sites answer for addresses that do not exist."""

    def __init__(self, client: Client, timeout: float | None = None) -> None:
        self.cancelled = threading.Event()
        self._client = client
        self._timeout = timeout or settings.get().link_timeout
        self._samples: dict[str, Future[_Sample | None]] = {}
        self._nonsense = "".join(random.choices(string.ascii_lowercase, k=20))

    def check(self, url: str, kind: LinkKind = LinkKind.ANCHOR) -> Judgement:
        """Judge one link, waiting out passing faults."""
        address, _, fragment = url.partition("#")
        tries = 1
        while True:
            judgement = self.visit(address, kind, Need.PLACES if fragment else Need.GLANCE).of(url)
            if (pause := pause_before_retry(judgement, tries)) is None:
                return judgement
            time.sleep(pause)
            tries += 1

    def visit(self, url: str, kind: LinkKind, need: Need = Need.GLANCE) -> Visit:
        """Try an address, which has no fragment, once."""
        cookies = CookieJar()
        trail = [url]
        while True:
            try:
                response = self._get(trail[-1], kind, cookies, whole=need > Need.GLANCE)
            except FetchError as fault:
                final_url = trail[-1] if len(trail) > 1 else None
                return Visit(replace(verdicts.of_fault(fault), final_url=final_url))
            visit, onward = compute(response, _examine, response, url, kind, need)
            if onward is None:
                if need is Need.PAGE:
                    visit = replace(visit, response=response)
                return replace(visit, judgement=self.settle(visit.judgement, response, url))
            if trail.count(onward) > 1 or len(trail) > _MAX_FORWARDS:
                return Visit(verdicts.conclude(Verdict.BROKEN, "redirect_loop", url, response))
            trail.append(onward)

    def settle(self, judgement: Judgement, response: Response, asked: str) -> Judgement:
        """Put a judgement's suspicion, if any, to the test. That takes up to two requests."""
        suspicion = judgement.suspicion
        if suspicion is None or not self._proven(suspicion.proof, response, asked):
            return judgement
        return verdicts.conclude(Verdict.BROKEN, suspicion.code, asked, response, suspicion.quote)

    def _proven(self, proof: Proof, response: Response, asked: str) -> bool:
        section = _SECTION.match(asked)
        made_up = self._sample(section[0] + self._nonsense) if section else None
        if made_up is None:
            return False
        if proof is Proof.SAME_DESTINATION:
            return made_up.url.partition("?")[0] == response.url.partition("?")[0]
        own = compute(response, _likeness, response)
        if not (own and made_up.likeness and own.matches(made_up.likeness)):
            return False
        if proof is Proof.SAME_PAGE:
            return True
        home = self._sample(urls.resolve(response.url, "/") or asked)
        return bool(home and not (home.likeness and own.matches(home.likeness)))

    def _sample(self, url: str) -> _Sample | None:
        mine: Future[_Sample | None] = Future()
        if self._samples.setdefault(url, mine) is mine:
            sample = None
            try:
                response = self._get(url, LinkKind.ANCHOR, None, whole=False)
                sample = _Sample(response.url, compute(response, _likeness, response))
            except FetchError:
                pass
            finally:
                mine.set_result(sample)
        return self._samples[url].result()

    def _get(self, url: str, kind: LinkKind, cookies: CookieJar | None, whole: bool) -> Response:
        def limit(headers: Mapping[str, str]) -> int:
            if media_type(headers) in verdicts.HTML_TYPES:
                return _WHOLE_PAGE if whole else _OPENING
            length = headers.get("content-length", "")
            small = length.isdecimal() and len(length) < 9 and int(length) <= _WORTH_DRAINING
            return _WORTH_DRAINING if small else 0

        return self._client.get(
            url,
            timeout=self._timeout,
            limit=limit,
            accept=_ACCEPT.get(kind, HTML),
            cookies=cookies,
            background=True,
            glance=_LONG_LOOK if whole else _GLANCE,
            cancelled=self.cancelled,
        )


def compute(response: Response, function: Callable[..., T], *args: object) -> T:
    """Do work whose cost grows with the answer, without stalling other requests."""
    if len(response.body) <= _JUDGED_IN_PLACE:
        return function(*args)
    with cpu_turn:
        return cpu.run(function, *args)


def _likeness(response: Response) -> Likeness | None:
    page = verdicts.read(response)
    return page.likeness if page else None


def _examine(
    response: Response, asked: str, kind: LinkKind, need: Need
) -> tuple[Visit, str | None]:
    """What the answer shows, and where it sends a browser next."""
    page = verdicts.read(response)
    judgement = verdicts.judge(response, page, asked=asked, kind=kind)
    if page is None or judgement.verdict is not Verdict.OK or kind in verdicts.FILES:
        return Visit(judgement), None
    if onward := forwards.target(response, page):
        return Visit(judgement), onward
    # A redirect's own fragment replaces the link's, and half a page proves nothing.
    knowable = need >= Need.PLACES and not response.truncated and "#" not in response.url
    found = links(page.document) if need is Need.LINKS else None
    document = page.document if need is Need.PAGE else None
    return Visit(judgement, Places(page) if knowable else None, found, document=document), None
