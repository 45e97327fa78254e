"""Previews that make no history entry: of a URL, through the cache, and of given HTML."""

import time
from collections.abc import Callable

import parsing
import urls
from accounts import quotas
from entries.queries import snapshots
from extract import preview
from models import Entry, FetchOptions, NotFound, Preview, Render, Snapshot, Status, User
from probe.response import Content
from runtime import cpu, dispatcher, events


def of_url(
    user: User,
    raw_url: str,
    options: FetchOptions,
    seconds: float,
    *,
    images: bool = True,
    refresh: bool = False,
    before_fetch: Callable[[], None] = lambda: None,
) -> Snapshot:
    """A snapshot of the URL, which may still be running after `seconds`.

    Without `images`, the wait ends with the text. `before_fetch` is called, and may refuse, unless
    the cache or a fetch in flight has the answer.
    """
    url = urls.accept(raw_url)
    if not quotas.allows(user, "render"):
        options = _within_plan(user, options)
    snapshot = None if refresh else snapshots.reusable(user, url, options)
    if snapshot is None:
        # Only now, so that whoever used the day's last render can still collect it.
        allowed = _within_plan(user, options)
        if allowed != options and not refresh:
            snapshot = snapshots.reusable(user, url, allowed)
        if snapshot is None:
            before_fetch()
            snapshot = _get(snapshots.start(user, url, allowed))
            dispatcher.wake()
    if is_answered(snapshot, images):
        return snapshot
    snapshot_id, topic = snapshot.id, f"snapshot:{snapshot.id}"

    def answered() -> bool:
        """Asked at each step of the fetch, so the snapshot is read only if its text may do."""
        status = snapshots.status_of(snapshot_id)
        if status is None or not status.running:
            return True
        return not images and is_answered(_get(snapshot_id), images)

    events.wait(topic, [topic], answered, seconds)
    return _get(snapshot_id)


def is_answered(snapshot: Snapshot, images: bool) -> bool:
    """Whether all that was asked for is known. The text is final once the downloads begin."""
    has_text = snapshot.status is Status.DOWNLOADING and snapshot.preview is not None
    return not snapshot.status.running or (
        has_text and not images and not snapshot.options.screenshot
    )


def seconds_fresh(snapshot: Snapshot) -> int:
    """For how much longer the cache will give this snapshot."""
    age = time.time() - (snapshot.fetched_at or snapshot.created_at)
    return max(0, int(snapshots.FRESH_SECONDS - age))


def of_html(raw_url: str, body: Content, content_type: str | None) -> Preview:
    url = urls.normalise(raw_url)
    return cpu.run(lambda: preview.preview(parsing.parse(body.read(), url, content_type)))


def so_far(entry: Entry) -> Preview | None:
    """The entry's preview, or during its first fetch, the text that is already known."""
    if entry.snapshot:
        return entry.snapshot.preview
    running = snapshots.latest_of(entry.id) if entry.status.running else None
    return running.preview if running else None


def _within_plan(user: User, options: FetchOptions) -> FetchOptions:
    if options.screenshot:
        quotas.render_mode(user, Render.ALWAYS)
    return options._replace(render=quotas.render_mode(user, options.render))


def _get(snapshot_id: int) -> Snapshot:
    snapshot = snapshots.get(snapshot_id)
    if snapshot is None:
        raise NotFound("snapshot")
    return snapshot
