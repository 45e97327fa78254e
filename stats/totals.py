"""All-time figures of short URLs, tags and owners, and single clicks between any two instants.

Imported totals count as people, as they do in `ShortUrl.clicks`. Every function yields.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import db
from accounts import permissions
from accounts.permissions import READ
from models import MAX_TIME, Click, ShortUrl, User, Window
from shorturls import listing
from shorturls.listing import Criteria
from shorturls.queries import listing as listing_queries
from shorturls.queries import short_urls
from stats import rollups
from stats.queries import clicks as click_queries
from stats.queries import sums
from stats.queries.spans import QUARTER
from stats.tallies import Tally

_ALL_TIME = (0, MAX_TIME // QUARTER * QUARTER)
_EVERY_ROW = Window(0, -1)


def of_short_urls(found: Sequence[ShortUrl]) -> dict[int, Tally]:
    return _tallies({each.id: each.imported_clicks for each in found})


def of_owner(user: User) -> Tally:
    owner_id = permissions.owner_id(user, READ)
    scope = click_queries.user_scope(owner_id)
    return _tallies({scope: click_queries.imported(owner_id)})[scope]


def of_tags(user: User, tags: Sequence[str]) -> dict[str, tuple[int, Tally]]:
    """For each tag, how many short URLs have it, and their clicks."""
    members = db.slow(listing_queries.ids_by_tag, permissions.owner_id(user, READ), tags)
    tallies = _of_ids(user, {each for ids in members.values() for each in ids})
    found = {tag: (len(ids), Tally()) for tag, ids in members.items()}
    for tag, ids in members.items():
        for each in ids:
            found[tag][1].add(tallies[each])
    return found


def page(user: User, wanted: Criteria, window: Window) -> tuple[list[ShortUrl], int]:
    """As `listing.page`, with one more order: `requests`, the clicks of every kind."""
    if wanted.order != "requests":
        return listing.page(user, wanted, window)
    ids, total = listing.ids(user, replace(wanted, order="created_at"), _EVERY_ROW)
    tallies = _of_ids(user, ids)
    ids.sort(key=lambda each: tallies[each].requests, reverse=wanted.descending)
    return short_urls.by_ids(window.of(ids)[0]), total


def clicks(
    user: User,
    short_url: ShortUrl | None,
    window: Window,
    *,
    since: float = 0,
    until: float = MAX_TIME,
    people_only: bool = False,
) -> tuple[list[Click], int]:
    """A page of one short URL's kept clicks, or of all a user's, newest first, and how many."""
    owner_id = permissions.owner_id(user, READ)
    scope = short_url.id if short_url else click_queries.user_scope(owner_id)
    rollups.flush([scope])
    end = until + 1  # The whole of its second.
    selection = click_queries.Selection([scope])

    def read() -> tuple[list[Click], int]:
        found = click_queries.newest(selection, since, end, window, people_only)
        return [it.click for it in found], click_queries.count(selection, since, end, people_only)

    return db.slow(read)


def _of_ids(user: User, ids: Iterable[int]) -> dict[int, Tally]:
    imported = db.slow(listing_queries.imported_clicks, permissions.owner_id(user, READ))
    return _tallies({each: imported.get(each, 0) for each in ids})


def _tallies(imported: dict[int, int]) -> dict[int, Tally]:
    """The figures of each scope, given its imported total."""
    rollups.flush(list(imported))
    series = db.slow(sums.series, list(imported), _ALL_TIME)
    for scope, (tally,) in series.items():
        tally.people += imported[scope]
    return {scope: tally for scope, (tally,) in series.items()}
