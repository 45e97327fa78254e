"""Deciding what an import does with each row, without writing anything."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from accounts import permissions
from accounts.permissions import CHANGE
from entries import tags
from entries.queries import entries
from models import Refusal, User
from shorturls import cards, codes
from shorturls.queries import short_urls
from shorturls.schemas import CardSchema
from transfer import rows, values
from transfer.import_domains import DomainPlacer
from transfer.queries import imports as queries
from transfer.report import Report, RowNotices
from transfer.rows import Item, NumberedCells
from transfer.values import DateOrder

SAMPLE_SIZE = 5


class Planned(NamedTuple):
    row: int
    item: Item
    cards: dict[str, cards.Edit]  # By label.


class Planner:
    def __init__(self, user: User, report: Report, dates: DateOrder | None, origin: str) -> None:
        self._owner_id = permissions.owner_id(user, CHANGE)
        self._report, self._dates, self._origin = report, dates, origin
        # Of earlier rows. Hashes, since the addresses themselves can add up to 50 MB.
        self._urls: set[int] = set()
        self._targets: dict[int, int] = {}
        self._added: set[int] = set()  # The tags and texts that existing entries gain.
        self._added_tags: Counter[int] = Counter()
        self._notices = RowNotices()
        self._domains = DomainPlacer(user, report, origin)
        self._pictures: set[int] = set()
        self.bytes = 0  # What the planned rows will add to the owner's storage, at most.

    def finish(self) -> None:
        """Add the notices about rows to the report."""
        self._report.notices += self._notices.sentences()
        self._domains.finish()

    def plan(self, chunk: Sequence[NumberedCells]) -> list[Planned]:
        """Return the items to write, each with only those of its codes that are free."""
        read = self._read(chunk)
        items = [item for _, item in read if isinstance(item, Item)]
        missing = {row: self._domains.place(it) for row, it in read if isinstance(it, Item)}
        wanted = [short_url for item in items for short_url in item.short_urls]
        taken = short_urls.taken_labels(wanted)
        own = queries.targets(self._owner_id, (it.code for it in wanted))
        known = entries.ids_by_url(self._owner_id, (item.entry.url for item in items))
        one_time = entries.one_time(list(known.values()))
        stored = queries.stored(list(known.values()))
        planned, accepted = [], 0
        for row, item in read:
            if isinstance(item, Refusal):
                self._report.add_error(row, item)
            elif self._keep_free_codes(row, item, taken, own, missing[row]):
                if known.get(item.entry.url) in one_time:
                    item.short_urls = [
                        it if it.one_time else replace(it, fetch=False, edited=True)
                        for it in item.short_urls
                    ]
                accepted += 1
                entry_id = known.get(item.entry.url)
                gains = entry_id is not None and self._keep_gains(item, entry_id, stored[entry_id])
                self._count(item, new=entry_id is None, gains=gains)
                if entry_id is None or gains or item.short_urls:
                    planned.append(Planned(row, item, self._cards(row, item)))
                    self._measure(planned[-1], new=entry_id is None)
                for notice, example in item.notices.items():
                    self._notices.add(row, notice, example)
        self._report.failed += len(read) - accepted
        return planned

    def _keep_gains(self, item: Item, entry_id: int, stored: queries.Stored) -> bool:
        """Keep only the tags and texts that an existing entry gains. Returns whether it has any."""

        def is_new(field: str, value: str = "") -> bool:
            if (field, value) in stored.present or hash((entry_id, field, value)) in self._added:
                return False
            if (field, value) in stored.removed:
                item.notices["A tag, title or note that you removed is not brought back."] = ""
                return False
            self._added.add(hash((entry_id, field, value)))
            return True

        entry = item.entry
        free = tags.MAX_COUNT - self._added_tags[entry_id]
        free -= sum(field == "tag" for field, _ in stored.present)
        new_tags = [tag for tag in entry.tags if is_new("tag", tag.casefold())]
        if len(new_tags) > free:
            item.notices[rows.TOO_MANY_TAGS], new_tags = "", new_tags[: max(free, 0)]
        if new_tags:
            self._added_tags[entry_id] += len(new_tags)
        title, description = (
            text if text not in (None, shown) and is_new(field) else None
            for field, text, shown in [
                ("title", entry.own_title, stored.title),
                ("description", entry.own_description, stored.description),
            ]
        )
        item.entry = replace(
            entry, tags=tuple(new_tags), own_title=title, own_description=description
        )
        return bool(new_tags or title or description)

    def _read(self, chunk: Sequence[NumberedCells]) -> list[tuple[int, Item | Refusal]]:
        read: list[tuple[int, Item | Refusal]] = []
        for row, cells in chunk:
            try:
                item = rows.read(cells, self._dates)
                fallbacks = [it.fallback_url for it in item.short_urls if it.fallback_url]
                routed = [rule.url for it in item.short_urls for rule in it.rules]
                for target in [item.entry.url, *fallbacks, *routed] if item.short_urls else ():
                    codes.refuse_own(target, self._origin)
                read.append((row, item))
            except Refusal as refusal:
                read.append((row, refusal))
        return read

    def _keep_free_codes(
        self, row: int, item: Item, taken: set[str], own: dict[str, str], missing: dict[str, str]
    ) -> bool:
        """Drop codes that exist or are refused. Returns False if all were refused."""
        given, item.short_urls, refused = item.short_urls, [], 0
        for short_url in given:
            name, target = short_url.label, hash(item.entry.url)
            if own.get(name) == item.entry.url or self._targets.get(hash(name)) == target:
                continue
            try:
                codes.check(short_url.code, imported=True)
                self._domains.require(short_url)
                if name in taken or hash(name) in self._targets:
                    raise _taken(short_url.code, missing.get(name))
            except Refusal as refusal:
                self._report.add_error(row, refusal)
                refused += 1
            else:
                self._targets[hash(name)] = target
                item.short_urls.append(short_url)
        return not given or refused < len(given)

    def _cards(self, row: int, item: Item) -> dict[str, cards.Edit]:
        """Validate the cards. A bad one is reported, and its short URL is imported without it."""
        edits = {}
        for short_url in item.short_urls:
            try:
                if card := item.cards.get(short_url.label):
                    edits[short_url.label] = cards.prepare_imported(**CardSchema().load(card))
            except Refusal as refusal:
                self._report.add_error(row, refusal)
        return edits

    def _measure(self, planned: Planned, *, new: bool) -> None:
        """Add a row's bytes, as `232_storage_quota.sql` will count them."""
        entry = planned.item.entry
        self.bytes += 4 * len(f"{entry.own_title or ''}{entry.own_description or ''}")
        self.bytes += new * (600 + 4 * len(entry.url))
        for it in planned.item.short_urls:
            rules = short_urls.rules_json(it.rules)
            self.bytes += 300 + len(it.url) + len(rules) + len(it.qr_logo or "")
        for edit in planned.cards.values():
            if edit.picture and hash(edit.picture.data) not in self._pictures:
                self._pictures.add(hash(edit.picture.data))
                self.bytes += len(edit.picture.data)

    def _count(self, item: Item, *, new: bool, gains: bool) -> None:
        report = self._report
        new = new and hash(item.entry.url) not in self._urls
        self._urls.add(hash(item.entry.url))
        report.entries += new
        report.short_urls += len(item.short_urls)
        if not (new or item.short_urls):
            report.updated += gains
            report.skipped += not gains
            return
        report.imported += 1
        if len(report.sample) < SAMPLE_SIZE:
            report.sample.append(_summary(item))


def _taken(code: str, missing_domain: str | None) -> Refusal:
    refusal = codes.taken(code)
    if not missing_domain:
        return refusal
    message = f"The code “{code}” is taken on the default domain. It would have its own place on"
    return Refusal(refusal.code, f"{message} {missing_domain}, if an admin added that domain.")


def _summary(item: Item) -> dict[str, Any]:
    entry = item.entry
    return {
        "entry": {name: getattr(entry, name) for name in ("url", "title", "tags", "submitted_at")},
        "short_urls": [
            {"code": it.code, "domain": it.domain, "clicks": it.clicks, "disabled": it.disabled}
            for it in item.short_urls[:2]
        ],
    }


def date_order(chunk: Sequence[NumberedCells]) -> DateOrder | None:
    """Return whether the day or the month comes first, if a date in these rows shows it."""
    shown = (
        values.date_order_of(cells.get(name)) for _, cells in chunk for name in rows.DATE_FIELDS
    )
    return next(filter(None, shown), None)
