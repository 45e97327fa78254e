"""Turns a request into a `Click`: its kind, whether it is a repeat, its location and referrer."""

import re
from functools import lru_cache
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from models import BOT, PERSON, SCANNER, Click
from shorturls import geoip, recorder, scanners, user_agents, utm, visitors
from shorturls.generations import Generations
from web import proxies

REPEAT_SECONDS = 30
MAX_REMEMBERED = 250_000  # In each of the two generations: 30 seconds of 8,000 new visitors each.

MAX_HEADER_LENGTH = 500
MAX_VALUE_LENGTH = 100

_NO_CAMPAIGN = ("",) * len(utm.NAMES)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A referrer's credentials, query and fragment, any of which may hold a secret.
_PRIVATE_PARTS = re.compile(r"(?<=://)[^/?#]*@|[?#].*")


class Repeats:
    """Remembers recent visitors, to tell a first click from a repeat."""

    def __init__(self, max_size: int = MAX_REMEMBERED) -> None:
        self._last_seen: Generations[float] = Generations(max_size)
        self._resets: dict[int, int] = {}

    def is_first(self, short_url_id: int, address: str, at: float) -> bool:
        key = hash((short_url_id, address, self._resets.get(short_url_id)))
        last = self._last_seen.get(key)
        self._last_seen.put(key, at)
        return not address or last is None or not 0 <= at - last < REPEAT_SECONDS

    def forget(self, short_url_id: int) -> None:
        self._resets[short_url_id] = self._resets.get(short_url_id, 0) + 1


class LiveRepeats(Repeats):
    """Repeats of clicks that arrive in real time, which are also forgotten as time passes."""

    _rotates_at = 0.0

    def is_first(self, short_url_id: int, address: str, at: float) -> bool:
        if at > self._rotates_at:
            self._rotates_at = at + REPEAT_SECONDS
            self._last_seen.rotate()
        return super().is_first(short_url_id, address, at)


_live = LiveRepeats()
_posted = Repeats(max_size=20_000)
_detector = scanners.Detector()


def kind_of(environ: WSGIEnvironment) -> str:
    """PERSON, BOT or PREVIEW. It has no side effects."""
    kind = _agent(environ.get("HTTP_USER_AGENT", "")[:MAX_HEADER_LENGTH])[0]
    # A browser marks its prefetches; Sec-Purpose exists for nothing else.
    if kind is PERSON and (
        environ["REQUEST_METHOD"] == "HEAD"
        or "HTTP_SEC_PURPOSE" in environ
        or "HTTP_PURPOSE" in environ
        or "HTTP_X_PURPOSE" in environ
        or "HTTP_X_MOZ" in environ
    ):
        return BOT
    return kind


def system_and_device(user_agent: str) -> tuple[str, str]:
    """As statistics name them. A bot has neither."""
    return _agent(user_agent)[1][2:]


def is_prefetch(environ: WSGIEnvironment) -> bool:
    """Whether a browser means to keep the answer, and use it if the person then clicks."""
    names = ("HTTP_SEC_PURPOSE", "HTTP_PURPOSE", "HTTP_X_MOZ")
    return any("prefetch" in environ.get(name, "") for name in names)


def live(
    environ: WSGIEnvironment,
    short_url_id: int,
    target: str,
    kind: str,
    at: float,
    *,
    judged: bool = False,
) -> Click:
    """The click to store for a request. A browser may prove a scanner, unless it was `judged`."""
    address = proxies.visitor_address(environ)[:MAX_VALUE_LENGTH]
    user_agent = environ.get("HTTP_USER_AGENT", "")[:MAX_HEADER_LENGTH]
    place, network = geoip.describe(address)
    suspect, reason, unique, visitor = None, "", 0, 0
    if kind == PERSON:
        if not judged:
            suspect = _observe(environ, short_url_id, at, address, user_agent, network)
        if suspect and suspect.is_scanner:
            kind, reason = SCANNER, suspect.reason
        else:
            unique = int(_live.is_first(short_url_id, address, at))
            visitor = visitors.today.count(short_url_id, address, user_agent, at)
    elif environ["REQUEST_METHOD"] == "HEAD":
        _detector.note_head(short_url_id, at, address, user_agent, network)
    click = _click(
        (short_url_id, at, kind, unique, *place),
        user_agent,
        environ.get("HTTP_REFERER", ""),
        environ.get("QUERY_STRING", ""),
        (target, reason, visitor),
    )
    if suspect:
        suspect.click = click
    return click


def shows_signal(environ: WSGIEnvironment, short_url_id: int, target: str, at: float) -> bool:
    """Judge a browser under a click limit, where a single signal leads to the button.

    Its request is stored only if it proves a scanner's: a person counts when they press. Yields.
    """
    address = proxies.visitor_address(environ)[:MAX_VALUE_LENGTH]
    user_agent = environ.get("HTTP_USER_AGENT", "")[:MAX_HEADER_LENGTH]
    suspect = _observe(environ, short_url_id, at, address, user_agent, geoip.describe(address)[1])
    if suspect:
        suspect.click = live(environ, short_url_id, target, SCANNER, at)
        if suspect.is_scanner:
            recorder.record(suspect.click._replace(reason=suspect.reason))
    return suspect is not None


def posted(
    short_url_id: int,
    at: float,
    address: str,
    user_agent: str | None,
    referrer: str,
    query: str,
    target: str = "",
) -> Click:
    """A click counted elsewhere. Where no User-Agent was recorded, it is taken for a person's."""
    agent = (user_agent or "")[:MAX_HEADER_LENGTH]
    kind = PERSON if user_agent is None else _agent(agent)[0]
    unique = visitor = 0
    if kind == PERSON:
        unique = int(_posted.is_first(short_url_id, address, at))
        visitor = visitors.today.count_posted(short_url_id, address, agent, at)
    head = (short_url_id, at, kind, unique, *geoip.locate(address[:MAX_VALUE_LENGTH]))
    return _click(head, agent, referrer, query, (target, "", visitor))


def forget_repeats(short_url_id: int) -> None:
    """After a reset, nobody's next click on this short URL is a repeat."""
    _live.forget(short_url_id)
    _posted.forget(short_url_id)
    visitors.today.forget_posted()


def _observe(
    environ: WSGIEnvironment, link: int, at: float, address: str, user_agent: str, network: str
) -> scanners.Suspect | None:
    """Ask the detector, and set apart the earlier clicks that this one has proved a scanner's."""
    language, referrer = "HTTP_ACCEPT_LANGUAGE" in environ, "HTTP_REFERER" in environ
    suspect = _detector.observe(link, at, address, user_agent, network, language, referrer)
    if suspect and suspect.earlier:
        for earlier in suspect.earlier:
            if click := earlier.click:
                visitors.today.discard([click.visitor])
                recorder.set_apart(click._replace(reason=earlier.reason))
        suspect.earlier = None
    return suspect


def _click(
    head: tuple[int, float, str, int, str, str, str],
    user_agent: str,
    referrer: str,
    query: str,
    tail: tuple[str, str, int],
) -> Click:
    target = tail[0]
    tagged = "utm_" in query or "utm_" in target
    campaign = _campaign(target, query[: utm.MAX_QUERY_LENGTH]) if tagged else _NO_CAMPAIGN
    agent, source = _agent(user_agent)[1], _referrer(referrer[:MAX_HEADER_LENGTH])
    return Click._make((*head, *agent, *source, *campaign, *tail))


@lru_cache(maxsize=4096)
def _agent(header: str) -> tuple[str, tuple[str, str, str, str]]:
    user_agent = _printable(header)
    kind, browser, system, device = user_agents.describe(user_agent)
    return kind, (user_agent, browser, system, device)


@lru_cache(maxsize=2048)
def _referrer(header: str) -> tuple[str, str]:
    """The referrer, and the site that it is ranked under."""
    referrer = _PRIVATE_PARTS.sub("", _printable(header))
    try:
        site = urlsplit(referrer).hostname
    except ValueError:
        site = None
    return referrer, (site.removeprefix("www.") if site else referrer)[:MAX_VALUE_LENGTH]


@lru_cache(maxsize=512)
def _campaign(target: str, query: str) -> tuple[str, ...]:
    return tuple(_printable(value[:MAX_VALUE_LENGTH]) for value in utm.values(target, query))


def _printable(text: str) -> str:
    return (text if text.isprintable() else _UNPRINTABLE.sub(" ", text)).strip()
