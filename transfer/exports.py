"""Exporting entries with their short URLs, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from accounts import permissions
from accounts.permissions import READ
from entries.queries import entries, history, images
from models import Card, User
from runtime import chunks
from shorturls.queries import cards as card_queries
from shorturls.queries import short_urls
from transfer import files
from transfer.queries import imports as queries
from transfer.rows import Item

EXPORT_CHUNK = 200


def stream(
    user: User, wanted: history.Filter, ids: Sequence[int] | None, format: str, base_url: str
) -> Iterator[str]:
    """Stream the entries with these ids, or else those that match the filter."""
    owner_id = permissions.owner_id(user, READ)
    chosen = history.all_ids(owner_id, wanted) if ids is None else history.owned(owner_id, ids)
    if format == "json":
        if ids is None and wanted == history.Filter():
            # A deleted entry's short URLs still work, and must not be lost in a move.
            chosen.extend(queries.deleted_with_short_urls(owner_id))
        chosen.reverse()  # So that an import adds them in the order in which they came.
    as_json = format == "json"
    with_hashes = as_json and permissions.may_change(user)
    parts = (
        _items(owner_id, it, with_cards=as_json, with_hashes=with_hashes)
        for it in chunks.of(chosen, EXPORT_CHUNK)
    )
    return files.write(chain.from_iterable(parts), format, base_url)


def _items(
    owner_id: int, ids: Sequence[int], *, with_cards: bool, with_hashes: bool
) -> Iterator[Item]:
    by_entry = short_urls.of_entries(ids)
    edits = (
        card_queries.edits(it.id for group in by_entry.values() for it in group)
        if with_cards
        else {}
    )
    for entry in entries.by_ids(owner_id, ids):
        own = by_entry.get(entry.id, [])
        if not with_hashes:  # The file then says only that there is a password.
            own = [replace(it, password_hash="") if it.password_hash else it for it in own]
        yield Item(
            entry, own, {it.label: _with_image(edits[it.id]) for it in own if it.id in edits}
        )


def _with_image(card: Card) -> dict[str, Any]:
    image = images.read(card.image_name) if card.image_name else None
    return {"title": card.title, "description": card.description, "image": image and image[1]}
