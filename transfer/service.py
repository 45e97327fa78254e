"""Importing entries with their short URLs, a chunk at a time.

An import reads the whole file, validates each row and checks the quotas before it writes.
Between these steps the rows are kept in temporary files.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple, TypeVar

import db
from accounts import permissions, quotas
from accounts.permissions import CHANGE
from entries.queries import entries, search
from models import Entry, Refusal, User
from runtime import chunks, cpu, events
from shorturls import cards, changes, codes
from shorturls import service as short_url_service
from shorturls.queries import short_urls
from transfer import files
from transfer.archive import importer
from transfer.archive.file import is_archive
from transfer.files import Options
from transfer.import_plan import Planned, Planner, date_order
from transfer.queries import imports as queries
from transfer.report import Report
from transfer.rows import NumberedCells
from transfer.spool import Spool, spool
from transfer.values import DateOrder

T = TypeVar("T")


IMPORT_CHUNK = 100


class Progress(NamedTuple):
    step: str
    done: int
    total: int | None  # Unknown while the file is being read.


progress: dict[int, Progress] = {}  # Of each owner's running import.


def import_file(
    user: User, file: IO[bytes], options: Options, *, dry_run: bool, origin: str
) -> Report:
    """Import a file. `origin` is our own address, which no short URL may lead to."""
    owner_id, report = permissions.owner_id(user, CHANGE), Report(dry_run)
    if is_archive(file):
        with one_import_at_a_time(owner_id):
            importer.run(user, file, report, origin, partial(set_progress, owner_id))
        events.publish(owner_id, events.EVERYTHING)
        return report
    with one_import_at_a_time(owner_id), spool() as raw, spool() as planned:
        dates = _read(owner_id, file, options, raw, report)
        planner = Planner(user, report, dates, origin)
        for chunk in _with_progress(user, raw, "Checking"):
            planned.add(planner.plan(chunk))
        planner.finish()
        quotas.reserve(user, "entries", report.entries)
        if report.short_urls:
            quotas.require(user, "shorten")
            quotas.reserve(user, "short_urls", report.short_urls)
        quotas.reserve(user, "storage", planner.bytes)
        if not dry_run:
            started = time.time()
            for chunk in _with_progress(user, planned, "Saving"):
                _write(user, chunk, started, report)
            events.publish(owner_id, events.EVERYTHING)
    return report


@contextmanager
def one_import_at_a_time(owner_id: int) -> Iterator[None]:
    """Refuse a second import, since two could each fit a quota that together they exceed."""
    if owner_id in progress:
        raise already_running()
    progress[owner_id] = Progress("Reading", 0, None)
    try:
        yield
    finally:
        del progress[owner_id]


def already_running() -> Refusal:
    return Refusal("import_running", "Another import of yours is still running.", 409)


def set_progress(owner_id: int, step: str, done: int, total: int | None) -> None:
    progress[owner_id] = Progress(step, done, total)
    events.publish(owner_id, "import", step=step, done=done, total=total)


def _read(
    owner_id: int, file: IO[bytes], options: Options, raw: Spool[NumberedCells], report: Report
) -> DateOrder | None:
    rows, dates = files.read(file, options, report), options.dates
    while chunk := cpu.run(files.take, rows, IMPORT_CHUNK):
        raw.add(chunk)
        dates = dates or date_order(chunk)
        set_progress(owner_id, "Reading", raw.count, None)
    return dates


def _with_progress(user: User, rows: Spool[T], step: str) -> Iterator[list[T]]:
    done = 0
    for chunk in rows:
        yield chunk
        done += len(chunk)
        set_progress(permissions.owner_id(user, CHANGE), step, done, rows.count)
        chunks.pause()


def _write(user: User, chunk: Sequence[Planned], started: float, report: Report) -> None:
    owner_id = permissions.owner_id(user, CHANGE)
    # The default dates keep the rows in the file's order.
    new = [_dated(item.entry, started - row * 1e-6) for row, item, _ in chunk]
    with db.transaction(), changes.noting_maker(user):
        queries.add_entries(owner_id, new)
        ids = entries.ids_by_url(owner_id, (entry.url for entry in new))
        entries.add_tags((ids[it.url], tag) for it in new for tag in it.tags)
        _drop_codes_taken_meanwhile(chunk, report)
        short_urls.add(
            replace(it, user_id=owner_id, entry_id=ids[it.url], created_at=it.created_at or started)
            for planned in chunk
            for it in planned.item.short_urls
        )
        for _, item, edits in chunk:
            for it in (it for it in item.short_urls if it.label in edits):
                stored = short_url_service.get(user, it.code, domain=it.domain)
                cards.apply(user, stored.id, edits[it.label])
        search.index_chunk()


def _drop_codes_taken_meanwhile(chunk: Sequence[Planned], report: Report) -> None:
    taken = short_urls.taken_labels(it for planned in chunk for it in planned.item.short_urls)
    for row, item, edits in chunk if taken else ():
        for short_url in [it for it in item.short_urls if it.label in taken]:
            item.short_urls.remove(short_url)
            edits.pop(short_url.label, None)
            report.short_urls -= 1
            report.add_error(row, codes.taken(short_url.code))


def _dated(entry: Entry, default: float) -> Entry:
    """Give an entry without a date the default, and bring a future date back to now."""
    submitted_at = min(entry.submitted_at or default, time.time())
    return (
        entry if submitted_at == entry.submitted_at else replace(entry, submitted_at=submitted_at)
    )
