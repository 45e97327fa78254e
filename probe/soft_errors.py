"""Detect broken pages that answer 200: soft 404s, parked domains and redirects to the home page.

Wording is enough only on a page that says nothing else. Anything less is a Suspicion, which the
checker confirms by comparing with what the site answers for an address that cannot exist.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import urls
from probe import phrases
from probe.visible_text import VisibleText, words

_NEARLY_EMPTY, _ONE_LINE, _VERY_SHORT, _SHORT = 40, 100, 250, 700  # Characters of prose.

_HOME_SEGMENT = re.compile(
    r"(?:index|default|home|homepage|main|start|welcome|startseite|accueil|inicio)(?:\.\w{2,5})?"
    r"|[a-z]{2}(?:[-_][a-z]{2,4})?"
)
# Addresses whose purpose is to do something and then show the home page.
_ACTION_PATH = re.compile(
    r"\b(?:(?:log|sign)[-_]?(?:in|out|off)|(?:set[-_]?)?(?:lang|language|locale|currency|theme)"
    r"|go|out|ref|r|redirect|click|track|invite|promo|campaign|auth)(?:[/.]|$)"
)
_ERROR_PATH = re.compile(r"(?:/|error[-_]?)404(?:\.\w+|/)?$|not[-_]?found", re.IGNORECASE)
_PAGE_PARAMETER = re.compile(r"(?:^|&)(?:p|page|page_id|id|q|s|title|view|route|post|article)=")
_PAGE_ID_PARAMETER = re.compile(r"(?:^|&)(?:p|page_id|id|post|article)=\d\d")
_SLUG = re.compile(
    r"^(?!.*(?:home|index|start|welcome)).*(?:[a-z]{3}[-_]\w|\.(?:html?|php|aspx?|pdf)$)"
)
_QUOTES = tuple("\"'“„«‘")
_ADDRESS = re.compile(r"\S*/\S*")
_NEEDS_SCRIPT = re.compile(r"javascript|loading|browser")


class Proof(Enum):
    NONE_NEEDED = auto()
    SAME_PAGE = auto()  # A made-up address shows this page too.
    SAME_PAGE_BUT_NOT_HOME = auto()  # And the home page differs, so it is not a single-page app.
    SAME_PAGE_SITE_WIDE = auto()  # As the last, for a made-up address at the top of the site.
    SAME_DESTINATION = auto()  # A made-up address redirects to the same place.


class Suspicion(NamedTuple):
    code: str
    proof: Proof
    quote: str | None = None  # The page's own words.


def suspect(asked: str, final: str, page: VisibleText) -> Suspicion | None:
    each = (_parked(asked, page), _missing(asked, page), _home(asked, final, page))
    found = [suspicion for suspicion in each if suspicion]
    return min(found, key=lambda suspicion: suspicion.proof is not Proof.NONE_NEEDED, default=None)


def says_only_missing(text: str) -> bool:
    line = phrases.fold(text)
    return bool(words(line) and phrases.MISSING.search(line)) and _says_only(phrases.MISSING, line)


def _missing(asked: str, page: VisibleText) -> Suspicion | None:
    short = len(page.prose) < _SHORT
    opening = page.sentences[:8] if short else [s for s in page.sentences[:2] if len(s) < _ONE_LINE]
    headlines, sentences = _saying_missing(asked, page.headlines), _saying_missing(asked, opening)
    if quote := _not_found_statement(asked, page, headlines, sentences):
        return Suspicion("soft_404", Proof.NONE_NEEDED, quote)
    if said := headlines + sentences:
        proof = Proof.SAME_PAGE if short and not page.scripts else Proof.SAME_PAGE_BUT_NOT_HOME
        return Suspicion("soft_404", proof, said[0])
    if short and _ERROR_PATH.search(_path(page.document.url)) and not _ERROR_PATH.search(asked):
        return Suspicion("soft_404", Proof.SAME_DESTINATION)
    if short and _depth(asked) and _may_be_unlisted_wording(page):
        return Suspicion("soft_404", Proof.SAME_PAGE_SITE_WIDE)
    return None


def _not_found_statement(
    asked: str, page: VisibleText, headlines: list[str], sentences: list[str]
) -> str | None:
    """A line that says that the page is missing, if the rest of the page agrees."""
    size = len(page.prose)
    stated = (s for s in sentences if phrases.RESOURCE.search(s) and not s.startswith(_QUOTES))
    explicit = [sentence for sentence in stated if _says_only(phrases.MISSING, sentence)]
    for line in (line for line in headlines if _says_only(phrases.MISSING, line)):
        in_address = words(line) <= words(unquote(asked))  # An article about such pages.
        if size < _NEARLY_EMPTY or (
            size < _SHORT and (explicit or phrases.APOLOGY.search(page.text))
        ):
            return line
        if not in_address and (explicit or (size < _VERY_SHORT and phrases.RESOURCE.search(line))):
            return line
    # A script may be about to replace a lone sentence, or to keep it hidden.
    leading = [sentence for sentence in explicit if sentence in page.sentences[:3]]
    return leading[0] if size < _VERY_SHORT and len(leading) > bool(page.scripts) else None


def _may_be_unlisted_wording(page: VisibleText) -> bool:
    """Whether a short page might say "not found" in words, or a language, that we do not list."""
    text = page.text
    if page.scripts and (not page.prose or _NEEDS_SCRIPT.search(text)):
        return False
    if phrases.APOLOGY.search(text) or phrases.HINT.search(text):
        return True
    language = page.document.root.get("lang", "en").lower()
    foreign = not language.startswith("en") or not all(map(str.isascii, words(text)))
    return foreign and not page.scripts and not phrases.ENGLISH.search(text)


def _saying_missing(asked: str, lines: list[str]) -> list[str]:
    # If the address holds the number, it may be no more than this page's own.
    numbered = "404" in urls.after_origin(asked)
    return [s for s in lines if _says(phrases.MISSING, s.replace("404", "") if numbered else s)]


def _parked(asked: str, page: VisibleText) -> Suspicion | None:
    if _moved_site(asked, page) and urls.site(page.document.url) in phrases.DOMAIN_MARKETS:
        own_name = urls.site(asked).partition(".")[0]
        if own_name in urls.after_origin(page.document.url).lower():
            return Suspicion("parked", Proof.NONE_NEEDED)
    if title := _placeholder_title(page):
        return Suspicion("parked", Proof.NONE_NEEDED, title)
    size = len(page.prose)
    if size < _VERY_SHORT and phrases.PARKING_CODE.search(page.markup):
        return Suspicion("parked", Proof.NONE_NEEDED)
    lines = page.headlines + (page.sentences if size < _SHORT else [])
    said = [line for line in lines if _says(phrases.PARKED, line)]
    if not said:
        return None
    explicit = [line for line in said if _says_only(phrases.PARKED, line)]
    confirmed = len(said) > 1 or size < _NEARLY_EMPTY or not _depth(asked)
    if explicit and size < _SHORT and confirmed:
        return Suspicion("parked", Proof.NONE_NEEDED, explicit[0])
    return Suspicion("parked", Proof.SAME_PAGE, said[0]) if explicit or size < _SHORT else None


def _placeholder_title(page: VisibleText) -> str | None:
    """The title of a server's or a host's default page. An article about one describes itself."""
    document = page.document
    if not document.title:  # Apache's own has a heading, and nothing else.
        return "It works!" if page.headlines == ["it works!"] and not page.prose else None
    if not phrases.PLACEHOLDER_TITLE.fullmatch(phrases.fold(document.title)):
        return None
    return None if "og:title" in document.meta or document.tree("article") else document.title


def _home(asked: str, final: str, page: VisibleText) -> Suspicion | None:
    if final == asked or _ACTION_PATH.search(_path(asked)):
        return None
    parts = urlsplit(final)
    if parts.fragment or _PAGE_PARAMETER.search(parts.query):
        return None  # The target's fragment or query selects a page.
    if _depth(final):
        to_its_section = _depth(final) < _depth(asked) and asked.startswith(final.rstrip("/") + "/")
        return Suspicion("redirect_home", Proof.SAME_DESTINATION) if to_its_section else None
    numbered = _PAGE_ID_PARAMETER.search(urlsplit(asked).query)
    if not (_depth(asked) or numbered):
        return None
    # One word, or another site's address, may well be an alias that is meant to lead there.
    deep = numbered or _depth(asked) > 1 or _SLUG.search(_path(asked))
    certain = deep and not _moved_site(asked, page)
    return Suspicion("redirect_home", Proof.NONE_NEEDED if certain else Proof.SAME_DESTINATION)


@lru_cache(1024)
def _says(phrase: re.Pattern[str], line: str) -> bool:
    """Cached, as the patterns are long and a site's pages repeat its name and its footer."""
    return bool(phrase.search(line))


def _says_only(phrase: re.Pattern[str], line: str) -> bool:
    return not words(phrases.FILLER.sub(" ", phrase.sub(" ", _ADDRESS.sub(" ", line))))


def _moved_site(asked: str, page: VisibleText) -> bool:
    return page.document.url != asked and urls.site(asked) != urls.site(page.document.url)


def _path(url: str) -> str:
    return urlsplit(url).path.lower()


def _depth(url: str) -> int:
    """How many steps below the home page; `/en/index.html` is none."""
    return sum(1 for step in _path(url).split("/") if step and not _HOME_SEGMENT.fullmatch(step))
