"""A stretch of a page in reading order, as the elements and the lines of text that belong to it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from lxml import etree

from extract.landmarks import marks_of
from extract.text import INLINE, SILENT
from parsing import Element

Spot: TypeAlias = tuple[int, Element, str]  # An offset, an element, and its class and id.
Line: TypeAlias = tuple[int, str]

_LONGEST_LINE = 5000
_SKIPPED_TAGS = SILENT | {"head", "nav", "button", "textarea", "dialog", "blockquote", "pre"}
_TELLING_TAGS = frozenset({"a", "b", "em", "img", "relative-time", "strong", "time", "video"})
_FURNITURE_TAGS = frozenset({"header", "footer", "aside"})
_FURNITURE = re.compile(r"(?:(?:site|page|main|global)-)?(?:header|footer|masthead|topbar)")
_CAPTION = re.compile(r"caption|credit|copyright")
_OTHER_MATTER = re.compile(
    r"comment(?!ary)|kommentar|comentario|disqus|related|recommend|similar|trending|popular"
    r"|most-?(?:read|viewed)|recent|latest|read-?(?:more|next)|more-(?:stories|from|news)|sidebar"
    r"|widget[-_]area|nav(?:bar|i|igation)?\b|menu|breadcrumb|cookie|consent|modal|newsletter"
    r"|promo|advert|sponsor|outbrain|taboola|ticker|citation"
)


class End(NamedTuple):
    element: Element


class Passage:
    """The `spine` is never skipped, whatever its classes say; a `story` has its own header."""

    def __init__(self, spine: set[Element], story: Element | None, prose: Element | None) -> None:
        self.spots: list[Spot] = []
        self.lines: list[Line] = []
        self.length = 0
        self.elements = 0
        self.prose_end: int | None = None
        self._spine, self._story, self._prose = spine, story, prose
        self._line = ""

    def read(
        self,
        parts: Iterable[Element | End],
        characters: int,
        elements: int,
        after_prose: int = 0,
    ) -> None:
        """Read `parts` until either budget is spent, or `after_prose` characters past the prose."""
        for part in parts:
            if isinstance(part, End):
                self._leave(part.element)
            else:
                self._walk(part, characters, elements)
            if self.prose_end is not None:
                characters = min(characters, self.prose_end + after_prose)
            if self.length > characters or self.elements > elements:
                break
        self._end_line()

    def prepend(self, earlier: "Passage") -> None:
        """Add what comes before, with offsets below zero."""
        self.length += earlier.length + 1
        self.elements += earlier.elements
        self.spots += [(at - self.length, element, marks) for at, element, marks in earlier.spots]
        self.lines += [(at - self.length, text) for at, text in earlier.lines]

    def _walk(self, top: Element, characters: int, elements: int) -> None:
        walk = etree.iterwalk(top, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                self._leave(element)
                continue
            self.elements += 1
            if self.length > characters or self.elements > elements:
                return
            tag, marks = element.tag, marks_of(element)
            if self._line and tag not in INLINE:
                self._end_line()
            if self._is_aside(element, tag, marks) and element not in self._spine:
                walk.skip_subtree()
                continue
            if marks != " " or tag in _TELLING_TAGS:
                self.spots.append((self.length + len(self._line), element, marks))
            if (text := element.text) and (self._line or not text.isspace()):
                self._line += text[:_LONGEST_LINE]

    def _leave(self, element: Element) -> None:
        if self._line and element.tag not in INLINE:
            self._end_line()
        if element is self._prose:
            self.prose_end = self.length
        if (text := element.tail) and (self._line or not text.isspace()):
            self._line += text[:_LONGEST_LINE]

    def _end_line(self) -> None:
        if line := " ".join(self._line[:_LONGEST_LINE].split()):
            self.lines.append((self.length, line))
        self.length += len(line)
        self._line = ""

    def _is_aside(self, element: Element, tag: str, marks: str) -> bool:
        kind = _kind(tag, marks)
        if kind == "caption":
            return next(element.iter("img"), None) is None
        if kind == "furniture":
            return self._story is None or self._story not in element.iterancestors()
        return kind is not None


def after(first: Element) -> Iterator[Element | End]:
    """Each subtree after `first`, and the ends of its ancestors between them."""
    yield from first.itersiblings()
    for ancestor in first.iterancestors():
        yield End(ancestor)
        yield from ancestor.itersiblings()


@lru_cache(maxsize=1024)
def _kind(tag: str, marks: str) -> Literal["other", "caption", "furniture"] | None:
    if tag in _SKIPPED_TAGS or _OTHER_MATTER.search(marks):
        return "other"
    if tag == "figcaption" or _CAPTION.search(marks):
        return "caption"
    furniture = tag in _FURNITURE_TAGS or any(map(_FURNITURE.fullmatch, marks.split()))
    return "furniture" if furniture else None
