"""Who wrote a page. A site that names itself as the author names nobody."""

import re
from collections.abc import Iterator
from itertools import islice

from extract import names, schema
from extract.content import Spot
from extract.sources import Rule, Sources, first, microdata, oembed
from extract.text import letters, text_of, tidy
from extract.titles import names_host

MOST = 10

_APART = "\x1e"  # Joins the names that one rule found together.
_AUTHOR_MARK = re.compile(r"author(?!i[tz])|byline|by-line|autor(?![a-h])|auteur|writer|\bfn\b")
_NOT_NAME_MARK = re.compile(r"bio\b|desc|avatar|photo|image|job|role|position|social|date|label")
_PROFILE_PATH = re.compile(
    r"[/?&](?:authors?|autor(?:en|in|es|i|e)?|auteurs?|journalists?|writers?|contributors?|by"
    r"|columnists?|reporters?)[/=][^/]|[?&]author_?id=",
    re.IGNORECASE,
)
_META_NAME = re.compile(r"(?:^|[-_.:])(?:authors?(?:[-_.:]?name)?|byline)$")
_OPENS_WITH_CUE = re.compile(rf"(?:^|[|·•] ?|[-–—/] |\d[,.]? )((?:{names.CUE}).+)", re.IGNORECASE)
_TWITTER_LABEL = re.compile(rf"(?:{names.CUE})", re.IGNORECASE)


def author(sources: Sources, site: str | None) -> str | None:
    site_key = letters(site or "")

    def is_site(name: str) -> bool:
        key = letters(name)
        branded = len(site_key) > 3 and site_key in key
        return key == site_key or branded or names_host(name, sources.host)

    def read(value: str) -> str | None:
        bylines = value[:4000].split(_APART)[:MOST]
        found = [name for byline in bylines for name in names.people(byline)]
        # A personal site goes by its writer's name; that is found by the last rule.
        return _joined([name for name in found if not is_site(name)])

    rules = _DECLARED if sources.is_home else (*_DECLARED, *_INFERRED)
    return first(sources, rules, read) or first(sources, [_json_ld_people], _read_owner)


def _read_owner(value: str) -> str | None:
    return _joined([name for name in names.people(value) if names.is_full_name(name)])


def _joined(people: list[str]) -> str | None:
    distinct = {letters(name): name for name in people}
    return tidy(", ".join(islice(distinct.values(), MOST)), 400) or None


def _json_ld(key: str) -> Rule:
    def rule(sources: Sources) -> Iterator[str]:
        for items in sources.json_ld.values(key):
            people = (item for item in items if not _is_organisation(item))
            yield _APART.join(schema.text(person, "name") for person in people)

    return rule


def _json_ld_people(sources: Sources) -> Iterator[str]:
    for items in sources.json_ld.values("author"):
        for item in items:
            if isinstance(item, dict) and "person" in schema.types(item):
                yield schema.text(item, "name")


def _is_organisation(item: schema.Node | str) -> bool:
    return isinstance(item, dict) and "person" not in (kind := schema.types(item)) and "org" in kind


def _meta(listed: str) -> Rule:
    """Several tags of one name are several authors."""
    return lambda sources: (_APART.join(sources.meta(name)) for name in listed.split())


def _meta_by_name(sources: Sources) -> Iterator[str]:
    for name in islice(sources.document.meta, 300):
        if _META_NAME.search(name[:80]):
            yield from filter(_has_full_name, sources.meta(name))


def _twitter_label(sources: Sources) -> Iterator[str]:
    for n in "12":
        if any(
            _TWITTER_LABEL.fullmatch(f"{label[:40]} ")
            for label in sources.meta(f"twitter:label{n}")
        ):
            yield from sources.meta(f"twitter:data{n}")


def _has_full_name(byline: str) -> bool:
    return any(map(names.is_full_name, names.people(byline)[:1]))


def _byline(sources: Sources) -> Iterator[str]:
    """Links to a writer's profile and elements marked as a byline, nearest the headline first."""
    for spot in sources.content.spots:
        if _is_profile_link(spot):
            yield text_of(spot.element, 100)
        elif _AUTHOR_MARK.search(spot.marks) and not _NOT_NAME_MARK.search(spot.marks):
            yield from _marked_names(spot)


def _is_profile_link(spot: Spot) -> bool:
    if spot.element.tag != "a":
        return False
    rels = spot.element.get("rel", "").split()
    return "author" in rels or _PROFILE_PATH.search(spot.element.get("href", "")[:500]) is not None


def _marked_names(spot: Spot) -> Iterator[str]:
    """The most exact part of a byline first: what is marked as the name, a link, then all of it."""
    parts = list(islice(spot.element.iter(), 30))
    for part in parts:
        marks = part.get("class", "").lower()
        if "name" in marks or "fn" in marks.split() or "author" in part.get("rel", ""):
            yield text_of(part, 100)
    text = text_of(spot.element, 200)
    links = [text_of(part, 100) for part in parts if part.tag == "a"]
    yield from filter(_has_full_name, links[:2])
    if cue := _OPENS_WITH_CUE.search(text):
        yield cue[1]
    elif len(text) < 80 and (_has_full_name(text) or (" " not in text and "author" in spot.marks)):
        yield text


def _cued_lines(sources: Sources) -> Iterator[str]:
    for line in sources.content.edge_lines(120):
        if (cue := _OPENS_WITH_CUE.search(line.text)) and _has_full_name(cue[1]):
            yield cue[1]


_DECLARED: tuple[Rule, ...] = (
    _meta("citation_author"),
    _json_ld("author"),
    _meta("article:author parsely-author sailthru.author byl"),
    _twitter_label,
    oembed("author_name"),
    _meta("author dc.creator dcterms.creator"),
    _json_ld("creator"),
    _meta_by_name,
)
_INFERRED: tuple[Rule, ...] = (microdata("author", "name"), _byline, _cued_lines)
