"""Calendar days in a viewer's time zone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from flask import request

from models import HOUR, Refusal

ONE_DAY = timedelta(days=1)
EARLIEST, LATEST = date(1970, 1, 1), date(9998, 12, 31)
DEFAULT_DAYS = 30
MAX_DAYS = 40_000

# For ranges of up to so many days: the unit, whether a day begins one, and its label.
_STEPS: tuple[tuple[int, str, Callable[[date], bool], str], ...] = (
    (100, "day", lambda day: True, "{0.day} {0:%b}"),
    (550, "week", lambda day: day.weekday() == 0, "{0.day} {0:%b %Y}"),
    (3000, "month", lambda day: day.day == 1, "{0:%b %Y}"),
    (MAX_DAYS, "year", lambda day: day.day == day.month == 1, "{0.year}"),
)


@dataclass(frozen=True)
class Steps:
    """The columns of a chart over time."""

    unit: str
    labels: list[str]
    edges: list[float]


@dataclass(frozen=True)
class Days:
    """A range of days, from the start of `first` to the end of `last`."""

    first: date
    last: date
    zone: ZoneInfo

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise Refusal("invalid_range", f"{self.first} is after {self.last}: swap the dates.")
        if self.first < EARLIEST or self.last > LATEST:
            raise Refusal("invalid_range", "The years must be from 1970 to 9998.")
        if len(self) > MAX_DAYS:
            raise Refusal("invalid_range", f"A range may have {MAX_DAYS:,} days at most.")

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    @cached_property
    def dates(self) -> list[date]:
        return [self.first + ONE_DAY * number for number in range(len(self))]

    @cached_property
    def edges(self) -> list[float]:
        """When each day starts, and when the last one ends."""
        return [*(midnight(day, self.zone) for day in self.dates), self.end]

    @property
    def start(self) -> float:
        return midnight(self.first, self.zone)

    @property
    def end(self) -> float:
        return midnight(self.last + ONE_DAY, self.zone)

    @property
    def previous(self) -> "Days | None":
        """As many days just before these, unless they would begin too early."""
        first = self.first - ONE_DAY * len(self)
        return Days(first, self.first - ONE_DAY, self.zone) if first >= EARLIEST else None

    @cached_property
    def steps(self) -> Steps:
        """Hours, days, weeks, months or years: whichever gives a chart that can be read."""
        if len(self) == 1:
            hours = range(int(self.start), int(self.end), HOUR)
            labels = [f"{datetime.fromtimestamp(hour, self.zone):%H:%M}" for hour in hours]
            return Steps("hour", labels, [*hours, self.end])
        unit, begins, label = next(step[1:] for step in _STEPS if len(self) <= step[0])
        firsts = [day for day in self.dates if begins(day) or day == self.first]
        edges = [*(midnight(day, self.zone) for day in firsts), self.end]
        return Steps(unit, [label.format(day) for day in firsts], edges)

    def __str__(self) -> str:
        return " to ".join(f"{day.day} {day:%b %Y}" for day in sorted({self.first, self.last}))


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"{name[:60]!r} is not an IANA time zone, such as Europe/Paris."
        raise Refusal("unknown_time_zone", message) from None


def midnight(day: date, tz: ZoneInfo) -> float:
    return datetime.combine(day, time(), tz).timestamp()


def date_of(moment: float, tz: ZoneInfo) -> date:
    return datetime.fromtimestamp(moment, tz).date()


def today(tz: ZoneInfo) -> date:
    return datetime.now(tz).date()


def latest(count: int, tz: ZoneInfo, last: date | None = None) -> Days:
    """A range of `count` days that ends with `last` or today."""
    last = last or today(tz)
    return Days(max(last, EARLIEST + ONE_DAY * (count - 1)) - ONE_DAY * (count - 1), last, tz)


def between(first: date | None, last: date | None, tz: ZoneInfo, count: int = DEFAULT_DAYS) -> Days:
    """The range between two dates. By default it ends today and has `count` days."""
    if first is None:
        return latest(count, tz, last)
    return Days(first, last or max(first, today(tz)), tz)


def viewer_zone() -> ZoneInfo:
    """The time zone that the browser has told us, or else UTC."""
    try:
        return zone(unquote(request.cookies.get("tz", "UTC")))
    except Refusal:
        return zone("UTC")


def viewer_period() -> Days:
    """The range in the query: `from` and `to`, or else a number of `days` up to today."""
    query = request.args
    count = min(max(query.get("days", DEFAULT_DAYS, type=int), 1), MAX_DAYS // 4)
    return between(date_in(query, "from"), date_in(query, "to"), viewer_zone(), count)


def date_in(values: Mapping[str, str], name: str) -> date | None:
    text = values.get(name)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise Refusal("invalid_range", f"“{name}” must be a date such as 2030-12-31.") from None
