"""The figures of any selection of clicks, each read in the quickest way that is exact."""

import heapq
from bisect import bisect_right
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import compress, repeat
from typing import NamedTuple

import db
from models import PERSON
from stats.queries import clicks, rollups, sums, tag_sums
from stats.queries.clicks import Selection
from stats.tallies import CLICK_FIGURES, COLUMNS, DIMENSION_COLUMNS, FIGURES, Tally

FEW_CLICKS = 5000  # So many are quicker to count one by one than by short URL.
SCOPES_PER_QUERY = 50
CLICKS_AT_ONCE = 2000


class Counted(NamedTuple):
    total: Tally
    steps: list[Tally]  # Without dimensions.
    singles: Counter[int]  # By short URL, the people's clicks that were counted one by one.


def count(selection: Selection, edges: Sequence[float]) -> Counted:
    """The clicks from the first of these times to the last, and between each two."""
    start, end = edges[0], edges[-1]
    found = Counted(Tally(), _summed_steps(selection, edges), Counter())
    if selection.utm_campaign is None:
        for part in (
            tag_sums.parts(selection.tag, start, end)
            if selection.tag
            else sums.parts(selection.scopes, start, end)
        ):
            found.total.add(sums.decode(part))
    # One pass serves all three, as finding a click's row takes longer than counting it.
    columns = f"c.at, short_url_id, {CLICK_FIGURES}, {DIMENSION_COLUMNS}"
    sql = f"SELECT {columns} {_singles(selection)}"
    alike: Counter[tuple[int, ...]] = Counter()
    for rows in _batches(sql, selection.params | {"start": start, "end": end}, CLICKS_AT_ONCE):
        times, short_url_ids, *values = zip(*rows, strict=True)
        found.total.count_columns(values)
        found.singles.update(compress(short_url_ids, values[0]))
        steps = map(bisect_right, repeat(edges[1:-1]), times)
        alike.update(zip(steps, *values[: len(COLUMNS)], strict=True))
    for (step, *figures), number in alike.items():
        found.steps[step].count(*(figure * number for figure in figures))
    return found


def figures(selection: Selection, start: float, end: float) -> Tally:
    """The figures between two times, without dimensions."""
    (tally,) = _summed_steps(selection, (start, end))
    sql = f"SELECT {FIGURES} {_singles(selection)}"
    singles = db.rows(sql, selection.params | {"start": start, "end": end})[0]
    tally.count(*(figure or 0 for figure in singles))
    return tally


def most_clicked(
    selection: Selection, start: float, end: float, limit: int, counted: Counted
) -> list[tuple[int, int]]:
    """Short URLs' ids with their people's clicks, most first. `counted` is of the same period."""
    if counted.singles.total() == counted.total.people:
        return _leading([*counted.singles.items()], limit)
    if counted.total.requests <= FEW_CLICKS and not rollups.any_dropped():
        sql = f"""SELECT short_url_id, sum(kind = '{PERSON}')
            {_singles(selection, summed_too=True)} GROUP BY 1"""
        found = db.rows(sql, selection.params | {"start": start, "end": end})
        return _leading([(row[0], row[1]) for row in found], limit)
    # Only those are counted that could have more clicks than the last of the leaders.
    sql = f"""SELECT {sums.most_people(start, end)} AS most, scope FROM click_scopes k
        WHERE scope > 0 AND {"parent" if selection.is_owner else "scope"} IN (
            SELECT value FROM json_each(:scopes))
        ORDER BY most DESC, scope DESC"""
    leaders: list[tuple[int, int]] = []
    with closing(_batches(sql, selection.params, SCOPES_PER_QUERY)) as batches:
        for batch in batches:
            if len(leaders) == limit and tuple(batch[0]) < leaders[-1][::-1]:
                break
            series = sums.series([row["scope"] for row in batch], (start, end))
            people = [(scope, tally.people) for scope, (tally,) in series.items()]
            leaders = _leading(leaders + people, limit)
    return leaders


def imported(selection: Selection) -> int:
    """The totals that the short URLs brought from other services. They have no campaign."""
    if selection.utm_campaign is not None:
        return 0
    if selection.is_owner:
        return clicks.imported(-selection.scopes[0])
    sql = """SELECT total(imported_clicks) FROM short_urls
             WHERE id IN (SELECT value FROM json_each(:scopes))"""
    return int(db.value(sql, selection.params))


def visitors_since(selection: Selection) -> float:
    """From when all visitors were counted."""
    sql = f"""SELECT max(visitors_since) FROM json_each(:scopes) j CROSS JOIN short_urls s
        ON {"s.user_id = -j.value" if selection.is_owner else "s.id = j.value"}
        WHERE visitors_since > 0"""
    return float(db.value(sql, selection.params) or 0)


def _summed_steps(selection: Selection, edges: Sequence[float]) -> list[Tally]:
    steps = [Tally() for _ in edges[1:]]
    if selection.utm_campaign is None:
        for step, *figures in (
            tag_sums.series(selection.tag, edges)
            if selection.tag
            else sums.summed_steps(selection.scopes, edges)
        ):
            steps[step].count(*figures)
    return steps


def _singles(selection: Selection, *, summed_too: bool = False) -> str:
    """FROM for the clicks `c` that are not summed, and all of a campaign, which has no sums."""
    after = "-1" if summed_too or selection.utm_campaign is not None else "k.summed_to"
    return f"""
        FROM json_each(:scopes) j CROSS JOIN click_scopes k ON k.scope = j.value
        CROSS JOIN click_index i ON i.scope = k.scope AND {selection.in_campaign}
            AND i.at >= max(:start, {after}) AND i.at < :end AND +i.at > {after}
        CROSS JOIN clicks c ON c.id = i.click_id
    """


def _batches(sql: str, params: db.Params, size: int) -> Generator[list[db.Row], None, None]:
    with closing(db.connection().execute(sql, params)) as cursor:
        while rows := cursor.fetchmany(size):
            yield rows


def _leading(counts: list[tuple[int, int]], limit: int) -> list[tuple[int, int]]:
    return heapq.nlargest(limit, (it for it in counts if it[1]), key=lambda it: (it[1], it[0]))
