"""The language of a page. Themes ship with lang="en", so the text may override that."""

import re
from collections.abc import Iterator
from itertools import islice

from extract.sources import Rule, Sources, first, json_ld, meta
from extract.text import text_of

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?![a-z])", re.I)
_ALIASES = {
    "en": "eng english",
    "de": "ger deu german deutsch",
    "fr": "fra fre french",
    "es": "spa spanish",
    "it": "ita",
    "pt": "por",
    "ru": "rus",
    "ja": "jp",
    "cs": "cz",
    "da": "dk",
    "uk": "ua",
    "zh": "cn",
}
_CODE_BY_ALIAS = {name: code for code, names in _ALIASES.items() for name in names.split()}
_COMMON_WORDS = {
    "en": "the and of to in is on a i my that with for this are was from have you it by not your",
    "de": "der die und das ist nicht mit von den für auf ein eine sich auch zu im dem wird ich wir",
    "fr": "le les des et est une pour dans qui sur pas du au avec ce sont la de que nous",
    "es": "el los las y una por para con del es que la de en su más se como al",
    "pt": "os não uma para com do da que de em é mais se como ao dos na são",
    "it": "il di che per non una della sono con gli è del la le nel anche più alla",
    "nl": "het een van en dat niet voor zijn met op de ook te aan wordt naar",
    "sv": "och att det som är för på med inte av till ett har den jag",
    "da": "og at det som er for på med ikke af til et har den jeg efter",
    "no": "og å det som er for på med ikke av til et har den jeg etter",
    "fi": "ei että oli se kun myös ovat mutta hän tai sekä joka",
    "pl": "się nie na że jest z w i do to oraz przez dla jak od",
    "cs": "se na je že v z pro jako ale jsou který které také nebo při",
    "tr": "ve bir bu için ile olarak daha çok olan gibi en sonra",
    "ro": "și în cu este pentru care din la de nu pe să mai",
    "hu": "az és hogy nem egy is meg volt csak már mint vagy",
    "id": "yang dan di untuk dengan ini dari tidak itu dalam akan pada",
    "vi": "và của là có không được trong cho những với một người",
    "ru": "и в не на что с по это как для из от был его",
    "uk": "і в не на що з по це як для та від був його",
}
_WORD_SETS = {code: frozenset(words.split()) for code, words in _COMMON_WORDS.items()}
_LANGUAGES_OF_WORD = {
    word: [code for code, words in _WORD_SETS.items() if word in words]
    for word in frozenset().union(*_WORD_SETS.values())
}
_SCRIPTS = {
    "ja": (re.compile("[\u3040-\u30ff]"), 0.1),
    "ko": (re.compile("[\uac00-\ud7af]"), 0.3),
    "zh": (re.compile("[\u4e00-\u9fff]"), 0.3),
    "el": (re.compile("[\u0370-\u03ff]"), 0.4),
    "he": (re.compile("[\u05d0-\u05ea]"), 0.4),
    "th": (re.compile("[\u0e00-\u0e7f]"), 0.4),
    "fa": (re.compile("[پچژگکی]"), 0.05),
    "ar": (re.compile("[\u0621-\u064a]"), 0.4),
    "hi": (re.compile("[\u0900-\u097f]"), 0.4),
}
_OTHER_SCRIPT = re.compile("[\u0370-\u03ff\u05d0-\u0e7f\u3040-\ud7af]")


def language(sources: Sources, summary: str) -> str | None:
    """A BCP 47 tag. `summary` is the page's title and description."""
    declared = first(sources, _RULES, _read)
    primary = declared and declared.partition("-")[0]
    hint = _guess(summary, min_votes=2)
    if declared and (hint == primary or (primary != "en" and hint != "en")):
        return declared
    prose = " ".join(islice(_paragraphs(sources), 6)) or text_of(sources.document.root, 2000)
    guess = _guess(f"{summary} {prose}", min_votes=4)
    # Close relatives are easily confused, so only a mix-up with English is corrected.
    if guess and guess != primary and (primary in (None, "en") or guess == "en"):
        return guess if primary is None or primary in _COMMON_WORDS else declared
    return declared


def _read(value: str) -> str | None:
    value = value.strip()[:40]
    tag = _TAG.match(_CODE_BY_ALIAS.get(value.lower(), value))
    if tag is None or tag[1].lower() in ("und", "zxx", "mul", "utf"):
        return None
    parts = (tag[1].lower(), (tag[2] or "").title(), (tag[3] or "").upper())
    return "-".join(filter(None, parts))


def _paragraphs(sources: Sources) -> Iterator[str]:
    for paragraph in islice(sources.document.root.iter("p"), 200):
        if len(paragraph.text or "") > 60 and "ookie" not in (text := text_of(paragraph, 400)):
            yield text


def _guess(text: str, min_votes: int) -> str | None:
    if _OTHER_SCRIPT.search(text):
        for name, (script, share) in _SCRIPTS.items():
            if len(script.findall(text)) > share * len(text):
                return name
    votes = dict.fromkeys(_COMMON_WORDS, 0)
    for codes in filter(None, map(_LANGUAGES_OF_WORD.get, text.lower().split())):
        for code in codes:
            votes[code] += 1
    (most, name), (second, _) = sorted(zip(votes.values(), votes, strict=True), reverse=True)[:2]
    return name if most >= min_votes and most > second * 1.25 else None


def _root_attribute(sources: Sources) -> list[str]:
    root = sources.document.root
    return [root.get("lang", ""), root.get("xml:lang", "")]


_RULES: tuple[Rule, ...] = (
    _root_attribute,
    meta("content-language og:locale language dc.language dcterms.language citation_language"),
    json_ld("inLanguage", "alternateName"),
)
