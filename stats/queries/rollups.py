"""Indexing new clicks under their short URL and their user, and dropping old ones.

In the schema, "filing" is this indexing, and a scope's `waiting` clicks are those not yet summed.
"""

import json
from collections.abc import Iterable, Sequence

import db
from stats.queries import sums
from stats.queries.clicks import BY_IDS

MAX_UNSUMMED = 250  # Once a scope has more unsummed clicks, they are summed.

# Each chosen click twice: with its short URL's scope and with its user's.
_BOTH_SCOPES = f"""
    {BY_IDS} CROSS JOIN click_scopes own ON own.scope = c.short_url_id
    CROSS JOIN (SELECT 0 AS up UNION ALL SELECT 1)
    CROSS JOIN click_scopes k ON k.scope = iif(up, own.parent, own.scope)
"""


def progress() -> tuple[int, int]:
    """The id up to which all clicks are indexed, and the last click's."""
    filed_to, last = db.rows("SELECT filed_to, (SELECT max(id) FROM clicks) FROM click_filing")[0]
    return filed_to, max(filed_to, last or 0)


def unindexed(after: int, up_to: int) -> list[int]:
    """The ids in a range that are not indexed, in an order that touches few pages."""
    sql = """
        SELECT json_group_array(id) FROM (
            SELECT id FROM clicks c WHERE id > ? AND id <= ? AND NOT EXISTS (
                SELECT 1 FROM click_index
                WHERE scope = short_url_id AND at = c.at AND click_id = id)
            ORDER BY short_url_id, at)
    """
    ids: list[int] = json.loads(db.value(sql, [after, up_to]))
    return ids


def mark_indexed(up_to: int) -> None:
    with db.transaction_or_busy():
        db.run("UPDATE click_filing SET filed_to = ?", [up_to])


def index(ids: Sequence[int]) -> tuple[list[int], int]:
    """Index and count clicks. Return their users' ids, and how many clicks were held back.

    A short URL's new clicks are held back while its old ones are being moved.
    """
    # The clicks lie scattered over many pages, which a small copy spares us reading again.
    db.run("CREATE TEMP TABLE IF NOT EXISTS new_clicks (scope, at, click_id, campaign, late)")
    with db.transaction_or_busy():
        _copy(ids)
        if unscoped := db.column("DELETE FROM new_clicks WHERE late IS NULL RETURNING click_id"):
            _create_scopes(unscoped)
            _copy(unscoped)
        held_back = db.run(
            """DELETE FROM new_clicks
            WHERE scope IN (SELECT scope FROM click_moves WHERE progress IS NOT NULL)"""
        )
        db.run(
            """INSERT INTO new_clicks SELECT k.scope, at, click_id, campaign, at <= k.summed_to
            FROM new_clicks CROSS JOIN click_scopes own USING (scope)
            CROSS JOIN click_scopes k ON k.scope = own.parent"""
        )
        db.run("INSERT INTO click_index SELECT scope, at, click_id, campaign FROM new_clicks")
        db.run(
            """UPDATE click_scopes SET waiting = waiting + added FROM (
                SELECT scope AS touched, count(*) AS added FROM new_clicks WHERE NOT late GROUP BY 1
            ) WHERE scope = touched"""
        )
        sums.add_clicks("SELECT scope, click_id FROM new_clicks WHERE late", ())
        over_limit = """SELECT scope FROM click_scopes
            WHERE scope IN (SELECT scope FROM new_clicks) AND waiting > ?"""
        sum_waiting(db.column(over_limit, [MAX_UNSUMMED]))
        user_ids = db.column("SELECT DISTINCT -scope FROM new_clicks WHERE scope < 0")
        db.run("DELETE FROM new_clicks")
    return user_ids, held_back


def _copy(ids: Sequence[int]) -> None:
    """`late` is true if a click's time is summed already, and NULL if it has no scope yet."""
    db.run(
        f"""INSERT INTO new_clicks SELECT short_url_id, at, c.id, utm_campaign, at <= summed_to
        FROM {BY_IDS} LEFT JOIN click_scopes ON scope = short_url_id""",
        {"ids": db.array(ids)},
    )


def _create_scopes(ids: Sequence[int]) -> None:
    """Make the scopes of these clicks, or delete the clicks if their short URL is gone."""
    chosen = {"ids": db.array(ids)}
    owned = f"{BY_IDS} CROSS JOIN short_urls s ON s.id = short_url_id"
    db.run(
        f"""INSERT OR IGNORE INTO click_scopes (scope, parent)
        SELECT s.id, -user_id FROM {owned} UNION SELECT -user_id, NULL FROM {owned}""",
        chosen,
    )
    db.run(
        """DELETE FROM clicks WHERE id IN (SELECT value FROM json_each(:ids))
        AND short_url_id NOT IN (SELECT scope FROM click_scopes)""",
        chosen,
    )


def sum_waiting(scopes: Sequence[int | None]) -> None:
    chosen = {"scopes": db.array(scopes)}
    waiting = "scope IN (SELECT value FROM json_each(:scopes)) AND waiting"
    sums.add_clicks(
        f"""SELECT k.scope, click_id FROM (SELECT * FROM click_scopes WHERE {waiting}) k
        CROSS JOIN click_index i ON i.scope = k.scope AND i.at > k.summed_to""",
        chosen,
    )
    db.run(
        f"""UPDATE click_scopes AS k SET waiting = 0,
        summed_to = (SELECT max(at) FROM click_index WHERE scope = k.scope) WHERE {waiting}""",
        chosen,
    )


def older(cutoff: float, after: int, limit: int) -> list[int]:
    """The ids of the next indexed clicks from before `cutoff`."""
    sql = """
        SELECT id FROM clicks WHERE id > ? AND id <= (SELECT filed_to FROM click_filing) AND at < ?
        ORDER BY id LIMIT ?
    """
    return db.column(sql, [after, cutoff, limit])


def drop(ids: Sequence[int]) -> None:
    """Delete indexed clicks and keep their sums. No move may be pending."""
    chosen = {"ids": db.array(ids)}
    with db.transaction():
        unsummed = f"SELECT DISTINCT k.scope FROM {_BOTH_SCOPES} WHERE at > k.summed_to"
        sum_waiting(db.column(unsummed, chosen))
        erase(ids)
        db.run("UPDATE click_filing SET any_dropped = 1")


def any_dropped() -> bool:
    return bool(db.value("SELECT any_dropped FROM click_filing"))


def erase(ids: Sequence[int]) -> None:
    chosen = {"ids": db.array(ids)}
    unindex(db.rows(f"SELECT k.scope, at, c.id FROM {_BOTH_SCOPES}", chosen))
    db.run("DELETE FROM clicks WHERE id IN (SELECT value FROM json_each(:ids))", chosen)


def unindex(keys: Iterable[db.Params]) -> None:
    db.run_many("DELETE FROM click_index WHERE scope = ? AND at = ? AND click_id = ?", keys)
