"""Submitting many URLs at once. They wait behind everyone's live work and check no links."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

import urls
from actions import entries, plans
from actions import tags as tag_rules
from actions.history import SLOW_CHUNK, one_time_refusal
from models import Refusal, User
from runtime import chunks
from store import bulk, db, snapshots

MOST = 1000


@dataclass(frozen=True, slots=True)
class RowError:
    row: int  # From 1.
    error: str
    code: str


@dataclass(slots=True)
class Batch:
    ids: list[int] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    span: tuple[float, float] = (0, 0)  # Its entries are those submitted between these times.


def submit(user: User, typed_urls: Sequence[str], tags: Iterable[str] = ()) -> Batch:
    if len(typed_urls) > MOST:
        message = (
            f"That is {len(typed_urls):,} URLs, and the limit is {MOST:,}. Import them instead."
        )
        raise Refusal("too_many_urls", message, 413)
    batch, names = Batch(), tag_rules.clean(tags)
    rows = _accepted(typed_urls, batch)
    known = bulk.ids_by_url(user.id, rows)
    plans.reserve(user, "entries", len(rows) - len(known))
    one_time = bulk.one_time(list(known.values()))
    started, turns = time.time(), count(snapshots.first_turn())
    for chunk in chunks.of(rows, SLOW_CHUNK):
        with db.transaction():
            for url in chunk:
                try:
                    if known.get(url) in one_time:
                        raise one_time_refusal()
                    entry = entries.submit(user, url, check=0, tags=names, turn=next(turns))
                    batch.ids.append(entry.id)
                except Refusal as refusal:
                    batch.errors.append(RowError(rows[url], refusal.message, refusal.code))
    batch.span = started, time.time()
    batch.errors.sort(key=lambda error: error.row)
    return batch


def wait(user: User, ids: Sequence[int], seconds: float) -> bool:
    """Hold on until none of these entries is being fetched; tells whether that came about."""
    waiting, deadline = list(ids), time.monotonic() + seconds
    while waiting:
        # The last were queued last, so a look at them nearly always settles it.
        if not bulk.any_running(waiting[-200:]):
            del waiting[-200:]
            chunks.give_way()
        elif time.monotonic() < deadline:
            time.sleep(0.02)
        else:
            return False
    return True


def _accepted(typed_urls: Sequence[str], batch: Batch) -> dict[str, int]:
    """Each distinct address, and the row where it first stands."""
    rows: dict[str, int] = {}
    for row, typed in enumerate(typed_urls, 1):
        try:
            rows.setdefault(urls.accept(typed), row)
        except Refusal as refusal:
            batch.errors.append(RowError(row, refusal.message, refusal.code))
    return rows
