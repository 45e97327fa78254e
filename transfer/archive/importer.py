"""Importing an archive: every row is checked, then the quotas, and only then is anything written.

Each transaction notes how far it came, so the same file goes on from there after a stop.
"""

import hashlib
import shutil
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from enum import Enum, auto
from typing import IO, Any, NamedTuple

from marshmallow import ValidationError

import db
from accounts import permissions, quotas
from accounts.permissions import MANAGE
from entries.queries import contents, search
from models import Refusal, User
from runtime import chunks, cpu, dispatcher
from sites.queries import sites
from transfer.archive import file, values
from transfer.archive.file import Batch, Row
from transfer.archive.state import State
from transfer.archive.tables import BY_NAME, TABLES, Table
from transfer.queries import archive as queries
from transfer.report import MAX_ERRORS, MAX_MISSING_DOMAINS, Report
from transfer.spool import Spool, spool

Progress = Callable[[str, int, int | None], None]

DISK_PER_BYTE = 3  # What a row may take in the database, with its indexes and the log.

KEPT = (
    "What you already have here is kept as it is: such an entry gains only tags, ignored links, "
    "short URLs and monitors, and such a short URL or monitor gains no clicks or history."
)


class Fate(Enum):
    NEW = auto()
    KNOWN = auto()  # It is here already, or its parent is.
    UNUSED = auto()  # Nothing new refers to it so far.
    FAILED = auto()


class Planned(NamedTuple):
    table: str
    line: int
    row: Row


def run(user: User, source: IO[bytes], report: Report, origin: str, progress: Progress) -> None:
    if user.is_guest:
        raise Refusal("not_in_plan", "Guests cannot import an archive.", 403)
    for _ in cpu.in_steps(file.measure(source)):
        progress("Reading", 0, None)
    digest = hashlib.sha256()
    source.seek(0)
    while piece := source.read(2**20):
        cpu.run(digest.update, piece)
    state = State(user, permissions.owner_id(user, MANAGE), origin)
    importer = _Importer(state, digest.digest(), report)
    with spool() as planned:
        batches, done = file.read(source), 0
        while batch := cpu.run(next, batches, None):
            planned.add(importer.plan(batch))
            done += len(batch.rows)
            progress("Checking", done, None)
        importer.finish_plan()
        _require_disk(planned.bytes * DISK_PER_BYTE)
        if not report.dry_run:
            importer.write(planned, progress)
    report.notices += state.notices.sentences()
    report.missing_domains = dict(state.missing_domains.most_common(MAX_MISSING_DOMAINS))
    importer.count()


def _require_disk(needed: int) -> None:
    """No quota counts clicks, and a full disk would stop everyone's writes."""
    if needed > shutil.disk_usage(db.path()).free:
        message = (
            f"The archive needs about {(needed >> 20) + 1:,} MB, and the server's disk has less."
        )
        raise Refusal("disk_full", f"{message} Nothing was imported.", 503)


def _size(row: Row) -> int:
    """About what a row will take."""
    return sum(len(value) if isinstance(value, str | bytes) else 4 for value in row.values())


class _Importer:
    def __init__(self, state: State, digest: bytes, report: Report) -> None:
        self._state, self._digest, self._report = state, digest, report
        self._fates: defaultdict[str, dict[int, Fate]] = defaultdict(dict)  # By table and id.
        self._position = 0  # In TABLES.
        self._added: Counter[str] = Counter()  # Rows by table, and those that count for it.
        self._counted: Counter[str] = Counter()
        self._bytes = 0  # Of the new rows that count as storage.
        self._bytes_on_demand: dict[tuple[str, int], int] = {}  # By table and id.
        self._written_to = 0
        for self._written_to, added in queries.steps(state.owner_id, digest):
            for table, old_id, new_id in added:
                state.ids[table][old_id] = new_id
        state.resumed_entries = frozenset(state.ids["entries"])

    def plan(self, batch: Batch) -> list[Planned]:
        """Return the rows that may have to be written."""
        table, planned = self._table(batch), []
        checked = db.slow(self._check, table, batch)  # A check may read the database.
        for (line, given), row in zip(batch.rows, checked, strict=True):
            self._state.line = line
            try:
                if isinstance(row, Refusal):
                    raise row
                fate = self._decide(table, row)
                if fate in (Fate.NEW, Fate.UNUSED) and line > self._written_to:
                    planned.append(Planned(table.name, line, row))
                    if fate is Fate.NEW:
                        self._count(table, row, 1)
                    if table.stores and table.on_demand:
                        self._bytes_on_demand[table.name, row["id"]] = _size(row)
                    elif table.stores:
                        self._bytes += _size(row)
                elif fate is Fate.FAILED:
                    self._report.failed += 1
                else:
                    self._report.skipped += 1
            except Refusal as refusal:
                fate = Fate.FAILED
                self._fail(table, line, refusal)
            if "id" in batch.columns and type(old_id := given[batch.columns.index("id")]) is int:
                self._fates[table.name].setdefault(old_id, fate)
        if sum(map(len, self._fates.values())) > file.max_numbered_rows():
            raise file.too_many_rows()
        return planned

    def finish_plan(self) -> None:
        for table in TABLES:
            if table.on_demand:
                fates = self._fates[table.name]
                waiting = [f for i, f in fates.items() if i not in self._state.ids[table.name]]
                self._added[table.name] = self._counted[table.name] = waiting.count(Fate.NEW)
                self._report.skipped += waiting.count(Fate.UNUSED)
            if table.quota:
                quotas.reserve(self._state.user, table.quota, self._counted[table.name])
        demanded = sum(
            size
            for (name, old_id), size in self._bytes_on_demand.items()
            if self._fates[name][old_id] is Fate.NEW
        )
        quotas.reserve(self._state.user, "storage", self._bytes + demanded)

    def write(self, planned: Spool[Planned], progress: Progress) -> None:
        try:
            self._write_all(planned, progress)
        finally:
            db.in_short_transactions(contents.measure, self._state.ids["snapshots"].values())
            for site_id in self._state.ids["sites"].values():
                sites.measure(site_id)
        queries.drop_steps(self._state.owner_id, self._digest)
        dispatcher.wake()
        search.index_pending()

    def _write_all(self, planned: Spool[Planned], progress: Progress) -> None:
        done = 0
        for chunk in filter(None, planned):
            table = BY_NAME[chunk[0].table]
            with db.transaction():
                added = self._write(table, chunk)
                queries.add_step(self._state.owner_id, self._digest, chunk[-1].line, added)
            done += len(chunk)
            progress("Saving", done, planned.count)
            chunks.pause()

    def count(self) -> None:
        report = self._report
        report.imported = self._added.total()
        report.entries, report.short_urls = self._counted["entries"], self._counted["short_urls"]
        report.added = {t.label: n for t in TABLES if t.label and (n := self._counted[t.name])}
        if Fate.KNOWN in self._fates["entries"].values():
            report.add_notice(KEPT)
        if report.failed > len(report.errors) and len(report.errors) < MAX_ERRORS:
            report.add_notice("The rows that belong to one with a problem are left out with it.")

    def _table(self, batch: Batch) -> Table:
        table = BY_NAME.get(batch.table)
        unknown = [name for name in batch.columns if table and name not in table.columns]
        if table is None or unknown:
            name = ".".join([batch.table, *unknown[:1]])[:100]
            message = f"The archive holds “{name}”, which this Linkloupe does not import."
            raise Refusal("archive_too_new", f"{message} If a newer one made it, upgrade first.")
        for name, column in table.columns.items():
            if column.required and column.default is None and name not in batch.columns:
                raise file.damaged(f"“{table.name}” lacks the column “{name}”")
        if TABLES.index(table) < self._position:
            raise file.damaged(f"“{table.name}” comes too late")
        self._position = TABLES.index(table)
        return table

    def _check(self, table: Table, batch: Batch) -> list[Row | Refusal]:
        """Validate rows, and give them the columns that the file does not have."""
        readers = [values.reader(name, table.columns[name]) for name in batch.columns]
        absent = {name: column.default for name, column in table.columns.items()}
        fixed = dict(table.local) | dict.fromkeys(table.owner_columns, self._state.owner_id)
        checked: list[Row | Refusal] = []
        for self._state.line, given in batch.rows:
            try:
                read = [reader(value) for reader, value in zip(readers, given, strict=True)]
                row = absent | dict(zip(batch.columns, read, strict=True)) | fixed
                if table.check:
                    table.check(row, self._state)
                checked.append(row)
            except Refusal as refusal:
                checked.append(refusal)
            except ValidationError as error:
                checked.append(Refusal("invalid_input", f"It is not valid: {error}"[:300]))
            except (ValueError, TypeError, RecursionError):
                checked.append(Refusal("invalid_input", "One of its values cannot be read."))
        return checked

    def _decide(self, table: Table, row: Row) -> Fate:
        state, old_id = self._state, row.get("id")
        if old_id in self._fates[table.name]:
            raise Refusal("invalid_input", "An earlier row has the same id.")
        referred = self._referred(table, row)
        if Fate.FAILED in referred.values():
            return Fate.FAILED
        # An on-demand row says nothing of those that merely refer to it.
        parents = [
            fate
            for name, fate in referred.items()
            if name == table.parent or not BY_NAME[table.references[name]].on_demand
        ]
        if old_id not in state.ids[table.name]:  # Or else it was added before a stop.
            if table.same:
                found = queries.find(table.name, table.same, self._renumbered(table, row))
                if found is not None:
                    if old_id is not None:
                        state.ids[table.name][old_id] = found
                    return Fate.KNOWN
            elif any(fate is not Fate.NEW for fate in parents):
                return Fate.KNOWN
            if table.on_demand:
                return Fate.UNUSED
            if table.feature and table.counts(row):
                quotas.require(state.user, table.feature)
            if table.admit:
                table.admit(row, state)
        for name, fate in referred.items():
            if fate is Fate.UNUSED:
                self._fates[table.references[name]][row[name]] = Fate.NEW
        return Fate.NEW

    def _referred(self, table: Table, row: Row) -> dict[str, Fate]:
        """The fate of each row that this one refers to. It does without an optional failed one."""
        referred = {}
        for name, target in table.references.items():
            if row.get(name) is None:
                continue
            fate = self._fates[target].get(row[name])
            if fate is None:
                raise values.invalid(name, f"the id of one of the archive's “{target}”")
            if (
                fate is Fate.FAILED
                and BY_NAME[target].on_demand
                and not table.stored[name].required
            ):
                row[name] = None
            else:
                referred[name] = fate
        return referred

    def _renumbered(self, table: Table, row: Row) -> Row:
        """The row with the ids that its references have here: -1 for one that is not here."""
        ids = self._state.ids
        return row | {
            name: ids[target].get(row[name], -1)
            for name, target in table.references.items()
            if row.get(name) is not None
        }

    def _write(self, table: Table, chunk: list[Planned]) -> list[tuple[str, int, int]]:
        """Write rows, and return the old and new id of each that others may refer to."""
        state, added = self._state, []
        ready: list[Row] = []
        for _, line, given in chunk:
            row = self._renumbered(table, given)
            old_id: Any = row.pop("id") if type(row.get("id")) is int else None
            if table.on_demand and self._fates[table.name][old_id] is Fate.UNUSED:
                continue
            if any(row.get(name) == -1 for name in table.references):
                self._count(table, row, -1)
                self._report.failed += 1
                continue
            if table.rewrite:
                table.rewrite(row, state)
            if table.write:
                ready.append(row)
                continue
            try:
                new_id = queries.insert(table.name, row)
            except sqlite3.IntegrityError:
                self._count(table, row, -1)
                message = "It repeats another row, or what it belongs to is gone."
                self._fail(table, line, Refusal("conflict", message))
                continue
            if table.after:
                table.after(new_id)
            if old_id is not None:
                state.ids[table.name][old_id] = new_id
                added.append((table.name, old_id, new_id))
        if ready and table.write:
            table.write(ready, state.owner_id)
        return added

    def _count(self, table: Table, row: Row, change: int) -> None:
        self._added[table.name] += change
        self._counted[table.name] += change * table.counts(row)

    def _fail(self, table: Table, line: int, refusal: Refusal) -> None:
        self._report.failed += 1
        self._report.add_error(line, Refusal(refusal.code, f"In {table.name}: {refusal.message}"))
