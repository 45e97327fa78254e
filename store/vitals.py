"""How large the database is, and how much work its rows say is waiting."""

from contextlib import suppress
from pathlib import Path

from store import db


def database_bytes() -> int:
    size = db.path().stat().st_size
    with suppress(FileNotFoundError):
        size += Path(f"{db.path()}-wal").stat().st_size
    return size


def unfinished_fetches() -> tuple[int, int]:
    """How many wait in the backlog, and how many are under way."""
    row = db.rows(
        """SELECT count(*) FILTER (WHERE status = 'queued' AND turn IS NOT NULL),
                  count(*) FILTER (WHERE status != 'queued')
           FROM snapshots WHERE fetched_at IS NULL"""
    )[0]
    return row[0], row[1]
