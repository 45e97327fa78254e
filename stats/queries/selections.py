"""The figures of any selection of clicks, each read in the quickest way that is exact."""

import heapq
from bisect import bisect_right
from collections.abc import Sequence

import db
from models import PERSON
from stats.queries import clicks, rollups, sums, tag_sums
from stats.queries.clicks import Selection
from stats.queries.spans import QUARTER
from stats.tallies import DIMENSION_COLUMNS, FIGURES, Tally

FEW_CLICKS = 5000  # So many are quicker to count one by one than by short URL.
SCOPES_PER_QUERY = 250


def total(selection: Selection, start: float, end: float) -> Tally:
    if selection.utm_campaign is not None:
        columns = f"{FIGURES}, {DIMENSION_COLUMNS}"
        return sums.add_up((), _grouped(selection, start, end, columns, DIMENSION_COLUMNS))
    parts = (
        tag_sums.parts(selection.tag, start, end)
        if selection.tag
        else sums.parts(selection.scopes, start, end)
    )
    return sums.add_up(parts, sums.unsummed(selection.scopes, start, end))


def series(selection: Selection, edges: Sequence[float]) -> list[Tally]:
    """The figures between each two neighbouring `edges`, without dimensions."""
    steps = [Tally() for _ in edges[1:]]
    if selection.utm_campaign is None:
        found = (
            tag_sums.series(selection.tag, edges)
            if selection.tag
            else sums.summed_steps(selection.scopes, edges)
        )
        for step, *figures in found:
            steps[step].count(*figures)
    by_quarter = f"CAST(c.at / {QUARTER} AS INTEGER) * {QUARTER}, {FIGURES}"
    for at, *figures in _grouped(selection, edges[0], edges[-1], by_quarter, "1"):
        steps[max(bisect_right(edges, at) - 1, 0)].count(*figures)
    return steps


def most_clicked(
    selection: Selection, start: float, end: float, limit: int, requests: int
) -> list[tuple[int, int]]:
    """Short URLs' ids with their people's clicks, most first. The period has so many `requests`."""
    few = requests <= FEW_CLICKS and not rollups.any_dropped()
    if few or selection.utm_campaign is not None:
        people = f"short_url_id, sum(kind = '{PERSON}')"
        found = _grouped(selection, start, end, people, "1", summed_too=True)
        return _leading([(row[0], row[1]) for row in found], limit)
    # A short URL without sums has no more clicks than `waiting`, so most need not be counted.
    sql = """
        SELECT scope, iif(summed_to < 0, waiting, 9e999) AS most FROM click_scopes
        WHERE scope > 0 AND {} IN (SELECT value FROM json_each(?)) ORDER BY most DESC, scope DESC
    """
    candidates = db.rows(
        sql.format("parent" if selection.is_owner else "scope"), [db.array(selection.scopes)]
    )
    leaders: list[tuple[int, int]] = []
    for offset in range(0, len(candidates), SCOPES_PER_QUERY):
        batch = candidates[offset : offset + SCOPES_PER_QUERY]
        if len(leaders) == limit and batch[0]["most"] <= leaders[-1][1]:
            break
        counted = sums.series([row["scope"] for row in batch], (start, end))
        leaders = _leading([*leaders, *((id_, it[0].people) for id_, it in counted.items())], limit)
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
    return max(map(sums.visitors_since, selection.scopes), default=0)


def extent(selection: Selection) -> list[float]:
    """Times that include the quarter hours of the short URLs' first and last click."""
    return [at for scope in selection.scopes for at in sums.extent(scope)]


def _grouped(
    selection: Selection,
    start: float,
    end: float,
    columns: str,
    groups: str,
    *,
    summed_too: bool = False,
) -> list[db.Row]:
    """Aggregates of single clicks: the unsummed ones, and all for a campaign, which has no sums."""
    after = "-1" if summed_too or selection.utm_campaign is not None else "k.summed_to"
    sql = f"""
        SELECT {columns} FROM json_each(:scopes) j
        CROSS JOIN click_scopes k ON k.scope = j.value
        CROSS JOIN click_index i ON i.scope = k.scope AND i.at >= max(:start, {after})
            AND i.at < :end AND +i.at > {after}
        CROSS JOIN clicks c ON c.id = i.click_id
        WHERE :campaign IS NULL OR utm_campaign = :campaign GROUP BY {groups}
    """
    return db.rows(sql, selection.params | {"start": start, "end": end})


def _leading(counts: list[tuple[int, int]], limit: int) -> list[tuple[int, int]]:
    return heapq.nlargest(limit, (it for it in counts if it[1]), key=lambda it: (it[1], it[0]))
