"""Reading and writing the rows of any table for the archive, by what the schema says of it.

Names in this SQL come from `archive/tables.py` or the schema, never from a file.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any, NamedTuple

import db
from entries.queries import contents
from stats.queries import sums
from stats.queries.spans import QUARTER
from stats.tallies import DIMENSIONS, FIGURES, Tally

Row = dict[str, Any]

CONTENT_TEXTS = ("share_facts", "rendered")

_FINISHED = "(SELECT fetched_at FROM snapshots WHERE id = {}) IS NOT NULL"
_ENTRIES = "SELECT id FROM entries WHERE user_id = :user_id"
_SHORT_URLS = "SELECT id FROM short_urls WHERE user_id = :user_id"

# Conditions that choose an owner's rows, for tables where a parent's column does not.
OWN_SNAPSHOTS = f"""fetched_at IS NOT NULL AND id IN (
    SELECT snapshot_id FROM submissions WHERE entry_id IN ({_ENTRIES})
    UNION SELECT snapshot_id FROM entries WHERE user_id = :user_id
    UNION SELECT latest_id FROM entries WHERE user_id = :user_id)"""
OWN_IMAGES = f"""id IN (
    SELECT image_id FROM cards WHERE short_url_id IN ({_SHORT_URLS})
    UNION SELECT image_id FROM snapshot_images
    WHERE snapshot_id IN (SELECT ifnull(base_id, id) FROM snapshots WHERE {OWN_SNAPSHOTS}))"""
# The owner's first snapshot of those that share a base stands for it in the file, since the base
# itself may be someone else's, or past its retention.
_FIRSTS = f"""SELECT id, base_id, min(id) OVER (PARTITION BY ifnull(base_id, id)) AS first
    FROM snapshots WHERE {OWN_SNAPSHOTS}"""
OWN_SUBMISSIONS = f"entry_id IN ({_ENTRIES}) AND {_FINISHED.format('snapshot_id')}"
OWN_RETIRED_CODES = """user_id = :user_id
    OR (user_id IS NULL AND (SELECT role FROM users WHERE id = :user_id) = 'admin')"""

# Conditions that find the row which an archive's row would repeat.
KNOWN_TAG = """entry_id = :entry_id AND (tag = :tag OR :tag IN (
    SELECT value FROM removed_values WHERE entry_id = :entry_id AND field = 'tag'))"""
SETTINGS_IN_USE = """user_id = :user_id AND (
    secret = :secret OR NOT email OR coalesce(webhook_url, apprise_url) IS NOT NULL
    OR EXISTS (SELECT 1 FROM monitors WHERE user_id = :user_id AND webhook_url IS NOT NULL))"""


class Column(NamedTuple):
    type: str
    required: bool  # It is never NULL.
    default: Any
    refers_to: str | None


@cache
def columns(table: str) -> dict[str, Column]:
    """A table's stored columns. Generated ones are not among them."""
    keys = {row["from"]: row["table"] for row in db.rows(f"PRAGMA foreign_key_list({table})")}
    return {
        row["name"]: Column(
            row["type"],
            bool(row["notnull"] or row["pk"]),
            row["dflt_value"] and db.value(f"SELECT {row['dflt_value']}"),
            keys.get(row["name"]),
        )
        for row in db.rows(f"PRAGMA table_info({table})")
    }


def child_of(column: str, parent: str, parent_condition: str) -> str:
    return f"{column} IN (SELECT id FROM {parent} WHERE {parent_condition})"


def select(table: str, names: Sequence[str], condition: str, owner_id: int) -> Iterator[Row]:
    order = "ORDER BY id" if "id" in names else ""
    listed = ", ".join(f'"{name}"' for name in names)
    return _stream(f"SELECT {listed} FROM {table} WHERE {condition} {order}", owner_id)


def snapshots(names: Sequence[str], owner_id: int) -> Iterator[Row]:
    listed = ", ".join(f's."{name}"' for name in names)
    sql = f"SELECT {listed}, first FROM ({_FIRSTS}) JOIN snapshots s USING (id) ORDER BY id"
    for row in _stream(sql, owner_id):
        first = row.pop("first")
        if row["base_id"]:
            row["found"] = contents.text(row["id"], "found")
        yield row | {"base_id": None if first == row["id"] else first}


def snapshot_images(_: Sequence[str], owner_id: int) -> Iterator[Row]:
    sql = f"""SELECT id AS snapshot_id, image_id FROM ({_FIRSTS})
        JOIN snapshot_images ON snapshot_id = ifnull(base_id, id) WHERE id = first ORDER BY 1, 2"""
    return _stream(sql, owner_id)


def snapshot_links(names: Sequence[str], owner_id: int) -> Iterator[Row]:
    """All links of a first snapshot, and those of a later one that may differ from them."""
    whole = f"SELECT {', '.join(names)} FROM page_links WHERE snapshot_id = :id"
    differing = """AND position IN (
        SELECT position FROM snapshots CROSS JOIN snapshot_links ON snapshot_id = id
        WHERE id IN (:id, :first) AND base_id IS NOT NULL)"""
    for row in _stream(f"{_FIRSTS} ORDER BY id", owner_id):
        sql = f"{whole} {'' if row['id'] == row['first'] else differing} ORDER BY position"
        yield from map(dict, db.connection().execute(sql, row))


def snapshot_content(names: Sequence[str], owner_id: int) -> Iterator[Row]:
    own = child_of("snapshot_id", "snapshots", OWN_SNAPSHOTS)
    for row in select("snapshot_content", names, own, owner_id):
        if base_of(row["snapshot_id"]):
            row |= {name: contents.text(row["snapshot_id"], name) for name in CONTENT_TEXTS}
        yield row


def base_of(snapshot_id: int) -> int | None:
    base_id: int | None = db.value("SELECT base_id FROM snapshots WHERE id = ?", [snapshot_id])
    return base_id


def entries(names: Sequence[str], owner_id: int) -> Iterator[Row]:
    """An entry whose fetch is under way is as it was before, and is fetched when it is shown."""
    waiting = f"(latest_id IS NOT NULL AND NOT {_FINISHED.format('latest_id')})"
    values = {
        "latest_id": f"iif({waiting}, snapshot_id, latest_id)",
        "fetch_when_shown": f"fetch_when_shown OR ({waiting} AND snapshot_id IS NULL)",
    }
    listed = ", ".join(f'{values.get(name, f"[{name}]")} AS "{name}"' for name in names)
    return _stream(f"SELECT {listed} FROM entries WHERE user_id = :user_id ORDER BY id", owner_id)


def clicks(names: Sequence[str], owner_id: int) -> Iterator[Row]:
    """A visitor's digest stays behind: statistics need only know that there was one."""
    values = {"visitor": "visitor != 0 AS visitor"}
    listed = ", ".join(values.get(name, f'c."{name}"') for name in names)
    sql = f"""SELECT {listed} FROM click_index i CROSS JOIN clicks c ON c.id = click_id
        WHERE scope = -:user_id AND +short_url_id IN ({_SHORT_URLS}) ORDER BY i.at, click_id"""
    return _stream(sql, owner_id)


def dropped_clicks(_: Sequence[str], owner_id: int) -> Iterator[Row]:
    """For each short URL and quarter hour, what its sums count beyond the clicks that are kept."""
    if not db.value("SELECT any_dropped FROM click_filing"):
        return
    summed = f"""SELECT scope, summed_to FROM click_scopes
        WHERE scope IN ({_SHORT_URLS}) AND summed_to >= 0"""
    grouped = ", ".join(DIMENSIONS)
    kept = f"""SELECT CAST(i.at / {QUARTER} AS INTEGER), {FIGURES}, {grouped}
        FROM click_index i CROSS JOIN clicks c ON c.id = click_id
        WHERE scope = ? AND i.at >= ? AND i.at < ? AND +i.at <= ? GROUP BY 1, {grouped}"""
    for scope, summed_to in db.rows(summed, {"user_id": owner_id}):
        last = -1
        while quarters := {
            start: tally
            for (span, start), tally in sums.following(scope, (1, last), 100).items()
            if span == 1
        }:
            first, last = min(quarters), max(quarters)
            singles: defaultdict[int, Tally] = defaultdict(Tally)
            between = [scope, first * QUARTER, (last + 1) * QUARTER, summed_to]
            for row in db.connection().execute(kept, between):
                singles[row[0]].count_group(row[1:])
            for start, tally in sorted(quarters.items()):
                tally.subtract(singles[start])
                if any(tally.figures):
                    yield {"short_url_id": scope, "at": start * QUARTER, "tally": asdict(tally)}


def add_dropped_clicks(rows: Sequence[Row], owner_id: int) -> None:
    tallies: defaultdict[tuple[int, int, int], Tally] = defaultdict(Tally)
    ids = db.array({row["short_url_id"] for row in rows})
    own = f"{_SHORT_URLS} AND id IN (SELECT value FROM json_each(:ids))"
    scopes = set(db.column(own, {"user_id": owner_id, "ids": ids}))
    for row in (row for row in rows if row["short_url_id"] in scopes):
        start = int(row["at"] // QUARTER)
        for scope in (row["short_url_id"], -owner_id):
            for span in sums.SPANS:
                tallies[scope, span, start - start % span].add(row["tally"])
    db.run_many(
        """INSERT INTO click_scopes (scope, parent, summed_to) VALUES (?, ?, 0)
           ON CONFLICT DO UPDATE SET summed_to = max(summed_to, 0)""",
        [(-owner_id, None), *((scope, -owner_id) for scope in scopes)],
    )
    for key, tally in tallies.items():
        sums.add(*key, tally)
    db.run("UPDATE click_filing SET any_dropped = 1")


def add_clicks(rows: Sequence[Row], _: int) -> None:
    db.run_many(_insert_sql("clicks", tuple(rows[0])), (tuple(row.values()) for row in rows))


def add_alert_settings(rows: Sequence[Row], owner_id: int) -> None:
    db.run("DELETE FROM alert_settings WHERE user_id = ?", [owner_id])
    insert("alert_settings", rows[-1])


def copy_from_snapshots(entry_id: int) -> None:
    """Set what an entry repeats of its snapshots, which a file could contradict."""
    snapshot_id = db.value("SELECT snapshot_id FROM entries WHERE id = ?", [entry_id])
    db.run(
        """UPDATE entries SET
               status = ifnull((SELECT status FROM snapshots WHERE id = latest_id), 'saved'),
               quality = json_extract(?, '$.preview.quality')
           WHERE id = ? AND latest_id IS NOT NULL""",
        [snapshot_id and contents.text(snapshot_id, "found"), entry_id],
    )


def find(table: str, condition: str, row: Mapping[str, Any]) -> int | None:
    """The id of a row that meets the condition, or 0 if its table has no ids."""
    found: int | None = db.value(
        f"SELECT {'id' if 'id' in columns(table) else 0} FROM {table} WHERE {condition} LIMIT 1",
        defaultdict(lambda: None, row),
    )
    return found


def insert(table: str, row: Row) -> int:
    return db.connection().execute(_insert_sql(table, tuple(row)), [*row.values()]).lastrowid or 0


def image_name(image_id: int | None) -> str | None:
    name: str | None = db.value("SELECT name FROM images WHERE id = ?", [image_id])
    return name


def tag_count(entry_id: int | None) -> int:
    return int(db.value("SELECT count(*) FROM entry_tags WHERE entry_id = ?", [entry_id]))


def steps(owner_id: int, digest: bytes) -> Iterator[tuple[int, list[tuple[str, int, int]]]]:
    sql = "SELECT line, ids FROM archive_steps WHERE user_id = ? AND digest = ? ORDER BY line"
    return ((line, json.loads(ids)) for line, ids in db.rows(sql, [owner_id, digest]))


def add_step(owner_id: int, digest: bytes, line: int, ids: list[tuple[str, int, int]]) -> None:
    db.run("INSERT INTO archive_steps VALUES (?, ?, ?, ?)", [owner_id, digest, line, db.array(ids)])


def drop_steps(owner_id: int, digest: bytes) -> None:
    db.run("DELETE FROM archive_steps WHERE user_id = ? AND digest = ?", [owner_id, digest])


def _insert_sql(table: str, names: tuple[str, ...]) -> str:
    listed = '", "'.join(names)
    return f'INSERT INTO {table} ("{listed}") VALUES ({", ".join("?" * len(names))})'


def _stream(sql: str, owner_id: int) -> Iterator[Row]:
    cursor = db.connection().execute(sql, {"user_id": owner_id})
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)
