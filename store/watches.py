"""The monitors that watch short URLs' targets. Triggers make them, one for each entry."""

from dataclasses import asdict, dataclass

from models import Window
from store import db, monitors, short_urls
from store.monitors import Monitor
from store.short_urls import LIVE, ONE_TIME, Health, ShortUrl

ACTIVE_SECONDS = 30 * 86400

_WATCHED = f"s.watch AND NOT {ONE_TIME}"


@dataclass(frozen=True, slots=True)
class Trouble:
    """A short URL whose target is broken."""

    short_url: ShortUrl
    watch: Monitor
    recent_clicks: int


def of_entry(entry_id: int) -> Monitor | None:
    return next(iter(monitors.select("WHERE m.entry_id = ? AND m.watch", [entry_id])), None)


def is_wanted(entry_id: int) -> bool:
    """Whether any short URL to it is watched, now or once it is in use again."""
    sql = f"SELECT 1 FROM short_urls s WHERE entry_id = ? AND {_WATCHED} LIMIT 1"
    return bool(db.value(sql, [entry_id]))


def is_active(entry_id: int, now: float) -> bool:
    """Whether a watched short URL to it works, and was made or clicked lately."""
    return bool(
        db.value(
            f"""SELECT 1 FROM short_urls s WHERE entry_id = :entry AND {_WATCHED} AND {LIVE}
                AND max(created_at, ifnull(last_click_at, 0)) > :since LIMIT 1""",
            {"entry": entry_id, "now": now, "since": now - ACTIVE_SECONDS},
        )
    )


def watched(entry_id: int, most: int) -> list[ShortUrl]:
    """The most clicked first."""
    rest = f"WHERE entry_id = ? AND {_WATCHED} ORDER BY clicks DESC, id LIMIT ?"
    return short_urls.select(rest, [entry_id, most])


def set_health(entry_id: int, health: Health, diverted: bool) -> list[int]:
    """Gives the ids of the short URLs that this changed."""
    changed = db.column(
        f"""UPDATE short_urls AS s SET health = :health, diverted = :diverted
            WHERE entry_id = :entry AND {_WATCHED} AND (health, diverted) != (:health, :diverted)
            RETURNING id""",
        {"entry": entry_id, "health": health, "diverted": diverted},
    )
    short_urls.forget(changed)
    return changed


def count_troubles(user_id: int, now: float) -> int:
    return int(db.value(f"SELECT count(*) {_BROKEN}", {"user": user_id, "now": now}))


def troubles(user_id: int, window: Window, now: float) -> list[Trouble]:
    """The most clicked in the last 30 days first."""
    ranked = db.rows(
        f"""SELECT s.id, {_RECENT_CLICKS} AS recent {_BROKEN}
            ORDER BY recent DESC, s.clicks DESC, s.id LIMIT :limit OFFSET :offset""",
        {"user": user_id, "now": now, "since": now - ACTIVE_SECONDS, **asdict(window)},
    )
    among = "IN (SELECT value FROM json_each(?))"
    found = short_urls.select(f"WHERE id {among}", [db.array(row["id"] for row in ranked)])
    by_id = {short_url.id: short_url for short_url in found}
    entry_ids = db.array(short_url.entry_id for short_url in found)
    by_entry = {
        watch.entry_id: watch
        for watch in monitors.select(f"WHERE m.watch AND m.entry_id {among}", [entry_ids])
    }
    return [Trouble(by_id[i], by_entry[by_id[i].entry_id], recent) for i, recent in ranked]


_BROKEN = f"""FROM monitors m CROSS JOIN short_urls s ON s.entry_id = m.entry_id
              WHERE m.user_id = :user AND m.watch = 1 AND m.state IN ('down', 'unknown')
                AND s.health = 'broken' AND {LIVE}"""
_RECENT_CLICKS = "s.clicks"
