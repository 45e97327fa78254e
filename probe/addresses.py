"""Verdicts that an address gives by itself: it is malformed, or it must not be requested."""

import re
from difflib import SequenceMatcher
from urllib.parse import unquote

import urls
from models import Verdict
from probe.judgement import Judgement

ACTS = Judgement(
    Verdict.SKIPPED,
    "acts_when_opened",
    "Opening it would do something, such as unsubscribe or sign out, so it was not requested.",
)
_EMAIL_PROTECTION = Judgement(
    Verdict.SKIPPED,
    "email_protection",
    "It is an email address that Cloudflare hides, and a script restores in the browser.",
)

SIGN_IN_PATH = re.compile(
    r"(?<![a-z])(?:(?:service)?log[-_]?[io]n|sign[-_]?in|sso|o?auth\d?|authorize|authwall|saml"
    r"|sessions?/new|anmeld\w+|connexion)(?![a-z])"
)
_HOST_AS_SCHEME = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+):\d+(?:[/?#]|$)")
_LEAVE = (
    r"(?:log|sign)[-_ ]?(?:out|off)|unsub(?:scribe)?|opt[-_ ]?out|abmelden|d[eé]connexion"
    r"|d[eé]sinscription|cerrar[-_ ]sesi[oó]n|uitloggen|afmelden"
)
_LEAVING_SEGMENT = re.compile(rf"/(?:{_LEAVE})(?:\.(?:php|aspx?|jsp|do|action|cgi))?/?$")
_LEAVING_WORD = re.compile(rf"(?<![a-z])(?:{_LEAVE})(?![a-z])")
_LEAVING_TEXT = re.compile(rf"(?:{_LEAVE})(?: here| now| from .{{1,40}})?\W*")
_ACTION_PARAMETER = re.compile(
    rf"(?:^|&)(?:(?:a|act|action|do|op|cmd|mode|task)=(?:user\.)?(?:{_LEAVE})(?:&|$)"
    rf"|(?:{_LEAVE})(?:[=&]|$)|add[-_]to[-_]cart=|_wpnonce=|oobcode="
    r"|(?:log_?in|sign_?in|magic|confirmation|verification|reset(?:_password)?|invitation|unlock"
    r"|unsubscribe|activation)[-_]?(?:token|key|code)=[^&])"
)
_ENTERING_WORD = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[-_]?in|magic(?:[-_]?link)?|auth|sso|callback|verify|verification"
    r"|confirm(?:ation)?|activate|reset|accept|invit(?:e|ation)s?)(?![a-z])"
)
_TOKEN_PARAMETER = re.compile(r"(?:^|&)(?:t|token(?:_hash)?|code|key|otp|ticket|jwt)=[^&]")
# One run of letters and digits that is no word: a hash, a UUID or random characters.
_TOKEN = re.compile(
    r"(?<![a-z\d])(?:[\da-f]{8}-[\da-f]{4}-|(?=[a-z]*+\d++(?:[a-z]++\d|(?<=\d{6})))[a-z\d]{12})"
)
_STATIC_FILE = re.compile(r"\.(?:css|m?js|svg|png|jpe?g|webp|avif|ico|woff2?|pdf)$")
_ABOUT_IT = re.compile(
    r"/(?:docs?|documentation|help|support|faq|blog|wiki|guides?|manual|reference|articles?|tags?"
    r"|questions|blob|tree|commit)/"
)


def judge(url: str, text: str = "") -> Judgement | None:
    """The verdict on a link with this address and text, if it needs no request."""
    if not urls.is_valid(url):
        return _malformed("its host name or its port is missing or not valid")
    if not urls.is_web(url):
        scheme = url.partition(":")[0]
        if _HOST_AS_SCHEME.match(url):
            return _malformed("it lacks http:// or https://")
        return _malformed(f"“{scheme}:” is misspelt") if _is_misspelt(scheme) else None
    if "/cdn-cgi/l/email-protection" in url:
        return _EMAIL_PROTECTION
    return ACTS if acts_when_opened(url, text) else None


def acts_when_opened(url: str, text: str = "") -> bool:
    """Whether a request plainly does something: it unsubscribes, signs out or spends a token.

    A page about those things, such as /help/unsubscribe, does not.
    """
    path, query = _path_and_query(url)
    if _ACTION_PARAMETER.search(query) or leaves(url):
        return True
    if _is_content(path):
        return False
    if word := _ENTERING_WORD.search(path):
        rest = path[word.end() :]
        if _TOKEN_PARAMETER.search(query) or (rest.startswith("/") and _TOKEN.search(rest)):
            return True
    # Newsletters hide every link behind an opaque address, so only the words tell.
    return bool(_LEAVING_TEXT.fullmatch(text.lower()) and _TOKEN.search(f"{path}?{query}"))


def leaves(url: str) -> bool:
    """Whether its path is one that unsubscribes or signs out."""
    path, query = _path_and_query(url)
    word = _LEAVING_WORD.search(path)
    if word is None or _is_content(path):
        return False
    rest = path[word.end() :]
    own_segment = path[word.start() - 1] == "/" and rest.startswith("/")
    return bool(
        _LEAVING_SEGMENT.search(path)
        or (own_segment and re.search(r"[\d@]", rest))
        or "@" in query
        or _TOKEN_PARAMETER.search(query)
        or _TOKEN.search(f"{rest}?{query}")
    )


def _path_and_query(url: str) -> tuple[str, str]:
    target = urls.after_origin(urls.without_fragment(url)[: urls.MAX_LENGTH])
    path, _, query = unquote(target).lower().partition("?")
    return path, query


def _is_content(path: str) -> bool:
    return bool(_ABOUT_IT.search(path) or _STATIC_FILE.search(path))


def _malformed(why: str) -> Judgement:
    return Judgement(Verdict.BROKEN, "url_invalid", f"No browser can open this address: {why}.")


def _is_misspelt(scheme: str) -> bool:
    """Whether it is a slip for http, https or mailto, and not some program's own scheme."""
    if len(scheme) > 10 or scheme == "mailto":
        return False
    if set(scheme) <= set("htps") and "t" in scheme and len(scheme) > 2:
        return True
    return scheme.isalnum() and any(
        SequenceMatcher(None, scheme, meant).ratio() >= 0.8 for meant in ("http", "https", "mailto")
    )
