"""The story that a page tells, without the menus, comments and teasers around it.

A byline, a date and the leading picture stand near the headline or just after the prose. Only
those parts are read, which is both quick and a guard against the names and dates that the middle
of a story mentions.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice

from extract import landmarks
from extract.reading import End, Line, Passage, Spot, after
from parsing import Document, Element

_PICTURES = ("img", "video")


class Content:
    """Offsets count characters from the headline, and everything comes nearest to it first."""

    def __init__(self, document: Document, titles: list[str]) -> None:
        self.headline = landmarks.headline(document, titles)
        self.prose = landmarks.prose(document.root)
        starts = (self.headline, self.prose, document.root)
        self._first = next(element for element in starts if element is not None)
        self._spine = {*landmarks.lineage(self.headline), *landmarks.lineage(self.prose)}
        self._story = landmarks.story(self.headline, self.prose)

    def spots(self) -> Iterator[Spot]:
        yield from self._head_spots
        yield from self._closing.spots

    def pictures(self) -> Iterator[Element]:
        """The story's <img> and <video> elements; some may come twice."""
        end = self.opening.prose_end
        for offset, element, _ in self._head_spots:
            if element.tag in _PICTURES and offset > -200 and (end is None or offset <= end):
                yield element
        if self.prose is not None:
            yield from islice(self.prose.iter(*_PICTURES), 30)
        end = self._closing.prose_end or 0
        yield from (e for at, e, _ in self._closing.spots if e.tag in _PICTURES and at < end + 100)

    def lines(self) -> Iterator[Line]:
        yield from self._head_lines
        yield from self._closing.lines

    def credit_lines(self, longest: int) -> Iterator[str]:
        """The short lines right by the headline and at the story's very end."""
        yield from (t for at, t in self._head_lines if -200 < at < 900 and len(t) <= longest)
        end = self._closing.prose_end or 0
        yield from (t for at, t in self._closing.lines if abs(at - end) < 300 and len(t) <= longest)

    @cached_property
    def opening(self) -> Passage:
        """From the headline into the prose."""
        passage = self._passage()
        parts = chain([self._first], after(self._first))
        passage.read(parts, characters=1200, elements=160, after_prose=300)
        return passage

    @cached_property
    def _head_spots(self) -> list[Spot]:
        return sorted(chain(self.opening.spots, self._lead_in.spots), key=_distance)

    @cached_property
    def _head_lines(self) -> list[Line]:
        return sorted(chain(self.opening.lines, self._lead_in.lines), key=_distance)

    @cached_property
    def _lead_in(self) -> Passage:
        """What stands just before the headline."""
        whole = self._passage()
        levels = (e.itersiblings(preceding=True) for e in landmarks.lineage(self._first))
        for element in islice(chain.from_iterable(levels), 12):
            part = self._passage()
            part.read([element], characters=600, elements=60)
            whole.prepend(part)
            if whole.length > 400 or whole.elements > 60:
                break
        return whole

    @cached_property
    def _closing(self) -> Passage:
        """The last of the prose, and what follows it."""
        passage = self._passage()
        if self.prose is not None:
            last = list(islice(reversed(self.prose), 4))[::-1]
            passage.read(last, characters=20_000, elements=40)
            rest = chain([End(self.prose)], after(self.prose))
            passage.read(rest, characters=30_000, elements=160, after_prose=800)
        return passage

    def _passage(self) -> Passage:
        return Passage(self._spine, self._story, self.prose)


def _distance(place: Spot | Line) -> int:
    offset = place[0]
    return offset if offset >= 0 else 50 - 4 * offset
