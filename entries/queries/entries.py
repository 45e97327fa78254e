"""Reading and writing entries and their tags."""

import json
import time
from collections.abc import Callable, Iterable, Sequence

import db
import urls
from entries import signals
from entries.queries import contents, snapshots
from entries.tags import MAX_COUNT
from models import Entry, Failure, Render, Snapshot, Status

_IDS = "(SELECT value FROM json_each(:ids))"
# `ShortUrl.one_time` for a row of `short_urls s`.
ONE_TIME_SHORT_URL = "(s.max_clicks IS NOT NULL OR NOT s.fetch)"
# `Entry.one_time` for a row of `entries e`: saved unfetched on purpose, or shortened as one-time.
ONE_TIME = f"""((e.status = 'saved' AND NOT e.fetch_when_shown) OR EXISTS (
    SELECT 1 FROM short_urls s WHERE s.entry_id = e.id AND {ONE_TIME_SHORT_URL}))"""

_AWAITING = "latest_id = :id AND snapshot_id IS NOT :id"
_NEWLY_READY = contents.select(
    "found",
    f"s.id = :id AND s.status = 'ready' AND EXISTS (SELECT 1 FROM entries WHERE {_AWAITING})",
)
_SELECT = f"""
    SELECT e.*, latest.failure_code, latest.failure_error, {ONE_TIME} AS one_time,
           (SELECT json_group_array(tag) FROM entry_tags WHERE entry_id = e.id) AS tags
    FROM entries e LEFT JOIN snapshots latest ON latest.id = e.latest_id"""


def get(user_id: int, entry_id: int) -> Entry | None:
    return next(iter(by_ids(user_id, [entry_id])), None)


def by_id(entry_id: int) -> Entry | None:
    """An entry, whoever owns it."""
    return _load(f"e.id IN {_IDS}", {"ids": db.array([entry_id])}).get(entry_id)


def by_ids(user_id: int, ids: Sequence[int]) -> list[Entry]:
    """The user's entries with these ids, in the same order."""
    found = _load(f"e.id IN {_IDS} AND +e.user_id = :user", {"ids": db.array(ids), "user": user_id})
    return [found[entry_id] for entry_id in ids if entry_id in found]


def id_of(user_id: int, url: str) -> int | None:
    entry_id: int | None = db.value(
        "SELECT id FROM entries WHERE user_id = ? AND url = ?", [user_id, url]
    )
    return entry_id


def save(user_id: int, url: str, render: Render | None = None) -> int:
    """Add an entry, or restore it and bring it to the top of the history. Fetches nothing."""
    return int(
        db.value(
            """INSERT INTO entries (user_id, url, domain, render, submitted_at)
               VALUES (:user, :url, :domain, coalesce(:render, 'auto'), :now)
               ON CONFLICT (user_id, url) DO UPDATE
               SET submitted_at = :now, deleted_at = NULL, render = coalesce(:render, render)
               RETURNING id""",
            {
                "user": user_id,
                "url": url,
                "domain": urls.site(url),
                "render": render,
                "now": time.time(),
            },
        )
    )


def set_render(entry_id: int, render: Render) -> None:
    db.update("entries", entry_id, render=render)


def set_own_text(entry_id: int, name: str, text: str | None) -> None:
    """`name` is title or description."""
    db.update("entries", entry_id, **{f"own_{name}": text})


def attach_snapshot(entry_id: int, snapshot_id: int, kind: str) -> None:
    """Make a snapshot the entry's latest, and note that in its timeline."""
    with db.transaction():
        db.run(
            "UPDATE entries SET latest_id = ?, fetch_when_shown = 0 WHERE id = ?",
            [snapshot_id, entry_id],
        )
        db.run(
            "INSERT INTO submissions (entry_id, snapshot_id, kind, at) VALUES (?, ?, ?, ?)",
            [entry_id, snapshot_id, kind, time.time()],
        )
        follow_snapshot(snapshot_id)


def follow_snapshot(snapshot_id: int) -> list[tuple[int, int]]:
    """Copy a snapshot's state to the entries that await it. Returns (id, owner's id) pairs."""
    if ready := db.row(_NEWLY_READY, {"id": snapshot_id}):
        db.run(
            f"""UPDATE entries SET snapshot_id = :id,
                    quality = json_extract(:found, '$.preview.quality'),
                    title = json_extract(:found, '$.preview.title'),
                    description = json_extract(:found, '$.preview.description')
                WHERE {_AWAITING}""",
            {"id": snapshot_id, "found": contents.whole(*ready[1:])},
        )
    changed = db.rows(
        """UPDATE entries SET status = (SELECT status FROM snapshots WHERE id = :id)
           WHERE latest_id = :id RETURNING id, user_id""",
        {"id": snapshot_id},
    )
    return [(row["id"], row["user_id"]) for row in changed]


def owners_awaiting(snapshot_id: int) -> list[int]:
    return db.column("SELECT user_id FROM entries WHERE latest_id = ?", [snapshot_id])


def delete(ids: Sequence[int], moment: float) -> int:
    sql = f"UPDATE entries SET deleted_at = :moment WHERE id IN {_IDS} AND +deleted_at IS NULL"
    return db.run(sql, {"ids": db.array(ids), "moment": moment})


def restore(ids: Sequence[int]) -> int:
    sql = f"UPDATE entries SET deleted_at = NULL WHERE id IN {_IDS} AND +deleted_at IS NOT NULL"
    return db.run(sql, {"ids": db.array(ids)})


def purge(ids: Sequence[int], keep: Callable[[int], bool] = lambda entry_id: False) -> int:
    """Delete for good, with the snapshots and images that nothing else refers to. Yields.

    `keep` is asked in the transaction that would delete an entry.
    """
    held: set[int] = set()
    purged = 0

    def delete_entry(entry_id: int) -> None:
        nonlocal purged
        if keep(entry_id):
            return
        snapshot_ids = """SELECT snapshot_id FROM submissions WHERE entry_id = ?1
            UNION SELECT latest_id FROM entries WHERE id = ?1
            UNION SELECT snapshot_id FROM entries WHERE id = ?1"""
        held.update(filter(None, db.column(snapshot_ids, [entry_id])))
        signals.purging.send(entry_id)
        purged += db.run("DELETE FROM entries WHERE id = ?", [entry_id])

    db.in_short_transactions(delete_entry, ids)
    db.in_short_transactions(lambda snapshot_id: snapshots.free([snapshot_id]), held)
    return purged


def add_tags(tagged: Iterable[tuple[int, str]]) -> set[int]:
    """Add each (entry id, tag), up to the limit. Returns the entries that gained a tag."""
    sql = f"""INSERT INTO entry_tags SELECT :id, :tag
             WHERE (SELECT count(*) FROM entry_tags WHERE entry_id = :id) < {MAX_COUNT}
               AND EXISTS (SELECT 1 FROM entries WHERE id = :id)
             ON CONFLICT DO NOTHING"""
    with db.transaction():
        return {it for it, tag in tagged if db.run(sql, {"id": it, "tag": tag})}


def remove_tags(ids: Sequence[int], tags: Iterable[str]) -> set[int]:
    return set(
        db.column(
            f"""DELETE FROM entry_tags
                WHERE entry_id IN {_IDS} AND +tag IN (SELECT value FROM json_each(:tags))
                RETURNING entry_id""",
            {"ids": db.array(ids), "tags": db.array(tags)},
        )
    )


def one_time(ids: Sequence[int]) -> set[int]:
    """The ids of those whose `Entry.one_time` is true."""
    sql = f"SELECT id FROM entries e WHERE id IN {_IDS} AND {ONE_TIME}"
    return set(db.column(sql, {"ids": db.array(ids)}))


def any_running(ids: Sequence[int]) -> bool:
    sql = f"SELECT DISTINCT status FROM entries WHERE id IN {_IDS}"
    return any(Status(status).running for status in db.column(sql, {"ids": db.array(ids)}))


def ids_by_url(user_id: int, addresses: Iterable[str]) -> dict[str, int]:
    found = db.rows(
        "SELECT url, id FROM entries WHERE user_id = ? AND url IN (SELECT value FROM json_each(?))",
        [user_id, db.array(addresses)],
    )
    return {row["url"]: row["id"] for row in found}


def _load(condition: str, params: db.Params) -> dict[int, Entry]:
    found = db.rows(f"{_SELECT} WHERE {condition}", params)
    good = snapshots.by_ids(row["snapshot_id"] for row in found)
    return {row["id"]: _entry(row, good.get(row["snapshot_id"])) for row in found}


def _entry(row: db.Row, snapshot: Snapshot | None) -> Entry:
    return Entry(
        id=row["id"],
        user_id=row["user_id"],
        url=row["url"],
        status=Status(row["status"]),
        failure=row["failure_code"] and Failure(row["failure_code"], row["failure_error"]),
        render=Render(row["render"]),
        submitted_at=row["submitted_at"],
        deleted_at=row["deleted_at"],
        title=row["own_title"] or row["title"],
        description=row["own_description"] or row["description"],
        own_title=row["own_title"],
        own_description=row["own_description"],
        tags=tuple(json.loads(row["tags"])),
        fetch_when_shown=bool(row["fetch_when_shown"]),
        one_time=bool(row["one_time"]),
        snapshot=snapshot,
    )
