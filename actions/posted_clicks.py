"""Taking in clicks that were counted elsewhere, such as at a CDN."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from actions import short_urls
from clicks import classify, filing
from models import User
from runtime import chunks
from store import click_totals, clicks, db


@dataclass(frozen=True, slots=True)
class Posted:
    at: float
    id: str | None = None
    ip: str | None = None
    user_agent: str | None = None
    referrer: str | None = None
    query: str | None = None


def add(user: User, code: str, posted: Sequence[Posted]) -> int:
    """Count all but those whose id is known, and tell how many that is."""
    short_url_id = short_urls.get(user, code).id
    in_order = sorted(posted, key=lambda click: click.at)
    added = 0
    for chunk in chunks.of(in_order, filing.CHUNK):
        with db.transaction():
            short_urls.get_by_id(user, short_url_id)  # It may have gone in a pause.
            added += _store(short_url_id, chunk)
    filing.catch_up()
    return added


def _store(short_url_id: int, posted: Sequence[Posted]) -> int:
    new_ids = clicks.claim_posted(short_url_id, [one.id for one in posted if one.id is not None])
    batch = []
    for one in posted:
        if one.id is None or one.id in new_ids:
            new_ids.discard(one.id)
            known = (one.ip or "", one.user_agent, one.referrer or "", one.query or "")
            batch.append(classify.posted(short_url_id, one.at, *known))
    filing.append(batch)
    if times := [click.at for click in batch if click.kind == clicks.PERSON]:
        click_totals.add({short_url_id: (len(times), min(times[-1], time.time()))})
    return len(batch)
