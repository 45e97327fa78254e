"""Clicks added up, and the spans of time that they are added up over.

Midnight falls on a quarter hour in every zone, so that is the shortest span. Any range of dates is
then a few dozen whole spans: short ones at its ends and long ones in the middle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from store.clicks import BOT, PERSON, PREVIEW

QUARTER = 900
SPANS = (1, 8, 96, 8 * 96, 64 * 96)  # In quarter hours; each divides the next.
DIMENSIONS = (
    "country",
    "city",
    "browser",
    "os",
    "device",
    "referrer",
    "utm_source",
    "utm_medium",
    "utm_campaign",
)

# The four figures of a tally, as aggregates over `clicks`.
FIGURES = (
    f"""sum(kind = '{PERSON}'), sum(is_unique), sum(kind = '{BOT}'), sum(kind = '{PREVIEW}')"""
)


@dataclass(slots=True)
class Tally:
    people: int = 0
    unique: int = 0
    bots: int = 0
    previews: int = 0
    dimensions: dict[str, dict[str, int]] = field(default_factory=dict)  # Of people only.

    @property
    def figures(self) -> tuple[int, int, int, int]:
        return self.people, self.unique, self.bots, self.previews

    @property
    def size(self) -> int:
        return sum(map(len, self.dimensions.values()))

    def count(self, people: int, unique: int, bots: int, previews: int) -> None:
        self.people += people
        self.unique += unique
        self.bots += bots
        self.previews += previews

    def count_alike(self, row: Sequence[Any]) -> None:
        """Add clicks that agree in everything: their FIGURES, then their DIMENSIONS."""
        self.count(*row[:4])
        if people := row[0]:
            for dimension, value in zip(DIMENSIONS, row[4:], strict=True):
                if value:
                    counts = self.dimensions.setdefault(dimension, {})
                    counts[value] = counts.get(value, 0) + people

    def add(self, other: "Tally") -> None:
        self.count(*other.figures)
        for dimension, theirs in other.dimensions.items():
            if ours := self.dimensions.get(dimension):
                for value, people in theirs.items():
                    ours[value] = ours.get(value, 0) + people
            else:
                self.dimensions[dimension] = theirs.copy()

    def subtract(self, part: "Tally") -> None:
        self.count(*(-figure for figure in part.figures))
        for dimension, theirs in part.dimensions.items():
            ours = self.dimensions[dimension]
            for value, people in theirs.items():
                ours[value] -= people
                if not ours[value]:
                    del ours[value]


def quarter(moment: float) -> int:
    return int(moment // QUARTER)


def cover(start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The fewest runs `(span, start, end)` that make up the quarter hours from `start` to `end`."""
    for span, longer in pairwise(SPANS):
        inner_start, inner_end = start + -start % longer, end - end % longer
        if inner_start >= inner_end:
            yield span, start, end
            return
        if start < inner_start:
            yield span, start, inner_start
        if inner_end < end:
            yield span, inner_end, end
        start, end = inner_start, inner_end
    yield SPANS[-1], start, end
