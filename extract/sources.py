"""Everything that a rule may read, each part worked out only when a rule first asks for it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

import urls
from extract.content import Content
from extract.schema import JsonLd, Microdata
from extract.text import clean
from parsing import Document

_MOST_TRIES = 60


class Sources:
    def __init__(self, document: Document, oembed: dict[str, Any] | None = None) -> None:
        self.document = document
        self.oembed = oembed if isinstance(oembed, dict) else {}
        self.json_ld = JsonLd(document)

    def meta(self, *names: str) -> Iterator[str]:
        for name in names:
            yield from self.document.meta.get(name, ())[:_MOST_TRIES]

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
    def may_be_story(self) -> bool:
        """The names and dates on a home page or a product's are those of teasers and reviews."""
        return not (self.is_home or any("product" in kind for kind in self.meta("og:type")))


Rule: TypeAlias = Callable[[Sources], Iterable[str]]


def first(sources: Sources, rules: Iterable[Rule], read: Callable[[str], str | None]) -> str | None:
    """The first value, in the order of the rules, of which `read` makes something."""
    for rule in rules:
        for value in islice(rule(sources), _MOST_TRIES):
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
