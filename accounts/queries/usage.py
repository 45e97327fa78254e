"""How much of each quota is used.

Triggers count entries, short URLs and storage, because each submission checks its quota and
counting a large account's rows would hold up every other request.
"""

import time
from collections.abc import Iterable

import db
from accounts.plans import DAILY, Quota
from models import DAY, User


def used(user: User, quota: Quota) -> int:
    """How much is used. Guests from one address share it, so clearing a cookie gains nothing."""
    if quota == "monitors":  # Guests have none. The watch of a short URL does not count.
        sql = "SELECT count(*) FROM monitors WHERE user_id = ? AND watch = 0"
        return int(db.value(sql, [user.id]))
    if quota == "sites":
        return int(db.value("SELECT count(*) FROM sites WHERE user_id = ?", [user.id]))
    return int(
        db.value(
            """SELECT total(used) FROM usage WHERE quota = :quota AND day = :day AND user_id IN (
                   SELECT :user UNION SELECT id FROM users
                   WHERE address = (SELECT address FROM users WHERE id = :user))""",
            {"user": user.id, "quota": quota, "day": _today() if quota in DAILY else 0},
        )
    )


def stored(user_ids: Iterable[int]) -> dict[tuple[int, Quota], int]:
    """How much these users have stored, by user and quota."""
    found = db.rows(
        "SELECT * FROM usage WHERE day = 0 AND user_id IN (SELECT value FROM json_each(?))",
        [db.array(user_ids)],
    )
    return {(row["user_id"], row["quota"]): row["used"] for row in found}


def total(quota: Quota, user_id: int | None) -> int:
    """How much one user has stored, or everyone."""
    sql = "SELECT total(used) FROM usage WHERE quota = ?1 AND user_id = ifnull(?2, user_id)"
    return int(db.value(sql, [quota, user_id]))


def add(user_id: int, quota: Quota, count: int) -> None:
    """Count uses of a daily quota, starting again on a new day."""
    db.run(
        """INSERT INTO usage VALUES (?, ?, ?, ?) ON CONFLICT (user_id, quota) DO UPDATE
           SET used = iif(day = excluded.day, used, 0) + excluded.used, day = excluded.day""",
        [user_id, quota, _today(), count],
    )


def refund(user_id: int, quota: Quota, unused: int) -> None:
    """Return what was taken from a daily quota for work that was then stopped."""
    db.run(
        "UPDATE usage SET used = max(0, used - ?) WHERE user_id = ? AND quota = ? AND day = ?",
        [unused, user_id, quota, _today()],
    )


def _today() -> int:
    return int(time.time() // DAY)
