"""Sites and their audits."""

import json
from collections.abc import Mapping
from typing import Any

import db
from models import Window
from probe.scope import site_of
from sites.records import Audit, Site

MAX_RUNNING = 2  # Audits of one owner, as each holds its site's links in memory.

_JSON = ("exclude", "headers", "muted", "notices")
_FLAGS = ("internal_only", "ignore_robots", "email", "first", "limited", "alerted", "has_details")
_ACTIVE = "JOIN users ON users.id = sites.user_id AND NOT users.disabled AND NOT users.erasing"
_OF_AUDITS = "audit_id IN (SELECT id FROM site_audits WHERE site_id = :id)"
# The texts of each table's rows, and 50 bytes for the rest of a row.
_SIZE = "SELECT " + " + ".join(
    f"(SELECT total(50 + length(CAST({texts} AS BLOB))) FROM {table} WHERE {condition})"
    for table, texts, condition in (
        ("site_audits", "notices", "site_id = :id"),
        ("site_pages", "printf('%s%s%s%s', url, title, card_title, image)", _OF_AUDITS),
        ("site_problems", "cause || cause || url || reason || fix || pages || places", _OF_AUDITS),
        ("site_copies", "url || url || copy", "site_id = :id"),
        ("site_shared_links", "link", "site_id = :id"),
        ("site_verdicts", "url || judgement", "site_id = :id"),
    )
)


def get(site_id: int) -> Site | None:
    return next(iter(_sites(db.rows("SELECT * FROM sites WHERE id = ?", [site_id]))), None)


def of_owner(user_id: int, window: Window) -> tuple[list[Site], int]:
    rows = db.rows(
        "SELECT * FROM sites WHERE user_id = ? ORDER BY id DESC LIMIT ? OFFSET ?",
        [user_id, window.limit, window.offset],
    )
    return _sites(rows), db.value("SELECT count(*) FROM sites WHERE user_id = ?", [user_id])


def id_at(user_id: int, url: str) -> int | None:
    sql = "SELECT max(id) FROM sites WHERE user_id = ? AND url = ?"
    found: int | None = db.value(sql, [user_id, url])
    return found


def add(**values: Any) -> int:
    return db.insert("sites", **_stored(values))


def change(site_id: int, **values: Any) -> None:
    db.update("sites", site_id, **_stored(values))


def delete(site_id: int) -> None:
    db.run("DELETE FROM sites WHERE id = ?", [site_id])


def measure(site_id: int) -> None:
    """Count what the site's audits keep towards its owner's storage. Yields."""
    db.run(
        """INSERT INTO site_sizes SELECT id, ?2 FROM sites WHERE id = ?1
           ON CONFLICT DO UPDATE SET bytes = ?2""",
        [site_id, db.slow(db.value, _SIZE, {"id": site_id})],
    )


def audit(audit_id: int) -> Audit | None:
    row = db.row("SELECT * FROM site_audits WHERE id = ?", [audit_id])
    return Audit(**_loaded(row)) if row else None


def audits(site_id: int, window: Window) -> tuple[list[Audit], int]:
    """The latest first."""
    rows = db.rows(
        "SELECT * FROM site_audits WHERE site_id = ? ORDER BY id DESC LIMIT ? OFFSET ?",
        [site_id, window.limit, window.offset],
    )
    total = db.value("SELECT count(*) FROM site_audits WHERE site_id = ?", [site_id])
    return [Audit(**_loaded(row)) for row in rows], total


def last_done(site_id: int) -> int | None:
    """The audit that the next is compared with."""
    sql = "SELECT max(id) FROM site_audits WHERE site_id = ? AND status = 'done'"
    found: int | None = db.value(sql, [site_id])
    return found


def failure_announced(site_id: int) -> bool:
    """Whether an alert has told of a failed audit since the last finished one."""
    sql = "SELECT 1 FROM site_audits WHERE site_id = ? AND id > ? AND alerted"
    return bool(db.value(sql, [site_id, last_done(site_id) or 0]))


def add_audit(site_id: int, now: float) -> int:
    return db.insert("site_audits", site_id=site_id, started_at=now, first=not last_done(site_id))


def change_audit(audit_id: int, **values: Any) -> None:
    db.update("site_audits", audit_id, **_stored(values))


def with_details(site_id: int) -> list[int]:
    return db.column("SELECT id FROM site_audits WHERE site_id = ? AND has_details", [site_id])


def with_old_details(before: float, most: int) -> list[int]:
    """Audits that are old, or have `most` after them. A site's latest and last finished stay."""
    return db.column(
        """SELECT id FROM (
               SELECT id, started_at,
                      row_number() OVER (PARTITION BY site_id ORDER BY id DESC) AS n,
                      max(iif(status = 'done', id, 0)) OVER (PARTITION BY site_id) AS last_done
               FROM site_audits WHERE has_details)
           WHERE n > 1 AND id != last_done AND (started_at < ? OR n > ?)""",
        [before, most],
    )


def due_audits(now: float) -> list[tuple[int, int, str]]:
    rows = db.rows(
        f"""SELECT * FROM (
                SELECT a.id, user_id, url,
                       row_number() OVER (PARTITION BY user_id ORDER BY a.id) AS turn
                FROM site_audits a INDEXED BY site_audits_running
                CROSS JOIN sites ON sites.id = a.site_id {_ACTIVE} WHERE a.status = 'running')
            WHERE turn <= ?""",
        [MAX_RUNNING],
    )
    return [(row["id"], row["user_id"], site_of(row["url"])) for row in rows]


def due_sites(now: float) -> list[db.Row]:
    """A time that is over a whole interval away shows that the clock was set back."""
    return db.rows(
        f"""SELECT sites.id, user_id, '' FROM sites {_ACTIVE} WHERE next_audit_at IS NOT NULL
            AND (next_audit_at <= :now OR next_audit_at > :now + every + 60)""",
        {"now": now},
    )


def due_confirmations(now: float) -> list[db.Row]:
    return db.rows(
        f"""SELECT a.id, user_id, '' FROM site_audits a CROSS JOIN sites ON sites.id = a.site_id
            {_ACTIVE} WHERE confirm_at <= ?""",
        [now],
    )


def _sites(rows: list[db.Row]) -> list[Site]:
    latest = db.rows(
        """SELECT * FROM site_audits WHERE id IN (
               SELECT (SELECT max(id) FROM site_audits WHERE site_id = value) FROM json_each(?))""",
        [db.array(row["id"] for row in rows)],
    )
    by_site = {row["site_id"]: Audit(**_loaded(row)) for row in latest}
    return [Site(**_loaded(row), audit=by_site.get(row["id"])) for row in rows]


def _loaded(row: db.Row) -> dict[str, Any]:
    return {
        name: json.loads(value) if name in _JSON else bool(value) if name in _FLAGS else value
        for name, value in dict(row).items()
    }


def _stored(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: json.dumps(value) if name in _JSON else value for name, value in values.items()}
