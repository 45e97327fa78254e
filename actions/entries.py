"""Submitting a URL, and refreshing or awaiting its entry."""

from collections.abc import Iterable
from typing import Literal

import jobs
import urls
from actions import links, plans
from actions import tags as tag_rules
from models import Entry, NotFound, Render, User
from runtime import events
from store import db, entries, snapshots

Check = int | Literal["all"]


def get(user: User, entry_id: int) -> Entry:
    entry = entries.get(user.id, entry_id)
    if entry is None:
        raise NotFound("entry")
    return entry


def show(user: User, entry_id: int) -> Entry:
    """An entry that someone is looking at: an imported one is fetched now."""
    entry = get(user, entry_id)
    return fetch(user, entry) if entry.fetch_when_shown and not entry.deleted_at else entry


def save(user: User, url: str, render: Render | None = None) -> Entry:
    """Put an accepted URL at the top of the user's history, without fetching it."""
    if entries.id_of(user.id, url) is None:
        plans.reserve(user, "entries")
    entry = get(user, entries.save(user.id, url, render))
    events.publish(user.id, f"entry:{entry.id}", status=entry.status)
    return entry


def submit(
    user: User,
    typed_url: str,
    *,
    check: Check | None = None,
    render: Render | None = None,
    tags: Iterable[str] = (),
    turn: int | None = None,
) -> Entry:
    """Save and fetch a URL. `check` is how many links to check; by default the setting's number."""
    url = urls.accept(typed_url)
    with db.transaction():
        entry = save(user, url, render)
        entries.add_tags(entry.id, tag_rules.clean([*entry.tags, *tags]))
        return fetch(user, entry, check=check, turn=turn)


def refresh(
    user: User,
    entry_id: int,
    *,
    check: Check | None = None,
    render: Render | None = None,
    turn: int | None = None,
) -> Entry:
    with db.transaction():
        urls.accept(get(user, entry_id).url)
        if render:
            entries.set_render(entry_id, render)
        return fetch(user, get(user, entry_id), check=check, turn=turn, kind="refresh")


def fetch(
    user: User,
    entry: Entry,
    *,
    check: Check | None = 0,
    turn: int | None = None,
    kind: Literal["submit", "refresh"] = "submit",
) -> Entry:
    """Give an entry a snapshot; a submission may reuse a fresh one. Never yields.

    A batch passes each entry a `turn`, counting up from `snapshots.first_turn()`, which puts it
    behind everyone's live work.
    """
    with db.transaction():
        render = plans.render_mode(user, entry.render)
        snapshot_id = snapshots.request(user, entry.url, render, reuse=kind == "submit", turn=turn)
        entries.attach(entry.id, snapshot_id, kind)
        entry = get(user, entry.id)
        links.want(entry, check)
    if not entry.status.running:
        events.entry_fetched.send(entry.id)
    elif turn is None:
        jobs.fetch(snapshot_id)
    else:
        jobs.wake_backlog()
    events.publish(user.id, f"entry:{entry.id}", status=entry.status)
    return entry


def wait_for_fetch(user: User, entry_id: int, seconds: float) -> Entry:
    def ended() -> bool:
        return not get(user, entry_id).status.running

    events.wait(user.id, [f"entry:{entry_id}"], ended, seconds)
    return get(user, entry_id)
