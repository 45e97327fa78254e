"""The few queries of the redirect, which runs them thousands of times a second."""

import time

from store import db
from store.short_urls import LIVE


def find(code: str) -> db.Row | None:
    """Id, URL, the fallback if it is in use, expiry, whether limited, and why it ended."""
    return db.row(
        """SELECT id, url, iif(diverted, fallback_url, NULL), expires_at,
                  max_clicks IS NOT NULL,
                  CASE WHEN banned THEN 'banned' WHEN disabled THEN 'disabled'
                       WHEN clicks >= max_clicks THEN 'used_up' END
           FROM short_urls WHERE code = ?""",
        (code,),
    )


def is_live(short_url_id: int) -> bool:
    query = f"SELECT 1 FROM short_urls s WHERE id = :id AND {LIVE}"
    return bool(db.value(query, {"id": short_url_id, "now": time.time()}))
