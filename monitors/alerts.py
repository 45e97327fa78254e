"""Listing and marking alerts, and setting and testing their channels."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import urls
from accounts import permissions, quotas
from accounts.permissions import CHANGE, MANAGE, READ, Action
from models import Channel, Channels, Refusal, User, Window
from monitors import delivery, sending
from monitors.queries import alerts, deliveries
from monitors.records import Alert, Monitor
from runtime import dispatcher, events

TEST_MESSAGE = "This is a test from Linkloupe. Alerts will arrive here in the same way."


def get(user: User, alert_id: int, action: Action = READ) -> Alert:
    return _as_seen_by(user, permissions.require(user, alerts.by_id(alert_id), action, "alert"))


def page(user: User, window: Window, **filters: Any) -> tuple[list[Alert], int]:
    """Return a page of alerts and their total. The filters are `unread` and `monitor_id`."""
    found, total = alerts.page(permissions.owner_id(user, READ), window, **filters)
    return [_as_seen_by(user, each) for each in found], total


def _as_seen_by(user: User, alert: Alert) -> Alert:
    """A delivery's error may name its receiver."""
    if permissions.may_change(user):
        return alert
    sent = [replace(it, error=it.error and "Editors can see why.") for it in alert.deliveries]
    return replace(alert, deliveries=tuple(sent))


def channels_as_seen_by(user: User, channels: Channels) -> Channels:
    if permissions.may_change(user):
        return channels
    return replace(
        channels,
        webhook_url=channels.webhook_url and permissions.HIDDEN,
        apprise_url=channels.apprise_url and permissions.HIDDEN,
    )


def count_unread(user: User) -> int:
    return alerts.count_unread(permissions.owner_id(user, READ))


def channel_failures(user: User) -> list[deliveries.ChannelFailure]:
    """A viewer gets none, as each holds its receiver's address."""
    return deliveries.failures(user.id) if permissions.may_change(user) else []


def mark(user: User, alert_id: int, read: bool) -> Alert:
    alert = get(user, alert_id, CHANGE)
    alerts.set_read(alert.id, (alert.read_at or time.time()) if read else None)
    events.publish(alert.user_id, "alerts")
    return get(user, alert_id)


def read_all(user: User, up_to_id: int) -> None:
    """Mark alerts as read up to an id, so that newer ones stay unread."""
    owner_id = permissions.owner_id(user, CHANGE)
    alerts.read_all(owner_id, up_to_id, time.time())
    events.publish(owner_id, "alerts")


def retry(user: User, alert_id: int) -> Alert:
    deliveries.retry(get(user, alert_id, CHANGE).id, time.time())
    dispatcher.wake()
    return get(user, alert_id)


def send_test(user: User, monitor: Monitor | None, origin: str) -> dict[Channel, str | None]:
    """Send a test to a monitor's channels or the short URLs', and return each one's error."""
    quotas.require(user, "monitor")
    channels = monitor.channels if monitor else watch_channels(user)
    chosen, now = channels.receivers, time.time()
    if not chosen:
        raise Refusal("no_channel", "There is nowhere to send it. Save a webhook or email first.")
    save_origin(user, origin)
    alert = Alert(0, user.id, None, None, origin, None, "test", TEST_MESSAGE, {}, now)
    if monitor:
        alert = replace(alert, monitor_id=monitor.id, entry_id=monitor.entry_id)
        alert = replace(alert, url=monitor.url, title=monitor.title)
        alert = replace(alert, path=f"/app/monitors/{monitor.id}")
    failures = {channel: delivery.send(alert, channel, channels, user, now) for channel in chosen}
    _bring_forward(user, [(channel, to) for channel, to in chosen.items() if not failures[channel]])
    return {channel: str(failure) if failure else None for channel, failure in failures.items()}


def set_watch_channels(user: User, origin: str, **wanted: Any) -> None:
    quotas.require(user, "monitor")
    values = allowed_channels(user, wanted)
    alerts.change_settings(permissions.owner_id(user, CHANGE), origin=origin.rstrip("/"), **values)
    _bring_forward(user, watch_channels(user).receivers.items())


def _bring_forward(user: User, receivers: Iterable[tuple[Channel, str]]) -> None:
    owner_id = permissions.owner_id(user, CHANGE)
    deliveries.bring_forward(owner_id, receivers, time.time())
    dispatcher.wake()
    events.publish(owner_id, "channels")


def watch_channels(user: User) -> Channels:
    return channels_as_seen_by(user, delivery.default_channels(user))


def webhook_secret(user: User) -> str:
    return alerts.settings(user.id).secret if permissions.may_change(user) else permissions.HIDDEN


def renew_secret(user: User) -> None:
    alerts.change_settings(permissions.owner_id(user, MANAGE), secret=alerts.new_secret())


def save_origin(user: User, origin: str) -> None:
    """Store the address that the user reached us at, for the links in alerts."""
    alerts.change_settings(permissions.owner_id(user, CHANGE), origin=origin.rstrip("/"))


def allowed_channels(user: User, values: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse channels that this user may not use, and return `values` with `email` as a flag."""
    if email := values.get("email"):
        if isinstance(email, str) and email.lower() != (user.email or "").lower():
            message = "Alerts go only to your account's own address: give true or false as email."
            raise Refusal("email_not_own", message)
        if reason := sending.why_no_email(user):
            raise Refusal("email_unavailable", reason)
    if url := values.get("apprise_url"):
        if not user.is_admin:
            raise Refusal("admin_only", "Only admins can send to Apprise URLs.", 403)
        if len(url) > urls.MAX_LENGTH or not sending.is_apprise_url(url):
            message = "Apprise does not know that URL. One looks like ntfys://host/topic."
            raise Refusal("apprise_url_invalid", message)
    return {**values, "email": bool(email)} if "email" in values else dict(values)
