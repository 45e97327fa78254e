"""Reports and exports of the clicks on a user's short URLs, and posted clicks."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

import db
from accounts import permissions
from accounts.permissions import CHANGE, READ
from models import PERSON, ShortUrl, User, Window
from runtime import chunks
from shorturls import classify, domains, sharing, utm
from shorturls import service as short_url_service
from shorturls.queries import clicks as click_queries
from shorturls.queries import clicks as click_store
from shorturls.queries import short_urls
from shorturls.queries.short_urls import Filter
from stats import rollups
from stats.queries import clicks, selections, sums
from stats.queries import rollups as rollup_queries
from stats.queries.clicks import Listed, Selection
from stats.queries.tag_sums import Tag
from stats.tallies import Tally
from web import days, spreadsheet
from web.days import Days

EXPORT_PAGE = 500
COLUMNS = (
    *("at", "code", "kind", "unique", "ip", "country", "city", "user_agent"),
    *("browser", "os", "device", "referrer", *utm.NAMES, "target", "reason"),
)

SPARKLINE_DAYS = 7
DROPPED_CLICKS = (
    "A campaign's figures are counted from single clicks, so they lack those that are no longer"
    " kept. The table of campaigns, without this filter, has them all."
)


@dataclass(frozen=True)
class Subject:
    """The clicks that statistics cover: on one of the user's short URLs, on some, or on all."""

    user: User
    short_url: ShortUrl | None = None
    _: KW_ONLY
    short_url_ids: Sequence[int] | None = None  # They must be the user's.
    tag: str | None = None
    domain: str | None = None  # Empty for the default domain.
    utm_campaign: str | None = None  # The click's own value, which may be the visitor's.

    @property
    def owner_id(self) -> int:
        return permissions.owner_id(self.user, READ)

    @property
    def filter(self) -> Filter:
        return Filter(tag=self.tag, domain=self.domain)

    @cached_property
    def selection(self) -> Selection:
        """Yields."""
        if self.short_url:
            return Selection([self.short_url.id], self.utm_campaign)
        if self.short_url_ids is not None:
            return Selection(self.short_url_ids, self.utm_campaign)
        if not self.filter.narrows:
            return Selection([clicks.user_scope(self.owner_id)], self.utm_campaign)
        tag = Tag(self.owner_id, self.tag) if self.tag and self.domain is None else None
        ids = db.slow(short_urls.matching_ids, self.owner_id, self.filter)
        return Selection(ids, self.utm_campaign, tag)


class Leader(NamedTuple):
    short_url: ShortUrl
    people: int  # Their clicks in the period.


@dataclass(frozen=True)
class Report:
    total: Tally
    steps: list[Tally]
    imported: int  # Totals from other services, which have no dates.
    edges: Sequence[float]
    visitors_since: float
    top: list[Leader]
    before: Days | None  # The period that it is compared with,
    previous: Tally | None  # and its figures.
    notices: list[str]

    @property
    def previous_visitors(self) -> int | None:
        """None unless they were counted for all of that period."""
        if self.previous and self.before and self.before.start >= self.visitors_since:
            return self.previous.visitors
        return None

    @property
    def top_by_label(self) -> list[tuple[str, int]]:
        return [(short_url.label, people) for short_url, people in self.top]

    @property
    def visitors(self) -> int | None:
        """None if the whole period lies before visitors were counted."""
        return self._visitors(self.total, self.edges[-1])

    @property
    def step_visitors(self) -> list[int | None]:
        return list(map(self._visitors, self.steps, self.edges[1:]))

    def _visitors(self, tally: Tally, end: float) -> int | None:
        return tally.visitors if tally.visitors or end > self.visitors_since else None


@dataclass(frozen=True, slots=True)
class PostedClick:
    """A click that was counted elsewhere."""

    at: float
    id: str | None = None
    ip: str | None = None
    user_agent: str | None = None
    referrer: str | None = None
    query: str | None = None


def report(
    subject: Subject, edges: Sequence[float], *, before: Days | None = None, top: int = 0
) -> Report:
    """The clicks from the first of these times to the last, and between each two.

    It has the `top` most clicked short URLs, and the figures of the period `before` to compare.
    """
    selection, start, end = _current(subject), edges[0], edges[-1]

    def read() -> Report:
        counted = selections.count(selection, edges)
        counts = dict(_most_clicked(subject, counted, start, end, top))
        incomplete = subject.utm_campaign is not None and rollup_queries.any_dropped()
        return Report(
            total=counted.total,
            steps=counted.steps,
            imported=selections.imported(selection),
            edges=edges,
            visitors_since=selections.visitors_since(selection),
            top=[Leader(one, counts[one.id]) for one in short_urls.by_ids(counts)],
            before=before,
            previous=selections.figures(selection, before.start, before.end) if before else None,
            notices=[DROPPED_CLICKS] if incomplete else [],
        )

    return db.slow(read)


def period(subject: Subject, first: date | None, last: date | None, zone: ZoneInfo) -> Days:
    """A range whose missing ends take in every click, and today."""
    if not (first and last):
        extent = db.slow(sums.extent, _current(subject).scopes)
        now = time.time()
        known = [days.date_of(at, zone) for at in (min([*extent, now]), max([*extent, now]))]
        known += filter(None, (first, last))
        first, last = first or min(known), last or max(known)
    return Days(first, last, zone)


def latest(subject: Subject, within: Days, window: Window) -> list[Listed]:
    return db.slow(clicks.newest, _current(subject), within.start, within.end, window)


def count(subject: Subject, within: Days) -> int:
    """How many single clicks are kept, of any kind."""
    selection = _current(subject)
    if rollup_queries.any_dropped():
        return db.slow(clicks.count, selection, within.start, within.end)
    return db.slow(selections.figures, selection, within.start, within.end).requests


def sparklines(short_url_ids: Sequence[int], zone: ZoneInfo) -> dict[int, list[int]]:
    """People's clicks on each day, today last. It yields."""
    rollups.flush(short_url_ids)
    found = db.slow(sums.series, short_url_ids, days.latest(SPARKLINE_DAYS, zone).edges)
    return {scope: [tally.people for tally in tallies] for scope, tallies in found.items()}


def export(subject: Subject, within: Days) -> tuple[str, Iterator[str]]:
    """A file name, and every single click as CSV: oldest first, with times in the range's zone."""
    selection = _current(subject)
    whose = sharing.file_stem(subject.short_url) if subject.short_url else "all"
    if subject.filter.narrows or subject.utm_campaign is not None:
        whose = "filtered"
    name = f"clicks-{whose}-{within.first}-to-{within.last}"
    columns = (*COLUMNS, "domain") if domains.in_use(subject.user) else COLUMNS
    return name, spreadsheet.write(columns, _rows(selection, within, columns))


def describe(listed: Listed) -> dict[str, object]:
    """A click under the public names in COLUMNS."""
    click = listed.click
    renamed = {"ip": click.address, "referrer": click.referrer_url, "code": listed.code}
    known = {name: value or None for name, value in (click._asdict() | renamed).items()}
    return known | {"unique": bool(click.is_unique), "domain": listed.domain or None}


def add_posted(user: User, code: str, posted: Sequence[PostedClick], *, domain: str = "") -> int:
    """Store the clicks whose id is not known yet, and return how many."""
    short_url_id = short_url_service.get(user, code, CHANGE, domain=domain).id
    in_order = sorted(posted, key=lambda click: click.at)
    added = 0
    for chunk in chunks.of(in_order, rollups.CHUNK):
        with db.transaction():
            # It may be gone by now.
            added += _store(short_url_service.get_by_id(user, short_url_id, CHANGE), chunk)
    rollups.flush([short_url_id])
    return added


def _current(subject: Subject) -> Selection:
    """The subject's clicks, with the latest of them indexed."""
    rollups.flush(subject.selection.scopes)
    return subject.selection


def _most_clicked(
    subject: Subject, counted: selections.Counted, start: float, end: float, limit: int
) -> list[tuple[int, int]]:
    if not (limit and counted.total.people):
        return []
    if subject.short_url:
        return [(subject.short_url.id, counted.total.people)]
    return selections.most_clicked(subject.selection, start, end, limit, counted)


def _rows(selection: Selection, within: Days, columns: Sequence[str]) -> Iterator[list[object]]:
    after = (within.start, 0)
    while page := db.slow(clicks.following, selection, after, within.end, EXPORT_PAGE):
        for listed in page:
            at = datetime.fromtimestamp(listed.click.at, within.zone)
            cells = describe(listed)
            cells |= {"at": at.isoformat(timespec="milliseconds"), "unique": listed.click.is_unique}
            yield [cells[name] for name in columns]
        after = (page[-1].click.at, page[-1].id)


def _store(short_url: ShortUrl, posted: Sequence[PostedClick]) -> int:
    short_url_id = short_url.id
    new_ids = clicks.claim_posted(short_url_id, [one.id for one in posted if one.id is not None])
    batch = []
    for one in posted:
        if one.id is None or one.id in new_ids:
            new_ids.discard(one.id)
            known = (one.ip or "", one.user_agent, one.referrer or "", one.query or "")
            batch.append(classify.posted(short_url_id, one.at, *known, short_url.url))
    click_store.add(batch)
    if times := [click.at for click in batch if click.kind == PERSON]:
        click_queries.add_totals({short_url_id: (len(times), min(times[-1], time.time()))})
    return len(batch)
