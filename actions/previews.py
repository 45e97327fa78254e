"""Previews that leave no entry in the history."""

import jobs
import parsing
import urls
from actions import plans
from extract import preview
from models import NotFound, Preview, Render, Snapshot, User
from probe.response import Content
from runtime import cpu, events
from store import snapshots


def of_url(user: User, typed_url: str, render: Render, seconds: float) -> Snapshot:
    """A snapshot of the address, which is still running if `seconds` were too few."""
    snapshot_id = snapshots.request(user, urls.accept(typed_url), plans.render_mode(user, render))
    if _get(snapshot_id).status.running:
        jobs.fetch(snapshot_id)
        topic = f"snapshot:{snapshot_id}"
        events.wait(topic, [topic], lambda: not _get(snapshot_id).status.running, seconds)
    return _get(snapshot_id)


def of_html(typed_url: str, body: Content, content_type: str | None) -> Preview:
    url = urls.normalise(typed_url)
    return cpu.run(lambda: preview.preview(parsing.parse(body.read(), url, content_type)))


def _get(snapshot_id: int) -> Snapshot:
    snapshot = snapshots.get(snapshot_id)
    if snapshot is None:
        raise NotFound("snapshot")
    return snapshot
