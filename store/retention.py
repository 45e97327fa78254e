"""Dropping old snapshots and unused images, a few at a time. No total is made from them."""

from models import DAY
from runtime import chunks
from store import db, images, snapshots

PREVIEW_DAYS = 7  # For a snapshot that no entry holds; callers may still show its images.
CHUNK = 50


def drop_snapshots(now: float, days: int) -> None:
    """An entry's latest snapshot and its last good one stay, however old."""
    ages = {"old": now - days * DAY, "stale": now - min(days, PREVIEW_DAYS) * DAY}
    due = """SELECT id FROM snapshots WHERE fetched_at < :stale
        AND NOT EXISTS (SELECT 1 FROM entries WHERE latest_id = snapshots.id)
        AND NOT EXISTS (SELECT 1 FROM entries WHERE snapshot_id = snapshots.id)
        AND NOT EXISTS (SELECT 1 FROM submissions
                        WHERE snapshot_id = snapshots.id AND at >= :old)"""
    for ids in chunks.of(db.slow(db.column, due, ages), CHUNK):
        with db.transaction():
            db.run(
                "DELETE FROM submissions WHERE snapshot_id IN (SELECT value FROM json_each(?))",
                [db.array(ids)],
            )
            snapshots.free(ids)


def drop_unused_images() -> None:
    """Most go with the last thing that used them; this takes those that a cascade left."""
    unused = "SELECT id FROM images WHERE id NOT IN (SELECT image_id FROM snapshot_images)"
    for ids in chunks.of(db.slow(db.column, unused), CHUNK):
        with db.transaction():
            images.free(ids)
