"""Matches a visitor against a short URL's rules. The first rule that matches wins."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from werkzeug.datastructures import LanguageAccept
from werkzeug.http import parse_accept_header

from models import RoutingRule, ShortUrl
from shorturls import classify, geoip
from web import proxies

MAX_RULES = 50
SYSTEMS = {
    "ios": "iOS",
    "android": "Android",
    "windows": "Windows",
    "macos": "macOS",
    "linux": "Linux",
}
DEVICES = {"phone": "Phone", "tablet": "Tablet", "desktop": "Desktop"}


class Visitor(NamedTuple):
    """What rules can ask about. What is unknown is empty, and matches no rule that asks."""

    os: str = ""
    device: str = ""
    country: str = ""
    language: str = ""  # The most preferred one, in lower case.


class Outcome(NamedTuple):
    """Where a percentage of alike visitors goes. Rules count from 1; None is the main target."""

    rule: int | None
    url: str
    share: int


def choose(rules: Sequence[RoutingRule], seed: str, environ: WSGIEnvironment) -> int | None:
    """The index of a request's rule. `seed` makes each short URL split its visitors anew."""
    address = proxies.visitor_address(environ)[: classify.MAX_VALUE_LENGTH]
    user_agent = environ.get("HTTP_USER_AGENT", "")[: classify.MAX_HEADER_LENGTH]
    languages = environ.get("HTTP_ACCEPT_LANGUAGE", "")[: classify.MAX_VALUE_LENGTH]
    visitor = Visitor(*_platform(user_agent), geoip.locate(address)[1], _language(languages))
    position = None
    for index, reach in _matches(rules, visitor):
        if reach < 100 and position is None:
            position = _position(seed, address, user_agent)
        if position is None or position < reach:
            return index
    return None


def outcomes(short_url: ShortUrl, visitor: Visitor) -> list[Outcome]:
    """Where such visitors go: to one place, or to several if a rule takes a share."""
    found, taken = [], 0
    for index, reach in _matches(short_url.rules, visitor):
        found.append(Outcome(index + 1, short_url.rules[index].url, reach - taken))
        taken = reach
    rest = short_url.active_fallback or short_url.url
    return found if taken == 100 else [*found, Outcome(None, rest, 100 - taken)]


def _matches(rules: Sequence[RoutingRule], visitor: Visitor) -> Iterator[tuple[int, int]]:
    """Each matching rule's index, with the percentage that it and those before it take."""
    os, device, country, language = visitor
    reach = 0
    for index, rule in enumerate(rules):
        if (
            (not rule.os or os in rule.os)
            and (not rule.device or device in rule.device)
            and (not rule.country or country in rule.country)
            and (not rule.language or _speaks(language, rule.language))
        ):
            reach = min(reach + (rule.share or 100), 100)
            yield index, reach
            if reach == 100:
                return


@lru_cache(maxsize=1024)
def _speaks(language: str, wanted: tuple[str, ...]) -> bool:
    """`de` takes `de-at` too, as in RFC 4647's basic filtering."""
    return any(f"{language}-".startswith(f"{each.lower()}-") for each in wanted)


def _position(seed: str, address: str, user_agent: str) -> int:
    """A number from 0 to 99 that is the same on each of a visitor's visits, without a cookie."""
    machine = proxies.machine(address) if ":" in address else address
    digest = blake2b(f"{seed} {machine} {user_agent}".encode(errors="replace"), digest_size=8)
    return int.from_bytes(digest.digest()) % 100


@lru_cache(maxsize=4096)
def _platform(user_agent: str) -> tuple[str, str]:
    system, device = classify.system_and_device(user_agent)
    os = system.lower()
    if os not in SYSTEMS:  # Linux has the name of its distribution.
        os = "linux" if device == "Desktop" and "Linux" in user_agent else ""
    return os, "phone" if device == "Mobile" else device.lower()


@lru_cache(maxsize=1024)
def _language(header: str) -> str:
    # In order of quality, and among equals as they were sent.
    best = next(
        (tag for tag, quality in parse_accept_header(header, LanguageAccept) if quality), ""
    )
    return best.lower().replace("_", "-")
