"""An entry's links and verdicts, the progress of its check, and the links that it ignores."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import db
from linkchecks import export
from models import Entry, LinkKind, Place, Verdict, Window

IGNORED = "ignored"

_MAX_INLINE = 2000  # Links that can be filtered without leaving the event loop.
_JOINED = """
    FROM page_links l
    LEFT JOIN link_verdicts v ON v.entry_id = :entry AND v.url = l.url
    WHERE l.snapshot_id = :snapshot AND l.position > :after
      AND (:internal IS NULL OR l.internal = :internal)
      AND (:verdict IS NULL OR coalesce(v.verdict, 'unchecked') = :verdict)"""


class CheckResult(Protocol):
    @property
    def verdict(self) -> Verdict: ...
    @property
    def code(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def http_status(self) -> int | None: ...
    @property
    def error(self) -> str | None: ...
    @property
    def final_url(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Totals:
    total: int = 0
    checked: int = 0
    ok: int = 0
    broken: int = 0
    blocked: int = 0
    skipped: int = 0
    waiting: int = 0
    running: bool = False
    limited: bool = False


@dataclass(frozen=True, slots=True)
class Filter:
    verdict: Verdict | None = None
    internal: bool | None = None


class Progress(NamedTuple):
    user_id: int
    snapshot_id: int | None
    deleted: bool
    wanted: int  # The total to check once the fetch has ended.
    remaining: int  # Due, and without a verdict.
    again: int  # Due for a second check.
    unrequested: int  # Links that are neither checked nor waiting.
    requested: int
    page: str | None  # The final URL of the page that has the links.


class DueLink(NamedTuple):
    url: str
    kind: LinkKind
    text: str
    ignored: bool


def totals(entry_ids: Iterable[int]) -> dict[int, Totals]:
    """The totals of each of these entries that exists."""
    found = db.rows(
        """SELECT e.id, coalesce(s.link_count, 0), ok + broken + blocked + skipped,
                  ok, broken, blocked, skipped, remaining + again,
                  remaining + again > 0 OR (wanted > 0 AND e.status != 'failed'), limited
           FROM entries e LEFT JOIN snapshots s ON s.id = e.snapshot_id
           LEFT JOIN link_checks c ON c.entry_id = e.id
           WHERE e.id IN (SELECT value FROM json_each(?))""",
        [db.array(entry_ids)],
    )
    return {row[0]: _totals(*row[1:]) for row in found}


def totals_of(entry_id: int) -> Totals:
    return totals([entry_id]).get(entry_id, Totals())


def filtered_totals(entry: Entry, internal: bool) -> Totals:
    def read() -> Totals:
        sql = f"SELECT v.verdict, count(*) {_JOINED} GROUP BY 1"
        found = {row[0]: row[1] for row in db.rows(sql, _params(entry, Filter(None, internal)))}
        unchecked, checked = found.pop(None, 0), sum(found.values())
        return Totals(total=checked + unchecked, checked=checked, **found)

    return db.slow(read) if entry.snapshot and entry.snapshot.link_count > _MAX_INLINE else read()


def page(entry: Entry, filter: Filter, window: Window) -> tuple[list[dict[str, Any]], int]:
    """Part of the links that pass a filter, in page order, and how many pass."""
    if entry.snapshot is None:
        return [], 0
    params, size = _params(entry, filter), entry.snapshot.link_count
    if filter == Filter():
        return _rows(params | {"after": window.offset - 1}, Window(0, window.limit)), size

    def read() -> tuple[list[dict[str, Any]], int]:
        return _rows(params, window), db.value(f"SELECT count(*) {_JOINED}", params)

    return db.slow(read) if size > _MAX_INLINE else read()


def chunk_after(entry: Entry, filter: Filter, position: int) -> list[dict[str, Any]]:
    """The next links of a download."""
    return db.slow(_rows, _params(entry, filter) | {"after": position}, Window(0, 1000))


def record(entry_id: int, results: Iterable[tuple[str, CheckResult]]) -> None:
    now = time.time()
    db.run_many(
        """INSERT INTO link_verdicts (entry_id, url, found, code, reason, http_status, error,
                                      final_url, checked_at, ignored)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9,
                   EXISTS (SELECT 1 FROM link_ignores WHERE entry_id = ?1 AND url = ?2))
           ON CONFLICT (entry_id, url) DO UPDATE
           SET found = ?3, code = ?4, reason = ?5, http_status = ?6, error = ?7, final_url = ?8,
               checked_at = ?9, again = 0""",
        (
            (entry_id, url, o.verdict, o.code, o.reason, o.http_status, o.error, o.final_url, now)
            for url, o in results
        ),
    )


def by_url(entry: Entry, url: str) -> dict[str, Any] | None:
    params = _params(entry, Filter())
    position = db.value(
        "SELECT position FROM page_links WHERE snapshot_id = ? AND url = ?",
        [params["snapshot"], url],
    )
    return None if position is None else _rows(params | {"after": position - 1}, Window(0, 1))[0]


def ignored(entry_id: int) -> set[str]:
    return set(db.column("SELECT url FROM link_ignores WHERE entry_id = ?", [entry_id]))


def count_ignored(entry_id: int) -> int:
    return int(db.value("SELECT count(*) FROM link_ignores WHERE entry_id = ?", [entry_id]))


def set_ignored(entry_id: int, url: str, ignore: bool) -> None:
    params, this = [entry_id, url], "WHERE entry_id = ?1 AND url = ?2"
    with db.transaction():
        if ignore:
            db.run("INSERT OR IGNORE INTO link_ignores VALUES (?, ?)", params)
        else:
            db.run(f"DELETE FROM link_ignores {this}", params)
            db.run(f"DELETE FROM link_verdicts {this} AND code = ?3", [*params, IGNORED])
        db.run(f"UPDATE link_verdicts SET ignored = ?3 {this}", [*params, ignore])


def progress(entry_id: int) -> Progress | None:
    row = db.row(
        """SELECT e.user_id, e.snapshot_id, e.deleted_at IS NOT NULL, wanted, remaining, again,
                  max(0, coalesce(link_count, 0) - requested), requested, s.final_url
           FROM (SELECT *, ok + broken + blocked + skipped + remaining AS requested
                 FROM link_checks WHERE entry_id = ?) c
           JOIN entries e ON e.id = c.entry_id LEFT JOIN snapshots s ON s.id = e.snapshot_id""",
        [entry_id],
    )
    return None if row is None else Progress(*row)


def begin_check(entry_id: int) -> Progress:
    db.run("INSERT OR IGNORE INTO link_checks (entry_id) VALUES (?)", [entry_id])
    found = progress(entry_id)
    assert found is not None
    return found


def set_wanted(entry_id: int, total: int) -> None:
    db.run("UPDATE link_checks SET wanted = ? WHERE entry_id = ?", [total, entry_id])


def add_due(entry_id: int, count: int, *, limited: bool = False) -> None:
    db.run(
        "UPDATE link_checks SET remaining = remaining + ?, limited = ? WHERE entry_id = ?",
        [count, limited, entry_id],
    )


def add_failed(entry_id: int) -> int:
    """Mark the broken and blocked links as due again, and return how many there are."""
    return db.run(
        """UPDATE link_verdicts SET again = 1
           WHERE entry_id = ? AND verdict IN ('broken', 'blocked') AND NOT again""",
        [entry_id],
    )


def clear_due(entry_id: int) -> None:
    """Cancel the checks that are due for the current snapshot."""
    with db.transaction():
        db.run("UPDATE link_verdicts SET again = 0 WHERE entry_id = ? AND again", [entry_id])
        db.run("UPDATE link_checks SET remaining = 0 WHERE entry_id = ?", [entry_id])


def forget_older(entry_id: int, moment: float) -> int:
    """Also forgets verdicts from the future, which were stored before the clock was set back."""
    return db.run(
        "DELETE FROM link_verdicts WHERE entry_id = ? AND checked_at NOT BETWEEN ? AND ?",
        [entry_id, moment, time.time()],
    )


def due(entry_id: int) -> list[DueLink]:
    """The links to check, in page order. After a restart, these are the ones that were cut off."""
    current = progress(entry_id)
    if current is None:
        return []
    select = """
        SELECT l.url, l.kind, l.text, i.url IS NOT NULL FROM page_links l
        LEFT JOIN link_verdicts v ON v.entry_id = :entry AND v.url = l.url
        LEFT JOIN link_ignores i ON i.entry_id = :entry AND i.url = l.url
        WHERE l.snapshot_id = :snapshot AND {} ORDER BY l.position LIMIT :count"""
    params = {"entry": entry_id, "snapshot": current.snapshot_id}
    found = (
        *db.rows(select.format("v.again"), params | {"count": current.again}),
        *db.rows(select.format("v.url IS NULL"), params | {"count": current.remaining}),
    )
    return [DueLink(url, LinkKind(kind), text, bool(ignored)) for url, kind, text, ignored in found]


def due_checks(now: float) -> list[db.Row]:
    """The id and owner of each entry with links to check. Each counts as a host of its own."""
    return db.rows(
        """SELECT e.id, e.user_id, e.url FROM link_checks CROSS JOIN entries e ON e.id = entry_id
           WHERE wanted + remaining + again > 0 AND (remaining + again > 0
               OR e.status NOT IN ('queued', 'fetching', 'rendering', 'downloading'))"""
    )


def _totals(*values: int | None) -> Totals:
    total, checked, ok, broken, blocked, skipped, waiting, running, limited = (
        v or 0 for v in values
    )
    return Totals(
        total, checked, ok, broken, blocked, skipped, waiting, bool(running), bool(limited)
    )


def _params(entry: Entry, filter: Filter) -> dict[str, Any]:
    return {
        "entry": entry.id,
        "snapshot": entry.snapshot.id if entry.snapshot else None,
        "after": -1,
        "verdict": filter.verdict,
        "internal": filter.internal,
    }


def _rows(params: dict[str, Any], window: Window) -> list[dict[str, Any]]:
    found = db.rows(
        f"""SELECT l.position, l.url, l.text, l.kind, l.internal, l.places,
                   coalesce(v.verdict, 'unchecked') AS verdict,
                   v.http_status, v.error, v.reason, v.code, v.final_url, v.checked_at,
                   EXISTS (SELECT 1 FROM link_ignores WHERE entry_id = :entry AND url = l.url)
                       AS ignored
            {_JOINED} ORDER BY l.position LIMIT :limit OFFSET :offset""",
        params | {"limit": window.limit, "offset": window.offset},
    )
    page_url = db.value("SELECT final_url FROM snapshots WHERE id = ?", [params["snapshot"]])
    return [
        dict(row)
        | {name: bool(row[name]) for name in ("internal", "ignored")}
        | {"places": [export.place(Place(*it), page_url) for it in json.loads(row["places"])]}
        for row in found
    ]
