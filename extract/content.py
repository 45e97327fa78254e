"""The story that a page tells, without the menus, comments and teasers around it.

Rules that fall back on the content read it outwards from the headline, since that is where a
byline, a date and the leading picture stand.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lxml import etree

from extract.text import INLINE, SILENT, letters, text_of
from parsing import Document, Element

_MOST_ELEMENTS = 8000
_MARGIN = 600  # Characters before the headline and after the story that still belong to it.
_SKIPPED_TAGS = SILENT | {"head", "nav", "button", "textarea", "dialog", "blockquote", "pre"}
_OTHER_MATTER = re.compile(
    r"comment(?!ary)|kommentar|comentario|disqus|related|recommend|similar|trending|popular"
    r"|most-?(?:read|viewed)|recent|latest|read-?(?:more|next)|more-(?:stories|from|news)|sidebar"
    r"|widget[-_]area|\bnav(?:bar|i|igation)?\b|menu|breadcrumb|cookie|consent|modal|newsletter"
    r"|promo|advert|sponsor|outbrain|taboola|ticker|caption|credit|copyright|wm-ipp"
)
_FURNITURE_TAGS = frozenset({"header", "footer", "aside"})
_FURNITURE = re.compile(
    r"(?:^|\s|site-|page-|main-|global-)(?:header|footer|masthead|topbar)(?:\s|$)"
)


class Spot(NamedTuple):
    offset: int  # Characters of text from the headline; negative before it.
    element: Element
    marks: str  # Its class and id, in lower case.


class Line(NamedTuple):
    offset: int
    text: str


class Content:
    """`spots` and `lines` come nearest to the headline first."""

    def __init__(self, document: Document, titles: list[str]) -> None:
        self.headline = headline(document, titles)
        self._prose = _densest_block(document.root)
        anchors = [e for e in (self.headline, self._prose) if e is not None]
        self._spine = {part for anchor in anchors for part in (anchor, *anchor.iterancestors())}
        self._story = self._find_story()
        self._spots: list[tuple[int, Element, str]] = []
        self._lines: list[tuple[int, str]] = []
        self._start = self._end = -1
        length = self._read(document.root)
        start = max(self._start, 0)
        self.length = (self._end if self._end > start else length) - start
        span = range(start - _MARGIN, start + self.length + _MARGIN)
        spots = (Spot(at - start, e, marks) for at, e, marks in self._spots if at in span)
        lines = (Line(at - start, text) for at, text in self._lines if at in span)
        self.spots = sorted(spots, key=_distance)
        self.lines = sorted(lines, key=_distance)

    def edge_lines(self, longest: int) -> Iterator[Line]:
        """The short lines around the headline and at the story's end, where credits stand."""
        for line in self.lines:
            at_edge = -150 < line.offset < 900 or abs(line.offset - self.length) < 300
            if at_edge and len(line.text) <= longest:
                yield line

    def _find_story(self) -> Element | None:
        """The smallest element that holds both the headline and the prose, or their <article>."""
        if self.headline is None or self._prose is None:
            return self._prose
        around_prose = {self._prose, *self._prose.iterancestors()}
        common = next(e for e in self.headline.iterancestors() if e in around_prose)
        return common if common.tag == "article" else next(common.iterancestors("article"), common)

    def _read(self, root: Element) -> int:
        position, line, in_story = 0, "", False
        first = self._prose if self.headline is None else self.headline
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in islice(walk, _MOST_ELEMENTS * 2):
            tag = element.tag
            if line and tag not in INLINE:
                self._lines.append((position, line := " ".join(line[:5000].split())))
                position, line = position + len(line), ""
            if event == "end":
                text = element.tail
                if element is self._prose:
                    self._end = position
                in_story = in_story and element is not self._story
            else:
                marks = f"{element.get('class', '')} {element.get('id', '')}"[:300].lower()
                if element in self._spine:
                    in_story = in_story or (element is self._story and tag != "body")
                    self._start = position if element is first else self._start
                elif _is_aside(tag, marks, in_story):
                    walk.skip_subtree()
                    continue
                self._spots.append((position + len(line), element, marks))
                text = element.text
            if text and len(line) < 5000 and (line or not text.isspace()):
                line += text
        return position


def headline(document: Document, titles: list[str]) -> Element | None:
    """The heading that repeats most of one of the `titles`, or else the first real <h1>."""
    keys = [letters(title) for title in titles]
    best, best_score = None, 0.0
    for heading in islice(document.root.iter("h1", "h2", "h3"), 80):
        key = letters(text_of(heading, 300))
        if len(key) < 3:
            continue
        overlap = max((_overlap(key, title) for title in keys), default=0.0)
        score = (overlap if overlap > 0.25 else 0) + (0.3 if heading.tag == "h1" else 0)
        if score > best_score and not _is_masthead(document, heading):
            best, best_score = heading, score
            if score > 1:
                break
    return best


def _overlap(heading: str, title: str) -> float:
    shorter, longer = sorted((heading, title), key=len)
    return len(shorter) / len(longer) if shorter in longer else 0.0


def _is_masthead(document: Document, heading: Element) -> bool:
    marks = f"{heading.get('class', '')} {heading.get('id', '')}".lower()
    if any(word in marks for word in ("logo", "site-title", "sitename", "site-name", "brand")):
        return True
    link = next(heading.iter("a"), None)
    target = document.web_address(link.get("href", "")) if link is not None else None
    return target is not None and target != document.url and target.split("/", 3)[3] == ""


def _densest_block(root: Element) -> Element | None:
    """The element whose own paragraphs hold the most text."""
    sizes: Counter[Element | None] = Counter()
    for element in islice(root.iter("p", "br"), 2000):
        if element.tag == "br":
            size = len((element.tail or "").strip())
        else:
            size = len((element.text or "").strip())
            size += sum(len(part.text or "") + len(part.tail or "") for part in islice(element, 9))
        if size > 60:
            sizes[element.getparent()] += size
    blocks = (block for block, _ in sizes.most_common(5) if block is not None)
    return next((block for block in blocks if not _in_comments(block)), None)


def _in_comments(block: Element) -> bool:
    nearby = (block, *islice(block.iterancestors(), 2))
    marks = " ".join(f"{e.get('class', '')[:30]} {e.get('id', '')[:30]}" for e in nearby).lower()
    return any(word in marks for word in ("comment-", "comment_", "cookie", "consent"))


def _is_aside(tag: object, marks: str, in_story: bool) -> bool:
    if tag in _SKIPPED_TAGS or (len(marks) > 3 and _OTHER_MATTER.search(marks)):
        return True
    return not in_story and (tag in _FURNITURE_TAGS or _FURNITURE.search(marks) is not None)


def _distance(place: Spot | Line) -> int:
    return place.offset if place.offset >= 0 else 50 - 4 * place.offset
