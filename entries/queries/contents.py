"""What a finished snapshot found: stored whole, or as its few differences from a base.

The base is an earlier snapshot of the address with the same pictures, and holds those for both.
Differences are never from one another, so reading takes one step however often a page was fetched.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import db
from entries.queries import edits
from models import Link

# Bytes of differences, past which a snapshot is stored whole and becomes the next one's base.
# Every later refresh repeats them, so this also bounds what an unchanged one stores.
MAX_DIFFERENCE = 1000
_LINK_OVERHEAD = 24  # A row's bytes besides its texts.
# A value for `link_bytes` in a statement on `snapshots`.
LINK_BYTES = f"""(SELECT total({_LINK_OVERHEAD} + length(CAST(l.url || text || places AS BLOB)))
    FROM snapshot_links l WHERE snapshot_id = snapshots.id)"""
_encode = json.JSONEncoder(check_circular=False).encode

LinkRow = tuple[int, int, str, str, str, int, str]  # The columns of `snapshot_links`.


class Texts(NamedTuple):
    found: str | None
    share_facts: str | None
    rendered: str | None


def store(
    snapshot_id: int, texts: Texts, links: Sequence[Link], image_ids: Collection[int]
) -> tuple[int | None, str | None]:
    """Store a snapshot's rows in other tables, and return the `base_id` and `found` of its own."""
    rows: list[LinkRow] = [  # Plain types, which sqlite3 binds without looking for an adapter.
        (snapshot_id, position, it.url, it.text, str(it.kind), int(it.internal), _encode(it.places))
        for position, it in enumerate(links)
    ]
    base_id = _candidate(snapshot_id)
    if base_id and (small := _difference(base_id, texts, rows, image_ids)):
        (texts, rows), image_ids = small, ()
    else:
        base_id = None
    db.run_many("INSERT INTO snapshot_links VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    db.run_many(
        "INSERT INTO snapshot_images VALUES (?, ?)", [(snapshot_id, each) for each in image_ids]
    )
    db.run(
        "INSERT INTO snapshot_content (snapshot_id, share_facts, rendered) VALUES (?, ?, ?)",
        [snapshot_id, texts.share_facts, texts.rendered],
    )
    return base_id, texts.found


def measure(snapshot_id: int) -> None:
    """Count a snapshot's rows towards its holders' storage, once they have all been imported."""
    db.run(f"UPDATE snapshots SET link_bytes = {LINK_BYTES} WHERE id = ?", [snapshot_id])


def select(name: str, condition: str) -> str:
    """A query for one of the `Texts` of the snapshots `s`. `whole` reads its rows."""
    own, base = ("s", "base") if name == "found" else ("content", "base_content")
    return f"""SELECT s.id, s.base_id, {own}.{name} AS own, {base}.{name} AS base FROM snapshots s
        LEFT JOIN snapshots base ON base.id = s.base_id
        LEFT JOIN snapshot_content content ON content.snapshot_id = s.id
        LEFT JOIN snapshot_content base_content ON base_content.snapshot_id = s.base_id
        WHERE {condition}"""


def whole(base_id: int | None, own: str | None, base: str | None) -> str | None:
    return own if base_id is None else edits.apply(base, own)


def text(snapshot_id: int | None, name: str) -> str | None:
    """One of a snapshot's `Texts`, whole."""
    row = db.row(select(name, "s.id = ?"), [snapshot_id])
    return None if row is None else whole(*row[1:])


def share_facts(snapshot_ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    """Each snapshot's share facts, by its id. Those that have none are left out."""
    sql = select("share_facts", "s.id IN (SELECT value FROM json_each(?))")
    found = db.rows(sql, [db.array(snapshot_ids)])
    return {row[0]: facts for row in found if (facts := json.loads(whole(*row[1:]) or "{}"))}


def _candidate(snapshot_id: int) -> int | None:
    """The base of the requester's last snapshot of the address, or of one that its entry shows."""
    base_id: int | None = db.value(
        """SELECT ifnull(last.base_id, last.id) FROM snapshots s CROSS JOIN snapshots last
           WHERE s.id = :id AND last.url = s.url AND last.status = 'ready'
             AND last.language = s.language AND last.screenshot = s.screenshot
             AND (last.requested_by = s.requested_by AND last.render = s.render
                  OR last.id IN (SELECT snapshot_id FROM entries WHERE latest_id = :id))
           ORDER BY last.fetched_at DESC LIMIT 1""",
        {"id": snapshot_id},
    )
    return base_id


def _difference(
    base_id: int, texts: Texts, rows: list[LinkRow], image_ids: Collection[int]
) -> tuple[Texts, list[LinkRow]] | None:
    """What would have to be stored beside this base, unless that is too much."""
    count = db.value("SELECT count(*) FROM snapshot_links WHERE snapshot_id = ?", [base_id])
    pictures = db.column("SELECT image_id FROM snapshot_images WHERE snapshot_id = ?", [base_id])
    if count != len(rows) or set(pictures) != set(image_ids):
        return None
    edited = [edits.between(text(base_id, name), new) for name, new in texts._asdict().items()]
    size, changed = sum(map(len, edited)), []
    for old, new in zip(_link_rows(base_id), rows, strict=True):
        if old[0] != new[1]:  # An archive may have left gaps.
            return None
        if old != new[1:]:
            changed.append(new)
            size += _LINK_OVERHEAD + len(f"{new[2]}{new[3]}{new[6]}".encode())
            if size > MAX_DIFFERENCE:
                break
    return (Texts(*edited), changed) if size <= MAX_DIFFERENCE else None


def _link_rows(snapshot_id: int) -> Iterator[tuple[Any, ...]]:
    """Read in pieces, so that a long list is not in memory twice and a changed one ends early."""
    sql = """SELECT position, url, text, kind, internal, places FROM snapshot_links
             WHERE snapshot_id = ? AND position > ? ORDER BY position LIMIT 500"""
    after = -1
    while found := db.rows(sql, [snapshot_id, after]):
        yield from map(tuple, found)
        after = found[-1][0]
