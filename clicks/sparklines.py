"""The last week of many short URLs at once."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from clicks import days, filing
from store import click_sums, db

DAYS = 7
PATIENCE = 2  # A list is better a little behind than waiting for a huge deletion.


def of(short_url_ids: Sequence[int], zone: ZoneInfo) -> dict[int, list[int]]:
    """People's clicks on each day, today last. It yields."""
    filing.catch_up(PATIENCE)
    found = db.slow(click_sums.series, short_url_ids, days.latest(DAYS, zone).edges)
    return {scope: [tally.people for tally in tallies] for scope, tallies in found.items()}
