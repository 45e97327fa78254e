"""Calendar days in a viewer's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from models import Refusal

DAY = timedelta(days=1)
EARLIEST, LATEST = date(1970, 1, 1), date(9998, 12, 31)
MOST_DAYS = 40_000


@dataclass(frozen=True)
class Days:
    """From the start of `first` to the end of `last`."""

    first: date
    last: date
    zone: ZoneInfo

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise Refusal("invalid_range", f"{self.first} is after {self.last}: swap the dates.")
        if self.first < EARLIEST or self.last > LATEST:
            raise Refusal("invalid_range", "The years must be from 1970 to 9998.")
        if len(self) > MOST_DAYS:
            raise Refusal("invalid_range", f"A range may have {MOST_DAYS:,} days at most.")

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    @cached_property
    def dates(self) -> list[date]:
        return [self.first + DAY * number for number in range(len(self))]

    @cached_property
    def edges(self) -> list[float]:
        """When each day starts, and when the last one ends."""
        return [*(midnight(day, self.zone) for day in self.dates), self.end]

    @property
    def start(self) -> float:
        return midnight(self.first, self.zone)

    @property
    def end(self) -> float:
        return midnight(self.last + DAY, self.zone)


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"{name[:60]!r} is not an IANA time zone, such as Europe/Paris."
        raise Refusal("unknown_time_zone", message) from None


def midnight(day: date, where: ZoneInfo) -> float:
    return datetime.combine(day, time(), where).timestamp()


def today(where: ZoneInfo) -> date:
    return datetime.now(where).date()


def latest(count: int, where: ZoneInfo) -> Days:
    """So many days, ending with today."""
    last = today(where)
    return Days(last - DAY * (count - 1), last, where)
