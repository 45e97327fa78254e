"""Counts of clicks, in total and by dimension, that can be added and subtracted."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from models import BOT, PERSON, PREVIEW, SCANNER
from shorturls import utm

DIMENSIONS = ("country", "city", "browser", "os", "device", "referrer", *utm.NAMES, "target")
DIMENSION_COLUMNS = ", ".join(DIMENSIONS)

# The figures of a tally: of one row of `clicks`, as aggregates, and as columns of `click_sums`.
_OF_CLICK = (
    *(f"kind = '{PERSON}'", "is_unique", f"kind = '{BOT}'", f"kind = '{PREVIEW}'"),
    *(f"kind = '{SCANNER}'", "visitor != 0"),
)
CLICK_FIGURES = ", ".join(_OF_CLICK)
FIGURES = ", ".join(f"sum({figure})" for figure in _OF_CLICK)
COLUMNS = ("people", "uniques", "bots", "previews", "scanners", "visitors")


@dataclass(slots=True)
class Tally:
    """The counts of some set of clicks."""

    people: int = 0
    unique: int = 0
    bots: int = 0
    previews: int = 0
    scanners: int = 0
    visitors: int = 0  # The sum of each short URL's visitors on each UTC day.
    dimensions: dict[str, dict[str, int]] = field(default_factory=dict)  # Of people only.

    @property
    def figures(self) -> tuple[int, int, int, int, int, int]:
        return self.people, self.unique, self.bots, self.previews, self.scanners, self.visitors

    @property
    def requests(self) -> int:
        """The clicks of every kind."""
        return self.people + self.bots + self.previews + self.scanners

    @property
    def size(self) -> int:
        return sum(map(len, self.dimensions.values()))

    def ranked(self, dimension: str, limit: int) -> list[tuple[str, int]]:
        return ranked(self.dimensions.get(dimension, {}), limit)

    def count(
        self, people: int, unique: int, bots: int, previews: int, scanners: int, visitors: int
    ) -> None:
        self.people += people
        self.unique += unique
        self.bots += bots
        self.previews += previews
        self.scanners += scanners
        self.visitors += visitors

    def count_group(self, row: Sequence[Any]) -> None:
        """Add one row of a GROUP BY over all dimensions: its FIGURES, then its DIMENSIONS."""
        self.count(*row[: len(COLUMNS)])
        if people := row[0]:
            for dimension, value in zip(DIMENSIONS, row[len(COLUMNS) :], strict=True):
                if value:
                    counts = self.dimensions.setdefault(dimension, {})
                    counts[value] = counts.get(value, 0) + people

    def count_columns(self, columns: Sequence[Sequence[Any]]) -> None:
        """Add single clicks, given as the columns of their CLICK_FIGURES and DIMENSIONS."""
        self.count(*map(sum, columns[: len(COLUMNS)]))
        for dimension, values in zip(DIMENSIONS, columns[len(COLUMNS) :], strict=True):
            if counts := Counter(filter(None, compress(values, columns[0]))):
                add_counts(self.dimensions.setdefault(dimension, {}), counts)

    def add(self, other: "Tally") -> None:
        self.count(*other.figures)
        for dimension, theirs in other.dimensions.items():
            if ours := self.dimensions.get(dimension):
                add_counts(ours, theirs)
            else:
                self.dimensions[dimension] = theirs.copy()

    def subtract(self, part: "Tally") -> None:
        self.add(part.negated())

    def negated(self) -> "Tally":
        negative = Tally()
        negative.count(*(-figure for figure in self.figures))
        for dimension, counts in self.dimensions.items():
            negative.dimensions[dimension] = {value: -people for value, people in counts.items()}
        return negative


def add_counts(ours: dict[str, int], theirs: dict[str, int]) -> None:
    """A value whose counts cancel out is dropped."""
    known = ours.get
    for value, count in theirs.items():
        if total := known(value, 0) + count:
            ours[value] = total
        else:
            ours.pop(value, None)


def ranked(counts: dict[str, int], limit: int) -> list[tuple[str, int]]:
    """The commonest values, and equally common ones in alphabetical order."""
    least = min(heapq.nlargest(limit, counts.values()), default=0)
    leading = sorted((-count, value) for value, count in counts.items() if count >= least)
    return [(value, -count) for count, value in leading[:limit]]
