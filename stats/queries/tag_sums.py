"""A tag's own sums, which spare a report from adding up those of each of its short URLs.

Triggers mark a row stale when anything in it changes. A stale row is read from the short URLs'
sums, so the figures are right at every moment, and refreshing only makes them quick.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import db
from stats.queries import sums
from stats.queries.spans import IN_RUN, WITH_RUNS, quarter, runs
from stats.tallies import COLUMNS, Tally

SHORTEST_WITH_DIMENSIONS = 96  # A day. A period has few shorter spans, and those hold few clicks.
SHORT_SPANS_PER_STEP = 200
ERASED_PER_STEP = 500
MAX_UNSUMMED = 1000  # Once a tag's short URLs have more unsummed clicks, they are summed,
LEAST_WORTH_SUMMING = 10  # but for those that have fewer than this.

_OF_MEMBERS = ", ".join(f"m.{column}" for column in COLUMNS)
_SUMS_OF_MEMBERS = ", ".join(f"sum(m.{column})" for column in COLUMNS)
_ROWS = f"run CROSS JOIN tag_sums s ON s.user_id = :user_id AND s.tag = :tag AND {IN_RUN}"
_MEMBERS = """(SELECT scope FROM short_url_tags CROSS JOIN click_scopes ON scope = short_url_id
    WHERE user_id = :user_id AND tag = :tag AND summed_to >= 0)"""
_MEMBERS_SUMS = f"click_sums m ON m.scope IN {_MEMBERS} AND m.span = s.span AND m.start = s.start"


class Tag(NamedTuple):
    user_id: int
    tag: str


class Refreshed(NamedTuple):
    id: int
    stale: int  # The count of changes when it was read.
    tally: Tally
    has_dimensions: bool


def parts(tag: Tag, start: float, end: float) -> list[db.Row]:
    """Rows that add up to the summed clicks between two times: figures, then dimensions."""
    sql = f"""{WITH_RUNS}
        SELECT {", ".join(COLUMNS)}, dimensions FROM {_ROWS}
        WHERE NOT stale AND dimensions IS NOT NULL
        UNION ALL SELECT {_OF_MEMBERS}, m.dimensions FROM {_ROWS} CROSS JOIN {_MEMBERS_SUMS}
        WHERE stale OR s.dimensions IS NULL
    """
    return db.rows(sql, tag._asdict() | {"runs": runs((start, end), sums.SPANS)})


def series(tag: Tag, edges: Sequence[float]) -> list[db.Row]:
    """Rows of a step's number and figures, which add up to the summed clicks of each step."""
    sql = f"""{WITH_RUNS}
        SELECT step, {", ".join(f"sum({column})" for column in COLUMNS)} FROM {_ROWS}
        WHERE NOT stale GROUP BY step
        UNION ALL SELECT step, {_SUMS_OF_MEMBERS} FROM {_ROWS} CROSS JOIN {_MEMBERS_SUMS}
        WHERE stale GROUP BY step
    """
    return db.rows(sql, tag._asdict() | {"runs": runs(edges, sums.SPANS)})


def worth_summing() -> list[int]:
    """The short URLs whose unsummed clicks would slow a tag's report."""
    sql = """
        WITH heavy AS MATERIALIZED (
            SELECT scope, waiting, user_id, tag FROM click_scopes
            CROSS JOIN short_url_tags ON short_url_id = scope WHERE waiting >= ?)
        SELECT DISTINCT scope FROM heavy WHERE (user_id, tag) IN (
            SELECT user_id, tag FROM heavy GROUP BY 1, 2 HAVING sum(waiting) > ?)
    """
    return db.column(sql, [LEAST_WORTH_SUMMING, MAX_UNSUMMED])


def next_stale(now: float) -> db.Row | None:
    """A stale row whose span has ended. One that has not would soon be stale again."""
    sql = """SELECT user_id, tag, span, start FROM tag_sums WHERE stale AND start + span <= ?
             ORDER BY user_id, tag, span DESC, start LIMIT 1"""
    return db.row(sql, [quarter(now)])


def add_up_some(now: float) -> list[Refreshed]:
    """The present values of the next stale rows."""
    if (first := next_stale(now)) is None:
        return []
    long = first["span"] >= SHORTEST_WITH_DIMENSIONS
    params: dict[str, Any] = dict(first) | {"now": quarter(now)}
    stale = db.rows(
        f"""SELECT id, stale, start FROM tag_sums INDEXED BY tag_sums_stale
            WHERE stale AND user_id = :user_id AND tag = :tag AND span = :span
                AND start + span <= :now
            ORDER BY start LIMIT {1 if long else SHORT_SPANS_PER_STEP}""",
        params,
    )
    tallies = {row["start"]: Tally() for row in stale}
    params["last"] = max(tallies)
    within = f"""FROM click_sums m
        WHERE scope IN {_MEMBERS} AND span = :span AND start BETWEEN :start AND :last"""
    if long:
        for part in db.rows(f"SELECT {_OF_MEMBERS}, dimensions {within}", params):
            tallies[first["start"]].add(sums.decode(part))
    else:
        for start, *figures in db.rows(
            f"SELECT start, {_SUMS_OF_MEMBERS} {within} GROUP BY start", params
        ):
            if start in tallies:
                tallies[start].count(*figures)
    return [Refreshed(row["id"], row["stale"], tallies[row["start"]], long) for row in stale]


def erase_some(user_id: int) -> bool:
    """Delete rows of an owner whose short URLs are gone, and return whether there were any."""
    sql = "DELETE FROM tag_sums WHERE id IN (SELECT id FROM tag_sums WHERE user_id = ? LIMIT ?)"
    return db.run(sql, [user_id, ERASED_PER_STEP]) > 0


def store(refreshed: Sequence[Refreshed]) -> None:
    """A row that changed since it was read stays stale."""
    values = ", ".join(f"{column} = ?" for column in (*COLUMNS, "dimensions"))
    with db.transaction_or_busy():
        for row_id, stale, tally, has_dimensions in refreshed:
            if not (any(tally.figures) or tally.size):
                db.run("DELETE FROM tag_sums WHERE id = ? AND stale = ?", [row_id, stale])
                continue
            dimensions = sums.encode(tally.dimensions) if has_dimensions else None
            db.run(
                f"UPDATE tag_sums SET stale = 0, {values} WHERE id = ? AND stale = ?",
                [*tally.figures, dimensions, row_id, stale],
            )
