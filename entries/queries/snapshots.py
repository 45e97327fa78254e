"""Snapshots: the cache, what is waiting to be fetched, and what each fetch found."""

import json
import time
from collections.abc import Iterable
from dataclasses import asdict
from enum import IntEnum
from typing import Any

import db
import urls
from entries.queries import contents, images
from models import (
    Audit,
    Failure,
    FetchError,
    FetchOptions,
    Findings,
    ImageCopy,
    Preview,
    Refusal,
    Render,
    Snapshot,
    Status,
    User,
)

FRESH_SECONDS = 600
FAILURE_SECONDS = 60  # For which a lasting failure answers for a preview.
MAX_RETRY_WAIT = 20

# A time further ahead than any retry was written before the clock was set back.
_DUE = f"fetched_at IS NULL AND due_at NOT BETWEEN :now + 0.001 AND :now + {MAX_RETRY_WAIT}"
_SAME = """url = :url AND scope = :scope AND render = :render
    AND language = :language AND screenshot = :screenshot"""
_SELECT = """
    SELECT *, (SELECT found FROM snapshots WHERE id = s.base_id) AS base_found,
           (SELECT found FROM snapshot_drafts WHERE snapshot_id = s.id) AS draft
    FROM snapshots s"""
# Apart, as each status has an index of its own.
_LATEST = f"""
    {_SELECT}
    WHERE {_SAME} AND status = 'ready' AND fetched_at BETWEEN :now - {FRESH_SECONDS} AND :now
      AND NOT EXISTS (SELECT 1 FROM snapshots
                      WHERE url = :url AND scope = :scope AND language = :language
                        AND status = 'failed' AND fetched_at >= s.fetched_at)
    UNION ALL
    {_SELECT}
    WHERE {_SAME} AND status = 'failed' AND fetched_at BETWEEN :now - {FAILURE_SECONDS} AND :now
    ORDER BY fetched_at DESC LIMIT 1"""
_OUR_FAULTS = ("internal", "interrupted", "disk_full", "proxy", "quota_exceeded")


class Priority(IntEnum):
    """Who waits for a fetch, which decides its job. Of several requests, the lowest counts."""

    LIVE = 0  # A person or a program that asked for this page.
    CARD = 1  # A new short URL, or a crawler that visits one.
    BATCH = 2  # Nobody.


def get(snapshot_id: int) -> Snapshot | None:
    row = db.row(f"{_SELECT} WHERE id = ?", [snapshot_id])
    return None if row is None else _snapshot(row)


def latest_of(entry_id: int) -> Snapshot | None:
    row = db.row(
        f"{_SELECT} WHERE id = (SELECT latest_id FROM entries WHERE id = ?)",
        [entry_id],
    )
    return None if row is None else _snapshot(row)


def by_ids(ids: Iterable[int | None]) -> dict[int, Snapshot]:
    found = db.rows(f"{_SELECT} WHERE id IN (SELECT value FROM json_each(?))", [db.array(ids)])
    return {row["id"]: _snapshot(row) for row in found}


def share_facts(snapshot_id: int) -> dict[str, Any]:
    return contents.share_facts([snapshot_id]).get(snapshot_id, {})


def rendered_html(snapshot_id: int) -> str | None:
    return contents.text(snapshot_id, "rendered")


def request(
    user: User, url: str, render: Render, *, reuse: bool = True, priority: Priority = Priority.LIVE
) -> int:
    """The id of a fresh snapshot, of the fetch in flight, or of a new one that is due."""
    options = FetchOptions(render)
    found = reusable(user, url, options) if reuse else None
    if found and found.status is Status.READY:
        return found.id
    return start(user, url, options, priority)


def reusable(user: User, url: str, options: FetchOptions) -> Snapshot | None:
    """The fetch that someone is waiting for, a lasting failure of just now, or a fresh snapshot.

    A snapshot is no longer fresh once a later fetch has failed, or while one is under way.
    """
    key = _key(user, url, options) | {"now": time.time()}
    if row := db.row(f"{_SELECT} WHERE {_SAME} AND fetched_at IS NULL", key):
        return _snapshot(row) if row["priority"] == Priority.LIVE else None
    row = db.row(_LATEST, key)
    return _snapshot(row) if row and (row["status"] == Status.READY or row["lasting"]) else None


def start(user: User, url: str, options: FetchOptions, priority: Priority = Priority.LIVE) -> int:
    """The id of the fetch in flight, or of a new one that is due."""
    if not urls.is_web(url):  # A short URL's target may have another scheme.
        raise Refusal("url_scheme", "Only http and https addresses can be fetched.")
    more = {"user": user.id, "priority": priority, "host": urls.site(url), "now": time.time()}
    return int(
        db.value(
            """INSERT INTO snapshots (url, scope, render, language, screenshot,
                                      requested_by, status, priority, host, created_at, due_at)
               VALUES (:url, :scope, :render, :language, :screenshot,
                       :user, 'queued', :priority, :host, :now, 0)
               ON CONFLICT (url, scope, render, language, screenshot) WHERE fetched_at IS NULL
               DO UPDATE SET priority = min(priority, :priority)
               RETURNING id""",
            _key(user, url, options) | more,
        )
    )


def _key(user: User, url: str, options: FetchOptions) -> dict[str, Any]:
    return {"url": url, "scope": 0 if user.shares_cache else user.id, **options._asdict()}


def due(priority: Priority, now: float) -> list[db.Row]:
    """The id, owner and host of each unfinished snapshot, unless it waits for a retry."""
    return db.rows(
        f"SELECT id, requested_by, host FROM snapshots WHERE priority = :priority AND {_DUE}",
        {"priority": priority, "now": now},
    )


def count_unfinished(now: float) -> db.Row:
    """How many wait for a retry, how many wait in batches, and how many are under way."""
    return db.rows(
        f"""SELECT count(*) FILTER (WHERE NOT ({_DUE})) AS scheduled,
                   count(*) FILTER (WHERE status = 'queued' AND priority = :batch) AS backlog,
                   count(*) FILTER (WHERE status != 'queued') AS fetching
            FROM snapshots WHERE fetched_at IS NULL""",
        {"batch": Priority.BATCH, "now": now},
    )[0]


def priority_of(snapshot_id: int) -> Priority | None:
    found = db.value("SELECT priority FROM snapshots WHERE id = ?", [snapshot_id])
    return None if found is None else Priority(found)


def status_of(snapshot_id: int) -> Status | None:
    found = db.value("SELECT status FROM snapshots WHERE id = ?", [snapshot_id])
    return None if found is None else Status(found)


def claim(snapshot_id: int, now: float) -> Snapshot | None:
    """Start an attempt at a snapshot that is due, or whose last attempt was cut off."""
    row = db.row(
        f"""UPDATE snapshots SET status = 'fetching', attempts = attempts + 1, started_at = :now
            WHERE id = :id AND {_DUE} RETURNING *, NULL AS base_found, NULL AS draft""",
        {"id": snapshot_id, "now": now},
    )
    return None if row is None else _snapshot(row)


def set_status(snapshot_id: int, status: Status) -> None:
    db.run("UPDATE snapshots SET status = ? WHERE id = ?", [status, snapshot_id])


def set_text(snapshot_id: int, findings: Findings) -> None:
    """Store the preview of a fetch that is still running."""
    found = {"preview": asdict(findings.preview), "content_type": findings.content_type}
    if db.run("UPDATE snapshots SET final_url = ? WHERE id = ?", [findings.final_url, snapshot_id]):
        db.run("REPLACE INTO snapshot_drafts VALUES (?, ?)", [snapshot_id, json.dumps(found)])


def put_back(snapshot_id: int, due_at: float) -> None:
    db.update("snapshots", snapshot_id, status=Status.QUEUED, due_at=due_at)


def fail(snapshot_id: int, error: FetchError) -> None:
    _drop_draft(snapshot_id)
    db.update(
        "snapshots",
        snapshot_id,
        status=Status.FAILED,
        fetched_at=time.time(),
        http_status=error.http_status,
        failure_code=error.code,
        failure_error=error.message,
        lasting=not error.transient and error.code not in _OUR_FAULTS,
        final_url=None,
        found=None,
    )


def finish(snapshot_id: int, findings: Findings) -> None:
    """Store what a fetch found, unless its snapshot was purged meanwhile."""
    with db.transaction():
        if not db.value("SELECT 1 FROM snapshots WHERE id = ?", [snapshot_id]):
            return
        _drop_draft(snapshot_id)
        found, image_ids = _store_pictures(findings)
        texts = contents.Texts(
            json.dumps(found), json.dumps(findings.share_facts), findings.rendered
        )
        base_id, stored = contents.store(snapshot_id, texts, findings.links, image_ids)
        db.run(
            f"""UPDATE snapshots SET status = 'ready', fetched_at = :now, final_url = :url,
                   http_status = :status, link_count = :links, rendered = :rendered,
                   found = :found, base_id = :base, link_bytes = {contents.LINK_BYTES}
               WHERE id = :id""",
            {
                "id": snapshot_id,
                "now": time.time(),
                "url": findings.final_url,
                "status": findings.http_status,
                "links": len(findings.links),
                "rendered": findings.rendered is not None,
                "found": stored,
                "base": base_id,
            },
        )


def free(snapshot_ids: Iterable[int]) -> None:
    """Delete those that nothing refers to, with the bases and images that only they used."""
    with db.transaction():
        for snapshot_id in snapshot_ids:
            base_id = db.value("SELECT base_id FROM snapshots WHERE id = ?", [snapshot_id])
            image_ids = db.column(
                "SELECT image_id FROM snapshot_images WHERE snapshot_id = ?", [snapshot_id]
            )
            if db.delete_unreferenced("snapshots", snapshot_id):
                free([base_id] if base_id else [])
                images.free(image_ids)


def _drop_draft(snapshot_id: int) -> None:
    db.run("DELETE FROM snapshot_drafts WHERE snapshot_id = ?", [snapshot_id])


def _store_pictures(findings: Findings) -> tuple[dict[str, Any], set[int]]:
    """Store the pictures, and give the snapshot's `found` value that names them, and their ids."""
    saved = [images.save(picture) for picture in findings.pictures]
    icon = images.save(findings.icon) if findings.icon else None
    screenshot = images.save(findings.screenshot) if findings.screenshot else None
    found = {
        "preview": asdict(findings.preview),
        "audit": asdict(findings.audit) if findings.audit else None,
        "images": [asdict(copy) for _, copy in saved],
        "icon": asdict(icon[1]) if icon else None,
        "notices": findings.notices,
        "content_type": findings.content_type,
        "screenshot": asdict(screenshot[1]) if screenshot else None,
    }
    return found, {image[0] for image in (*saved, icon, screenshot) if image}


def _snapshot(row: db.Row) -> Snapshot:
    stored = contents.whole(row["base_id"], row["found"], row["base_found"])
    found = json.loads(row["draft"] or stored or "{}")
    preview, audit, icon = found.get("preview"), found.get("audit"), found.get("icon")
    screenshot = found.get("screenshot")
    return Snapshot(
        id=row["id"],
        url=row["url"],
        options=FetchOptions(Render(row["render"]), row["language"], bool(row["screenshot"])),
        status=Status(row["status"]),
        attempts=row["attempts"],
        created_at=row["created_at"],
        fetched_at=row["fetched_at"],
        final_url=row["final_url"],
        http_status=row["http_status"],
        failure=row["failure_code"] and Failure(row["failure_code"], row["failure_error"]),
        preview=preview and Preview.from_json(preview),
        audit=audit and Audit(**audit),
        images=tuple(ImageCopy(**copy) for copy in found.get("images", ())),
        icon=icon and ImageCopy(**icon),
        screenshot=screenshot and ImageCopy(**screenshot),
        content_type=found.get("content_type"),
        link_count=row["link_count"],
        rendered=bool(row["rendered"]),
        notices=tuple(found.get("notices", ())),
    )
