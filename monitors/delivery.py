"""Storing an alert, and delivering it to its channels with retries."""

import logging
import time
from dataclasses import replace

import db
import settings
from accounts.queries import users
from extract.text import tidy
from models import DAY, HOUR, AlertSubject, Channel, Channels, NewAlert, User
from monitors import messages, sending
from monitors.messages import Message
from monitors.queries import alerts, deliveries
from monitors.records import Alert, Monitor
from runtime import alerting, dispatcher, events

log = logging.getLogger(__name__)

WAITS = (5, 15, 60, 300, 900, 1800, HOUR)  # The last one is repeated.
GIVE_UP_AFTER = 3 * DAY


@alerting.raised.connect
def raise_alert(about: Monitor | AlertSubject, alert: NewAlert, now: float | None = None) -> None:
    """Store an alert and its deliveries. Never yields, so they are committed with their cause."""
    if not (user := users.get(about.user_id)):  # The account is being erased.
        return
    now = now or time.time()
    with db.transaction():
        alert_id = alerts.add(about, alert, now)
        deliveries.add(alert_id, _channels_of(alert_id, user).receivers, now)
    dispatcher.wake()
    stored = alerts.by_id(alert_id)
    assert stored
    toast = f"{Message(stored, None).subject}. {tidy(alert.message, 120)}"
    events.publish(user.id, "alerts", toast=toast, tone=messages.label(stored).tone)


@alerting.subject_changed.connect
def _follow_subject(subject: AlertSubject) -> None:
    alerts.save_subject(subject)
    if subject.channels:
        deliveries.bring_forward(subject.user_id, subject.channels.receivers.items(), time.time())
        dispatcher.wake()
    events.publish(subject.user_id, "alerts")


@alerting.subject_deleted.connect
def _delete_subject(subject: AlertSubject) -> None:
    alerts.delete_subject(subject)
    events.publish(subject.user_id, "alerts")


@alerting.subject_moved.connect
def _move_subject(subject: AlertSubject, owner_id: int) -> None:
    alerts.move_subject(subject, owner_id)


def _channels_of(alert_id: int, user: User) -> Channels:
    return alerts.own_channels(alert_id) or default_channels(user)


def default_channels(user: User) -> Channels:
    """Return the channels for what has none of its own, without email if none can be sent."""
    channels = alerts.settings(user.id).channels
    return replace(channels, email=False) if sending.why_no_email(user) else channels


def attempt(delivery_id: int, now: float | None = None) -> None:
    """Try the first delivery in a receiver's queue, at the channel's current address.

    While the receiver rejects messages, the next new one is tried. If it takes that, the fault was
    in the earlier ones, which are given up so that they never arrive out of order.
    """
    next_id: int | None = delivery_id
    while next_id:
        next_id = _attempt(next_id, now or time.time())


def _attempt(delivery_id: int, now: float) -> int | None:
    """Try one delivery. If it is rejected, return the one to try next."""
    delivery = deliveries.get(delivery_id)
    if delivery is None or delivery.due_at is None:
        return None
    alert = alerts.by_id(delivery.alert_id)
    assert alert
    if not (user := users.get(alert.user_id)):
        deliveries.cancel(delivery_id, "The account was deleted before the alert got through.")
        return None
    channels = _channels_of(alert.id, user)
    if user.disabled or delivery.channel not in channels.receivers:
        deliveries.cancel(delivery_id, "It was switched off before the alert got through.")
    elif (failure := send(alert, delivery.channel, channels, user, now)) and not failure.partial:
        if failure.rejected:
            deliveries.set_rejected(delivery_id, str(failure))
            if following := deliveries.next_not_rejected(delivery_id):
                return following
        wait = max(WAITS[min(delivery.attempts, len(WAITS) - 1)], failure.retry_after or 0)
        deliveries.postpone_queue(
            delivery_id,
            str(failure),
            now,
            wait=min(wait, DAY),
            max_age=GIVE_UP_AFTER,
            min_attempts=len(WAITS),
        )
    else:
        deliveries.succeed(delivery_id, now)
    events.publish(user.id, "deliveries")
    return None


def send(
    alert: Alert, channel: Channel, channels: Channels, user: User, now: float
) -> sending.DeliveryError | None:
    """Make one attempt, note whether the channel works, and return the error or None."""
    failure = _send(alert, channel, channels, user, now)
    error = str(failure) if failure else None
    if deliveries.set_failure(user.id, channel, channels.receivers[channel], error):
        events.publish(user.id, "channels")
    return failure


def _send(
    alert: Alert, channel: Channel, channels: Channels, user: User, now: float
) -> sending.DeliveryError | None:
    own = alerts.settings(user.id)
    message = Message(alert, settings.get().base_url or own.origin)
    try:
        sending.send(message, channel, channels, user, own.secret, now)
    except sending.DeliveryError as failure:
        return failure
    except Exception:
        log.exception("Sending alert %d by %s failed unexpectedly", alert.id, channel)
        return sending.DeliveryError("Sending failed on our side; the log has the cause.")
    return None
