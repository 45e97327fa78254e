"""Queries for short URLs chosen by several criteria, in a chosen order."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import db
from models import Window
from shorturls.queries import short_urls

_POPULAR = "s.clicks >= 100"  # These have an index, and mostly fill a page of the most clicked.
_ORDERS = {
    "created_at": "s.created_at",
    "code": "s.code COLLATE NOCASE",
    "url": "s.url",
    "title": "(SELECT ifnull(own_title, title) FROM entries WHERE id = s.entry_id) COLLATE NOCASE",
    "clicks": "s.clicks",
    "random": "random()",
}


@dataclass(frozen=True, slots=True)
class Criteria:
    """Which of an owner's short URLs a list holds, and in what order."""

    q: str = ""
    domain: str | None = None  # Empty for the default domain, and None for all.
    tags: Sequence[str] = ()
    all_tags: bool = False  # Or else any of them.
    excluded_tags: Sequence[str] = ()
    all_excluded_tags: bool = False
    since: float | None = None  # When it was made.
    until: float | None = None
    without_used_up: bool = False
    without_expired: bool = False
    order: str = "created_at"
    descending: bool = True


def page(user_id: int, wanted: Criteria, window: Window) -> tuple[list[int], int]:
    """The ids on one page, and how many match."""
    conditions = {
        "s.user_id = :user": True,
        "s.id IN (SELECT value FROM json_each(:found))": wanted.q,
        "s.domain = :domain": wanted.domain is not None,
        f"s.id IN {_tagged('tags', wanted.all_tags)}": wanted.tags,
        f"s.id NOT IN {_tagged('excluded_tags', wanted.all_excluded_tags)}": wanted.excluded_tags,
        "s.created_at >= :since": wanted.since is not None,
        "s.created_at < :until + 1": wanted.until is not None,  # The whole of its second.
        "ifnull(s.clicks + s.spent_before_reset < s.max_clicks, true)": wanted.without_used_up,
        "ifnull(s.expires_at > :now, true)": wanted.without_expired,
    }
    found = short_urls.matching_ids(user_id, short_urls.Filter(q=wanted.q)) if wanted.q else []
    params = asdict(wanted) | asdict(window) | {"user": user_id, "now": time.time()}
    params |= {"tags": db.array(wanted.tags), "excluded_tags": db.array(wanted.excluded_tags)}
    params["found"] = db.array(found)
    source = f"FROM short_urls s WHERE {' AND '.join(sql for sql, on in conditions.items() if on)}"
    way = "DESC" if wanted.descending else "ASC"
    rest = f"ORDER BY {_ORDERS[wanted.order]} {way}, s.id {way} LIMIT :limit OFFSET :offset"
    ids = []
    if wanted.order == "clicks" and wanted.descending:
        ids = db.column(f"SELECT s.id {source} AND {_POPULAR} {rest}", params)
    if len(ids) != window.limit:
        ids = db.column(f"SELECT s.id {source} {rest}", params)
    return ids, int(db.value(f"SELECT count(*) {source}", params))


def ids_by_tag(user_id: int, tags: Sequence[str]) -> dict[str, list[int]]:
    sql = "SELECT short_url_id FROM short_url_tags WHERE user_id = ? AND tag = ?"
    return {tag: db.column(sql, [user_id, tag]) for tag in tags}


def imported_clicks(user_id: int) -> dict[int, int]:
    """By short URL, the totals that were brought from other services."""
    sql = "SELECT id, imported_clicks FROM short_urls WHERE user_id = ? AND imported_clicks > 0"
    return {row[0]: row[1] for row in db.rows(sql, [user_id])}


def _tagged(parameter: str, needs_all: bool) -> str:
    return f"""(
        SELECT short_url_id FROM short_url_tags
        WHERE user_id = :user AND tag IN (SELECT value FROM json_each(:{parameter}))
        GROUP BY 1 HAVING count(*) >= {f"json_array_length(:{parameter})" if needs_all else 1})"""
