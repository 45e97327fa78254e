"""The outbox: an alert's deliveries are written with it, and stay until a receiver has it."""

from collections.abc import Iterable
from dataclasses import dataclass

import db
from models import Channel
from monitors.queries.alerts import delivery_of
from monitors.records import Delivery

_ADDRESS = """CASE channel
    WHEN 'webhook' THEN iif(m.watch OR NOT s.own_channels, o.webhook_url,
                            ifnull(m.webhook_url, s.webhook_url))
    WHEN 'apprise' THEN iif(m.watch OR NOT s.own_channels, o.apprise_url,
                            ifnull(m.apprise_url, s.apprise_url)) END"""

# Deliveries to one receiver share a queue.
_PENDING = f"""WITH pending AS (
    SELECT *, user_id || ' ' || receiver AS queue FROM (
        SELECT d.*, a.user_id, a.created_at, channel || ' ' || ifnull({_ADDRESS}, '') AS receiver
        FROM deliveries d INDEXED BY deliveries_due JOIN alerts a ON a.id = alert_id
        LEFT JOIN monitors m ON m.id = monitor_id LEFT JOIN alert_subjects s ON s.id = subject_id
        LEFT JOIN alert_settings o ON o.user_id = a.user_id
        WHERE due_at IS NOT NULL))"""
_SAME_QUEUE = "queue = (SELECT queue FROM pending WHERE id = :id)"

# The monitors and subjects that send to the receiver of a failure `f`, or the default channels.
_SENDS_THERE = """user_id = f.user_id AND CASE f.channel WHEN 'email' THEN email
    WHEN 'webhook' THEN webhook_url = f.address ELSE apprise_url = f.address END"""
_USED_ON_PAGE = f"""coalesce(
    (SELECT '/app/monitors/' || id FROM monitors WHERE watch = 0 AND {_SENDS_THERE}),
    (SELECT path FROM alert_subjects WHERE own_channels AND {_SENDS_THERE}),
    (SELECT '/app/alerts/settings' FROM alert_settings WHERE {_SENDS_THERE}))"""


@dataclass(frozen=True, slots=True)
class ChannelFailure:
    """A receiver whose latest delivery or test failed."""

    channel: str
    address: str
    error: str
    path: str  # A page on which it is set.


def add(alert_id: int, channels: Iterable[Channel], now: float) -> None:
    db.run_many(
        "INSERT INTO deliveries (alert_id, channel, due_at, scheduled_at) VALUES (?, ?, ?, ?)",
        [(alert_id, channel, now, now) for channel in channels],
    )


def get(delivery_id: int) -> Delivery | None:
    row = db.row("SELECT * FROM deliveries WHERE id = ?", [delivery_id])
    return None if row is None else delivery_of(row)


def due(now: float) -> list[db.Row]:
    """The id, owner and receiver of the oldest in each queue in which any is due."""
    is_due = "due_at <= :now OR scheduled_at > :now"  # Or the clock was set back.
    anything = f"SELECT 1 FROM deliveries WHERE due_at IS NOT NULL AND ({is_due}) LIMIT 1"
    if not db.value(anything, {"now": now}):
        return []
    return db.rows(
        f"""{_PENDING} SELECT min(id), user_id, receiver FROM pending
            GROUP BY queue HAVING sum({is_due}) ORDER BY 1""",
        {"now": now},
    )


def succeed(delivery_id: int, now: float) -> None:
    """Finish a delivery, and give up the rejected ones that it has overtaken."""
    db.run(
        f"""{_PENDING} UPDATE deliveries SET due_at = NULL, attempts = attempts + 1 WHERE id IN (
                SELECT id FROM pending WHERE id < :id AND rejected AND {_SAME_QUEUE})""",
        {"id": delivery_id},
    )
    db.run(
        """UPDATE deliveries SET attempts = attempts + 1, due_at = NULL, delivered_at = ?,
               error = NULL WHERE id = ?""",
        [now, delivery_id],
    )


def cancel(delivery_id: int, error: str) -> None:
    db.run(
        "UPDATE deliveries SET attempts = attempts + 1, due_at = NULL, error = ? WHERE id = ?",
        [error, delivery_id],
    )


def set_rejected(delivery_id: int, error: str) -> None:
    db.run("UPDATE deliveries SET rejected = 1, error = ? WHERE id = ?", [error, delivery_id])


def next_not_rejected(delivery_id: int) -> int | None:
    sql = f"{_PENDING} SELECT min(id) FROM pending WHERE NOT rejected AND {_SAME_QUEUE}"
    found: int | None = db.value(sql, {"id": delivery_id})
    return found


def postpone_queue(
    delivery_id: int, error: str, now: float, *, wait: float, max_age: float, min_attempts: int
) -> None:
    """Count a failure against a delivery and those behind it, and give up the ones too old."""
    db.run(
        f"""{_PENDING} UPDATE deliveries
            SET attempts = p.attempts + 1, error = :error, scheduled_at = :now,
                due_at = iif(p.created_at <= :old AND p.attempts >= :attempts, NULL, :now + :wait)
            FROM pending p
            WHERE p.id = deliveries.id AND {_SAME_QUEUE}""",
        {"id": delivery_id, "error": error, "now": now, "wait": wait}
        | {"old": now - max_age, "attempts": min_attempts},
    )


def bring_forward(user_id: int, receivers: Iterable[tuple[Channel, str]], now: float) -> None:
    """Bring forward what waits for these channels and addresses."""
    db.run(
        f"""{_PENDING} UPDATE deliveries SET due_at = :now WHERE id IN (
                SELECT id FROM pending WHERE user_id = :user AND due_at > :now
                AND receiver IN (SELECT value FROM json_each(:receivers)))""",
        {"user": user_id, "receivers": db.array(map(" ".join, receivers)), "now": now},
    )


def retry(alert_id: int, now: float) -> None:
    db.run(
        "UPDATE deliveries SET due_at = ? WHERE alert_id = ? AND delivered_at IS NULL",
        [now, alert_id],
    )


def set_failure(user_id: int, channel: Channel, address: str, error: str | None) -> bool:
    """Note a receiver's failure, or with None its success. Returns whether there was either."""
    where = "user_id = :user AND channel = :channel AND address = :address"
    params = {"user": user_id, "channel": channel, "address": address, "error": error}
    if error is None:
        return bool(db.run(f"DELETE FROM channel_failures WHERE {where}", params))
    unused = f"DELETE FROM channel_failures AS f WHERE user_id = :user AND {_USED_ON_PAGE} IS NULL"
    db.run(unused, params)
    db.run(
        """REPLACE INTO channel_failures SELECT id, :channel, :address, :error
           FROM users WHERE id = :user""",
        params,
    )
    return True


def failures(user_id: int) -> list[ChannelFailure]:
    """Return the failing receivers that an owner still uses."""
    found = db.rows(
        f"""SELECT channel, address, error, {_USED_ON_PAGE} AS path
            FROM channel_failures f WHERE user_id = ?""",
        [user_id],
    )
    return [ChannelFailure(*row) for row in found if row["path"]]
