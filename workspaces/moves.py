"""Moving entries and sites between a person's spaces, with all that belongs to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import db
from accounts import permissions, quotas
from accounts.permissions import CHANGE, MANAGE
from entries.queries import entries, search
from models import Refusal, ShortUrl, User
from runtime import events
from shorturls import domains
from shorturls.queries import changes, short_urls
from sites import service as site_service
from sites.records import Site
from stats import rollups
from stats.queries import clicks
from workspaces.queries import moves


@dataclass(slots=True)
class Result:
    moved: int = 0
    merged: int = 0  # Of those moved, how many joined an entry for the same URL.
    entry_ids: list[int] = field(default_factory=list)  # In the new space.
    left_out: Counter[str] = field(default_factory=Counter)  # How many, for each reason.


def move(source: User, target: User, entry_ids: Sequence[int]) -> Result:
    """Move each entry whole or not at all. If none can move, the first reason is raised. Yields."""
    owners = [permissions.owner_id(each, CHANGE) for each in (source, target)]
    _refuse_same(source, target)
    result = Result()
    refusals: list[Refusal] = []

    def attempt(entry_id: int) -> None:
        try:
            _move_one(source, target, entry_id, result)
        except Refusal as refusal:
            if not refusals:
                refusals.append(refusal)
            result.left_out[refusal.message] += 1

    db.in_short_transactions(attempt, entry_ids)
    if refusals and not result.moved:
        raise refusals[0]
    rollups.flush([clicks.user_scope(owner_id) for owner_id in owners])
    search.index_pending()
    for owner_id in owners:
        events.publish(owner_id, events.EVERYTHING)
    return result


def move_site(source: User, target: User, site_id: int, origin: str) -> Site:
    """`origin` is ours, for the link in an alert."""
    site = site_service.get(source, site_id, CHANGE)
    _refuse_same(source, target)
    return site_service.move(source, site.id, target, origin)


def _refuse_same(source: User, target: User) -> None:
    if source.id == target.id:
        raise Refusal("same_space", "Choose another space than the present one.")


def _move_one(source: User, target: User, entry_id: int, result: Result) -> None:
    entry = permissions.require(source, entries.by_id(entry_id), CHANGE, "entry")
    own = short_urls.of_entries([entry.id]).get(entry.id, [])
    twin_id = entries.id_of(target.id, entry.url)
    _check_may_leave(source, own)
    _check_fits(target, own, moves.contents(entry.id), is_new=twin_id is None)
    if not source.is_workspace:
        changes.note_maker(source, (each.id for each in own))
    moves.move(entry.id, target.id, twin_id)
    short_urls.forget(each.id for each in own)
    result.moved += 1
    result.merged += twin_id is not None
    result.entry_ids.append(twin_id or entry.id)


def _check_may_leave(source: User, own: list[ShortUrl]) -> None:
    """Whoever takes a short URL away decides for good where its visitors go."""
    if permissions.allows(source, source.id, MANAGE):
        return
    made = changes.makers(each.id for each in own).values()
    if sum(change.person_id == source.person.id for change in made) < len(own):
        message = f"Only an admin can move a colleague's short URL out of {source.name}."
        raise Refusal("workspace_admin_only", message, 403)


def _check_fits(
    target: User, own: list[ShortUrl], contents: moves.Contents, *, is_new: bool
) -> None:
    if contents.uses_apprise and not target.is_admin:
        message = "A monitor sends to an Apprise URL, which only an admin's own monitors may."
        raise Refusal("admin_only", message, 403)
    if own:
        quotas.require(target, "shorten")
    for host in {each.domain for each in own}:
        domains.require(target, host)
    if contents.shortest_interval:
        quotas.require(target, "monitor")
        quotas.require_interval(target, contents.shortest_interval)
    quotas.reserve(target, "entries", is_new)
    quotas.reserve(target, "short_urls", len(own))
    quotas.reserve(target, "monitors", contents.monitors)
    quotas.reserve(target, "storage")
