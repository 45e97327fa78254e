"""Making clicks follow a short URL that was handed to someone else, or deleted.

A move goes in small steps, each of which survives a crash. No click may be filed or dropped while
one is under way.
"""

import json
from dataclasses import dataclass
from typing import Any

from store import click_filing, click_sums, db

SUMS_A_STEP = 50
CLICKS_A_STEP = 500


@dataclass(frozen=True)
class Move:
    id: int
    scope: int
    giver: int | None  # A user's scope, unless that user is gone.
    taker: int | None
    deleting: bool


def pending() -> bool:
    return bool(db.value("SELECT EXISTS (SELECT 1 FROM click_moves)"))


def step() -> None:
    """Take the oldest move a little further."""
    with db.transaction_or_busy():
        row = db.rows(
            """SELECT m.id, m.scope, (SELECT scope FROM click_scopes WHERE scope = k.parent),
                (SELECT -id FROM users WHERE id = -taker), taker IS NULL, progress
            FROM click_moves m LEFT JOIN click_scopes k USING (scope) ORDER BY m.id LIMIT 1"""
        )[0]
        move = Move(*row[:5])
        progress = json.loads(row["progress"]) if row["progress"] else _begin(move)
        if last_sum := _move_sums(move, progress["sum"]):
            progress["sum"] = last_sum
        elif last_click := _move_clicks(move, progress["click"]):
            progress["click"] = last_click
        else:
            _end(move)
        db.update("click_moves", move.id, progress=json.dumps(progress))


def _begin(move: Move) -> dict[str, Any]:
    """Sum all that is waiting, so that sums and single clicks can move apart from each other."""
    click_filing.sum_waiting([move.scope, move.giver, move.taker])
    if move.taker is not None:
        db.run(
            """INSERT INTO click_scopes (scope, summed_to)
            SELECT ?, summed_to FROM click_scopes WHERE scope = ?
            ON CONFLICT DO UPDATE SET summed_to = max(summed_to, excluded.summed_to)""",
            [move.taker, move.scope],
        )
    return {"sum": (0, 0), "click": (-1, 0)}


def _move_sums(move: Move, after: tuple[int, int]) -> tuple[int, int] | None:
    tallies = click_sums.following(move.scope, after, SUMS_A_STEP)
    for (span, start), tally in tallies.items():
        if move.giver is not None:
            click_sums.subtract(move.giver, span, start, tally)
        if move.taker is not None:
            click_sums.add(move.taker, span, start, tally)
        if move.deleting:
            sql = "DELETE FROM click_sums WHERE scope = ? AND span = ? AND start = ?"
            db.run(sql, [move.scope, span, start])
    return max(tallies, default=None)


def _move_clicks(move: Move, after: tuple[float, int]) -> tuple[float, int] | None:
    sql = """
        SELECT at, click_id FROM click_index WHERE scope = ? AND (at, click_id) > (?, ?)
        ORDER BY at, click_id LIMIT ?
    """
    keys = [(at, click_id) for at, click_id in db.rows(sql, [move.scope, *after, CLICKS_A_STEP])]
    if move.deleting:
        click_filing.erase([click_id for _, click_id in keys])
    else:
        click_filing.unindex((move.giver, *key) for key in keys)
    if move.taker is not None:
        db.run_many("INSERT INTO click_index VALUES (?, ?, ?)", ((move.taker, *k) for k in keys))
    return keys[-1] if keys else None


def _end(move: Move) -> None:
    if move.deleting:
        db.run("DELETE FROM click_scopes WHERE scope = ?", [move.scope])
        db.run("DELETE FROM posted_clicks WHERE short_url_id = ?", [move.scope])
    else:
        db.run("UPDATE click_scopes SET parent = ? WHERE scope = ?", [move.taker, move.scope])
    db.run("DELETE FROM click_moves WHERE id = ?", [move.id])
