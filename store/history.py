"""Finding entries in a user's history."""

from models import Entry, Window
from store import db, entries


def page(user_id: int, window: Window) -> tuple[list[Entry], int]:
    """Some entries, newest first, and how many there are in all."""
    where = "FROM entries WHERE user_id = ? AND deleted_at IS NULL"
    ids = db.column(
        f"SELECT id {where} ORDER BY submitted_at DESC, id DESC LIMIT ? OFFSET ?",
        [user_id, window.limit, window.offset],
    )
    return entries.by_ids(user_id, ids), db.value(f"SELECT count(*) {where}", [user_id])
