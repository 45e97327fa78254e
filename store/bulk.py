"""Changing many entries at once. The caller has made sure that the ids are one user's."""

from collections.abc import Iterable, Sequence

from models import Status
from store import db, short_urls, snapshots

CHOSEN = "(SELECT value FROM json_each(:ids))"
# Of a row of `entries e`. Kept unfetched on purpose also counts, as when its short URL is gone.
ONE_TIME = f"""((e.status = 'saved' AND NOT e.fetch_when_shown) OR EXISTS (
    SELECT 1 FROM short_urls s WHERE s.entry_id = e.id AND {short_urls.ONE_TIME}))"""


def delete(ids: Sequence[int], moment: float) -> int:
    sql = f"UPDATE entries SET deleted_at = :moment WHERE id IN {CHOSEN} AND +deleted_at IS NULL"
    return db.run(sql, {"ids": db.array(ids), "moment": moment})


def restore(ids: Sequence[int]) -> int:
    sql = f"UPDATE entries SET deleted_at = NULL WHERE id IN {CHOSEN} AND +deleted_at IS NOT NULL"
    return db.run(sql, {"ids": db.array(ids)})


def purge(ids: Sequence[int]) -> int:
    """Delete for good, with the snapshots and images that nothing else refers to."""
    chosen = {"ids": db.array(ids)}
    with db.transaction():
        held = db.column(
            f"""SELECT snapshot_id FROM submissions WHERE entry_id IN {CHOSEN}
                UNION SELECT latest_id FROM entries WHERE id IN {CHOSEN}
                UNION SELECT snapshot_id FROM entries WHERE id IN {CHOSEN}""",
            chosen,
        )
        dead = db.column(f"SELECT id FROM short_urls WHERE entry_id IN {CHOSEN}", chosen)
        purged = db.run(f"DELETE FROM entries WHERE id IN {CHOSEN}", chosen)
        snapshots.free(filter(None, held))
        short_urls.forget(dead)
    return purged


def add_tags(tagged: Iterable[tuple[int, str]], most: int) -> set[int]:
    """Add each tag to its entry, if there is room; gives the entries that gained one."""
    sql = """INSERT INTO entry_tags SELECT :id, :tag
             WHERE (SELECT count(*) FROM entry_tags WHERE entry_id = :id) < :most
               AND EXISTS (SELECT 1 FROM entries WHERE id = :id)
             ON CONFLICT DO NOTHING"""
    with db.transaction():
        return {it for it, tag in tagged if db.run(sql, {"id": it, "tag": tag, "most": most})}


def remove_tags(ids: Sequence[int], tags: Iterable[str]) -> set[int]:
    return set(
        db.column(
            f"""DELETE FROM entry_tags
                WHERE entry_id IN {CHOSEN} AND +tag IN (SELECT value FROM json_each(:tags))
                RETURNING entry_id""",
            {"ids": db.array(ids), "tags": db.array(tags)},
        )
    )


def one_time(ids: Sequence[int]) -> set[int]:
    """Those that must not be fetched unless someone asks for that one entry."""
    sql = f"SELECT id FROM entries e WHERE id IN {CHOSEN} AND {ONE_TIME}"
    return set(db.column(sql, {"ids": db.array(ids)}))


def any_running(ids: Sequence[int]) -> bool:
    sql = f"SELECT DISTINCT status FROM entries WHERE id IN {CHOSEN}"
    return any(Status(status).running for status in db.column(sql, {"ids": db.array(ids)}))


def ids_by_url(user_id: int, addresses: Iterable[str]) -> dict[str, int]:
    found = db.rows(
        "SELECT url, id FROM entries WHERE user_id = ? AND url IN (SELECT value FROM json_each(?))",
        [user_id, db.array(addresses)],
    )
    return {row["url"]: row["id"] for row in found}
