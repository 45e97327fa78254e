"""Seeing the clicks on one short URL, or on all of a user's."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from clicks import days, filing
from clicks.days import Days
from exchange import spreadsheet
from models import User, Window
from store import click_filing, click_sums, clicks, db
from store.clicks import Listed
from store.short_urls import ShortUrl
from store.tallies import Tally

EXPORT_PAGE = 500
COLUMNS = (
    "at",
    "code",
    "kind",
    "unique",
    "ip",
    "country",
    "city",
    "user_agent",
    "browser",
    "os",
    "device",
    "referrer",
    "utm_source",
    "utm_medium",
    "utm_campaign",
)


@dataclass(frozen=True)
class Subject:
    """What statistics are asked of: a short URL of the user's, or else all of them."""

    user: User
    short_url: ShortUrl | None = None

    @property
    def scope(self) -> int:
        return self.short_url.id if self.short_url else clicks.user_scope(self.user.id)


@dataclass(frozen=True)
class Report:
    total: Tally
    steps: list[Tally]
    imported: int  # Totals from other services, which have no dates.


def report(subject: Subject, edges: Sequence[float]) -> Report:
    """The clicks from the first of these times to the last, and between each two."""

    def read() -> Report:
        one, scope = subject.short_url, subject.scope
        return Report(
            total=click_sums.total(scope, edges[0], edges[-1]),
            steps=click_sums.series([scope], edges)[scope],
            imported=one.imported_clicks if one else clicks.imported(subject.user.id),
        )

    filing.catch_up()
    return db.slow(read)


def period(subject: Subject, first: date | None, last: date | None, zone: ZoneInfo) -> Days:
    """A range whose missing ends take in every click, and today."""
    if not (first and last):
        filing.catch_up()
        known = [days.date_of(at, zone) for at in (*click_sums.extent(subject.scope), time.time())]
        known += filter(None, (first, last))
        first, last = first or min(known), last or max(known)
    return Days(first, last, zone)


def latest(subject: Subject, within: Days, window: Window) -> list[Listed]:
    filing.catch_up()
    return db.slow(clicks.newest, subject.scope, within.start, within.end, window)


def count(subject: Subject, within: Days) -> int:
    """How many single clicks are kept, of any kind."""
    filing.catch_up()
    if click_filing.any_dropped():
        return db.slow(clicks.count, subject.scope, within.start, within.end)
    series = db.slow(click_sums.series, [subject.scope], (within.start, within.end))
    return sum(tally.people + tally.bots + tally.previews for tally in series[subject.scope])


def most_clicked(user: User, limit: int) -> list[ShortUrl]:
    return db.slow(clicks.most_clicked, user.id, limit)


def export(subject: Subject, within: Days) -> Iterator[str]:
    """Every single click as CSV, oldest first, with times in the range's zone."""
    filing.catch_up()
    return spreadsheet.write(COLUMNS, _rows(subject.scope, within))


def describe(listed: Listed) -> dict[str, object]:
    """A click under the public names in COLUMNS."""
    click = listed.click
    renamed = {"ip": click.address, "referrer": click.referrer_url, "code": listed.code}
    known = {name: value or None for name, value in (click._asdict() | renamed).items()}
    return known | {"unique": bool(click.is_unique)}


def _rows(scope: int, within: Days) -> Iterator[list[object]]:
    after = (within.start, 0)
    while page := db.slow(clicks.following, scope, after, within.end, EXPORT_PAGE):
        for listed in page:
            at = datetime.fromtimestamp(listed.click.at, within.zone)
            cells = describe(listed)
            cells |= {"at": at.isoformat(timespec="milliseconds"), "unique": listed.click.is_unique}
            yield [cells[name] for name in COLUMNS]
        after = (page[-1].click.at, page[-1].id)
