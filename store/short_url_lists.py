"""Short URLs a page at a time: one user's, or for an admin everyone's."""

import time
from dataclasses import asdict, dataclass, replace

from models import DAY, Window
from store import db, search, short_urls, usage
from store.short_urls import ShortUrl

SOON = 7 * DAY


@dataclass(frozen=True, slots=True)
class Filter:
    q: str = ""  # Words of the code, or of the target as the history searches it.
    only_url: bool = False  # Leaves out what is the owner's alone, such as tags and notes.
    expiring: bool = False  # Expired, or soon to be.
    entry_id: int | None = None

    @property
    def narrows(self) -> bool:
        return replace(self, only_url=False) != Filter()


def page(user_id: int | None, wanted: Filter, window: Window) -> tuple[list[ShortUrl], int]:
    """The very code sought, then the newest or the last to expire; and how many there are."""
    if wanted.q:
        search.catch_up()
    return db.slow(_page, user_id, wanted, window)


def count(user_id: int | None, wanted: Filter) -> int:
    if not wanted.narrows:
        return usage.total("short_urls", user_id)
    source, params = _source(user_id, wanted)
    return int(db.value(f"SELECT count(*) {source}", params))


def _page(user_id: int | None, wanted: Filter, window: Window) -> tuple[list[ShortUrl], int]:
    total = count(user_id, wanted)
    is_code = bool(wanted.q and short_urls.taken([wanted.q.removeprefix("/")]))
    source, params = _source(user_id, wanted, indexed=is_code or total <= search.MANY)
    order = ["s.code = ltrim(:q, '/')"] if is_code else []
    order += ["expires_at"] if wanted.expiring else ["created_at"] if user_id else []
    ids = db.column(
        f"""SELECT s.id {source} ORDER BY {" DESC, ".join([*order, "s.id"])} DESC
            LIMIT :limit OFFSET :offset""",
        params | asdict(window),
    )
    return short_urls.by_ids(ids), total


def _source(
    user_id: int | None, wanted: Filter, indexed: bool = True
) -> tuple[str, dict[str, object]]:
    tables, terms, query = "short_urls s", search.terms(wanted.q), None
    if indexed:
        query, unproven = search.look_up(user_id, terms)
    if query:
        tables = "entry_trigrams(:query) f CROSS JOIN short_urls s ON s.entry_id = f.rowid"
        # An entry is also found by the codes of its other short URLs.
        terms = terms if unproven or wanted.only_url or search.in_any_code(terms) else []
    if terms:
        tables += " CROSS JOIN entry_text t ON t.entry_id = s.entry_id"
    holds, words = search.holds(terms, "'/' || lower(s.code)", wanted.only_url)
    conditions = {
        holds: terms,
        "s.entry_id = :entry_id": wanted.entry_id is not None,
        "expires_at < :soon": wanted.expiring,
        # The index of texts knows the owner already, and that of entries is the narrower.
        f"{'+' * (wanted.entry_id is not None)}s.user_id = :user": user_id and not query,
    }
    where = " AND ".join(sql for sql, applies in conditions.items() if applies) or "true"
    params = {"user": user_id, "query": query, "soon": time.time() + SOON}
    return f"FROM {tables} WHERE {where}", asdict(wanted) | words | params
