"""Making, changing and running monitors."""

import time
from collections.abc import Mapping
from typing import Any

import urls
from actions import alerts, entries, monitor_rules, plans
from clicks import filing
from models import HOUR, NotFound, Refusal, Status, User, Window
from monitors import runs, schedule, service
from runtime import events
from store import db, deliveries, monitors, short_urls, snapshots, watches
from store import entries as stored_entries
from store.monitors import Kind, Monitor
from store.short_urls import ShortUrl

DEFAULT_RULES = ({"kind": Kind.DOWN},)


def get(user: User, monitor_id: int) -> Monitor:
    monitor = monitors.get(user.id, monitor_id)
    if monitor is None:
        raise NotFound("monitor")
    return monitor


def create(user: User, typed_url: str, origin: str, **wanted: Any) -> Monitor:
    """Watch a URL, starting now. `wanted` is as for `change`."""
    plans.require(user, "monitor")
    url = urls.accept(typed_url)
    every = max(HOUR, plans.of(user).monitor_interval or 0)
    values = _checked(user, {"every": every, "rules": DEFAULT_RULES} | wanted)
    with db.transaction():
        plans.reserve(user, "monitors")
        monitor_id = monitors.add(user.id, _entry_for(user, url), time.time())
        return _store(user, monitor_id, origin, values)


def change(user: User, monitor_id: int, origin: str, **wanted: Any) -> Monitor:
    """`wanted` may hold every, rules, paused, webhook_url, email and apprise_url."""
    values, now = _checked(user, wanted), time.time()
    with db.transaction():
        monitor = get(user, monitor_id)
        if values.get("every", monitor.every) != monitor.every and monitor.last_run_at:
            values["next_run_at"] = schedule.regular(monitor.id, values["every"], now)
        if "rules" in values:
            # A rule that is taken away forgets, and a new one needs its baseline.
            keys = {rule.key for rule in values["rules"]}
            gone = {rule.key for rule in monitor.rules} - keys
            values["memory"] = {k: known for k, known in monitor.memory.items() if k not in gone}
            if keys - {rule.key for rule in monitor.rules}:
                values["next_run_at"] = now
        if not values.keys().isdisjoint(("webhook_url", "apprise_url")):
            deliveries.hasten(monitor.id, now)
        return _store(user, monitor_id, origin, values)


def delete(user: User, monitor_id: int) -> None:
    monitors.delete(get(user, monitor_id).id)
    events.publish(user.id, f"monitor:{monitor_id}")
    events.publish(user.id, "alerts")


def run_now(user: User, monitor_id: int) -> Monitor:
    """Also for one that is paused."""
    monitor = get(user, monitor_id)
    _ask_for_run(user, monitor)
    return monitor


def check_target(user: User, short_url: ShortUrl) -> Monitor:
    """Check a watched short URL's target now."""
    watch = watches.of_entry(short_url.entry_id) if short_url.watched else None
    if watch is None:
        reason = "may work only once" if short_url.one_time else "is not watched"
        raise Refusal(
            "not_watched", f"This short URL's target {reason}, so it is not checked.", 409
        )
    _ask_for_run(user, watch)
    return watch


def troubles(user: User, window: Window) -> tuple[list[watches.Trouble], int]:
    filing.catch_up()
    return db.slow(watches.troubles, user.id, window, time.time())


def is_running(monitor: Monitor) -> bool:
    return monitor.due(time.time())


def wait_for_run(monitor: Monitor, seconds: float) -> bool:
    """Hold on until no run is due or under way, and tell whether that came about."""

    def ended() -> bool:
        current = monitors.for_job(monitor.id)
        return current is None or not is_running(current)

    return events.wait(monitor.user_id, [monitor.topic], ended, seconds)


def _ask_for_run(user: User, monitor: Monitor) -> None:
    plans.require(user, "monitor")
    if reason := runs.hindrance(monitor, user):
        raise Refusal("cannot_run", reason, 409)
    monitors.update(monitor.id, wanted=monitor.wanted + 1)
    service.enqueue(monitor, at_once=True)
    events.publish(user.id, monitor.topic)


def _entry_for(user: User, url: str) -> int:
    """An entry that is new gets its preview, behind everyone's live work."""
    entry_id = stored_entries.id_of(user.id, url)
    entry = entries.get(user, entry_id) if entry_id else None
    if entry is None or entry.deleted_at:
        entry = entries.save(user, url)
    if entry.status is Status.SAVED and not short_urls.one_time_entries([entry.id]):
        entries.fetch(user, entry, turn=snapshots.first_turn())
    return entry.id


def _checked(user: User, wanted: Mapping[str, Any]) -> dict[str, Any]:
    values = {**wanted, **alerts.checked_channels(user, wanted)}
    if "rules" in values:
        values["rules"] = monitor_rules.checked(values["rules"])
    if "every" in values:
        plans.require_interval(user, values["every"])
        if not schedule.SHORTEST <= values["every"] <= schedule.LONGEST:
            message = "A monitor runs every 60 to 2,678,400 seconds: from a minute to 31 days."
            raise Refusal("interval_invalid", message)
    return values


def _store(user: User, monitor_id: int, origin: str, values: Mapping[str, Any]) -> Monitor:
    monitors.update(monitor_id, **values)
    alerts.note_origin(user, origin)
    monitor = get(user, monitor_id)
    if is_running(monitor):
        service.enqueue(monitor)
    events.publish(user.id, monitor.topic)
    return monitor
