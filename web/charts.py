"""The geometry of charts, which `templates/charts.html` draws. Positions are in percent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

COLOURS = ("first", "second", "third", "fourth")
MOST_LABELS = 5
SMALLEST_BAR = 1.0  # One click beside a million must still show.


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]
    colour: str  # A class in charts.css.


@dataclass(frozen=True)
class Chart:
    labels: Sequence[str]
    series: Sequence[Series]
    ticks: Sequence[float]
    places: Sequence[float]  # The middle of each label's column.

    def height(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def column(self, index: int) -> tuple[float, float]:
        """The left edge and the width of what is nearest to a place."""
        left = (self.places[index - 1] + self.places[index]) / 2 if index else 0
        right = sum(self.places[index : index + 2]) / 2 if index + 1 < len(self.places) else 100
        return round(left, 3), round(right - left, 3)

    def stack(self, index: int) -> list[tuple[str, float, float]]:
        """The colour, top and height of each piece of a bar."""
        pieces, top = [], 100.0
        for series in self.series:
            if value := series.values[index]:
                height = max(self.height(value), SMALLEST_BAR)
                top -= height
                pieces.append((series.colour, round(top, 2), height))
        return pieces

    def points(self, series: Series) -> list[tuple[float, float]]:
        return [
            (place, round(100 - self.height(value), 2))
            for place, value in zip(self.places, series.values, strict=True)
            if value is not None
        ]

    def marks(self) -> list[int]:
        """The columns that are labelled: the last one, and earlier ones that have room."""
        chosen: list[int] = []
        for index in reversed(range(len(self.places))):
            if not chosen or self.places[chosen[-1]] - self.places[index] >= 100 / MOST_LABELS:
                chosen.append(index)
        return chosen


def named(series: Sequence[Sequence[Any]]) -> list[Series]:
    """Series from `(name, values)`, coloured in turn, or from `(name, values, colour)`."""
    return [
        Series(name, values, own[0] if own else colour)
        for (name, values, *own), colour in zip(series, cycle(COLOURS))
    ]


def bars(labels: Sequence[str], series: Sequence[Series]) -> Chart:
    """Counts, stacked."""
    totals = [sum(filter(None, column)) for column in zip(*(s.values for s in series), strict=True)]
    return Chart(labels, series, _ticks(0, max([*totals, 3]), least_step=1), _even(len(labels)))


def lines(
    labels: Sequence[str],
    series: Sequence[Series],
    times: Sequence[float] | None = None,
    from_zero: bool = True,
    up_to: float | None = None,
) -> Chart:
    """Measurements, spaced evenly or by their `times`."""
    known = [value for one in series for value in one.values if value is not None]
    known += [0] if from_zero or not known else []
    known += [] if up_to is None else [up_to]
    places = _even(len(labels))
    if times and (length := times[-1] - times[0]):
        places = [round(2 + 96 * (time - times[0]) / length, 3) for time in times]
    return Chart(labels, series, _ticks(min(known), max(known)), places)


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.12g}"


def _even(count: int) -> list[float]:
    return [round(100 * (index + 0.5) / count, 3) for index in range(count)]


def _ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    """Round values, a few steps apart, from below `low` to above `high`."""
    if math.isclose(low, high):
        margin = abs(low) / 10
        low, high = low - margin, high + (margin or 1)
    rough = max((high - low) / 4, least_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough)
    return [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
