"""Queries for short URLs and retired codes."""

import json
import re
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from operator import attrgetter
from typing import Any
from urllib.parse import unquote

from blinker import Signal

import db
from accounts.queries import usage
from entries.queries import entries, search
from models import DAY, Health, RoutingRule, ShortUrl, Window
from runtime import chunks
from shorturls.queries import campaigns, clicks, rule_targets

# Sent with a short URL's id when it changes or goes.
changed = Signal()

# A condition on a row of `short_urls s`. It takes the parameter :now.
LIVE = """(NOT s.disabled AND NOT s.banned AND (s.expires_at IS NULL OR s.expires_at > :now)
           AND (s.max_clicks IS NULL OR s.clicks + s.spent_before_reset < s.max_clicks))"""

EXPIRING_WITHIN = 7 * DAY

_ADDRESS = re.compile(r"https?://([^/:]+)(?::\d+)?/(.+)")
_TAGGED = "s.id IN (SELECT short_url_id FROM short_url_tags WHERE user_id = :user AND tag = :tag)"
_COLUMNS = [field.name for field in fields(ShortUrl)]
_FLAGS = [field.name for field in fields(ShortUrl) if field.type is bool]
_INSERTED = _COLUMNS[1:]
_INSERT = (
    f"INSERT INTO short_urls ({', '.join(_INSERTED)}) VALUES ({', '.join('?' for _ in _INSERTED)})"
)


@dataclass(frozen=True, slots=True)
class Filter:
    """Which short URLs a list shows."""

    q: str = ""  # Words of the code, or of the target as the history searches it.
    only_url: bool = False  # Leaves out what is the owner's alone, such as tags and notes.
    expiring: bool = False  # Expired, or soon to be.
    entry_id: int | None = None
    domain: str | None = None  # Empty for the default domain, and None for all.
    tag: str | None = None
    utm_campaign: str | None = None  # In the target.

    @property
    def narrows(self) -> bool:
        return replace(self, only_url=False) != Filter()


def select(rest: str, params: db.Params = ()) -> list[ShortUrl]:
    """The short URLs of a query whose `rest` follows `FROM short_urls s`."""
    found = db.rows(f"SELECT s.* FROM short_urls s {rest}", params)
    unfolded = clicks.unfolded_totals(row["id"] for row in found)
    routed = [row["id"] for row in found if row["rules"] != "[]"]
    broken = rule_targets.broken(routed) if routed else {}
    return [_short_url(row, unfolded.get(row["id"]), row["id"] in broken) for row in found]


def by_id(short_url_id: int) -> ShortUrl | None:
    return next(iter(select("WHERE id = ?", [short_url_id])), None)


def by_ids(ids: Iterable[int]) -> list[ShortUrl]:
    """The short URLs with these ids, in the same order."""
    return select("JOIN json_each(?) chosen ON s.id = value ORDER BY key", [db.array(ids)])


def by_code(code: str, domain: str = "") -> ShortUrl | None:
    return next(iter(select("WHERE code = ? AND domain = ?", [code, domain])), None)


def of_entries(entry_ids: Iterable[int]) -> dict[int, list[ShortUrl]]:
    """Oldest first, by entry; entries that have none are left out."""
    found: dict[int, list[ShortUrl]] = {}
    rest = "WHERE entry_id IN (SELECT value FROM json_each(?)) ORDER BY id"
    for short_url in select(rest, [db.array(entry_ids)]):
        found.setdefault(short_url.entry_id, []).append(short_url)
    return found


def entries_in_use(entry_ids: Iterable[int]) -> set[int]:
    """Those of these entries that a live short URL or one of its rules leads to."""
    sql = f"""SELECT entry_id FROM short_urls s
              WHERE entry_id IN (SELECT value FROM json_each(:ids)) AND {LIVE}
              UNION SELECT r.entry_id FROM rule_targets r JOIN short_urls s ON s.id = short_url_id
              WHERE r.entry_id IN (SELECT value FROM json_each(:ids)) AND {LIVE}"""
    return set(db.column(sql, {"ids": db.array(entry_ids), "now": time.time()}))


def reusable(entry_id: int, domain: str) -> ShortUrl | None:
    rest = f"""WHERE entry_id = :entry AND domain = :domain AND NOT edited AND {LIVE}
               ORDER BY id LIMIT 1"""
    return next(iter(select(rest, {"entry": entry_id, "domain": domain, "now": time.time()})), None)


def taken(codes: Iterable[str], domain: str = "") -> set[str]:
    """Those of these codes that exist on a domain, or ever did."""
    return set(
        db.column(
            """SELECT value FROM json_each(?1)
               WHERE EXISTS (SELECT 1 FROM short_urls WHERE code = value AND domain = ?2)
                  OR EXISTS (SELECT 1 FROM retired_codes WHERE code = value AND domain = ?2)""",
            [db.array(codes), domain],
        )
    )


def taken_labels(wanted: Iterable[ShortUrl]) -> set[str]:
    """The labels of those whose code is `taken` on their domain."""
    by_domain: dict[str, dict[str, str]] = {}
    for short_url in wanted:
        by_domain.setdefault(short_url.domain, {})[short_url.code] = short_url.label
    return {labels[code] for domain, labels in by_domain.items() for code in taken(labels, domain)}


def refreshed_since(entry_id: int, since: float) -> bool:
    """Whether the entry's latest fetch was a refresh, and ended after that time."""
    return bool(
        db.value(
            """SELECT kind = 'refresh' AND fetched_at > ?
               FROM submissions JOIN snapshots ON snapshots.id = snapshot_id
               WHERE entry_id = ? ORDER BY submissions.id DESC LIMIT 1""",
            [since, entry_id],
        )
    )


def page(user_id: int | None, wanted: Filter, window: Window) -> tuple[list[ShortUrl], int]:
    """A page of matches and their total: an exact code, then the newest or last to expire."""
    if wanted.q:
        search.index_pending()
        pasted = _ADDRESS.fullmatch(wanted.q)
        if pasted and (named := by_code(unquote(pasted[2]), pasted[1].lower())):
            wanted = replace(wanted, q=named.label)
    return db.slow(_page, user_id, wanted, window)


def count(user_id: int | None, wanted: Filter) -> int:
    if not wanted.narrows:
        return usage.total("short_urls", user_id)
    source, params = _source(user_id, wanted)
    return int(db.value(f"SELECT count(*) {source}", params))


def matching_ids(user_id: int, wanted: Filter) -> list[int]:
    source, params = _source(user_id, wanted)
    return db.column(f"SELECT s.id {source}", params)


def find_redirect(code: str, domain: str) -> db.Row | None:
    """What the redirect needs of a code, with its fallback only while that is in use."""
    return db.row(
        """SELECT id, url, iif(diverted, fallback_url, NULL), expires_at,
                  max_clicks, crawlable,
                  CASE WHEN (SELECT erasing FROM users WHERE id = user_id) THEN 'deleted'
                       WHEN banned THEN 'banned' WHEN disabled THEN 'disabled'
                       WHEN clicks + spent_before_reset >= max_clicks THEN 'used_up' END,
                  starts_at, password_hash, rules
           FROM short_urls WHERE code = ? AND domain = ?""",
        (code, domain),
    )


def in_any_case(code: str, domain: str) -> str | None:
    """The one chosen or imported code that differs only in case, if no other does or ever did."""
    found = db.column(
        """SELECT code FROM short_urls WHERE code = ?1 COLLATE NOCASE AND domain = ?2 AND any_case
           UNION ALL
           SELECT NULL FROM retired_codes WHERE code = ?1 COLLATE NOCASE AND domain = ?2 LIMIT 2""",
        (code, domain),
    )
    return found[0] if len(found) == 1 else None


def parse_rules(stored: str) -> tuple[RoutingRule, ...]:
    return () if stored == "[]" else tuple(map(RoutingRule.from_json, json.loads(stored)))


def rules_json(rules: Iterable[RoutingRule]) -> str:
    return db.array(rule.as_json() for rule in rules)


def watch_rules(short_url_ids: Iterable[int]) -> None:
    """Watch what these short URLs' rules lead to, after they were stored or changed owner."""
    rest = "WHERE id IN (SELECT value FROM json_each(?)) AND rules != '[]'"
    for short_url in select(rest, [db.array(short_url_ids)]):
        rule_targets.update(short_url)


def is_live(short_url_id: int) -> bool:
    query = f"SELECT 1 FROM short_urls s WHERE id = :id AND {LIVE}"
    return bool(db.value(query, {"id": short_url_id, "now": time.time()}))


def add(short_urls: Iterable[ShortUrl]) -> None:
    """Store them as they are. A code that is `taken` raises sqlite3.IntegrityError."""
    added = list(short_urls)
    rows = map(attrgetter(*_INSERTED), added)
    db.run_many(_INSERT, ([_as_json(v) if type(v) is tuple else v for v in row] for row in rows))
    for each in added:
        if each.rules and (stored := by_code(each.code, each.domain)):
            rule_targets.update(stored)


def update(short_url_id: int, **values: Any) -> None:
    if values.get("max_clicks"):
        clicks.fold_totals()  # A limit is held against the column alone.
    lists = {name: _as_json(value) for name, value in values.items() if type(value) is tuple}
    db.update("short_urls", short_url_id, **values | lists)
    if values.keys() & {"rules", "url", "watch", "fetch", "max_clicks"} and (
        stored := by_id(short_url_id)
    ):
        rule_targets.update(stored)
    forget([short_url_id])


def delete(short_url_id: int) -> None:
    db.run("DELETE FROM short_urls WHERE id = ?", [short_url_id])
    forget([short_url_id])


def ban_all(user_id: int, banned: bool) -> int:
    """Ban or unban all of a user's short URLs, and return how many changed. Yields."""
    ids = db.column(
        "SELECT id FROM short_urls WHERE user_id = ? AND banned != ?", [user_id, banned]
    )
    for chunk in chunks.of(ids, 200):
        db.run(
            "UPDATE short_urls SET banned = ? WHERE id IN (SELECT value FROM json_each(?))",
            [banned, db.array(chunk)],
        )
        forget(chunk)
    return len(ids)


def hand_over(from_user_id: int, to_user_id: int) -> int:
    """Move all of a user's short URLs, with copies of their entries; return how many. Yields."""
    owned = db.column("SELECT id FROM short_urls WHERE user_id = ?", [from_user_id])
    # Found first, as the old owner's own one-time URLs must not count once they have moved.
    unfetched = set(
        db.slow(
            db.column,
            f"""SELECT s.id FROM short_urls s JOIN entries e ON e.user_id = ? AND e.url = s.url
                WHERE s.user_id = ? AND NOT {entries.ONE_TIME_SHORT_URL} AND {entries.ONE_TIME}""",
            [to_user_id, from_user_id],
        )
    )
    for ids in chunks.of(owned, 100):
        one_time = unfetched.intersection(ids)
        _move({"ids": db.array(ids), "to_user": to_user_id, "one_time": db.array(one_time)})
        watch_rules(ids)
        forget(ids)
    return len(owned)


def forget(short_url_ids: Iterable[int]) -> None:
    """Drop these from every cache, after a change that did not go through this module."""
    for short_url_id in short_url_ids:
        changed.send(short_url_id)


def _move(params: db.Params) -> None:
    chosen = "s.id IN (SELECT value FROM json_each(:ids))"
    copy = "(SELECT id FROM entries WHERE user_id = :to_user AND url = s.url)"
    columns = """url, domain, render, submitted_at, fetch_when_shown, latest_id, snapshot_id,
                 status, quality, title, description, own_title"""
    with db.transaction():
        db.run(
            f"""INSERT INTO entries (user_id, {columns}) SELECT :to_user, {columns} FROM entries
                WHERE id IN (SELECT entry_id FROM short_urls s WHERE {chosen})
                ON CONFLICT (user_id, url) DO UPDATE SET fetch_when_shown = 0
                WHERE excluded.status = 'saved' AND NOT excluded.fetch_when_shown""",
            params,
        )
        # The fetches since the last good one decide whether a card is withdrawn.
        db.run(
            f"""INSERT INTO submissions (entry_id, snapshot_id, kind, at, copied)
                SELECT {copy}, f.snapshot_id, kind, at, true FROM short_urls s
                JOIN entries e ON e.id = s.entry_id JOIN submissions f ON f.entry_id = e.id
                WHERE {chosen} AND f.snapshot_id > ifnull(e.snapshot_id, 0)
                EXCEPT SELECT entry_id, snapshot_id, kind, at, true FROM submissions
                WHERE entry_id IN (SELECT {copy} FROM short_urls s WHERE {chosen})""",
            params,
        )
        db.run(
            f"""INSERT OR IGNORE INTO entry_tags SELECT {copy}, tag
                FROM short_urls s JOIN entry_tags USING (entry_id) WHERE {chosen}""",
            params,
        )
        db.run(
            f"""UPDATE short_urls AS s SET user_id = :to_user, entry_id = {copy},
                    fetch = fetch AND id NOT IN (SELECT value FROM json_each(:one_time))
                WHERE {chosen}""",
            params,
        )


def _as_json(values: tuple[Any, ...]) -> str:
    return rules_json(values) if values and type(values[0]) is RoutingRule else db.array(values)


def _short_url(row: db.Row, unfolded: tuple[int, float] | None, rule_broken: bool) -> ShortUrl:
    values: dict[str, Any] = dict(row) | {flag: bool(row[flag]) for flag in _FLAGS}
    values["rules"] = parse_rules(row["rules"])
    # The column is the main target's alone, which is what its watch sets.
    values["health"] = Health.BROKEN if rule_broken else Health(row["health"])
    values["tags"] = tuple(json.loads(row["tags"]))
    if unfolded:
        values["clicks"] += unfolded[0]
        values["last_click_at"] = max(row["last_click_at"] or 0, unfolded[1])
    return ShortUrl(**values)


def _page(user_id: int | None, wanted: Filter, window: Window) -> tuple[list[ShortUrl], int]:
    total = count(user_id, wanted)
    host, _, path = wanted.q.partition("/")
    named = {"code": wanted.q.removeprefix("/"), "host": host.lower(), "path": path}
    exact = "(s.code = :code OR s.code = :path AND s.domain = :host)"
    is_code = bool(wanted.q and db.value(f"SELECT 1 FROM short_urls s WHERE {exact}", named))
    source, params = _source(user_id, wanted, indexed=is_code or total <= search.MANY)
    order = [exact] if is_code else []
    order += ["expires_at"] if wanted.expiring else ["created_at"] if user_id else []
    ids = db.column(
        f"""SELECT s.id {source} ORDER BY {" DESC, ".join([*order, "s.id"])} DESC
            LIMIT :limit OFFSET :offset""",
        params | named | asdict(window),
    )
    return by_ids(ids), total


def _source(
    user_id: int | None, wanted: Filter, indexed: bool = True
) -> tuple[str, dict[str, object]]:
    tables, terms, query = "short_urls s", search.terms(wanted.q), None
    if indexed:
        query, unproven = search.look_up(user_id, terms)
    if query:
        tables = "entry_trigrams(:query) f CROSS JOIN short_urls s ON s.entry_id = f.rowid"
    label = "s.domain || '/' || lower(s.code)"
    in_text, words = search.match_condition(terms, label, wanted.only_url)
    holds = f"EXISTS (SELECT 1 FROM entry_text t WHERE t.entry_id = s.entry_id AND {in_text})"
    if query and not unproven and not wanted.only_url:
        # The index is right, unless it found the entry by the code of another of its short URLs.
        holds = f"(+s.entry_id NOT IN (SELECT rowid FROM entry_trigrams(:in_codes)) OR {holds})"
        words["in_codes"] = search.in_codes(terms)
    conditions = {
        holds: terms,
        "s.entry_id = :entry_id": wanted.entry_id is not None,
        "s.domain = :domain": wanted.domain is not None,
        "s.domain != ''": wanted.domain,  # Only these are in the index of domains.
        _TAGGED: wanted.tag is not None,
        "s.id IN (SELECT value FROM json_each(:in_campaign))": wanted.utm_campaign is not None,
        "expires_at < :soon": wanted.expiring,
        # The index of texts knows the owner already, and that of entries is the narrower.
        f"{'+' * (wanted.entry_id is not None)}s.user_id = :user": user_id and not query,
    }
    where = " AND ".join(sql for sql, applies in conditions.items() if applies) or "true"
    params = {"user": user_id, "query": query, "soon": time.time() + EXPIRING_WITHIN}
    if wanted.utm_campaign is not None:
        params["in_campaign"] = db.array(campaigns.members(user_id, wanted.utm_campaign))
    return f"FROM {tables} WHERE {where}", asdict(wanted) | words | params
