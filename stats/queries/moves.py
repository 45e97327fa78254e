"""Moving the clicks of a short URL that was handed over, or deleting them.

A move runs in short transactions, and continues after a crash. Other short URLs' clicks may be
indexed, and other moves may advance, between any two of them.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import db
from shorturls.queries import clicks
from stats.queries import rollups, sums

SUMS_PER_STEP = 50
CLICKS_PER_STEP = 500


@dataclass(frozen=True)
class Move:
    """A short URL's clicks on their way from one user's scope to another's, or to deletion."""

    id: int
    scope: int
    source: int | None  # A user's scope, unless that user is gone.
    target: int | None
    deleting: bool


def next_id(scopes: Sequence[int] | None) -> int | None:
    """The move that these scopes, or any, are waiting for. A short URL's moves go in order."""
    sql = """
        WITH wanted AS (SELECT value FROM json_each(:scopes))
        SELECT min(id) FROM click_moves WHERE scope = (
            SELECT m.scope FROM click_moves m LEFT JOIN click_scopes k USING (scope)
            WHERE :all OR m.scope IN wanted OR m.taker IN wanted OR k.parent IN wanted
            ORDER BY m.id LIMIT 1)
    """
    move_id: int | None = db.value(sql, {"all": scopes is None, "scopes": db.array(scopes or ())})
    return move_id


def step(scopes: Sequence[int] | None = None) -> None:
    """Do one short transaction of the next move, if there is one."""
    with db.transaction_or_busy():
        row = db.row(
            """SELECT m.id, m.scope, (SELECT scope FROM click_scopes WHERE scope = k.parent),
                (SELECT -id FROM users WHERE id = -taker), taker IS NULL, progress
            FROM click_moves m LEFT JOIN click_scopes k USING (scope) WHERE m.id = ?""",
            [next_id(scopes)],
        )
        if row is None:
            return
        move = Move(*row[:5])
        progress = json.loads(row["progress"]) if row["progress"] else _begin(move)
        if last_sum := _move_sums(move, progress["sum"]):
            progress["sum"] = last_sum
        elif last_click := _move_clicks(move, progress["click"]):
            progress["click"] = last_click
        elif not (move.deleting and _delete_posted_ids(move)):
            _end(move)
        db.run("UPDATE click_moves SET progress = ? WHERE id = ?", [json.dumps(progress), move.id])


def reset(short_url_id: int) -> None:
    """Zero a short URL's totals and begin to delete its clicks. Call it in a transaction.

    Later clicks are held back until the move has ended, so exactly the earlier ones go.
    """
    clicks.fold_totals()
    db.run(
        """UPDATE short_urls SET clicks = 0, imported_clicks = 0, last_click_at = NULL,
            spent_before_reset = spent_before_reset + iif(max_clicks IS NULL, 0, clicks)
        WHERE id = ?""",
        [short_url_id],
    )
    db.run(
        """DELETE FROM clicks AS c
        WHERE id > (SELECT filed_to FROM click_filing) AND short_url_id = ?1 AND NOT EXISTS (
            SELECT 1 FROM click_index WHERE scope = ?1 AND at = c.at AND click_id = c.id)""",
        [short_url_id],
    )
    db.run("INSERT INTO click_moves (scope) VALUES (?)", [short_url_id])
    step([short_url_id])


def _begin(move: Move) -> dict[str, Any]:
    """Sum the unsummed clicks first, so that sums and single clicks can move separately."""
    rollups.sum_waiting([move.scope, move.source, move.target])
    if move.target is not None:
        db.run(
            """INSERT INTO click_scopes (scope, summed_to)
            SELECT ?, summed_to FROM click_scopes WHERE scope = ?
            ON CONFLICT DO UPDATE SET summed_to = max(summed_to, excluded.summed_to)""",
            [move.target, move.scope],
        )
    return {"sum": (0, 0), "click": (-1, 0)}


def _move_sums(move: Move, after: tuple[int, int]) -> tuple[int, int] | None:
    tallies = sums.following(move.scope, after, SUMS_PER_STEP)
    for (span, start), tally in tallies.items():
        if move.source is not None:
            sums.subtract(move.source, span, start, tally)
        if move.target is not None:
            sums.add(move.target, span, start, tally)
        if move.deleting:
            sql = "DELETE FROM click_sums WHERE scope = ? AND span = ? AND start = ?"
            db.run(sql, [move.scope, span, start])
    return max(tallies, default=None)


def _move_clicks(move: Move, after: tuple[float, int]) -> tuple[float, int] | None:
    sql = """
        SELECT at, click_id, campaign FROM click_index WHERE scope = ? AND (at, click_id) > (?, ?)
        ORDER BY at, click_id LIMIT ?
    """
    found = db.rows(sql, [move.scope, *after, CLICKS_PER_STEP])
    keys = [(at, click_id) for at, click_id, _ in found]
    if move.deleting:
        rollups.erase([click_id for _, click_id in keys])
    else:
        rollups.unindex((move.source, *key) for key in keys)
    if move.target is not None:
        moved = ((move.target, *row) for row in found)
        db.run_many("INSERT INTO click_index VALUES (?, ?, ?, ?)", moved)
    return keys[-1] if keys else None


def _delete_posted_ids(move: Move) -> int:
    sql = """DELETE FROM posted_clicks WHERE short_url_id = ?1 AND id IN (
        SELECT id FROM posted_clicks WHERE short_url_id = ?1 LIMIT ?2)"""
    return db.run(sql, [move.scope, CLICKS_PER_STEP])


def _end(move: Move) -> None:
    if move.deleting:
        db.run("DELETE FROM click_scopes WHERE scope = ?", [move.scope])
    else:
        db.run("UPDATE click_scopes SET parent = ? WHERE scope = ?", [move.target, move.scope])
    db.run("DELETE FROM click_moves WHERE id = ?", [move.id])
