"""When a page was first published, as opposed to last changed."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice

from extract import dates
from extract.sources import Rule, Sources, first, json_ld, meta, microdata
from extract.text import text_of
from parsing import Element

_META_NAME = re.compile(
    r"pub(?:lish(?:ed|ing)?|lication)?[-_.:]?(?:date|time|at\b|on\b)|date[-_.:]?(?:pub|release)"
    r"|first[-_]?(?:published|released)|release[-_]?date|(?:^|[-_.:])(?:published|issued)$"
)
_PUBLISHED_CLASS = re.compile(
    r"publi(?:sh|cat|_|\b)|pubdate|posted|(?:entry|post|article)[-_]*date"
)
_DATE_CLASS = re.compile(
    r"(?<!up)(?<!vali)(?<!candi)date|datum|fecha|\btime|time\b|timestamp|created|submitted"
    r"|byline|meta\b|author"
)
_CHANGED_CLASS = re.compile(r"updat|modif|edited|lastmod|current|today|event[-_]?(?:start|end)")
_CHANGED = re.compile(
    r"updat|modifi|edited|revised|reviewed|retrieved|accessed|aktualis|geändert|änderung|bearbeitet"
    r"|\bstand\b|abgerufen|mise? à jour|actualiz|atualiz|aggiorna|bijgewerkt|gewijzigd|aktualiz"
    r"|päivitetty|uppdaterad|oppdatert|opdateret|обновл|更新|수정",
    re.IGNORECASE,
)
_PUBLISHED = re.compile(
    r"\b(?:published|posted|written|submitted|created|veröffentlich|publiziert|erstellt|erschienen"
    r"|geschrieben|gepostet|verfasst|eingestellt|publié|posté|mis en ligne|publicad|postado"
    r"|pubblicat|gepubliceerd|geplaatst|publicer|publisert|julkaistu|opublikowan|publikov|dodano"
    r"|опубликован)|发布|發[布佈表]|发表|公開|投稿|입력",
    re.IGNORECASE,
)
_URL_DAY = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?:[/_.-]|$)")
_URL_MONTH = re.compile(r"/((?:19|20)\d\d)/([01]\d)/")
_IN_SCRIPT = re.compile(r'"(?:datePublished|uploadDate)\\?"\s*+:\s*+\\?"([^"\\]{8,40})')


def published(sources: Sources, language: str | None) -> str | None:
    read = partial(dates.parse, month_first=language in (None, "en", "en-US"))
    declared = first(sources, _DECLARED, read)
    if declared or not sources.may_be_article:
        return declared
    month = _URL_MONTH.search(sources.document.url)

    def read_if_address_agrees(value: str) -> str | None:
        day = read(value)
        return day if day and month and day.startswith(f"{month[1]}-{month[2]}") else None

    agreeing = first(sources, _INFERRED, read_if_address_agrees) if month else None
    return agreeing or first(sources, _INFERRED, read)


def _meta_by_name(sources: Sources) -> Iterator[str]:
    """Each publishing system has its own name for the tag, made of the same few words."""
    names = islice(sources.document.meta, 300)
    return sources.meta(*(name for name in names if _is_date_tag(name[:80])))


@lru_cache(maxsize=512)
def _is_date_tag(name: str) -> bool:
    return _META_NAME.search(name) is not None


def _by_class(pattern: re.Pattern[str], tags: tuple[str, ...] = ()) -> Rule:
    def rule(sources: Sources) -> Iterator[str]:
        for _, element, class_id in sources.content.elements():
            if element.tag in tags or (len(class_id) > 4 and pattern.search(class_id)):
                changed = _CHANGED_CLASS.search(class_id) and not _PUBLISHED_CLASS.search(class_id)
                # hAtom themes mark a post's only date as "date updated".
                if not changed or "date" in class_id.split():
                    yield from _date_texts(element)

    return rule


def _date_texts(element: Element) -> Iterator[str]:
    text = text_of(element, 200)
    if len(text) > 150:
        return
    unchanged = _before_change(text)
    if unchanged == text:
        yield from filter(None, map(element.get, ("datetime", "content", "title", "data-date")))
        stamps = (time.get("datetime") for time in islice(element.iterdescendants("time"), 1))
        yield from filter(None, stamps)
    if unchanged:
        yield unchanged


def _before_change(text: str) -> str:
    change = _CHANGED.search(text)
    return text[: change.start()] if change else text


def _labelled_lines(sources: Sources) -> Iterator[str]:
    for _, text in sources.content.lines():
        if len(text) < 200 and dates.has_number(text) and (label := _PUBLISHED.search(text)):
            yield _before_change(text[label.start() :])


def _short_lines(sources: Sources) -> Iterator[str]:
    return map(_before_change, sources.content.credit_lines(80))


def _dateline(sources: Sources) -> Iterator[str]:
    """A press release opens with its place and day: "Berlin, 3 May 2020 – "."""
    openings = (text for offset, text in sources.content.opening.lines if offset < 600)
    for text in openings:
        opening = re.match(r"[^\d]{2,30}[,(] ?(?:den |le )?(\w[^–:()]{5,20}?\d{4}) ?[-–—:.)]", text)
        if opening:
            yield opening[1]


def _address(sources: Sources) -> Iterator[str]:
    for day in _URL_DAY.finditer(sources.document.url.partition("?")[0]):
        yield f"{day[1]}-{day[3]}-{day[4]}"


def _title_part(sources: Sources) -> Iterator[str]:
    for title in sources.titles:
        yield from (part for part in re.split(r" [-–|:] ", title)[1:] if part[:1].isdigit())


def _script(sources: Sources) -> Iterator[str]:
    """JSON-LD that is too broken to parse, or the data from which a script builds the page."""
    for script in sources.document.scripts[:200]:
        if "json" in script.get("type", "") and (match := _IN_SCRIPT.search(script.text or "")):
            yield match[1]


_DECLARED: tuple[Rule, ...] = (
    meta("article:published_time og:article:published_time og:published_time"),
    json_ld("datePublished"),
    meta("citation_publication_date citation_date dc.date.issued dcterms.issued"),
    _meta_by_name,
    json_ld("uploadDate"),
    json_ld("datePosted"),
    json_ld("dateCreated"),
    meta("sailthru.date dc.date.created dcterms.created citation_online_date pdate"),
)
_INFERRED: tuple[Rule, ...] = (
    microdata("datepublished"),
    microdata("uploaddate"),
    microdata("datecreated"),
    _by_class(_PUBLISHED_CLASS),
    _address,
    _labelled_lines,
    meta("date dc.date dcterms.date created creation_date"),
    _script,
    _title_part,
    _by_class(_DATE_CLASS, tags=("time", "relative-time")),
    _short_lines,
    _dateline,
)
