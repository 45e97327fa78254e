"""Queries on alerts, and on each owner's alert settings."""

import base64
import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import db
from models import AlertSubject, Channel, Channels, NewAlert, Window
from monitors.queries.monitors import channels_of, select
from monitors.records import Alert, Delivery, Monitor

MAX_KEPT = 1000  # For each monitor or subject.


@dataclass(frozen=True, slots=True)
class Settings:
    secret: str  # Signs every webhook of the account.
    origin: str | None
    channels: Channels  # For watched short URLs, and subjects with none of their own.


def add(about: Monitor | AlertSubject, alert: NewAlert, now: float) -> int:
    column, row_id = (
        ("monitor_id", about.id)
        if isinstance(about, Monitor)
        else ("subject_id", save_subject(about))
    )
    db.run(
        f"""DELETE FROM alerts WHERE id IN (
                SELECT id FROM alerts WHERE {column} = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
        [row_id, MAX_KEPT - 1],
    )
    return db.insert(
        "alerts",
        user_id=about.user_id,
        kind=alert.kind,
        message=alert.message,
        details=json.dumps(alert.details),
        created_at=now,
        **{column: row_id},
    )


def save_subject(subject: AlertSubject) -> int:
    channels = asdict(subject.channels or Channels())
    return int(
        db.value(
            """INSERT INTO alert_subjects (user_id, key, title, path, url, own_channels,
                                           webhook_url, email, apprise_url)
               VALUES (:user_id, :key, :title, :path, :url, :own,
                       :webhook_url, :email, :apprise_url)
               ON CONFLICT DO UPDATE SET title = :title, path = :path, url = :url,
                   own_channels = :own, webhook_url = :webhook_url, email = :email,
                   apprise_url = :apprise_url
               RETURNING id""",
            asdict(subject) | channels | {"own": subject.channels is not None},
        )
    )


def delete_subject(subject: AlertSubject) -> None:
    sql = "DELETE FROM alert_subjects WHERE user_id = ? AND key = ?"
    db.run(sql, [subject.user_id, subject.key])


def move_subject(subject: AlertSubject, owner_id: int) -> None:
    sql = "UPDATE alert_subjects SET user_id = ? WHERE user_id = ? AND key = ? RETURNING id"
    for subject_id in db.column(sql, [owner_id, subject.user_id, subject.key]):
        db.run("UPDATE alerts SET user_id = ? WHERE subject_id = ?", [owner_id, subject_id])


def own_channels(alert_id: int) -> Channels | None:
    """Return the channels of an alert's monitor or subject, or None if the default ones apply."""
    row = db.row(
        """SELECT webhook_url, email, apprise_url FROM alerts a
           JOIN monitors m ON m.id = monitor_id WHERE a.id = :id AND NOT watch
           UNION ALL SELECT webhook_url, email, apprise_url FROM alerts a
           JOIN alert_subjects s ON s.id = subject_id WHERE a.id = :id AND own_channels""",
        {"id": alert_id},
    )
    return channels_of(row) if row else None


def by_id(alert_id: int) -> Alert | None:
    """Return an alert, whoever owns it."""
    return next(iter(_by_ids([alert_id])), None)


def page(
    user_id: int, window: Window, *, unread: bool = False, monitor_id: int | None = None
) -> tuple[list[Alert], int]:
    """Return a page of alerts, newest first, and their total."""
    where = "FROM alerts WHERE " + (
        "user_id = :user" if monitor_id is None else "monitor_id = :monitor AND +user_id = :user"
    )
    where += " AND read_at IS NULL" if unread else ""
    params = {"user": user_id, "monitor": monitor_id, **asdict(window)}
    ids = db.column(f"SELECT id {where} ORDER BY id DESC LIMIT :limit OFFSET :offset", params)
    return _by_ids(ids), db.value(f"SELECT count(*) {where}", params)


def count_unread(user_id: int) -> int:
    sql = "SELECT count(*) FROM alerts WHERE user_id = ? AND read_at IS NULL"
    return int(db.value(sql, [user_id]))


def monitors_in_gap(user_id: int, kind: str) -> list[int]:
    """Return the running monitors that have raised this alert of a gap, and not yet its end."""
    return db.column(
        """SELECT DISTINCT m.id FROM alerts a JOIN monitors m ON m.id = monitor_id
           WHERE a.user_id = :user AND kind = :kind AND NOT paused
           AND json_extract(memory, '$.gap.alerted') = :kind""",
        {"user": user_id, "kind": kind},
    )


def monitors_that_raised(user_id: int, alert: NewAlert) -> list[int]:
    """Return the monitors that have raised an alert of the same kind and details."""
    sql = "SELECT monitor_id FROM alerts WHERE user_id = ? AND kind = ? AND details = ?"
    return db.column(sql, [user_id, alert.kind, json.dumps(alert.details)])


def have_reached(monitor: Monitor, others: list[int]) -> bool:
    """Whether the alerts of other monitors reach the app and each of this one's receivers."""
    if not others:
        return False
    default = settings(monitor.user_id).channels
    found = select("WHERE m.id IN (SELECT value FROM json_each(?))", [db.array(others)])
    own, *theirs = [
        (default if each.watch else each.channels).receivers.items() for each in (monitor, *found)
    ]
    return all(any(receiver in each for each in theirs) for receiver in own)


def set_read(alert_id: int, read_at: float | None) -> None:
    db.update("alerts", alert_id, read_at=read_at)


def read_all(user_id: int, up_to_id: int, now: float) -> None:
    db.run(
        "UPDATE alerts SET read_at = ? WHERE user_id = ? AND read_at IS NULL AND id <= ?",
        [now, user_id, up_to_id],
    )


def settings(user_id: int) -> Settings:
    """Return an owner's alert settings, creating them on first use."""
    row = db.row("SELECT * FROM alert_settings WHERE user_id = ?", [user_id])
    if row is None:
        db.insert("alert_settings", user_id=user_id, secret=new_secret())
        return settings(user_id)
    return Settings(row["secret"], row["origin"], channels_of(row))


def change_settings(user_id: int, **values: Any) -> None:
    settings(user_id)
    db.update("alert_settings", user_id, **values)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(24)).decode()


def delivery_of(row: db.Row) -> Delivery:
    return replace(Delivery(**dict(row)), channel=Channel(row["channel"]))


def _by_ids(ids: Iterable[int]) -> list[Alert]:
    wanted = [db.array(ids)]
    sent: dict[int, list[Delivery]] = {}
    for row in db.rows(
        "SELECT * FROM deliveries WHERE alert_id IN (SELECT value FROM json_each(?))", wanted
    ):
        sent.setdefault(row["alert_id"], []).append(delivery_of(row))
    found = db.rows(
        """SELECT a.id, a.user_id, iif(m.watch, NULL, m.id) AS monitor_id, m.entry_id,
                  ifnull(s.url, e.url) AS url, coalesce(s.title, e.own_title, e.title) AS title,
                  a.kind, a.message, a.details, a.created_at, a.read_at, s.key AS subject,
                  coalesce(s.path, iif(m.watch, NULL, '/app/monitors/' || m.id), (
                      SELECT '/app/short-urls/' || id FROM short_urls
                      WHERE id = json_extract(a.details, '$.short_url_ids[0]')
                      AND user_id = a.user_id
                  ), (SELECT '/app/short-urls/' || min(id) FROM short_urls
                      WHERE entry_id = m.entry_id
                  ), '/app/alerts/' || a.id) AS path
           FROM alerts a LEFT JOIN alert_subjects s ON s.id = a.subject_id
           LEFT JOIN monitors m ON m.id = a.monitor_id LEFT JOIN entries e ON e.id = m.entry_id
           WHERE a.id IN (SELECT value FROM json_each(?)) ORDER BY a.id DESC""",
        wanted,
    )
    return [_alert(row, tuple(sent.get(row["id"], ()))) for row in found]


def _alert(row: db.Row, deliveries: tuple[Delivery, ...]) -> Alert:
    return Alert(**dict(row) | {"details": json.loads(row["details"])}, deliveries=deliveries)
