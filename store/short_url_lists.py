"""A user's short URLs, a page at a time."""

import time
from dataclasses import asdict, dataclass

from models import DAY, Window
from store import db, short_urls
from store.short_urls import ShortUrl

SOON = 7 * DAY


@dataclass(frozen=True, slots=True)
class Filter:
    q: str = ""  # Part of the code, the target or its title.
    expiring: bool = False  # Expired, or soon to be.
    entry_id: int | None = None


def page(user_id: int, wanted: Filter, window: Window) -> tuple[list[ShortUrl], int]:
    """Newest first, or by expiry when that is the filter; and how many there are in all."""
    where, params = _where(user_id, wanted)
    order = "expires_at DESC, id DESC" if wanted.expiring else "created_at DESC, id DESC"
    rest = f"{where} ORDER BY {order} LIMIT :limit OFFSET :offset"
    return short_urls.select(rest, params | asdict(window)), count(user_id, wanted)


def count(user_id: int, wanted: Filter) -> int:
    where, params = _where(user_id, wanted)
    return int(db.value(f"SELECT count(*) FROM short_urls s {where}", params))


def _where(user_id: int, wanted: Filter) -> tuple[str, dict[str, object]]:
    conditions = ["s.user_id = :user"]
    if wanted.expiring:
        conditions.append("expires_at < :soon")
    if wanted.entry_id is not None:
        conditions.append("entry_id = :entry_id")
    if wanted.q:
        title = "ifnull((SELECT title FROM entries WHERE id = entry_id), '')"
        conditions.append(f"instr(lower(code || ' ' || url || ' ' || {title}), lower(:q))")
    params = asdict(wanted) | {"user": user_id, "soon": time.time() + SOON}
    return "WHERE " + " AND ".join(conditions), params
