"""Single clicks: appending them, and listing them by time."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import db
from models import PERSON, Click, Window
from shorturls.queries.clicks import COLUMNS
from stats.queries.tag_sums import Tag


@dataclass(frozen=True)
class Selection:
    """The clicks of one owner's scope or of some short URLs', and perhaps only of one campaign."""

    scopes: Sequence[int]
    utm_campaign: str | None = None
    tag: Tag | None = None  # If the scopes are exactly its short URLs.

    @property
    def is_owner(self) -> bool:
        return len(self.scopes) == 1 and self.scopes[0] < 0

    @property
    def params(self) -> dict[str, Any]:
        return {"scopes": db.array(self.scopes), "campaign": self.utm_campaign}

    @property
    def in_campaign(self) -> str:
        """For a row of `click_index i`. Only those with a campaign are in the campaigns' index."""
        if self.utm_campaign is None:
            return "true"
        return "i.campaign = :campaign" + (" AND i.campaign != ''" if self.utm_campaign else "")

    def condition(self, people_only: bool = False) -> str:
        """For a row of `click_index i`. One scope's rows are in order already."""
        among = "=" if len(self.scopes) == 1 else "IN"
        sql = f"i.scope {among} (SELECT value FROM json_each(:scopes)) AND {self.in_campaign}"
        if people_only:
            sql += f" AND (SELECT kind FROM clicks WHERE id = click_id) = '{PERSON}'"
        return sql


class Listed(NamedTuple):
    id: int
    code: str
    domain: str
    click: Click


# The rows `c` of the clicks whose ids are in the parameter :ids.
BY_IDS = "json_each(:ids) j CROSS JOIN clicks c ON c.id = j.value"
_IN_PERIOD = "i.at >= :start AND i.at < :end"
_LISTED = f"""
    SELECT c.id, s.code, s.domain, {COLUMNS.replace(" at,", " c.at,")} FROM chosen
    CROSS JOIN clicks c ON c.id = click_id CROSS JOIN short_urls s ON s.id = short_url_id
"""


def user_scope(user_id: int) -> int:
    """The scope of all a user's short URLs. A single one's is its id."""
    return -user_id


def claim_posted(short_url_id: int, ids: Sequence[str]) -> set[str]:
    """Remember the ids of clicks counted elsewhere, and tell which of them are new."""
    sql = "INSERT OR IGNORE INTO posted_clicks SELECT ?, value FROM json_each(?) RETURNING id"
    return set(db.column(sql, [short_url_id, db.array(ids)]))


def count(selection: Selection, start: float, end: float, people_only: bool = False) -> int:
    chosen = selection.condition(people_only)
    sql = f"SELECT count(*) FROM click_index i WHERE {chosen} AND {_IN_PERIOD}"
    return int(db.value(sql, selection.params | {"start": start, "end": end}))


def imported(user_id: int) -> int:
    """The totals that a user's short URLs brought from other services."""
    sql = "SELECT total(imported_clicks) FROM short_urls WHERE user_id = ? AND imported_clicks > 0"
    return int(db.value(sql, [user_id]))


def newest(
    selection: Selection, start: float, end: float, window: Window, people_only: bool = False
) -> list[Listed]:
    return _list(
        f"""{selection.condition(people_only)} AND {_IN_PERIOD}
        ORDER BY at DESC, click_id DESC LIMIT :limit OFFSET :offset""",
        "DESC",
        selection.params | {"start": start, "end": end} | asdict(window),
    )


def following(
    selection: Selection, after: tuple[float, int], end: float, limit: int
) -> list[Listed]:
    """The next clicks after a time and id, oldest first."""
    return _list(
        f"""{selection.condition()} AND (at, click_id) > (:at, :id) AND at < :end
        ORDER BY at, click_id LIMIT :limit""",
        "ASC",
        selection.params | {"at": after[0], "id": after[1], "end": end, "limit": limit},
    )


def _list(choice: str, order: str, params: db.Params) -> list[Listed]:
    sql = f"""
        WITH chosen AS (SELECT click_id FROM click_index i WHERE {choice})
        {_LISTED} ORDER BY c.at {order}, c.id {order}
    """
    return [Listed(row[0], row[1], row[2], Click(*row[3:])) for row in db.rows(sql, params)]
