"""Exporting entries with their short URLs, a chunk at a time."""

import json
from collections.abc import Iterator, Sequence

from exchange import files
from exchange.records import FOUND, Code, Record
from models import Render, User
from runtime import chunks
from store import db, history, short_urls, transfer
from store.short_urls import ShortUrl

CHUNK = 200


def stream(
    user: User, wanted: history.Filter, ids: Sequence[int] | None, format: str, base_url: str
) -> Iterator[str]:
    """The entries with these ids, or else those that match."""
    chosen = history.all_ids(user.id, wanted) if ids is None else history.owned(user.id, ids)
    if format == "json":
        if ids is None and wanted == history.Filter():
            # A deleted entry's short URLs still work, and must not be lost in a move.
            chosen.extend(transfer.deleted_with_short_urls(user.id))
        chosen.reverse()  # So that an import adds them in the order in which they came.
    records = (record for chunk in chunks.of(chosen, CHUNK) for record in _records(chunk))
    return files.write(records, format, base_url)


def _records(ids: Sequence[int]) -> list[Record]:
    codes = short_urls.of_entries(ids)
    return [_record(row, codes.get(row["id"], [])) for row in transfer.exported(ids)]


def _record(row: db.Row, codes: list[ShortUrl]) -> Record:
    found = json.loads(row["preview"] or "{}") | {"status": row["status"]}
    return Record(
        url=row["url"],
        title=row["title"],
        description=row["description"],
        tags=json.loads(row["tags"]),
        submitted_at=row["submitted_at"],
        deleted_at=row["deleted_at"],
        render=Render(row["render"]),
        fetch=not row["one_time"],
        codes=[_code(short_url) for short_url in codes],
        found={name: found[name] for name in FOUND if name in found},
    )


def _code(short_url: ShortUrl) -> Code:
    return Code(
        code=short_url.code,
        created_at=short_url.created_at,
        clicks=short_url.clicks,
        expires_at=short_url.expires_at,
        max_clicks=short_url.max_clicks,
        disabled=short_url.disabled or short_url.banned,
        fallback_url=short_url.fallback_url,
        watch=short_url.watch,
        fetch=short_url.fetch,
    )
