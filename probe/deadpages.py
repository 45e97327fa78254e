"""Pages that answer 200 and are dead all the same: soft 404s, parked domains, trips to home.

Wording alone convicts only a page that says nothing else. Anything less is a Suspicion, to be
settled by what the same site answers for an address that cannot exist.
"""

import re
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import urls
from probe import wording
from probe.reading import Reading, words

_BARE, _CURT, _TERSE, _SHORT = 40, 100, 250, 700  # Characters of prose.

_FRONT_DOOR = re.compile(
    r"(?:index|default|home|homepage|main|start|welcome|startseite|accueil|inicio)(?:\.\w{2,5})?"
    r"|[a-z]{2}(?:[-_][a-z]{2,4})?"
)
# Addresses whose very job is to do something and then show the home page.
_ERRAND = re.compile(
    r"\b(?:(?:log|sign)[-_]?(?:in|out|off)|(?:set[-_]?)?(?:lang|language|locale|currency|theme)"
    r"|go|out|ref|r|redirect|click|track|invite|promo|campaign|auth)(?:[/.]|$)"
)
_ERROR_PATH = re.compile(r"(?:/|error[-_]?)404(?:\.\w+|/)?$|not[-_]?found", re.IGNORECASE)
_NAMES_A_PAGE = re.compile(r"(?:^|&)(?:p|page|page_id|id|q|s|title|view|route|post|article)=")
_NUMBERS_A_PAGE = re.compile(r"(?:^|&)(?:p|page_id|id|post|article)=\d\d")
_SLUG = re.compile(
    r"^(?!.*(?:home|index|start|welcome)).*(?:[a-z]{3}[-_]\w|\.(?:html?|php|aspx?|pdf)$)"
)
_QUOTES = tuple("\"'“„«‘")
_ADDRESS = re.compile(r"\S*/\S*")
_NEEDS_SCRIPT = re.compile(r"javascript|loading|browser")


class Proof(Enum):
    NONE_NEEDED = auto()
    SAME_PAGE = auto()  # A made-up address shows this page too.
    SAME_PAGE_BUT_NOT_HOME = auto()  # It does, and the home page is another: so this is no app.
    SAME_PAGE_SITE_WIDE = auto()  # As the last, for a made-up address at the top of the site.
    SAME_DESTINATION = auto()  # A made-up address redirects to the same place.


class Suspicion(NamedTuple):
    code: str
    proof: Proof
    quote: str | None = None  # The page's own words.


def suspect(asked: str, page: Reading) -> Suspicion | None:
    found = [s for s in (_parked(asked, page), _missing(asked, page), _home(asked, page)) if s]
    return min(found, key=lambda suspicion: suspicion.proof is not Proof.NONE_NEEDED, default=None)


def says_only_missing(text: str) -> bool:
    line = wording.fold(text)
    return bool(words(line) and wording.MISSING.search(line)) and _says_only(wording.MISSING, line)


def _missing(asked: str, page: Reading) -> Suspicion | None:
    short = len(page.prose) < _SHORT
    opening = page.sentences[:8] if short else [s for s in page.sentences[:2] if len(s) < _CURT]
    headlines, sentences = _saying_missing(asked, page.headlines), _saying_missing(asked, opening)
    if quote := _confession(asked, page, headlines, sentences):
        return Suspicion("soft_404", Proof.NONE_NEEDED, quote)
    if said := headlines + sentences:
        proof = Proof.SAME_PAGE if short and not page.scripts else Proof.SAME_PAGE_BUT_NOT_HOME
        return Suspicion("soft_404", proof, said[0])
    if short and _ERROR_PATH.search(_path(page.document.url)) and not _ERROR_PATH.search(asked):
        return Suspicion("soft_404", Proof.SAME_DESTINATION)
    if short and _depth(asked) and _may_be_an_excuse(page):
        return Suspicion("soft_404", Proof.SAME_PAGE_SITE_WIDE)
    return None


def _confession(
    asked: str, page: Reading, headlines: list[str], sentences: list[str]
) -> str | None:
    """A line that says that the page is missing, on a page that bears it out."""
    size = len(page.prose)
    stated = (s for s in sentences if wording.THING.search(s) and not s.startswith(_QUOTES))
    flat = [sentence for sentence in stated if _says_only(wording.MISSING, sentence)]
    for line in (line for line in headlines if _says_only(wording.MISSING, line)):
        promised = words(line) <= words(unquote(asked))  # As by an article about such pages.
        if size < _BARE or (size < _SHORT and (flat or wording.APOLOGY.search(page.text))):
            return line
        if not promised and (flat or (size < _TERSE and wording.THING.search(line))):
            return line
    # A script may be about to replace a lone sentence, or to keep it hidden.
    leading = [sentence for sentence in flat if sentence in page.sentences[:3]]
    return leading[0] if size < _TERSE and len(leading) > bool(page.scripts) else None


def _may_be_an_excuse(page: Reading) -> bool:
    """Whether a short page might say "not found" in words, or a language, that we do not list."""
    text = page.text
    if page.scripts and (not page.prose or _NEEDS_SCRIPT.search(text)):
        return False
    if wording.APOLOGY.search(text) or wording.HINT.search(text):
        return True
    language = page.document.root.get("lang", "en").lower()
    foreign = not language.startswith("en") or not all(map(str.isascii, words(text)))
    return foreign and not page.scripts and not wording.ENGLISH.search(text)


def _saying_missing(asked: str, lines: list[str]) -> list[str]:
    # If the address holds the number, it may be no more than this page's own.
    numbered = "404" in asked.split("/", 3)[-1]
    return [s for s in lines if wording.MISSING.search(s.replace("404", "") if numbered else s)]


def _parked(asked: str, page: Reading) -> Suspicion | None:
    if _moved_site(asked, page) and urls.site(page.document.url) in wording.DOMAIN_MARKETS:
        own_name = urls.site(asked).partition(".")[0]
        if own_name in page.document.url.split("/", 3)[-1].lower():
            return Suspicion("parked", Proof.NONE_NEEDED)
    size = len(page.prose)
    if size < _TERSE and wording.PARKING_CODE.search(page.markup):
        return Suspicion("parked", Proof.NONE_NEEDED)
    lines = page.headlines + (page.sentences if size < _SHORT else [])
    said = [line for line in lines if wording.PARKED.search(line)]
    if not said:
        return None
    flat = [line for line in said if _says_only(wording.PARKED, line)]
    borne_out = len(said) > 1 or size < _BARE or not _depth(asked)
    if flat and size < _SHORT and borne_out:
        return Suspicion("parked", Proof.NONE_NEEDED, flat[0])
    return Suspicion("parked", Proof.SAME_PAGE, said[0]) if flat or size < _SHORT else None


def _home(asked: str, page: Reading) -> Suspicion | None:
    final = page.document.url
    if final == asked or _ERRAND.search(_path(asked)):
        return None
    parts = urlsplit(final)
    if parts.fragment or _NAMES_A_PAGE.search(parts.query):
        return None  # The page that it arrived at was told what to show.
    if _depth(final):
        to_its_section = _depth(final) < _depth(asked) and asked.startswith(final.rstrip("/") + "/")
        return Suspicion("redirect_home", Proof.SAME_DESTINATION) if to_its_section else None
    numbered = _NUMBERS_A_PAGE.search(urlsplit(asked).query)
    if not (_depth(asked) or numbered):
        return None
    # One word, or another site's address, may well be an alias that is meant to lead there.
    deep = numbered or _depth(asked) > 1 or _SLUG.search(_path(asked))
    certain = deep and not _moved_site(asked, page)
    return Suspicion("redirect_home", Proof.NONE_NEEDED if certain else Proof.SAME_DESTINATION)


def _says_only(phrase: re.Pattern[str], line: str) -> bool:
    return not words(wording.FILLER.sub(" ", phrase.sub(" ", _ADDRESS.sub(" ", line))))


def _moved_site(asked: str, page: Reading) -> bool:
    return page.document.url != asked and urls.site(asked) != urls.site(page.document.url)


def _path(url: str) -> str:
    return urlsplit(url).path.lower()


def _depth(url: str) -> int:
    """How many steps below the home page; `/en/index.html` is none."""
    return sum(1 for step in _path(url).split("/") if step and not _FRONT_DOOR.fullmatch(step))
