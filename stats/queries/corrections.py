"""Turning clicks that were counted as people's into scanners', in the rows, sums and totals."""

import db
from models import PERSON, SCANNER
from shorturls.queries import clicks
from stats.queries import sums
from stats.queries.clicks import BY_IDS

PER_STEP = 200
SEARCHED_FOR_LAST = 1000  # The latest clicks, among which a person's last one is looked for.

_SUMMED = f"""
    SELECT k.scope, c.id AS click_id FROM {BY_IDS}
    CROSS JOIN click_scopes own ON own.scope = c.short_url_id
    CROSS JOIN click_scopes k ON k.scope IN (own.scope, own.parent) WHERE c.at <= k.summed_to
"""


def newest() -> int:
    """The id of the last correction that waits, or 0."""
    return int(db.value("SELECT ifnull(max(id), 0) FROM click_corrections"))


def apply_some(up_to: int) -> list[int] | None:
    """Apply the next corrections, whose clicks must be indexed. Return their users' ids.

    None means that none is left, but for short URLs whose clicks are being moved.
    """
    with db.transaction_or_busy():
        taken = db.rows(
            """DELETE FROM click_corrections WHERE id IN (
                SELECT id FROM click_corrections WHERE id <= ? AND short_url_id NOT IN (
                    SELECT scope FROM click_moves WHERE progress IS NOT NULL) LIMIT ?)
            RETURNING short_url_id, at, address, reason""",
            [up_to, PER_STEP],
        )
        if not taken:
            return None
        find = f"""SELECT id FROM click_index i CROSS JOIN clicks ON id = click_id
            WHERE scope = ? AND i.at = ? AND address = ? AND kind = '{PERSON}' LIMIT 1"""
        reasons = {id_: reason for *key, reason in taken for id_ in db.column(find, key)}
        chosen = {"ids": db.array(reasons)}
        sums.add_clicks(_SUMMED, chosen, negated=True)
        db.run_many(
            f"""UPDATE clicks SET kind = '{SCANNER}', is_unique = 0, visitor = 0, reason = ?2
            WHERE id = ?1""",
            reasons.items(),
        )
        sums.add_clicks(_SUMMED, chosen)
        return _lower_totals(chosen)


def _lower_totals(chosen: db.Params) -> list[int]:
    """A click that was redirected has used up its part of a limit, whoever made it."""
    clicks.fold_totals()
    return db.column(
        f"""UPDATE short_urls SET
            clicks = clicks - lost,
            spent_before_reset = spent_before_reset + iif(max_clicks IS NULL, 0, lost),
            last_click_at = ifnull(
                (SELECT max(c.at) FROM clicks c WHERE kind = '{PERSON}' AND c.id IN (
                    SELECT click_id FROM click_index WHERE scope = link
                    ORDER BY at DESC LIMIT {SEARCHED_FOR_LAST})),
                iif(clicks > lost, last_click_at, NULL))
        FROM (SELECT short_url_id AS link, count(*) AS lost FROM {BY_IDS} GROUP BY 1)
        WHERE id = link RETURNING user_id""",
        chosen,
    )
