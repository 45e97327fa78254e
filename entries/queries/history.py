"""Finding entries in a user's history."""

from array import array
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass, replace
from typing import Any

import db
from entries.queries import entries, search, snapshots
from models import Entry, Quality, Snapshot, Status, Window

_NEWEST_FIRST = "ORDER BY e.submitted_at DESC, e.id DESC"
_CONDITIONS = {
    "status": "e.status = :status",
    "quality": "e.quality = :quality",
    "domain": "(substr(e.domain, -length(:domain) - 1) = '.' || :domain OR e.domain = :domain)",
}


@dataclass(frozen=True, slots=True)
class Filter:
    q: str = ""
    status: Status | None = None
    quality: Quality | None = None
    domain: str = ""  # Subdomains included.
    tag: str = ""
    deleted: bool | None = False  # None for both kinds.
    batch: tuple[float, float] | None = None  # When the first and the last were submitted.

    @property
    def narrows(self) -> bool:
        return replace(self, deleted=False) != Filter()


@dataclass(frozen=True, slots=True)
class Submission:
    kind: str
    at: float
    snapshot: Snapshot
    previous: Snapshot | None  # The last good one before it.


def page(user_id: int, filter: Filter, window: Window) -> tuple[list[Entry], int]:
    """Some entries, newest first, and how many match in all."""
    if filter.q or filter.domain:
        search.index_pending()
    if filter.narrows or filter.deleted is None:
        ids, total = db.slow(find, user_id, filter, window)
    else:
        ids, total = find(user_id, filter, window)
    return entries.by_ids(user_id, ids), total


def find(user_id: int, filter: Filter, window: Window) -> tuple[list[int], int]:
    if not filter.narrows:
        live, deleted = totals(user_id)
        total = {False: live, True: deleted, None: live + deleted}[filter.deleted]
        return _newest(*_source(user_id, filter), window), total
    source, params = _source(user_id, filter)
    found = db.rows(f"SELECT e.submitted_at, e.id {source} LIMIT {search.MANY + 1}", params)
    if len(found) <= search.MANY:
        ids = [row[1] for row in sorted(map(tuple, found), reverse=True)]
        return ids[window.offset : window.offset + window.limit], len(ids)
    query, unproven = search.look_up(user_id, search.terms(filter.q))
    if query and not unproven and filter == Filter(q=filter.q):
        total = search.count(user_id, query)
    elif filter == Filter(domain=filter.domain):
        sql = f"""SELECT count(*) FROM entries e INDEXED BY entries_by_domain
                  WHERE user_id = :user AND deleted_at IS NULL AND {_CONDITIONS["domain"]}"""
        total = db.value(sql, params)
    else:
        total = db.value(f"SELECT count(*) {source}", params)
    return _newest(*_source(user_id, filter, indexed=False), window), total


def all_ids(user_id: int, filter: Filter) -> MutableSequence[int]:
    """Every match, newest first, in eight bytes each."""

    def read() -> MutableSequence[int]:
        source, params = _source(user_id, filter)
        cursor = db.connection().execute(f"SELECT e.id {source} {_NEWEST_FIRST}", params)
        return array("q", (row[0] for row in cursor))

    if filter.q or filter.domain:
        search.index_pending()
    return db.slow(read)


def owned(user_id: int, ids: Sequence[int]) -> list[int]:
    """Those of these ids that are the user's, newest first."""
    return db.slow(
        db.column,
        f"""SELECT id FROM entries e WHERE id IN (SELECT value FROM json_each(?)) AND +user_id = ?
            {_NEWEST_FIRST}""",
        [db.array(ids), user_id],
    )


def deleted_at(user_id: int, moment: float) -> list[int]:
    """The entries that one action deleted."""
    sql = "SELECT id FROM entries WHERE user_id = ? AND deleted_at = ?"
    return db.slow(db.column, sql, [user_id, moment])


def totals(user_id: int) -> tuple[int, int]:
    """How many entries a user has in the history, and how many deleted."""
    every, deleted = db.rows(
        """SELECT ifnull((SELECT used FROM usage WHERE user_id = :user AND quota = 'entries'), 0),
                  (SELECT count(*) FROM entries
                   WHERE user_id = :user AND deleted_at IS NOT NULL)""",
        {"user": user_id},
    )[0]
    return every - deleted, deleted


def statuses(user_id: int, batch: tuple[float, float]) -> dict[Status, int]:
    source, params = _source(user_id, Filter(batch=batch))
    found = db.slow(db.rows, f"SELECT status, count(*) {source} GROUP BY status", params)
    return {Status(status): count for status, count in found}


def suggestions(user_id: int, among: int = 2000, limit: int = 50) -> dict[str, list[str]]:
    """The commonest domains and tags of the newest entries."""
    newest = f"""(SELECT id, domain FROM entries e WHERE user_id = ? AND deleted_at IS NULL
                  {_NEWEST_FIRST} LIMIT {among})"""
    ranked = f"GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {limit}"
    tags = f"SELECT tag FROM {newest} CROSS JOIN entry_tags ON entry_id = id {ranked}"
    return {
        "domain": db.column(f"SELECT domain FROM {newest} {ranked}", [user_id]),
        "tag": db.column(tags, [user_id]),
    }


def submissions(entry_id: int, window: Window) -> tuple[list[Submission], int]:
    """Newest first, and how many there are in all."""
    found = db.rows(
        """SELECT kind, at, snapshot_id,
                  (SELECT earlier.snapshot_id FROM submissions earlier
                   JOIN snapshots s ON s.id = earlier.snapshot_id AND s.status = 'ready'
                   WHERE earlier.entry_id = :entry AND earlier.id < own.id
                   ORDER BY earlier.id DESC LIMIT 1) AS previous_id
           FROM submissions own WHERE entry_id = :entry
           ORDER BY id DESC LIMIT :limit OFFSET :offset""",
        {"entry": entry_id, "limit": window.limit, "offset": window.offset},
    )
    by_id = snapshots.by_ids(row[name] for row in found for name in ("snapshot_id", "previous_id"))
    return [
        Submission(row["kind"], row["at"], by_id[row["snapshot_id"]], by_id.get(row["previous_id"]))
        for row in found
    ], db.value("SELECT count(*) FROM submissions WHERE entry_id = ?", [entry_id])


def distinct_snapshots(entry_id: int, window: Window) -> tuple[list[Snapshot], int]:
    source = "FROM submissions WHERE entry_id = ?"
    ids = db.column(
        f"SELECT DISTINCT snapshot_id {source} ORDER BY snapshot_id DESC LIMIT ? OFFSET ?",
        [entry_id, window.limit, window.offset],
    )
    by_id = snapshots.by_ids(ids)
    total = db.value(f"SELECT count(DISTINCT snapshot_id) {source}", [entry_id])
    return [by_id[snapshot_id] for snapshot_id in ids], total


def _newest(source: str, params: dict[str, Any], window: Window) -> list[int]:
    return db.column(
        f"SELECT e.id {source} {_NEWEST_FIRST} LIMIT :limit OFFSET :offset",
        params | {"limit": window.limit, "offset": window.offset},
    )


def _source(user_id: int, filter: Filter, indexed: bool = True) -> tuple[str, dict[str, Any]]:
    """FROM and WHERE for a filter. CROSS JOIN fixes the order in which SQLite reads the tables."""
    params: dict[str, Any] = {name: getattr(filter, name) for name in (*_CONDITIONS, "tag")}
    where = ["e.user_id = :user", *(sql for name, sql in _CONDITIONS.items() if params[name])]
    tables, terms = "entries e", search.terms(filter.q)
    tagged = "EXISTS (SELECT 1 FROM entry_tags WHERE entry_id = e.id AND tag = :tag)"
    if filter.deleted is not None:
        where.append(f"e.deleted_at IS {'NOT NULL' if filter.deleted else 'NULL'}")
    if filter.batch:
        where.append("e.submitted_at BETWEEN :first AND :last")
        params["first"], params["last"] = filter.batch
    by_id = "entries e INDEXED BY entries_listed" if filter.deleted is False else "entries e"
    words_to_find = [*terms, *search.terms(filter.domain)]  # An address is in its text.
    if indexed and (lookup := search.look_up(user_id, words_to_find)).query:
        tables = f"entry_trigrams(:query) f CROSS JOIN {by_id} ON e.id = f.rowid"
        params["query"], terms = lookup.query, [it for it in terms if it in lookup.unproven]
    elif filter.tag and indexed:
        tables, tagged = f"entry_tags g CROSS JOIN {by_id} ON e.id = g.entry_id", "g.tag = :tag"
    if filter.tag:
        where.append(tagged)
    if terms:
        tables += " CROSS JOIN entry_text t ON t.entry_id = e.id"
        condition, words = search.match_condition(terms)
        where.append(condition)
        params |= words
    return f"FROM {tables} WHERE {' AND '.join(where)}", params | {"user": user_id}
