"""A part of a page in reading order, as its elements and its lines of text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from lxml import etree

from extract.text import INLINE_TAGS, NON_TEXT_TAGS, class_and_id
from parsing import Element

PlacedElement: TypeAlias = tuple[int, Element, str]  # An offset, an element, and its class and id.
Line: TypeAlias = tuple[int, str]

_MAX_LINE_LENGTH = 5000
_SKIPPED_TAGS = NON_TEXT_TAGS | {"head", "nav", "button", "textarea", "dialog", "blockquote", "pre"}
_RECORDED_TAGS = frozenset({"a", "b", "em", "img", "relative-time", "strong", "time", "video"})
_LAYOUT_TAGS = frozenset({"header", "footer", "aside"})
_LAYOUT_CLASSES = frozenset(
    scope + part
    for scope in ("", "site-", "page-", "main-", "global-")
    for part in ("header", "footer", "masthead", "topbar")
)
_CAPTION_CLASS = re.compile(r"caption|credit|copyright")
_BOILERPLATE_CLASS = re.compile(
    r"comment(?!ary)|kommentar|comentario|disqus|related|recommend|similar|trending|popular"
    r"|most-?(?:read|viewed)|recent|latest|read-?(?:more|next)|more-(?:stories|from|news)|sidebar"
    r"|widget[-_]area|nav(?:bar|i|igation)?\b|menu|breadcrumb|cookie|consent|modal|newsletter"
    r"|promo|advert|sponsor|outbrain|taboola|ticker|citation"
)


class EndOf(NamedTuple):
    element: Element


class Passage:
    """Collects elements and lines of text with their offsets, skipping boilerplate.

    Elements in `keep` are never skipped, nor is a header or footer inside `article`.
    """

    def __init__(self, keep: set[Element], article: Element | None, prose: Element | None) -> None:
        self.elements: list[PlacedElement] = []
        self.lines: list[Line] = []
        self.length = 0
        self.element_count = 0
        self.prose_end: int | None = None
        self._keep, self._article, self._prose = keep, article, prose
        self._line = ""

    def read(
        self,
        parts: Iterable[Element | EndOf],
        characters: int,
        elements: int,
        after_prose: int = 0,
    ) -> None:
        """Read `parts` until either budget is spent, or `after_prose` characters past the prose."""
        for part in parts:
            if isinstance(part, EndOf):
                self._leave(part.element)
            else:
                self._walk(part, characters, elements)
            if self.prose_end is not None:
                characters = min(characters, self.prose_end + after_prose)
            if self.length > characters or self.element_count > elements:
                break
        self._end_line()

    def prepend(self, earlier: "Passage") -> None:
        """Add what comes before, with offsets below zero."""
        self.length += earlier.length + 1
        self.element_count += earlier.element_count
        self.elements += [
            (at - self.length, element, class_id) for at, element, class_id in earlier.elements
        ]
        self.lines += [(at - self.length, text) for at, text in earlier.lines]

    def _walk(self, top: Element, characters: int, elements: int) -> None:
        walk = etree.iterwalk(top, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                self._leave(element)
                continue
            self.element_count += 1
            if self.length > characters or self.element_count > elements:
                return
            tag, class_id = element.tag, class_and_id(element)
            if self._line and tag not in INLINE_TAGS:
                self._end_line()
            kind = _kind(tag, class_id)
            if kind and self._is_boilerplate(element, kind) and element not in self._keep:
                walk.skip_subtree()
                continue
            if class_id != " " or tag in _RECORDED_TAGS:
                self.elements.append((self.length + len(self._line), element, class_id))
            if (text := element.text) and (self._line or not text.isspace()):
                self._line += text[:_MAX_LINE_LENGTH]

    def _leave(self, element: Element) -> None:
        if self._line and element.tag not in INLINE_TAGS:
            self._end_line()
        if element is self._prose:
            self.prose_end = self.length
        if (text := element.tail) and (self._line or not text.isspace()):
            self._line += text[:_MAX_LINE_LENGTH]

    def _end_line(self) -> None:
        if line := " ".join(self._line[:_MAX_LINE_LENGTH].split()):
            self.lines.append((self.length, line))
        self.length += len(line)
        self._line = ""

    def _is_boilerplate(self, element: Element, kind: str) -> bool:
        if kind == "caption":
            return next(element.iter("img"), None) is None
        if kind == "layout":
            return self._article is None or self._article not in element.iterancestors()
        return True


def after(first: Element) -> Iterator[Element | EndOf]:
    """Each subtree after `first`, and the ends of its ancestors between them."""
    yield from first.itersiblings()
    for ancestor in first.iterancestors():
        yield EndOf(ancestor)
        yield from ancestor.itersiblings()


@lru_cache(maxsize=1024)
def _kind(tag: str, class_id: str) -> Literal["boilerplate", "caption", "layout"] | None:
    if tag in _SKIPPED_TAGS or _BOILERPLATE_CLASS.search(class_id):
        return "boilerplate"
    if tag == "figcaption" or _CAPTION_CLASS.search(class_id):
        return "caption"
    layout = tag in _LAYOUT_TAGS or not _LAYOUT_CLASSES.isdisjoint(class_id.split())
    return "layout" if layout else None
