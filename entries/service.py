"""Submitting, refreshing and changing an entry, and reading the history."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

import db
import urls
from accounts import permissions, quotas
from accounts.permissions import CHANGE, READ, Action
from entries import signals
from entries import tags as entry_tags
from entries.queries import entries, history, images, snapshots
from entries.queries.history import Filter, Submission
from entries.queries.snapshots import Priority
from models import Entry, NotFound, Refusal, Render, Snapshot, Status, User, Window
from runtime import dispatcher, events

LinkCount = int | Literal["all"]


def get(user: User, entry_id: int, action: Action = READ) -> Entry:
    return permissions.require(user, entries.by_id(entry_id), action, "entry")


def get_many(user: User, ids: Sequence[int]) -> list[Entry]:
    return entries.by_ids(permissions.owner_id(user, READ), ids)


def show(user: User, entry_id: int) -> Entry:
    """An entry for display. An imported entry is fetched when it is first shown."""
    entry = get(user, entry_id)
    if entry.fetch_when_shown and not entry.deleted_at:
        with suppress(Refusal):  # The page still shows, and its Fetch button gives the reason.
            return fetch(user, entry)
    return entry


def save(user: User, url: str, render: Render | None = None) -> Entry:
    """Put an accepted URL at the top of the user's history, without fetching it."""
    owner_id = permissions.owner_id(user, CHANGE)
    if entries.id_of(owner_id, url) is None:
        quotas.reserve(user, "entries")
        quotas.reserve(user, "storage")
    return _publish(get(user, entries.save(owner_id, url, render)))


def submit(
    user: User,
    raw_url: str,
    *,
    check: LinkCount | None = None,
    render: Render | None = None,
    tags: Iterable[str] = (),
    priority: Priority = Priority.LIVE,
) -> Entry:
    """Save and fetch a URL. `check` is how many links to check; by default the setting's number."""
    url = urls.accept(raw_url)
    with db.transaction():
        if render:
            quotas.render_mode(user, render)
        entry = save(user, url, render)
        entries.add_tags((entry.id, tag) for tag in entry_tags.clean([*entry.tags, *tags]))
        return fetch(user, entry, check=check, priority=priority)


def refresh(
    user: User,
    entry_id: int,
    *,
    check: LinkCount | None = None,
    render: Render | None = None,
    priority: Priority = Priority.LIVE,
) -> Entry:
    with db.transaction():
        urls.accept(get(user, entry_id, CHANGE).url)
        if render:
            quotas.render_mode(user, render)
            entries.set_render(entry_id, render)
        return fetch(user, get(user, entry_id), check=check, priority=priority, kind="refresh")


def fetch(
    user: User,
    entry: Entry,
    *,
    check: LinkCount | None = 0,
    priority: Priority = Priority.LIVE,
    kind: Literal["submit", "refresh"] = "submit",
) -> Entry:
    """Give an entry a snapshot; a submission may reuse a fresh one. Never yields."""
    with db.transaction():
        quotas.reserve(user, "storage")
        # The entry may have been imported, or set to render under an earlier plan.
        wanted = entry.render if quotas.allows(user, "render") else Render.NEVER
        render = quotas.render_mode(user, wanted)
        snapshot_id = snapshots.request(
            user, entry.url, render, reuse=kind == "submit", priority=priority
        )
        entries.attach_snapshot(entry.id, snapshot_id, kind)
        entry = get(user, entry.id)
        signals.fetch_requested.send(entry, check=check)
    if not entry.status.running:
        signals.fetched.send(entry.id)
    dispatcher.wake()
    return _publish(entry)


def change(
    user: User,
    entry_id: int,
    *,
    tags: Iterable[str] | None = None,
    render: Render | None = None,
    **texts: str | None,
) -> Entry:
    """Apply what `EntryChangeSchema` has loaded. `texts` are `title` and `description`."""
    with db.transaction():
        entry = get(user, entry_id, CHANGE)
        if tags is not None:
            entries.remove_tags([entry_id], entry.tags)
            entries.add_tags((entry_id, tag) for tag in tags)
        for name, text in texts.items():
            entries.set_own_text(entry_id, name, text)
        if render:
            quotas.render_mode(user, render)
            entries.set_render(entry_id, render)
    return _publish(get(user, entry_id))


def wait_for_fetch(user: User, entry_id: int, seconds: float) -> Entry:
    """The entry once its fetch has ended, or as it is after `seconds`."""
    entry = get(user, entry_id)
    if not entry.status.running:
        return entry
    topics = [f"entry:{entry_id}"]
    events.wait(entry.user_id, topics, lambda: not get(user, entry_id).status.running, seconds)
    return get(user, entry_id)


def wait_for_all_work(user: User, entry_id: int, seconds: float) -> Entry:
    """Wait for the fetch, and then for the work that follows it, such as the link check."""
    deadline = time.monotonic() + seconds
    entry = wait_for_fetch(user, entry_id, seconds)
    signals.waiting.send(entry, seconds=deadline - time.monotonic())
    return get(user, entry_id)


def find(user: User, filter: Filter, window: Window) -> tuple[list[Entry], int]:
    """A page of the matching entries, newest first, and how many match in all."""
    return history.page(permissions.owner_id(user, READ), filter, window)


def totals(user: User) -> tuple[int, int]:
    """How many entries are in the history, and how many are deleted."""
    return history.totals(permissions.owner_id(user, READ))


def suggestions(user: User) -> dict[str, list[str]]:
    return history.suggestions(permissions.owner_id(user, READ))


def batch_statuses(user: User, batch: tuple[float, float]) -> dict[Status, int]:
    return history.statuses(permissions.owner_id(user, READ), batch)


def timeline(entry: Entry, window: Window) -> tuple[list[Submission], int]:
    return history.submissions(entry.id, window)


def snapshots_of(entry: Entry, window: Window) -> tuple[list[Snapshot], int]:
    return history.distinct_snapshots(entry.id, window)


def image(name: str) -> tuple[str, bytes]:
    """A stored image's media type and bytes. Anyone who knows its random name may read it."""
    if found := images.read(name):
        return found
    raise NotFound("image")


def _publish(entry: Entry) -> Entry:
    events.publish(entry.user_id, f"entry:{entry.id}", status=entry.status)
    return entry
