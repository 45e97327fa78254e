"""Deleting old data, in short steps: erased accounts, idle guests, snapshots and images."""

import db
from accounts import plans
from accounts.queries import users
from admin.queries import previews
from entries.queries import entries, images, snapshots
from models import DAY
from stats.queries import clicks, moves, tag_sums

ERASE_CHUNK = 20
GUEST_DAYS = 7
PREVIEW_DAYS = 7  # For a snapshot that no entry holds; callers may still show its images.


def due_erasures(now: float) -> list[db.Row]:
    return db.rows("SELECT id, id, '' FROM users WHERE erasing")


def erase_some(user_id: int) -> None:
    """One short step of erasing an account, which stays due until the last."""
    if _erase_entries(user_id) or _erase_previews(user_id):
        return
    scopes = [clicks.user_scope(user_id)]
    if moves.next_id(scopes):  # Deleting the user now would delete all their clicks at once.
        moves.step(scopes)
    elif not tag_sums.erase_some(user_id):
        db.run("DELETE FROM users WHERE id = ? AND erasing", [user_id])


def expire_guests(now: float) -> None:
    """Start erasing the guests who have not come back."""
    idle_guests = db.column(
        """SELECT id FROM users WHERE role = 'guest' AND :now > coalesce(
               (SELECT max(submitted_at) + :kept FROM entries WHERE user_id = users.id),
               created_at + :day)""",
        {"now": now, "kept": GUEST_DAYS * DAY, "day": DAY},
    )
    with db.transaction():
        for user_id in idle_guests:
            users.begin_erasure(user_id)


def _erase_entries(user_id: int) -> bool:
    ids = db.column("SELECT id FROM entries WHERE user_id = ? LIMIT ?", [user_id, ERASE_CHUNK])
    return entries.purge(ids) > 0


def _erase_previews(user_id: int) -> bool:
    """Free some snapshots that the user asked for and that no entry of theirs held."""

    def release(snapshot_id: int) -> None:
        db.run("UPDATE snapshots SET requested_by = NULL WHERE id = ?", [snapshot_id])
        snapshots.free([snapshot_id])

    sql = "SELECT id FROM snapshots WHERE requested_by = ? LIMIT ?"
    ids = db.column(sql, [user_id, ERASE_CHUNK])
    db.in_short_transactions(release, ids)
    return bool(ids)


def drop_snapshots(now: float, days: int) -> None:
    """Delete old snapshots. An entry's latest and its last good one stay, however old."""
    ages = {"old": now - days * DAY, "stale": now - min(days, PREVIEW_DAYS) * DAY}
    due = """SELECT id FROM snapshots WHERE fetched_at < :stale
        AND NOT EXISTS (SELECT 1 FROM entries WHERE latest_id = snapshots.id)
        AND NOT EXISTS (SELECT 1 FROM entries WHERE snapshot_id = snapshots.id)
        AND NOT EXISTS (SELECT 1 FROM submissions
                        WHERE snapshot_id = snapshots.id AND at >= :old)"""

    def drop(snapshot_id: int) -> None:
        db.run("DELETE FROM submissions WHERE snapshot_id = ?", [snapshot_id])
        snapshots.free([snapshot_id])

    db.in_short_transactions(drop, db.slow(db.column, due, ages))


def limit_previews(now: float) -> None:
    """Measure each owner's cached previews, and drop the oldest that are past their storage limit.

    They have the limit to themselves: a cache must never fill an account, nor refuse a preview.
    """
    used = {}
    for owner in filter(None, map(users.get, db.slow(previews.requesters))):
        limit, sizes = plans.for_user(owner).storage, db.slow(previews.sizes, owner.id)
        if excess := [last for last, total in sizes if limit is not None and total > limit]:
            old = db.slow(previews.up_to, owner.id, excess[0], now - snapshots.FRESH_SECONDS)
            db.in_short_transactions(lambda snapshot_id: snapshots.free([snapshot_id]), old)
            sizes = db.slow(previews.sizes, owner.id)
        used[owner.id] = sizes[-1][1] if sizes else 0
    previews.set_usage(used)


def drop_unused_images() -> None:
    """Delete the images that a cascade left. Most go with the last row that used them."""
    unused = "SELECT id FROM images WHERE id NOT IN (SELECT image_id FROM snapshot_images)"
    db.in_short_transactions(lambda image_id: images.free([image_id]), db.slow(db.column, unused))
