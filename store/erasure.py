"""Removing all that an account held, a little at a time so that others are served meanwhile."""

import time

from models import DAY
from runtime import chunks
from store import bulk, db, snapshots

CHUNK = 20
GUEST_DAYS = 7


def begin(user_id: int) -> None:
    """From here on the account is gone for every purpose, and its name is free."""
    db.update(
        "users",
        user_id,
        erasing=True,
        disabled=True,
        name="",
        email=None,
        folded_name=None,
        folded_email=None,
        password_hash=None,
    )


def finish(user_id: int) -> None:
    while _erase_entries(user_id) or _erase_previews(user_id):
        chunks.give_way()
    db.run("DELETE FROM users WHERE id = ? AND erasing", [user_id])


def sweep(now: float | None = None) -> None:
    """Erase guests who have not come back, and finish what a restart cut off."""
    idle_guests = db.column(
        """SELECT id FROM users WHERE role = 'guest' AND :now > coalesce(
               (SELECT max(submitted_at) + :kept FROM entries WHERE user_id = users.id),
               created_at + :day)""",
        {"now": now or time.time(), "kept": GUEST_DAYS * DAY, "day": DAY},
    )
    with db.transaction():
        for user_id in idle_guests:
            begin(user_id)
    for user_id in db.column("SELECT id FROM users WHERE erasing"):
        finish(user_id)
        chunks.give_way()


def _erase_entries(user_id: int) -> bool:
    ids = db.column("SELECT id FROM entries WHERE user_id = ? LIMIT ?", [user_id, CHUNK])
    return bulk.purge(ids) > 0


def _erase_previews(user_id: int) -> bool:
    """Snapshots that the user asked for and that no entry of theirs held."""
    with db.transaction():
        ids = db.column(
            """UPDATE snapshots SET requested_by = NULL
               WHERE id IN (SELECT id FROM snapshots WHERE requested_by = ? LIMIT ?)
               RETURNING id""",
            [user_id, CHUNK],
        )
        snapshots.free(ids)
    return bool(ids)
