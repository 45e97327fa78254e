"""The fetch job: claim a snapshot, examine its page, store the result and announce it."""

import logging
import time
from collections import Counter
from dataclasses import replace
from functools import partial

import db
import urls
from accounts import quotas
from entries import signals
from entries.queries import entries, snapshots
from entries.queries.snapshots import Priority
from models import FetchError, FetchOptions, Findings, Refusal, Render, Snapshot, Status
from runtime import dispatcher, events, priority
from workers import dispatch

log = logging.getLogger(__name__)

RETRY_WAITS = (1, 3)  # Seconds before the second and the third attempt.
MAX_STARTS = 8  # A page that brings the process down each time must not do so for ever.
MAX_PAST_TEXT = 100
NO_RENDERS_LEFT = "There is no screenshot, as the day's renders are used up."

outcomes: Counter[str] = Counter()  # Fetches since the start: ready, or by their failure's code.
_past_text: set[int] = set()  # Snapshots that wait for their images, and hold no worker.


def run(snapshot_id: int) -> None:
    snapshot = snapshots.claim(snapshot_id, time.time())
    if snapshot is None:
        return
    _announce(snapshot_id)
    try:
        with priority.urgent():
            _examine(snapshot)
    except FetchError as error:
        _retry_or_fail(snapshot, error)
    except Exception:
        log.exception("Snapshot %d failed unexpectedly", snapshot.id)
        fault = FetchError("internal", "Something went wrong on our side; the log has the cause.")
        _retry_or_fail(snapshot, fault)
    _announce(snapshot_id)


def _examine(snapshot: Snapshot) -> None:
    if snapshot.attempts > MAX_STARTS:
        raise FetchError("interrupted", "The fetch was cut off too often. Try a refresh.")
    _require_storage(snapshot.id)
    options = snapshot.options
    if not quotas.may_render_snapshot(snapshot.id):
        options = FetchOptions(Render.NEVER, options.language)
    on_status, on_text = partial(_set_status, snapshot.id), partial(_set_text, snapshot.id)
    try:
        findings = dispatch.examine(snapshot.url, options, on_status, on_text)
    finally:
        _past_text.discard(snapshot.id)
    if snapshot.options.screenshot and not options.screenshot:
        findings = replace(findings, notices=(*findings.notices, NO_RENDERS_LEFT))
    with db.transaction():
        snapshots.finish(snapshot.id, findings)
        entries.follow_snapshot(snapshot.id)


def _require_storage(snapshot_id: int) -> None:
    """A queue can hold far more than its owner has room for. A live fetch has only just asked."""
    if snapshots.priority_of(snapshot_id) != Priority.LIVE:
        try:
            quotas.require_storage(entries.owners_awaiting(snapshot_id))
        except Refusal as refusal:
            raise FetchError(refusal.code, refusal.message) from None


def _set_status(snapshot_id: int, status: Status) -> None:
    snapshots.set_status(snapshot_id, status)
    _announce(snapshot_id)
    # Pages may wait minutes for the browser, and must not keep workers from plain fetches.
    # A batch keeps its workers, or it would overflow the browser's queue.
    if status is Status.RENDERING and not priority.is_background():
        dispatcher.release_worker()


def _set_text(snapshot_id: int, findings: Findings, final: bool) -> None:
    with db.transaction():
        snapshots.set_text(snapshot_id, findings)
        if final:
            snapshots.set_status(snapshot_id, Status.DOWNLOADING)
    _announce(snapshot_id)
    # Slow images must not hold up the text of the next page on their host.
    if final and len(_past_text) < MAX_PAST_TEXT and not priority.is_background():
        _past_text.add(snapshot_id)
        dispatcher.release_worker()


def _retry_or_fail(snapshot: Snapshot, error: FetchError) -> None:
    wait = None
    # After a timeout, the user has waited long enough.
    if error.transient and error.code != "timeout" and snapshot.attempts <= len(RETRY_WAITS):
        wait = max(RETRY_WAITS[snapshot.attempts - 1], error.retry_after or 0)
    with db.transaction():
        if wait is None or wait > snapshots.MAX_RETRY_WAIT:
            snapshots.fail(snapshot.id, error)
        else:
            snapshots.put_back(snapshot.id, time.time() + wait)
        entries.follow_snapshot(snapshot.id)


def _announce(snapshot_id: int) -> None:
    """Publish a snapshot's status to everyone who awaits it."""
    topic = f"snapshot:{snapshot_id}"
    events.publish(topic, topic)
    status = snapshots.status_of(snapshot_id)
    if status is None:
        return
    toast = {}
    if not status.running and (snapshot := snapshots.get(snapshot_id)):
        toast = {} if snapshots.priority_of(snapshot_id) == Priority.BATCH else _toast(snapshot)
        outcome = snapshot.failure.code if snapshot.failure else "ready"
        outcomes[outcome] += 1
        # Only the host: the rest of an address may be a secret.
        log.info("Snapshot %d of %s: %s", snapshot_id, urls.host(snapshot.url), outcome)
    for entry_id, user_id in entries.follow_snapshot(snapshot_id):
        events.publish(user_id, f"entry:{entry_id}", status=status, **toast)
        if not status.running:
            signals.fetched.send(entry_id)


def _toast(snapshot: Snapshot) -> dict[str, str]:
    if snapshot.failure:
        return {"toast": f"Failed: {snapshot.failure.error}", "tone": "bad"}
    title = snapshot.preview.title if snapshot.preview else None
    return {"toast": f"Ready: {title or snapshot.url}", "tone": "good"}
