"""Stored sums of clicks, by scope and span of time. They stay when old clicks are dropped.

A scope's latest few clicks are not summed but read one by one, so a short URL that is seldom used
costs no sums at all.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import db
from stats.queries.spans import IN_RUN, QUARTER, WITH_RUNS, quarter, runs
from stats.tallies import COLUMNS, DIMENSION_COLUMNS, FIGURES, Tally

SPANS = (1, 8, 96, 8 * 96, 64 * 96)

# A span's tally is kept in a few parts of growing size, and only the small ones are rewritten.
# However many different referrers strangers invent, adding to it then stays cheap.
MERGE_ALWAYS_SIZE = 100
MERGE_MAX_SIZE = 20_000

_PART = ", ".join((*COLUMNS, "dimensions"))
_SUMS = ", ".join(f"sum({column})" for column in COLUMNS)
_CHOSEN = "json_each(:scopes) j CROSS JOIN click_scopes k ON k.scope = j.value"
_SUMMED = f"run CROSS JOIN click_sums s ON s.scope = k.scope AND {IN_RUN}"
_WAITING = f"""
    run ON k.waiting AND run.stop * {QUARTER} > k.summed_to
    CROSS JOIN click_index i ON i.scope = k.scope AND i.at < run.stop * {QUARTER}
        AND i.at >= max(run.start * {QUARTER}, k.summed_to) AND +i.at > k.summed_to
    CROSS JOIN clicks c ON c.id = i.click_id
"""
encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def parts(scopes: Sequence[int], start: float, end: float) -> list[db.Row]:
    sql = f"{WITH_RUNS} SELECT {_PART} FROM {_CHOSEN} CROSS JOIN {_SUMMED} WHERE k.summed_to >= 0"
    return db.rows(sql, {"scopes": db.array(scopes), "runs": runs((start, end), SPANS)})


def summed_steps(scopes: Sequence[int], edges: Sequence[float]) -> list[db.Row]:
    """Each step's number and figures, of these scopes' summed clicks together."""
    sql = f"""{WITH_RUNS} SELECT step, {_SUMS}
        FROM {_CHOSEN} CROSS JOIN {_SUMMED} WHERE k.summed_to >= 0 GROUP BY 1"""
    return db.rows(sql, {"scopes": db.array(scopes), "runs": runs(edges, SPANS)})


def series(scopes: Sequence[int], edges: Sequence[float]) -> dict[int, list[Tally]]:
    """For each scope, the figures between each two neighbouring `edges`, without dimensions."""
    params = {"scopes": db.array(scopes), "runs": runs(edges, SPANS)}
    found = {scope: [Tally() for _ in edges[1:]] for scope in scopes}
    summed = f"""
        {WITH_RUNS} SELECT k.scope, step, {_SUMS}
        FROM {_CHOSEN} CROSS JOIN {_SUMMED} WHERE k.summed_to >= 0 GROUP BY 1, 2
    """
    waiting = f"""
        {WITH_RUNS} SELECT k.scope, step, {FIGURES}
        FROM {_CHOSEN} CROSS JOIN {_WAITING} GROUP BY 1, 2
    """
    for scope, step, *figures in db.rows(summed, params) + db.rows(waiting, params):
        found[scope][step].count(*figures)
    return found


def most_people(start: float, end: float) -> str:
    """For a row of `click_scopes k`, an upper bound of its people's clicks in a period."""
    longest = SPANS[-1]
    return f"""k.waiting + iif(k.summed_to < 0, 0, (
        SELECT total(people) FROM click_sums WHERE scope = k.scope AND span = {longest}
        AND start BETWEEN {quarter(start) - longest + 1} AND {quarter(end)}))"""


def extent(scopes: Sequence[int]) -> list[float]:
    """Up to three times, which include the quarter hours of the scopes' first and last click."""
    sql = f"""SELECT
        min((SELECT min(start) FROM click_sums WHERE scope = value AND span = 1)) * {QUARTER},
        min((SELECT min(at) FROM click_index WHERE scope = value)),
        max((SELECT max(at) FROM click_index WHERE scope = value))
        FROM json_each(?)"""
    return [at for at in db.rows(sql, [db.array(scopes)])[0] if at is not None]


def user_scopes() -> list[int]:
    return db.column("SELECT scope FROM click_scopes WHERE scope < 0")


def add_clicks(chosen: str, params: db.Params, *, negated: bool = False) -> None:
    """Sum the clicks that a query names by `scope` and `click_id`, or take them out again.

    They are taken out by adding negative counts, which is as cheap as adding any others.
    """
    sql = f"""
        SELECT scope, CAST(at / {QUARTER} AS INTEGER), {FIGURES}, {DIMENSION_COLUMNS}
        FROM ({chosen}) CROSS JOIN clicks ON id = click_id GROUP BY 1, 2, {DIMENSION_COLUMNS}
    """
    tallies: defaultdict[tuple[int, int], Tally] = defaultdict(Tally)
    for row in db.rows(sql, params):
        tallies[row[0], row[1]].count_group(row[2:])
    for span in SPANS:
        shorter, tallies = tallies, defaultdict(Tally)
        for (scope, start), tally in shorter.items():
            tallies[scope, start - start % span].add(tally)
        for (scope, start), tally in tallies.items():
            add(scope, span, start, tally.negated() if negated else tally)


def add(scope: int, span: int, start: int, tally: Tally) -> None:
    size, merged = tally.size, []
    for part_id, part_size in _parts(scope, span, start):
        if part_size > min(max(MERGE_ALWAYS_SIZE, 2 * size), MERGE_MAX_SIZE):
            break
        merged.append(part_id)
        size += part_size
    if merged:
        earlier = _take(merged)
        earlier.add(tally)
        tally = earlier
    _insert(scope, span, start, tally)


def subtract(scope: int, span: int, start: int, tally: Tally) -> None:
    rest = _take(part_id for part_id, _ in _parts(scope, span, start))
    rest.subtract(tally)
    if any(rest.figures):
        _insert(scope, span, start, rest)


def following(scope: int, after: Sequence[int], limit: int) -> dict[tuple[int, int], Tally]:
    """A scope's next tallies after a span and start."""
    sql = f"""
        SELECT span, start, {_PART} FROM click_sums WHERE scope = :scope AND (span, start) IN (
            SELECT DISTINCT span, start FROM click_sums
            WHERE scope = :scope AND (span, start) > (:span, :start) ORDER BY 1, 2 LIMIT :limit)
    """
    tallies: defaultdict[tuple[int, int], Tally] = defaultdict(Tally)
    for row in db.rows(sql, {"scope": scope, "span": after[0], "start": after[1], "limit": limit}):
        tallies[row[0], row[1]].add(decode(row[2:]))
    return tallies


def _parts(scope: int, span: int, start: int) -> list[db.Row]:
    sql = "SELECT id, size FROM click_sums WHERE scope = ? AND span = ? AND start = ? ORDER BY size"
    return db.rows(sql, [scope, span, start])


def _take(part_ids: Iterable[int]) -> Tally:
    tally = Tally()
    for part_id in part_ids:
        tally.add(decode(db.rows(f"SELECT {_PART} FROM click_sums WHERE id = ?", [part_id])[0]))
        db.run("DELETE FROM click_sums WHERE id = ?", [part_id])
    return tally


def _insert(scope: int, span: int, start: int, tally: Tally) -> None:
    row = [scope, span, start, tally.size, *tally.figures, encode(tally.dimensions)]
    marks = ", ".join("?" * len(row))
    db.run(f"INSERT INTO click_sums (scope, span, start, size, {_PART}) VALUES ({marks})", row)


def decode(part: Sequence[Any]) -> Tally:
    """The tally of a row of figures and dimensions."""
    tally = Tally(dimensions=json.loads(part[-1]))
    tally.count(*part[:-1])
    return tally
