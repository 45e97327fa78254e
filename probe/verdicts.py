"""Pure judges: from a fault or an answer to what a person with a browser would find."""

import re
from dataclasses import dataclass, replace

import parsing
import urls
from extract.text import tidy
from models import FetchError, LinkKind, Verdict
from probe import deadpages, faults, walls
from probe.deadpages import Proof, Suspicion
from probe.reading import Reading
from probe.response import PASSING_STATUSES, Response

HTML_TYPES = ("text/html", "application/xhtml+xml", "")
FILES = (LinkKind.IMAGE, LinkKind.SCRIPT, LinkKind.STYLESHEET)

_HARD_EVIDENCE = frozenset({"not_found", "server_error", "dns", "refused"})
_NOT_ASKED = frozenset({"private_address", "domain_not_allowed", "url_scheme"})
_TURNED_AWAY = frozenset({402, 403, 406, 412, 418, 423, 451, 511})
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype html|html|head|body|h1|p>)", re.I
)
_START = 200  # Bytes.
_REASONS = {
    "ok": "It works.",
    "not_found": "The server says that there is nothing at this address.",
    "server_error": "The server fails with an error of its own.",
    "http_error": "The server rejects the request.",
    "soft_404": "The server answers with a “not found” page, though its status claims success.",
    "parked": "The site is gone: its domain is parked, for sale or shows a placeholder.",
    "redirect_home": "It lands on a front page instead of the page that it names.",
    "redirect_loop": "The page forwards in a loop and never arrives anywhere.",
    "wrong_type": "What the server sends is not the image, script or stylesheet that is needed.",
    "fragment": "The page is there, but the part that the link points to is not.",
    "login": "It asks for a sign-in, so it could not be checked.",
    "forbidden": "The server turns the checker away; it may work in a browser.",
    "bot_wall": "A bot check stands in the way; it may work in a browser.",
    "rate_limited": "The server keeps asking for fewer requests, so it could not be checked.",
}


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    code: str  # Stable: a key of _REASONS, or a FetchError's.
    reason: str
    http_status: int | None = None
    error: str | None = None  # The server's, the page's or the network's own words.
    final_url: str | None = None  # Set if the link redirects.
    passing: bool = False  # Another try may end differently.
    retry_after: float | None = None
    suspicion: Suspicion | None = None  # On an `ok` that probe.checker can put to the test.

    @property
    def hard(self) -> bool:
        """Broken by 404, 410, 5xx, no such host or a refused connection: by no guess of ours."""
        return self.verdict is Verdict.BROKEN and self.code in _HARD_EVIDENCE


def of_fault(fault: FetchError) -> Judgement:
    if fault.code in _NOT_ASKED:
        return Judgement(Verdict.SKIPPED, fault.code, fault.message)
    # Browsers repair a chain that lacks its intermediate certificate.
    cannot_tell = (
        fault.code in ("network", "rate_limited") or faults.INCOMPLETE_CHAIN in fault.message
    )
    return Judgement(
        Verdict.BLOCKED if cannot_tell else Verdict.BROKEN,
        fault.code,
        fault.message,
        fault.http_status,
        fault.detail or fault.message,
        passing=fault.passing,
    )


def judge(
    response: Response,
    page: Reading | None = None,
    *,
    asked: str | None = None,
    kind: LinkKind = LinkKind.ANCHOR,
) -> Judgement:
    """Judge an answer by itself. `page` is `read(response)`, for a caller that already has it."""
    asked = urls.without_fragment(asked or (*response.redirects, response.url)[0])
    page = page or read(response)

    def found(verdict: Verdict, code: str, quote: str | None = None) -> Judgement:
        return conclude(verdict, code, asked, response, quote)

    if walls.is_bot_wall(asked, response, page):
        return found(Verdict.BLOCKED, "bot_wall", page.document.title if page else None)
    if not 200 <= response.status < 300:
        return found(*_of_status(response.status))
    if page is None:
        return found(*_of_file(response, kind))
    if walls.is_sign_in(asked, response, page):
        return found(Verdict.BLOCKED, "login", page.document.title)
    if kind in FILES:
        return found(*_of_file(response, kind))
    suspicion = deadpages.suspect(asked, page)
    if suspicion and suspicion.proof is Proof.NONE_NEEDED:
        return found(Verdict.BROKEN, suspicion.code, suspicion.quote)
    return conclude(Verdict.OK, "ok", asked, response, suspicion=suspicion)


def read(response: Response) -> Reading | None:
    """The page in an answer, if it holds one."""
    media = response.media_type
    if media not in HTML_TYPES or not (
        media or _LOOKS_LIKE_HTML.match(response.content.read(_START))
    ):
        return None
    return Reading(parsing.parse(response.body, response.url, response.content_type))


def conclude(
    verdict: Verdict,
    code: str,
    asked: str,
    response: Response,
    quote: str | None = None,
    suspicion: Suspicion | None = None,
) -> Judgement:
    if verdict is Verdict.OK:
        error = None
    elif response.status >= 300:
        error = response.status_line
    else:
        error = tidy(quote[:1].upper() + quote[1:], 200) if quote else _REASONS[code]
    passing = response.status in PASSING_STATUSES and code != "bot_wall"
    return Judgement(
        verdict,
        code,
        _REASONS[code],
        response.status,
        error,
        final_url=response.url if urls.without_fragment(response.url) != asked else None,
        passing=passing,
        retry_after=response.retry_after if passing else None,
        suspicion=suspicion,
    )


def without_place(judgement: Judgement, name: str) -> Judgement:
    """The judgement of a link to a live page that has nothing called `name`."""
    error = f"No element has the id “{tidy(name, 200)}”"
    reason = _REASONS["fragment"]
    return replace(judgement, verdict=Verdict.BROKEN, code="fragment", reason=reason, error=error)


def _of_file(response: Response, kind: LinkKind) -> tuple[Verdict, str, str | None]:
    """Judge a successful answer that is not a page, or was not meant to be one."""
    media, start = response.media_type, response.content.read(_START)
    whole = len(start) < _START and not response.truncated
    # Tracking pixels are often empty GIFs, and nobody misses them.
    blank = whole and not start and media.startswith("image/") and media != "image/gif"
    if kind in FILES and (blank or (media in HTML_TYPES and _LOOKS_LIKE_HTML.match(start))):
        return Verdict.BROKEN, "wrong_type", "An empty file" if blank else f"Content-Type: {media}"
    if whole and media in ("text/plain", "text/html", "application/json"):
        text = start.decode(errors="replace")
        if deadpages.says_only_missing(text):
            return Verdict.BROKEN, "soft_404", text
    return Verdict.OK, "ok", None


def _of_status(status: int) -> tuple[Verdict, str]:
    if status in (404, 410):
        return Verdict.BROKEN, "not_found"
    if status in (401, 407):
        return Verdict.BLOCKED, "login"
    if status == 429:
        return Verdict.BLOCKED, "rate_limited"
    if status in _TURNED_AWAY or status >= 600:
        return Verdict.BLOCKED, "forbidden"
    return Verdict.BROKEN, "server_error" if status >= 500 else "http_error"
