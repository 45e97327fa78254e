"""What groups an owner's short URLs: their tags, and the `utm_` values of their targets."""

from collections import defaultdict

import db
from shorturls import utm

REMEMBERED_FROM = 1000  # The latest short URLs, whose values the builder offers again.


def tag_counts(user_id: int) -> dict[str, int]:
    """How many short URLs have each tag, the commonest first."""
    sql = """SELECT tag, count(*) FROM short_url_tags WHERE user_id = ?
             GROUP BY tag ORDER BY 2 DESC, tag"""
    return {row[0]: row[1] for row in db.rows(sql, [user_id])}


def members(user_id: int | None, campaign: str) -> list[int]:
    """The ids of the short URLs whose target has this `utm_campaign`."""
    # A query is parsed only if it may hold the value, as it is or with escapes, and only once.
    sql = """SELECT id, url FROM short_urls WHERE user_id = ? AND instr(url, 'utm_campaign=')
             AND (instr(url, 'utm_campaign=' || ?) OR url GLOB '*utm_campaign=*[%+]*')"""
    by_query = defaultdict(list)
    for short_url_id, url in db.rows(sql, [user_id, campaign]):
        by_query[_query(url)].append(short_url_id)
    return [
        short_url_id
        for query, ids in by_query.items()
        if utm.of_target(query)["utm_campaign"] == campaign
        for short_url_id in ids
    ]


def recent_values(user_id: int) -> dict[str, list[str]]:
    """The values of each `utm_` parameter in the latest targets, newest first."""
    sql = """SELECT url FROM (
        SELECT url FROM short_urls WHERE user_id = ? ORDER BY created_at DESC LIMIT ?
    ) WHERE instr(url, 'utm_')"""
    queries = dict.fromkeys(map(_query, db.column(sql, [user_id, REMEMBERED_FROM])))
    targets = [*map(utm.of_target, queries)]
    return {name: [*dict.fromkeys(it[name] for it in targets if it[name])] for name in utm.NAMES}


def _query(url: str) -> str:
    """An address's query with its `?`, which the targets of one campaign often share."""
    return "".join(url.partition("#")[0].partition("?")[1:])
