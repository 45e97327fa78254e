"""The dashboard's figures: fetches, domains and the database's size.

Triggers keep the sums of fetches, as those must outlive the snapshots that retention deletes.
"""

import json
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import db
from models import DAY
from stats.queries.spans import IN_RUN, WITH_RUNS, runs
from stats.tallies import add_counts

INSTANCE = 0  # In place of a user's id.
SPANS = (1, 8, 96)  # As in the table dashboard_spans.
# Beyond this, it is quicker to pass over all entries in the order of their domains than to sort
# those of the period.
LONG_PERIOD = 60 * DAY


@dataclass(frozen=True, slots=True)
class Fetches:
    """How the fetches of a period ended."""

    durations: dict[str, int] = field(default_factory=dict)  # Successes, by milliseconds.
    causes: dict[str, int] = field(default_factory=dict)

    @property
    def ready(self) -> int:
        return sum(self.durations.values())

    @property
    def failed(self) -> int:
        return sum(self.causes.values())

    @property
    def success_rate(self) -> float | None:
        return self.ready / (self.ready + self.failed) if self.ready or self.failed else None

    @property
    def median(self) -> float | None:
        return self._percentile(50)

    @property
    def p95(self) -> float | None:
        return self._percentile(95)

    def _percentile(self, percentile: int) -> float | None:
        """A percentile of the successes' durations."""
        left = self.ready * percentile
        for milliseconds in sorted(self.durations, key=int):
            left -= self.durations[milliseconds] * 100
            if left <= 0:
                return int(milliseconds) / 1000
        return None


def fetches(user_id: int, edges: Sequence[float]) -> tuple[Fetches, list[Fetches]]:
    """All the fetches, and those between each two neighbouring times."""
    sql = f"""
        {WITH_RUNS} SELECT step, failed, '[' || group_concat(counts) || ']'
        FROM run CROSS JOIN fetch_sums s ON user_id = :user AND {IN_RUN} GROUP BY 1, 2
    """
    total, steps = Fetches(), [Fetches() for _ in edges[1:]]
    for step, failed, parts in db.rows(sql, {"user": user_id, "runs": runs(edges, SPANS)}):
        counts = steps[step].causes if failed else steps[step].durations
        for part in json.loads(parts):
            add_counts(counts, part)
        add_counts(total.causes if failed else total.durations, counts)
    return total, steps


def popular_domains(user_id: int, start: float, end: float, limit: int) -> dict[str, int]:
    """The domains with the most entries submitted between two times, with those counts."""
    source = _submitted(user_id, by_domain=end - start > LONG_PERIOD)
    sql = f"SELECT domain, count(*) {source} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT :n"
    found = db.rows(sql, {"user": user_id, "start": start, "end": end, "n": limit})
    return {row[0]: row[1] for row in found}


def domain_series(
    user_id: int, domains: Sequence[str], edges: Sequence[float]
) -> dict[str, list[int]]:
    """For each domain, how many entries were submitted between each two neighbouring times."""
    sql = f"""SELECT json_group_array(CAST(submitted_at AS INTEGER))
              {_submitted(user_id)} AND domain = :domain"""
    found = {}
    for domain in domains:
        params = {"user": user_id, "start": edges[0], "end": edges[-1], "domain": domain}
        times = sorted(json.loads(db.value(sql, params)))
        before = [bisect_left(times, edge) for edge in edges]
        found[domain] = [later - earlier for earlier, later in pairwise(before)]
    return found


def _submitted(user_id: int, *, by_domain: bool = True) -> str:
    """FROM and WHERE. Listing every user lets the instance's query use an index too."""
    users = "SELECT id FROM users" if user_id == INSTANCE else ":user"
    return f"""FROM entries INDEXED BY {"entries_by_domain" if by_domain else "entries_newest"}
               WHERE user_id IN ({users}) AND deleted_at IS NULL
               AND submitted_at >= :start AND submitted_at < :end"""


def database_bytes() -> int:
    size = db.path().stat().st_size
    with suppress(FileNotFoundError):
        size += Path(f"{db.path()}-wal").stat().st_size
    return size
