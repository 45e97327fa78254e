"""What has happened to an entry: each submission, and the snapshot that answered it."""

from dataclasses import dataclass

from models import Snapshot, Window
from store import db, snapshots


@dataclass(frozen=True, slots=True)
class Submission:
    kind: str
    at: float
    snapshot: Snapshot
    previous: Snapshot | None  # The last good one before it.


def submissions(entry_id: int, window: Window) -> tuple[list[Submission], int]:
    """Newest first, and how many there are in all."""
    found = db.rows(
        """SELECT kind, at, snapshot_id,
                  (SELECT earlier.snapshot_id FROM submissions earlier
                   JOIN snapshots s ON s.id = earlier.snapshot_id AND s.status = 'ready'
                   WHERE earlier.entry_id = :entry AND earlier.id < own.id
                   ORDER BY earlier.id DESC LIMIT 1) AS previous_id
           FROM submissions own WHERE entry_id = :entry
           ORDER BY id DESC LIMIT :limit OFFSET :offset""",
        {"entry": entry_id, "limit": window.limit, "offset": window.offset},
    )
    by_id = snapshots.by_ids(row[name] for row in found for name in ("snapshot_id", "previous_id"))
    return [
        Submission(row["kind"], row["at"], by_id[row["snapshot_id"]], by_id.get(row["previous_id"]))
        for row in found
    ], db.value("SELECT count(*) FROM submissions WHERE entry_id = ?", [entry_id])


def distinct_snapshots(entry_id: int, window: Window) -> tuple[list[Snapshot], int]:
    source = "FROM submissions WHERE entry_id = ?"
    ids = db.column(
        f"SELECT DISTINCT snapshot_id {source} ORDER BY snapshot_id DESC LIMIT ? OFFSET ?",
        [entry_id, window.limit, window.offset],
    )
    by_id = snapshots.by_ids(ids)
    total = db.value(f"SELECT count(DISTINCT snapshot_id) {source}", [entry_id])
    return [by_id[snapshot_id] for snapshot_id in ids], total
