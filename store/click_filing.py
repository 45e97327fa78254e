"""Filing appended clicks under their short URL and their user, and dropping old ones."""

import json
from collections.abc import Iterable, Sequence

from store import click_sums, db

MOST_WAITING = 250  # More of a scope's clicks than this are summed.

_CHOSEN = "json_each(:ids) j CROSS JOIN clicks c ON c.id = j.value"
# Each chosen click twice: with its short URL's scope and with its user's.
_BOTH_SCOPES = f"""
    {_CHOSEN} CROSS JOIN click_scopes own ON own.scope = c.short_url_id
    CROSS JOIN (SELECT 0 AS up UNION ALL SELECT 1)
    CROSS JOIN click_scopes k ON k.scope = iif(up, own.parent, own.scope)
"""


def progress() -> tuple[int, int]:
    """The id up to which all clicks are filed, and the last click's."""
    filed_to, last = db.rows("SELECT filed_to, (SELECT max(id) FROM clicks) FROM click_filing")[0]
    return filed_to, max(filed_to, last or 0)


def unfiled(after: int, up_to: int) -> list[int]:
    """The ids in a range that are left to file. In this order, a run of them touches few pages."""
    sql = """
        SELECT json_group_array(id) FROM (
            SELECT id FROM clicks c WHERE id > ? AND id <= ? AND NOT EXISTS (
                SELECT 1 FROM click_index
                WHERE scope = short_url_id AND at = c.at AND click_id = id)
            ORDER BY short_url_id, at)
    """
    ids: list[int] = json.loads(db.value(sql, [after, up_to]))
    return ids


def mark_filed(up_to: int) -> None:
    db.run("UPDATE click_filing SET filed_to = ?", [up_to])


def file(ids: Sequence[int]) -> list[int]:
    """Index and count clicks, and tell whose they were."""
    chosen = {"ids": db.array(ids)}
    with db.transaction():
        user_ids = _open_scopes(chosen)
        db.run(f"INSERT INTO click_index SELECT k.scope, at, c.id FROM {_BOTH_SCOPES}", chosen)
        counted = db.rows(
            f"""UPDATE click_scopes SET waiting = waiting + later FROM (
                SELECT k.scope AS touched, sum(at > k.summed_to) AS later FROM {_BOTH_SCOPES}
                GROUP BY 1
            ) WHERE scope = touched RETURNING scope, waiting""",
            chosen,
        )
        late = f"SELECT k.scope, c.id AS click_id FROM {_BOTH_SCOPES} WHERE at <= k.summed_to"
        click_sums.add_clicks(late, chosen)
        sum_waiting([scope for scope, waiting in counted if waiting > MOST_WAITING])
    return user_ids


def _open_scopes(chosen: dict[str, str]) -> list[int]:
    """See that the clicks' scopes exist, and delete the clicks whose short URL is gone."""
    owners = db.rows(
        f"""SELECT short_url_id, (SELECT user_id FROM short_urls WHERE id = short_url_id)
        FROM (SELECT DISTINCT short_url_id FROM {_CHOSEN})""",
        chosen,
    )
    user_ids = {user_id for _, user_id in owners}
    if None in user_ids:
        db.run(
            """DELETE FROM clicks WHERE id IN (SELECT value FROM json_each(:ids))
            AND short_url_id NOT IN (SELECT id FROM short_urls)""",
            chosen,
        )
        user_ids.remove(None)
    scopes = [(scope, -user_id) for scope, user_id in owners if user_id is not None]
    db.run_many("INSERT OR IGNORE INTO click_scopes (scope, parent) VALUES (?, ?)", scopes)
    db.run_many("INSERT OR IGNORE INTO click_scopes (scope) VALUES (-?)", zip(user_ids))
    return list(user_ids)


def sum_waiting(scopes: Sequence[int | None]) -> None:
    chosen = {"scopes": db.array(scopes)}
    waiting = "scope IN (SELECT value FROM json_each(:scopes)) AND waiting"
    click_sums.add_clicks(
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
    """The ids of the next filed clicks from before `cutoff`."""
    sql = """
        SELECT id FROM clicks WHERE id > ? AND id <= (SELECT filed_to FROM click_filing) AND at < ?
        ORDER BY id LIMIT ?
    """
    return db.column(sql, [after, cutoff, limit])


def drop(ids: Sequence[int]) -> None:
    """Delete filed clicks, and keep all that they add up to."""
    chosen = {"ids": db.array(ids)}
    with db.transaction():
        unsummed = f"SELECT DISTINCT k.scope FROM {_BOTH_SCOPES} WHERE at > k.summed_to"
        sum_waiting(db.column(unsummed, chosen))
        erase(ids)


def erase(ids: Sequence[int]) -> None:
    chosen = {"ids": db.array(ids)}
    unindex(db.rows(f"SELECT k.scope, at, c.id FROM {_BOTH_SCOPES}", chosen))
    db.run("DELETE FROM clicks WHERE id IN (SELECT value FROM json_each(:ids))", chosen)


def unindex(keys: Iterable[db.Params]) -> None:
    db.run_many("DELETE FROM click_index WHERE scope = ? AND at = ? AND click_id = ?", keys)
