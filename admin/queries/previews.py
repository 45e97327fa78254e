"""The snapshots that no entry holds: what `GET preview` leaves in the cache, by who asked."""

from collections.abc import Mapping

import db

_UNHELD = """fetched_at IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM held_snapshots WHERE snapshot_id = snapshots.id)"""
# Those that share a base need it until the last of them goes, so they have that one's age.
_PREVIEWS = f"""previews AS (
    SELECT id, fetched_at, max(id) OVER (PARTITION BY ifnull(base_id, id)) AS last
    FROM snapshots WHERE requested_by = :user AND {_UNHELD})"""


def requesters() -> list[int]:
    sql = f"SELECT DISTINCT requested_by FROM snapshots WHERE requested_by AND {_UNHELD}"
    return db.column(sql)


def sizes(user_id: int) -> list[db.Row]:
    """For each snapshot id, the bytes that it and all later ones take. The newest is first."""
    return db.rows(
        f"""WITH {_PREVIEWS}, parts AS (
                SELECT last, (SELECT bytes FROM snapshot_sizes WHERE id = previews.id) AS bytes
                FROM previews
                UNION ALL SELECT max(last), (SELECT length(data) FROM images WHERE id = image_id)
                FROM previews JOIN snapshot_images ON snapshot_id = id GROUP BY image_id)
            SELECT last, sum(sum(bytes)) OVER (ORDER BY last DESC) FROM parts
            GROUP BY last ORDER BY last DESC""",
        {"user": user_id},
    )


def up_to(user_id: int, snapshot_id: int, fetched_before: float) -> list[int]:
    return db.column(
        f"WITH {_PREVIEWS} SELECT id FROM previews WHERE last <= :last AND fetched_at < :before",
        {"user": user_id, "last": snapshot_id, "before": fetched_before},
    )


def set_usage(used: Mapping[int, int]) -> None:
    """Replace everyone's figure."""
    with db.transaction():
        db.run("DELETE FROM usage WHERE quota = 'previews'")
        db.run_many(
            """INSERT INTO usage (user_id, quota, used)
               SELECT id, 'previews', ?2 FROM users WHERE id = ?1""",
            used.items(),
        )
