"""What rules read: meta tags, schema.org data, oEmbed and content, each parsed on first use."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

from lxml import etree

import urls
from extract.content import Content
from extract.text import clean, text_of
from parsing import Document, Element, Node

_MAX_CANDIDATES = 60
_MAX_PROPERTIES = 2000
_WORK = re.compile(
    r"article|posting|report|recipe|review$|product|episode|movie|book$|howto|course"
)
_PAGE = re.compile(r"page$|creativework|blog$|dataset|software|application|question|event$")
_MEDIA = re.compile(r"(?:video|audio|media)object")
_ABOUT_OTHERS = re.compile(
    r"comment|answer|review|rating|listitem|itemlist|navigation|sidebar", re.I
)
_PROPERTIES = etree.XPath("/descendant::*/@itemprop")


class JsonLd:
    def __init__(self, document: Document) -> None:
        self._nodes = document.json_ld

    @cached_property
    def subjects(self) -> list[Node]:
        """The objects that describe the page itself: the work, then the page, then its media."""
        inner = (item for node in self._nodes for item in _as_list(node.get("mainEntity"))[:1])
        nodes = [*self._nodes, *(item for item in inner if isinstance(item, dict))]
        return [n for kind in (_WORK, _PAGE, _MEDIA) for n in nodes if kind.search(schema_types(n))]

    def of_type(self, kind: str) -> list[Node]:
        return [node for node in self._nodes if kind in schema_types(node)]

    def values(self, key: str, nodes: list[Node] | None = None) -> Iterator[list[Node | str]]:
        """For each subject that has `key`, its values, with references by `@id` followed."""
        for node in self.subjects if nodes is None else nodes:
            items = (self._dereference(item) for item in _as_list(node.get(key))[:50])
            if found := [item for item in items if isinstance(item, dict | str)]:
                yield found

    def texts(self, key: str, *inner: str, nodes: list[Node] | None = None) -> Iterator[str]:
        """The strings under `key`; for an object there, under the first of its `inner` keys."""
        for items in self.values(key, nodes):
            yield from filter(None, (schema_text(item, *inner) for item in items))

    @cached_property
    def _by_id(self) -> dict[str, Node]:
        nested = (value for node in self._nodes for value in islice(node.values(), 100))
        nodes = [*(value for value in nested if isinstance(value, dict)), *self._nodes]
        return {n["@id"]: n for n in nodes if isinstance(n.get("@id"), str) and len(n) > 2}

    def _dereference(self, item: object) -> object:
        if isinstance(item, dict) and isinstance(item.get("@id"), str):
            return self._by_id.get(item["@id"], {}) | item if len(item) <= 2 else item
        return item


class Microdata:
    def __init__(self, document: Document) -> None:
        self._index: dict[str, list[Element]] = defaultdict(list)
        found: Any = _PROPERTIES(document.root)
        for attribute in found[:_MAX_PROPERTIES]:
            for name in attribute.lower().split()[:5]:
                self._index[name].append(attribute.getparent())

    def elements(self, name: str) -> Iterator[Element]:
        """Those that give `name` for the page, and not for a comment, a list or a person."""
        return (e for e in self._index.get(name, [])[:20] if _describes_page(e))

    def texts(self, name: str, *inner: str) -> Iterator[str]:
        """The values of `name`; for a nested item, that of one of its `inner` properties."""
        for element in self.elements(name):
            parts = (e for e in islice(element.iter(), 50) if e.get("itemprop") in inner)
            yield _value(next(parts, element))


class Sources:
    def __init__(self, document: Document, oembed: dict[str, Any] | None = None) -> None:
        self.document = document
        self.oembed = oembed if isinstance(oembed, dict) else {}
        self.json_ld = JsonLd(document)

    def meta(self, *names: str) -> Iterator[str]:
        index = self.document.meta
        for name in names:
            if name in index:
                yield from index[name][:_MAX_CANDIDATES]

    @cached_property
    def microdata(self) -> Microdata:
        return Microdata(self.document)

    @cached_property
    def content(self) -> Content:
        return Content(self.document, self.titles)

    @cached_property
    def titles(self) -> list[str]:
        """The title in the browser's tab and the one for sharing, if the page has them."""
        titles = (self.document.title, next(self.meta("og:title"), None))
        return [clean(title, 300) for title in titles if title]

    @cached_property
    def host(self) -> str:
        return urls.site(self.document.url) if urls.is_web(self.document.url) else ""

    @cached_property
    def is_home(self) -> bool:
        return urls.without_fragment(self.document.url).split("/", 3)[3:] == [""]

    @property
    def may_be_article(self) -> bool:
        """The names and dates on a home page or a product's are those of teasers and reviews."""
        return not (self.is_home or any("product" in kind for kind in self.meta("og:type")))


Rule: TypeAlias = Callable[[Sources], Iterable[str]]


def first(sources: Sources, rules: Iterable[Rule], read: Callable[[str], str | None]) -> str | None:
    """The first value, in the order of the rules, that `read` accepts."""
    for rule in rules:
        for value in islice(rule(sources), _MAX_CANDIDATES):
            if result := read(value):
                return result
    return None


def meta(names: str) -> Rule:
    listed = names.split()
    return lambda sources: sources.meta(*listed)


def json_ld(key: str, *inner: str) -> Rule:
    return lambda sources: sources.json_ld.texts(key, *inner)


def microdata(name: str, *inner: str) -> Rule:
    return lambda sources: sources.microdata.texts(name, *inner)


def oembed(key: str) -> Rule:
    return lambda sources: [value] if isinstance(value := sources.oembed.get(key), str) else []


def schema_types(node: Node) -> str:
    return " ".join(
        kind for kind in _as_list(node.get("@type"))[:5] if isinstance(kind, str)
    ).lower()


def schema_text(item: Node | str, *keys: str) -> str:
    if isinstance(item, str):
        return item
    values = (value for key in (*keys, "@value") for value in _as_list(item.get(key))[:1])
    return next((value for value in values if isinstance(value, str) and value), "")


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _describes_page(element: Element) -> bool:
    for ancestor in islice(element.iterancestors(), 40):
        if kind := ancestor.get("itemtype"):
            about = f"{kind} {ancestor.get('itemprop', '')}".lower()
            other = _ABOUT_OTHERS.search(about) or "person" in about or "organization" in about
            return not other
    return True


def _value(element: Element) -> str:
    value = element.get("content") or element.get("datetime") or element.get("src")
    if not value and element.tag in ("link", "abbr"):
        value = element.get("href") or element.get("title")
    return value or text_of(element, 1000)
