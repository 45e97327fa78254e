"""What each entry has asked to have checked. These rows are the truth; a run only follows them."""

from typing import NamedTuple

from models import LinkKind
from store import db


class Standing(NamedTuple):
    user_id: int
    snapshot_id: int | None
    deleted: bool
    wanted: int
    remaining: int
    again: int
    unasked: int  # Links that are neither checked nor waiting.
    asked: int
    page: str | None


class Due(NamedTuple):
    url: str
    kind: LinkKind
    ignored: bool


def standing(entry_id: int) -> Standing | None:
    row = db.row(
        """SELECT e.user_id, e.snapshot_id, e.deleted_at IS NOT NULL, wanted, remaining, again,
                  max(0, coalesce(link_count, 0) - asked), asked, s.final_url
           FROM (SELECT *, ok + broken + blocked + skipped + remaining AS asked
                 FROM link_checks WHERE entry_id = ?) c
           JOIN entries e ON e.id = c.entry_id LEFT JOIN snapshots s ON s.id = e.snapshot_id""",
        [entry_id],
    )
    return None if row is None else Standing(*row)


def begin(entry_id: int) -> Standing:
    db.run("INSERT OR IGNORE INTO link_checks (entry_id) VALUES (?)", [entry_id])
    found = standing(entry_id)
    assert found is not None
    return found


def set_wanted(entry_id: int, total: int) -> None:
    db.run("UPDATE link_checks SET wanted = ? WHERE entry_id = ?", [total, entry_id])


def add(entry_id: int, count: int, *, limited: bool = False) -> None:
    db.run(
        "UPDATE link_checks SET remaining = remaining + ?, limited = ? WHERE entry_id = ?",
        [count, limited, entry_id],
    )


def add_failed(entry_id: int) -> int:
    """Ask again for the broken and the blocked, and tell how many those are."""
    return db.run(
        """UPDATE link_verdicts SET again = 1
           WHERE entry_id = ? AND verdict IN ('broken', 'blocked') AND NOT again""",
        [entry_id],
    )


def clear(entry_id: int) -> None:
    """Ask for nothing more of the present snapshot."""
    with db.transaction():
        db.run("UPDATE link_verdicts SET again = 0 WHERE entry_id = ? AND again", [entry_id])
        db.run("UPDATE link_checks SET remaining = 0 WHERE entry_id = ?", [entry_id])


def forget_older(entry_id: int, moment: float) -> int:
    return db.run(
        "DELETE FROM link_verdicts WHERE entry_id = ? AND checked_at < ?", [entry_id, moment]
    )


def due(entry_id: int) -> list[Due]:
    """The links to check, in page order. After a restart, these are the ones that were cut off."""
    now = standing(entry_id)
    if now is None:
        return []
    select = """
        SELECT l.url, l.kind, i.url IS NOT NULL FROM snapshot_links l
        LEFT JOIN link_verdicts v ON v.entry_id = :entry AND v.url = l.url
        LEFT JOIN link_ignores i ON i.entry_id = :entry AND i.url = l.url
        WHERE l.snapshot_id = :snapshot AND {} ORDER BY l.position LIMIT :count"""
    key = {"entry": entry_id, "snapshot": now.snapshot_id}
    found = (
        *db.rows(select.format("v.again"), key | {"count": now.again}),
        *db.rows(select.format("v.url IS NULL"), key | {"count": now.remaining}),
    )
    return [Due(url, LinkKind(kind), bool(ignored)) for url, kind, ignored in found]


def unfinished() -> list[int]:
    return db.column("SELECT entry_id FROM link_checks WHERE wanted + remaining + again > 0")
