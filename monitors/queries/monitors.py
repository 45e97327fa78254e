"""Queries on monitors, and on the watches of short URLs' targets (one for each entry)."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import db
from entries.queries.entries import ONE_TIME_SHORT_URL
from models import DAY, HOUR, Channels, Health, Render, ShortUrl, Window
from monitors.records import Monitor, MonitorState, Offer, Rule, RuleKind, RuleTest
from shorturls.queries import rule_targets, short_urls
from shorturls.queries.short_urls import LIVE
from stats.queries import sums

ACTIVE_SECONDS = 30 * DAY

_WATCHED = f"s.watch AND NOT {ONE_TIME_SHORT_URL}"
# The short URLs for which the entry :entry is watched, as their main target or a rule's.
_WATCHING = f"((s.entry_id = :entry AND {_WATCHED}) OR s.id IN {rule_targets.LEADING_TO})"
_STATE = """iif(:stopped OR (SELECT deleted_at FROM entries WHERE id = m.entry_id) IS NOT NULL,
                'stopped', m.state)"""
_BROKEN = f"""WHERE {LIVE} AND s.id IN (
    SELECT id FROM short_urls WHERE user_id = :user AND health = 'broken'
    UNION SELECT short_url_id FROM {rule_targets.BROKEN} WHERE m.user_id = :user)"""


@dataclass(frozen=True, slots=True)
class BrokenTarget:
    """A short URL with a broken target, and its watch: the main target's before a rule's."""

    short_url: ShortUrl
    watch: Monitor
    recent_clicks: int


def select(rest: str, params: db.Params = ()) -> list[Monitor]:
    """Run a query whose `rest` follows `FROM monitors m` joined with `entries e`."""
    found = db.rows(
        f"""SELECT m.*, e.url, ifnull(e.own_title, e.title) AS title, e.render, e.deleted_at
            FROM monitors m JOIN entries e ON e.id = m.entry_id {rest}""",
        params,
    )
    return [_monitor(row) for row in found]


def by_id(monitor_id: int) -> Monitor | None:
    """Return a monitor or a watch, whoever owns it."""
    return next(iter(select("WHERE m.id = ?", [monitor_id])), None)


def page(
    user_id: int,
    window: Window,
    *,
    stopped: bool,
    entry_id: int | None = None,
    state: MonitorState | None = None,
) -> tuple[list[Monitor], int]:
    """Return a page of monitors, newest first, and their total. `stopped` applies to them all."""
    where = f"""WHERE m.user_id = :user AND m.watch = 0 AND (:state IS NULL OR {_STATE} = :state)
                AND (:entry IS NULL OR m.entry_id = :entry)"""
    params = {"user": user_id, "entry": entry_id, "state": state, "stopped": stopped}
    params |= asdict(window)
    ids = f"SELECT id FROM monitors m {where} ORDER BY id DESC LIMIT :limit OFFSET :offset"
    total = db.value(f"SELECT count(*) FROM monitors m {where}", params)
    return select(f"WHERE m.id IN ({ids}) ORDER BY m.id DESC", params), total


def count_by_state(user_id: int, *, stopped: bool) -> dict[MonitorState, int]:
    found = db.rows(
        f"SELECT {_STATE}, count(*) FROM monitors m WHERE user_id = :user AND watch = 0 GROUP BY 1",
        {"user": user_id, "stopped": stopped},
    )
    return {MonitorState(state): count for state, count in found}


def add(user_id: int, entry_id: int, now: float) -> int:
    """Add a monitor with the table's defaults, due at once."""
    return int(
        db.value(
            """INSERT INTO monitors (user_id, entry_id, host, created_at, next_run_at)
               SELECT user_id, id, domain, :now, :now FROM entries
               WHERE id = :entry AND user_id = :user RETURNING id""",
            {"user": user_id, "entry": entry_id, "now": now},
        )
    )


def update(monitor_id: int, **values: Any) -> None:
    if "rules" in values:
        values["rules"] = json.dumps([rule.as_json() for rule in values["rules"]])
    if "memory" in values:
        values["memory"] = json.dumps(values["memory"])
    if values:  # Each run writes three times, which is too often for `db.update`.
        assignments = ", ".join(f"{name} = ?" for name in values)
        db.run(f"UPDATE monitors SET {assignments} WHERE id = ?", [*values.values(), monitor_id])


def delete(monitor_id: int) -> None:
    db.run("DELETE FROM monitors WHERE id = ?", [monitor_id])


def requested(now: float) -> list[db.Row]:
    """The id, owner and host of each that someone has asked to run now."""
    return db.rows("SELECT id, user_id, host FROM monitors WHERE wanted")


def due(now: float) -> list[db.Row]:
    """The id, owner and host of each whose time has come."""
    _follow_clock(now)
    return db.rows(
        """SELECT id, user_id, host FROM monitors WHERE NOT paused AND next_run_at <= ?
           ORDER BY next_run_at""",
        [now],
    )


def _follow_clock(now: float) -> None:
    """A run that lies in the future shows that the clock was set back: its wait starts again."""
    scheduled = "ifnull(last_run_at, created_at)"
    if db.value(f"SELECT 1 FROM monitors WHERE {scheduled} > ? LIMIT 1", [now]):
        db.run(
            f"""UPDATE monitors SET next_run_at = next_run_at - ({scheduled} - :now),
                    last_run_at = min(last_run_at, :now), created_at = min(created_at, :now)
                WHERE {scheduled} > :now""",
            {"now": now},
        )


def recently_answered(except_host: str) -> list[str]:
    """An address on each of the other hosts that most recently answered a monitor."""
    return db.column(
        """SELECT url FROM (
               SELECT host, entry_id, answered_at FROM monitors
               WHERE answered_at IS NOT NULL AND host != ? ORDER BY answered_at DESC LIMIT 200
           ) JOIN entries e ON e.id = entry_id GROUP BY host ORDER BY max(answered_at) DESC""",
        [except_host],
    )


def recently_fetched() -> list[str]:
    """The addresses of the latest previews that succeeded."""
    return db.column(
        """SELECT url FROM (SELECT url, status FROM snapshots ORDER BY id DESC LIMIT 50)
           WHERE status = 'ready'"""
    )


def channels_of(row: db.Row) -> Channels:
    return Channels(row["webhook_url"], bool(row["email"]), row["apprise_url"])


def _rule(given: dict[str, Any]) -> Rule:
    test = RuleTest(given["test"]) if "test" in given else None
    given.update(kind=RuleKind(given["kind"]), test=test)
    if "offer" in given:
        given["offer"] = Offer(given["offer"])
    return Rule(**given)


def _monitor(row: db.Row) -> Monitor:
    return Monitor(
        id=row["id"],
        user_id=row["user_id"],
        entry_id=row["entry_id"],
        watch=bool(row["watch"]),
        every=row["every"],
        rules=tuple(map(_rule, json.loads(row["rules"]))),
        channels=channels_of(row),
        paused=bool(row["paused"]),
        wanted=row["wanted"],
        created_at=row["created_at"],
        next_run_at=row["next_run_at"],
        last_run_at=row["last_run_at"],
        state=MonitorState(row["state"]),
        note=row["note"],
        memory=json.loads(row["memory"]),
        url=row["url"],
        title=row["title"],
        render=Render(row["render"]),
        entry_deleted=row["deleted_at"] is not None,
    )


def watch_of(entry_id: int) -> Monitor | None:
    return next(iter(select("WHERE m.entry_id = ? AND m.watch", [entry_id])), None)


def watches_of_rules(short_url_id: int) -> list[Monitor]:
    return _watches(rule_targets.entry_ids(short_url_id))


def _watches(entry_ids: Iterable[int]) -> list[Monitor]:
    rest = "WHERE m.watch AND m.entry_id IN (SELECT value FROM json_each(?))"
    return select(rest, [db.array(entry_ids)])


def is_watched(entry_id: int) -> bool:
    """Whether any short URL of the entry is watched, even a disabled or expired one."""
    sql = f"SELECT 1 FROM short_urls s WHERE {_WATCHING} LIMIT 1"
    return bool(db.value(sql, {"entry": entry_id}))


def is_recently_used(entry_id: int, now: float) -> bool:
    """Whether a live, watched short URL of the entry was made or clicked in the last 30 days."""
    return bool(
        db.value(
            f"""SELECT 1 FROM short_urls s WHERE {_WATCHING} AND {LIVE}
                AND max(created_at, ifnull(last_click_at, 0)) > :since LIMIT 1""",
            {"entry": entry_id, "now": now, "since": now - ACTIVE_SECONDS},
        )
    )


def watched_short_urls(entry_id: int, limit: int) -> list[ShortUrl]:
    """Return the entry's watched short URLs, most clicked first."""
    rest = f"WHERE {_WATCHING} ORDER BY clicks DESC, id LIMIT :limit"
    return short_urls.select(rest, {"entry": entry_id, "limit": limit})


def set_health(entry_id: int, health: Health, diverted: bool) -> list[int]:
    """Update the entry's watched short URLs, and return the ids of those that changed.

    One whose visitors go to its fallback stays broken, and so among those that need attention.
    """
    own_health = "iif(:diverted AND fallback_url IS NOT NULL, 'broken', :health)"
    change = f"""UPDATE short_urls AS s SET health = {own_health}, diverted = :diverted
                 WHERE entry_id = :entry AND {_WATCHED}"""
    params = {"entry": entry_id, "health": health, "diverted": diverted}
    turned = db.column(f"{change} AND diverted != :diverted RETURNING id", params)
    short_urls.forget(turned)  # Health alone changes no redirect, so their caches can stay.
    return turned + db.column(f"{change} AND health != {own_health} RETURNING id", params)


def count_broken_targets(user_id: int, now: float) -> int:
    sql = f"SELECT count(*) FROM short_urls s {_BROKEN}"
    return int(db.value(sql, {"user": user_id, "now": now}))


def broken_targets(user_id: int, window: Window, now: float) -> tuple[list[BrokenTarget], int]:
    """Return a page of broken targets, most clicked in 30 days first, and their total."""
    sql = f"SELECT id, clicks, health FROM short_urls s {_BROKEN}"
    rows = db.rows(sql, {"user": user_id, "now": now})
    clicks = {row["id"]: row["clicks"] for row in rows}
    end = now - now % HOUR + HOUR
    tallies = sums.series(list(clicks), [end - ACTIVE_SECONDS, end])
    recent = {each: tallies[each][0].people for each in clicks}
    broken = sorted(clicks, key=lambda each: (-recent[each], -clicks[each], each))
    ids, total = window.of(broken)
    shown = short_urls.by_ids(ids)
    of_rules = rule_targets.broken(row["id"] for row in rows if row["health"] != Health.BROKEN)
    entry_ids = {each.id: of_rules.get(each.id, each.entry_id) for each in shown}
    watches = {watch.entry_id: watch for watch in _watches(entry_ids.values())}
    found = [BrokenTarget(each, watches[entry_ids[each.id]], recent[each.id]) for each in shown]
    return found, total
