"""Pure functions from a response or an error to the verdict that a browser's user would give."""

import re
from urllib.parse import urlsplit

import urls
from extract.text import text_of, tidy
from models import FetchError, LinkKind, Verdict
from probe import errors, loader, phrases, soft_errors
from probe.addresses import SIGN_IN_PATH
from probe.judgement import Judgement
from probe.response import TRANSIENT_STATUSES, Response
from probe.soft_errors import Proof, Suspicion
from probe.visible_text import MAX_PROSE, VisibleText

HTML_TYPES = (*loader.HTML_TYPES, "")
FILE_KINDS = (LinkKind.IMAGE, LinkKind.SCRIPT, LinkKind.STYLESHEET)

_NOT_FETCHED = frozenset(
    {"private_address", "domain_not_allowed", "url_scheme", "excluded", "external"}
)
_FORBIDDEN_STATUSES = frozenset({402, 403, 406, 412, 418, 423, 451, 511})
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype html|html|head|body|h1|p>)", re.I
)
_STATUS_TITLE = re.compile(r"^(?:30\d\b|found$|multiple choices|(?:\w+ )?(?:moved|redirect))", re.I)
_SNIFF_BYTES = 200
_MAX_BUTTONS = 100
_REASONS = {
    "ok": "It works.",
    "not_found": "The server says that there is nothing at this address.",
    "server_error": "The server fails with an error of its own.",
    "http_error": "The server rejects the request.",
    "soft_404": "The server answers with a “not found” page, though its status claims success.",
    "parked": "The site is gone: its domain is parked, for sale or shows a placeholder.",
    "redirect_home": "It lands on a front page instead of the page that it names.",
    "wrong_type": "What the server sends is not the image, script or stylesheet that is needed.",
    "login": "It asks for a sign-in, so it could not be checked.",
    "forbidden": "The server turns the checker away; it may work in a browser.",
    "bot_wall": "A bot check stands in the way; it may work in a browser.",
    "consent": "A consent screen stands in the way, so it could not be checked.",
    "rate_limited": "The server keeps asking for fewer requests, so it could not be checked.",
}
_SHORT, _NEARLY_EMPTY = 500, 100  # Characters of prose.
_BOT_CHECK_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha")
_BOT_CHECK_PATH = re.compile(r"captcha|/challenge\b|/sorry/")
_CONSENT_HOST = re.compile(r"^https?://(?:\w*consent|guce|myprivacy)\.")
_CONSENT_PATH = re.compile(r"consent|cookie|privacy|gdpr|zustimmung|datenschutz")
# Addresses that may well be a site's own sign-in page, though they do not say "login".
_ENTRANCE_PATH = re.compile(
    r"^(?:/[a-z]{2})?/?$|account|admin|auth(?!or)|user|member|customer|portal|panel|mail|regist"
    r"|sess?ion|logg|connect|acce[sd]|ent(?:er|rar)|ident|/(?:my|index\.|default\.)"
)
_REFUSAL = re.compile(r"permission|reference|blocked|captcha|verif|enable|request")


def judge_error(error: FetchError) -> Judgement:
    if error.code in _NOT_FETCHED:
        return Judgement(Verdict.SKIPPED, error.code, error.message)
    # Browsers repair a chain that lacks its intermediate certificate.
    cannot_tell = (
        error.code in ("disk_full", "network", "proxy", "rate_limited")
        or errors.INCOMPLETE_CHAIN in error.message
    )
    return Judgement(
        Verdict.BLOCKED if cannot_tell else Verdict.BROKEN,
        error.code,
        error.message,
        error.http_status,
        error.detail or error.message,
        transient=error.transient,
    )


def judge(response: Response, page: VisibleText | None, asked: str, kind: LinkKind) -> Judgement:
    """Judge the response for the address `asked`. `page` is its text, if it is HTML."""

    def found(verdict: Verdict, code: str, quote: str | None = None) -> Judgement:
        return conclude(verdict, code, asked, response, quote)

    if _is_bot_check(asked, response, page):
        return found(Verdict.BLOCKED, "bot_wall", page.document.title if page else None)
    if not is_success(response, page):
        return found(*_judge_status(response.status))
    if page is None:
        return found(*_judge_file(response, kind))
    if _is_consent_screen(asked, response, page):
        return found(Verdict.BLOCKED, "consent", page.document.title)
    if status := _declared_error(page):
        verdict, code = _judge_status(status)
        code = "soft_404" if code == "not_found" else code
        return found(verdict, code, f"The page declares the status {status}")
    if _is_sign_in(asked, response, page):
        return found(Verdict.BLOCKED, "login", page.document.title)
    if kind in FILE_KINDS:
        return found(*_judge_file(response, kind))
    suspicion = soft_errors.suspect(asked, response.url, page)
    if suspicion and suspicion.proof is Proof.NONE_NEEDED:
        return found(Verdict.BROKEN, suspicion.code, suspicion.quote)
    return conclude(Verdict.OK, "ok", asked, response, suspicion=suspicion)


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
    elif response.status >= 400 or code == "http_error":
        error = response.status_line
    else:
        error = tidy(quote[:1].upper() + quote[1:], 200) if quote else _REASONS[code]
    transient = response.status in TRANSIENT_STATUSES and code != "bot_wall"
    return Judgement(
        verdict,
        code,
        _REASONS[code],
        response.status,
        error,
        final_url=response.url if urls.without_fragment(response.url) != asked else None,
        transient=transient,
        retry_after=response.retry_after if transient else None,
        suspicion=suspicion,
        redirects=len(response.redirects),
        permanent=response.permanent and response.redirects[:1] == (asked,),
    )


def is_success(response: Response, page: VisibleText | None) -> bool:
    """Whether it is a 2xx, or a 3xx that does not redirect and has a page for a browser to show.

    A server's own page about the status, such as "300 Multiple Choices", is not one.
    """
    if page is None or not 300 <= response.status < 400:
        return 200 <= response.status < 300
    title = page.document.title
    return bool(
        loader.client_redirect(response, page) or (title and not _STATUS_TITLE.search(title))
    )


def leads_to_sign_in(asked: str, final: str) -> bool:
    """Whether a redirect ends at the address of a sign-in page, whatever that page says."""
    return _redirected_to(SIGN_IN_PATH, asked, final)


def _judge_file(response: Response, kind: LinkKind) -> tuple[Verdict, str, str | None]:
    """Judge a successful response that is not a page, or was not meant to be one."""
    media, start = response.media_type, response.content.read(_SNIFF_BYTES)
    whole = len(start) < _SNIFF_BYTES and not response.truncated
    # Tracking pixels are often empty GIFs, and nobody misses them.
    blank = whole and not start and media.startswith("image/") and media != "image/gif"
    if kind in FILE_KINDS and (blank or (media in HTML_TYPES and _LOOKS_LIKE_HTML.match(start))):
        return Verdict.BROKEN, "wrong_type", "An empty file" if blank else f"Content-Type: {media}"
    if whole and media in ("text/plain", "text/html", "application/json"):
        text = start.decode(errors="replace")
        if soft_errors.says_only_missing(text):
            return Verdict.BROKEN, "soft_404", text
    return Verdict.OK, "ok", None


def _judge_status(status: int) -> tuple[Verdict, str]:
    if status in (404, 410):
        return Verdict.BROKEN, "not_found"
    if status in (401, 407):
        return Verdict.BLOCKED, "login"
    if status == 429:
        return Verdict.BLOCKED, "rate_limited"
    if status in _FORBIDDEN_STATUSES or status >= 600:
        return Verdict.BLOCKED, "forbidden"
    return Verdict.BROKEN, "server_error" if status >= 500 else "http_error"


def _is_bot_check(asked: str, response: Response, page: VisibleText | None) -> bool:
    if any(name in response.headers for name in _BOT_CHECK_HEADERS):
        return True
    if page is None or len(page.prose) > _SHORT:
        return False
    failed = response.status >= 400
    if phrases.BOT_CHECK.search(page.text):
        return failed or not page.document.tree("textarea")  # A contact form may ask the same.
    if any(map(phrases.BOT_CHECK_TITLE.fullmatch, page.headlines)):
        waiting = page.scripts or page.document.refresh or not page.prose
        unfinished = (page.document.title or "").endswith(("...", "…"))
        return bool(failed or waiting or unfinished or _REFUSAL.search(page.text))
    if _redirected_to(_BOT_CHECK_PATH, asked, response.url):
        return True
    # Vendors add their script to a site's ordinary pages too, its 404 page included.
    if len(page.prose) >= _NEARLY_EMPTY or response.status in (404, 410):
        return False
    return bool(phrases.BOT_CHECK_CODE.search(page.markup)) and not page.document.tree("h1, a")


def _declared_error(page: VisibleText) -> int | None:
    """The error status that an app names for prerenderers, as it cannot send one itself."""
    declared = page.document.meta.get("prerender-status-code", [""])[-1]
    return int(declared) if re.fullmatch(r"[45]\d\d", declared) else None


def _is_consent_screen(asked: str, response: Response, page: VisibleText) -> bool:
    """Whether consent is asked for in place of the page, and not in a banner over it."""
    if _redirected_to(_CONSENT_HOST, asked, response.url):
        return True
    if _CONSENT_PATH.search(_without_query(asked)):
        return False
    if not _redirected_to(_CONSENT_PATH, asked, response.url):
        if len(page.prose) >= MAX_PROSE or not any(
            map(phrases.CONSENT_TITLE.fullmatch, page.headlines)
        ):
            return False
        titled = any(map(phrases.CONSENT_TITLE.fullmatch, page.title_parts))
        on_topic = sum(bool(phrases.CONSENT_TOPIC.search(line)) for line in page.sentences)
        only_consent = on_topic * 2 > len(page.sentences) and len(page.document.tree("h1")) == 1
        if not (titled or only_consent) or "og:image" in page.document.meta:
            return False
    buttons = page.document.tree('button, input[type="submit" i], a')[:_MAX_BUTTONS]
    labels = (text_of(button, 40) or button.get("value", "") for button in buttons)
    return any(phrases.CONSENT_BUTTON.search(phrases.fold(label)) for label in labels)


def _is_sign_in(asked: str, response: Response, page: VisibleText) -> bool:
    """Whether a link to something else shows a sign-in page."""
    moved = response.url != asked
    if len(page.prose) > _SHORT * (2 if moved else 1) or SIGN_IN_PATH.search(_without_query(asked)):
        return False
    if _redirected_to(SIGN_IN_PATH, asked, response.url):
        return True
    sent_elsewhere = _last_segment(response.url) not in ("", _last_segment(asked))
    titled = any(map(phrases.SIGN_IN_TITLE.fullmatch, page.title_parts))
    content_asked = not _ENTRANCE_PATH.search(urlsplit(asked).path.lower())
    asks_to_sign_in = (
        (sent_elsewhere and (titled or len(page.prose) < _NEARLY_EMPTY))
        or (titled and content_asked and len(page.prose) < _NEARLY_EMPTY * 2)
        or (_last_segment(asked) and phrases.SIGN_IN.search(page.text))
    )
    return bool(asks_to_sign_in and page.document.tree('input[type="password" i]'))


def _redirected_to(pattern: re.Pattern[str], asked: str, final: str) -> bool:
    return (
        final != asked
        and bool(pattern.search(_without_query(final)))
        and not pattern.search(_without_query(asked))
    )


def _without_query(url: str) -> str:
    return url.partition("?")[0].lower()


def _last_segment(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[2]
