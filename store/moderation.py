"""Everyone's short URLs, as an admin sees them."""

from models import Window
from runtime import chunks
from store import db, short_urls
from store.short_urls import ShortUrl


def page(window: Window, text: str, user_id: int | None) -> tuple[list[tuple[ShortUrl, str]], int]:
    """Short URLs with their owners' names, an exact code first and then the newest; and a total."""
    conditions = ["s.user_id = :user"] if user_id else []
    if text:
        conditions.append(
            "(instr(lower(s.code), lower(:text)) OR instr(lower(s.url), lower(:text)))"
        )
    where = f"WHERE {' AND '.join(conditions)}" if conditions else ""
    order = "s.code = :text DESC, s.id DESC" if text else "s.id DESC"
    values = {"text": text, "user": user_id, "limit": window.limit, "offset": window.offset}
    found = short_urls.select(f"{where} ORDER BY {order} LIMIT :limit OFFSET :offset", values)
    owners = db.rows(
        "SELECT id, name FROM users WHERE id IN (SELECT value FROM json_each(?))",
        [db.array(short_url.user_id for short_url in found)],
    )
    names = {row["id"]: row["name"] for row in owners}
    total = db.value(f"SELECT count(*) FROM short_urls s {where}", values)
    return [(short_url, names[short_url.user_id]) for short_url in found], total


def ban_all(user_id: int, banned: bool) -> int:
    ids = db.column(
        "SELECT id FROM short_urls WHERE user_id = ? AND banned != ?", [user_id, banned]
    )
    for chunk in chunks.of(ids, 200):
        db.run(
            "UPDATE short_urls SET banned = ? WHERE id IN (SELECT value FROM json_each(?))",
            [banned, db.array(chunk)],
        )
        short_urls.forget(chunk)
    return len(ids)
