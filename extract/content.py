"""The story that a page tells, without the menus, comments and teasers around it.

A byline, a date and the leading picture stand near the headline or just after the prose. Only
those parts are read, which is both quick and a guard against the names and dates that the middle
of a story mentions.
"""

import re
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from lxml import etree

from extract import landmarks
from extract.text import INLINE, SILENT
from parsing import Document, Element

_MOST_STEPS = 5000
_LONGEST_LINE = 5000
# In characters of text:
_BEFORE = 400  # Read before the headline.
_OPENING = 1200  # Read of the prose before skipping to its end.
_AFTER = 600  # Read after the prose; four times as much inside the same <article>.

_SKIPPED_TAGS = SILENT | {"head", "nav", "button", "textarea", "dialog", "blockquote", "pre"}
_OTHER_MATTER = re.compile(
    r"comment(?!ary)|kommentar|comentario|disqus|related|recommend|similar|trending|popular"
    r"|most-?(?:read|viewed)|recent|latest|read-?(?:more|next)|more-(?:stories|from|news)|sidebar"
    r"|widget[-_]area|nav(?:bar|i|igation)?\b|menu|breadcrumb|cookie|consent|modal|newsletter"
    r"|promo|advert|sponsor|outbrain|taboola|ticker|citation"
)
_TELLING_TAGS = frozenset({"a", "b", "em", "img", "relative-time", "strong", "time", "video"})
_CAPTION = re.compile(r"caption|credit|copyright")
_FURNITURE_TAGS = frozenset({"header", "footer", "aside"})
_FURNITURE = re.compile(r"(?:(?:site|page|main|global)-)?(?:header|footer|masthead|topbar)")


class Spot(NamedTuple):
    offset: int  # Characters of text from the headline; negative before it.
    element: Element
    marks: str


class Line(NamedTuple):
    offset: int
    text: str


class Content:
    """`spots` (elements) and `lines` (of text) come nearest to the headline first."""

    def __init__(self, document: Document, titles: list[str]) -> None:
        self.headline = landmarks.headline(document, titles)
        reader = _Reader(self.headline, landmarks.prose(document.root))
        reader.read(document.root)
        start = reader.start or 0
        if self.headline is None:
            start = next((at for at, text in reader.lines if _repeats(text, titles)), start)
        self.length = max((reader.end or 0) - start, 0) or reader.position - start
        earliest = start - _BEFORE
        spots = [Spot(at - start, e, marks) for at, e, marks in reader.spots if at > earliest]
        lines = [Line(at - start, text) for at, text in reader.lines if at > earliest]
        self.spots = sorted(spots, key=_distance)
        self.lines = sorted(lines, key=_distance)

    def credit_lines(self, longest: int) -> list[str]:
        """The short lines right by the headline and at the story's very end."""
        return [
            text
            for offset, text in self.lines
            if len(text) <= longest and (-150 < offset < 900 or abs(offset - self.length) < 300)
        ]


class _Reader:
    """One walk in reading order. The ancestors of the landmarks are never skipped."""

    def __init__(self, headline: Element | None, prose: Element | None) -> None:
        self.spots: list[tuple[int, Element, str]] = []
        self.lines: list[tuple[int, str]] = []
        self.position = 0
        self.start: int | None = None
        self.end: int | None = None
        self._prose = prose
        self._first = prose if headline is None else headline
        self._spine = {*_lineage(headline), *_lineage(prose)}
        self._above_first = set(_lineage(self._first)) - set(_lineage(prose)[:1])
        self._lead_in = _lead_in(self._first)
        self._closing = set() if prose is None else set(islice(reversed(prose), 6))
        self._story = _story(headline, prose)
        self._in_story = False

    def read(self, root: Element) -> None:
        line = ""
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in islice(walk, _MOST_STEPS):
            if line and element.tag not in INLINE:
                self._add_line(line)
                line = ""
                if self._has_read_enough():
                    return
            if event == "end":
                if element in self._spine:
                    self._leave(element)
                text = element.tail
            elif self._enter(element, self.position + len(line)):
                text = element.text
            else:
                walk.skip_subtree()
                continue
            if text and len(line) < _LONGEST_LINE and (line or not text.isspace()):
                line += text

    def _add_line(self, line: str) -> None:
        line = " ".join(line[:_LONGEST_LINE].split())
        self.lines.append((self.position, line))
        self.position += len(line)

    def _has_read_enough(self) -> bool:
        if self.start is None:
            return self._first is None and self.position > 4 * _OPENING
        if self._prose is None:
            return self.position > self.start + 2 * _OPENING
        after = 4 * _AFTER if self._in_story else _AFTER
        return self.end is not None and self.position > max(self.end, self.start) + after

    def _enter(self, element: Element, position: int) -> bool:
        if element in self._spine:
            self._in_story |= element is self._story
            if element is self._first:
                self.start = position
            marks = landmarks.marks_of(element)
        elif self._is_far(element) or self._is_aside(element, marks := landmarks.marks_of(element)):
            return False
        if marks != " " or element.tag in _TELLING_TAGS:
            self.spots.append((position, element, marks))
        return True

    def _leave(self, element: Element) -> None:
        if element is self._prose:
            self.end = self.position
        if element is self._story:
            self._in_story = False

    def _is_far(self, element: Element) -> bool:
        if self.start is None:
            return element not in self._lead_in and element.getparent() in self._above_first
        in_middle = self.end is None and self.position > self.start + _OPENING
        if in_middle and element.getparent() is self._prose and element not in self._closing:
            return element.tag != "img" and (self.position > 5 * _OPENING or _lacks_image(element))
        return False

    def _is_aside(self, element: Element, marks: str) -> bool:
        tag = element.tag
        if tag in _SKIPPED_TAGS:
            return True
        kind = _kind(marks)
        if kind == "other":
            return True
        if tag == "figcaption" or kind == "caption":
            return _lacks_image(element)
        return not self._in_story and (tag in _FURNITURE_TAGS or kind == "furniture")


@lru_cache(maxsize=1024)
def _kind(marks: str) -> Literal["other", "caption", "furniture"] | None:
    if _OTHER_MATTER.search(marks):
        return "other"
    if _CAPTION.search(marks):
        return "caption"
    return "furniture" if any(map(_FURNITURE.fullmatch, marks.split())) else None


def _lineage(element: Element | None) -> list[Element]:
    return [] if element is None else [element, *element.iterancestors()]


def _lead_in(first: Element | None) -> set[Element]:
    """The few elements that come just before the story's first."""
    before = (islice(e.itersiblings(preceding=True), 5) for e in _lineage(first))
    return set(islice((sibling for siblings in before for sibling in siblings), 12))


def _story(headline: Element | None, prose: Element | None) -> Element | None:
    """The <article> around both landmarks, or else the smallest element that holds them."""
    around_prose = set(_lineage(prose))
    shared = [e for e in _lineage(prose if headline is None else headline) if e in around_prose]
    story = next((e for e in shared if e.tag == "article"), shared[0] if shared else None)
    return None if story is None or story.tag == "body" else story


def _lacks_image(element: Element) -> bool:
    return len(element) == 0 or next(element.iter("img"), None) is None


def _repeats(line: str, titles: list[str]) -> bool:
    return any(len(line) * 2 > len(title) and line in title for title in titles)


def _distance(place: Spot | Line) -> int:
    return place.offset if place.offset >= 0 else 50 - 4 * place.offset
