"""The job for a due snapshot: fetch it, unless its batch has filled the storage meanwhile.

A queue can hold far more than its owner has room for.
"""

import time

import db
from accounts import quotas
from entries import fetching, signals
from entries.queries import entries, snapshots
from models import FetchError, Refusal, Status
from runtime import events


def run(snapshot_id: int) -> None:
    try:
        if snapshots.in_batch(snapshot_id):
            quotas.require_storage(entries.owners_awaiting(snapshot_id))
    except Refusal as refusal:
        with db.transaction():
            if snapshots.claim(snapshot_id, time.time()):
                snapshots.fail(snapshot_id, FetchError(refusal.code, refusal.message))
            changed = entries.follow_snapshot(snapshot_id)
        for entry_id, owner_id in changed:
            events.publish(owner_id, f"entry:{entry_id}", status=Status.FAILED)
            signals.fetched.send(entry_id)
    else:
        fetching.run(snapshot_id)
