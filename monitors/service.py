"""Creating, changing, reading and running monitors, and the watches of short URLs."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import db
import urls
from accounts import permissions, plans, quotas
from accounts.permissions import CHANGE, READ, Action
from entries import service as entry_service
from entries.queries import entries
from entries.queries.snapshots import Priority
from linkchecks import queries as link_queries
from models import DAY, HOUR, MINUTE, Entry, Refusal, ShortUrl, Status, User, Window, iso
from monitors import alerts, rules, runs, watches
from monitors.queries import deliveries, history, monitors
from monitors.records import Monitor, MonitorState, Rule, RuleKind
from runtime import dispatcher, events
from stats import rollups
from web import spreadsheet

DEFAULT_RULES = (Rule(RuleKind.DOWN),)

CSV_HEADER = ("selector", "first_seen", "last_seen", "runs", "text", "number")
_CSV_CHUNK = 500


def get(user: User, monitor_id: int, action: Action = READ) -> Monitor:
    found = monitors.by_id(monitor_id)
    found = permissions.require(user, None if found and found.watch else found, action, "monitor")
    return _as_seen_by(user, found)


def page(user: User, window: Window, **filters: Any) -> tuple[list[Monitor], int]:
    """Return a page of monitors and their total. The filters are `entry_id` and `state`."""
    owner_id, stopped = permissions.owner_id(user, READ), bool(runs.why_none_runs(user))
    found, total = monitors.page(owner_id, window, stopped=stopped, **filters)
    return [_as_seen_by(user, monitor) for monitor in found], total


def count_by_state(user: User) -> dict[MonitorState, int]:
    stopped = bool(runs.why_none_runs(user))
    return monitors.count_by_state(permissions.owner_id(user, READ), stopped=stopped)


def _as_seen_by(user: User, monitor: Monitor) -> Monitor:
    channels = alerts.channels_as_seen_by(user, monitor.channels)
    return replace(_unless_stopped(monitor, user), channels=channels)


def _unless_stopped(monitor: Monitor, user: User) -> Monitor:
    """Being stopped is not stored, as plans also change with the settings."""
    reason = runs.why_not_running(monitor, user)
    return replace(monitor, state=MonitorState.STOPPED, note=reason) if reason else monitor


def latest_runs(
    found: list[Monitor], limit: int = history.MAX_RUNS
) -> dict[int, list[history.RunGroup]]:
    return history.runs((monitor.id for monitor in found), limit)


def latest_values(
    monitor: Monitor, window: Window, source: str | None = None
) -> tuple[list[history.Value], int]:
    return history.values(monitor.id, window, source)


def ignored_links(monitor: Monitor) -> set[str]:
    return set(link_queries.ignored(monitor.entry_id))


def is_one_time(user: User, url: str) -> bool:
    entry = find_entry(user, url)
    return entry is not None and entry.one_time


def create(user: User, typed_url: str, origin: str, **wanted: Any) -> Monitor:
    """Monitor a URL, starting now. `wanted` holds values loaded by `MonitorChangeSchema`."""
    quotas.require(user, "monitor")
    url = urls.accept(typed_url)
    every = max(HOUR, plans.for_user(user).monitor_interval or 0)
    values = allowed(user, {"every": every, "rules": DEFAULT_RULES} | wanted)
    with db.transaction():
        quotas.reserve(user, "monitors")
        owner_id = permissions.owner_id(user, CHANGE)
        monitor_id = monitors.add(owner_id, _entry_for(user, url), time.time())
        return _store(user, monitor_id, origin, values)


def change(user: User, monitor_id: int, origin: str, **wanted: Any) -> Monitor:
    """Change a monitor. `wanted` holds values loaded by `MonitorChangeSchema`."""
    values, now = allowed(user, wanted), time.time()
    with db.transaction():
        monitor = get(user, monitor_id, CHANGE)
        if values.get("every", monitor.every) != monitor.every and monitor.last_run_at:
            values["next_run_at"] = runs.next_scheduled(monitor.id, values["every"], now)
        if "rules" in values:
            # Drop the memory of removed rules, and run at once to give new ones a baseline.
            keys = {rule.key for rule in values["rules"]}
            gone = {rule.key for rule in monitor.rules} - keys
            values["memory"] = {k: known for k, known in monitor.memory.items() if k not in gone}
            if keys - {rule.key for rule in monitor.rules}:
                values["next_run_at"] = now
            if monitor.memory.get("up", monitor.state in (MonitorState.OK, MonitorState.FAILING)):
                state, note = rules.state_while_up(values["rules"], values["memory"])
                values |= {"state": state, "note": note}
        changed = _store(user, monitor_id, origin, values)
        if not values.keys().isdisjoint(("webhook_url", "apprise_url")):
            deliveries.bring_forward(monitor.user_id, changed.channels.receivers.items(), now)
        events.publish(monitor.user_id, "channels")
        return changed


def delete(user: User, monitor_id: int) -> None:
    monitor = get(user, monitor_id, CHANGE)
    monitors.delete(monitor.id)
    events.publish(monitor.user_id, monitor.topic)
    events.publish(monitor.user_id, "alerts")


def run_now(user: User, monitor_id: int) -> Monitor:
    """Request a run, even if the monitor is paused."""
    monitor = get(user, monitor_id, CHANGE)
    _request_run(user, monitor)
    return monitor


def watch_of(short_url: ShortUrl) -> Monitor | None:
    return monitors.watch_of(short_url.entry_id) if short_url.watched else None


def rule_watches(short_url: ShortUrl) -> dict[str, Monitor]:
    """The watches of what a short URL's rules lead to, by address."""
    return {watch.url: watch for watch in monitors.watches_of_rules(short_url.id)}


def check_target(user: User, short_url: ShortUrl) -> list[Monitor]:
    """Check a watched short URL's target now, and those of its rules."""
    main = watch_of(permissions.require(user, short_url, CHANGE, "short URL"))
    found = {it.id: it for it in (main, *rule_watches(short_url).values()) if it}
    if not found:
        reason = "may work only once" if short_url.one_time else "is not watched"
        raise Refusal(
            "not_watched", f"This short URL's target {reason}, so it is not checked.", 409
        )
    for each in found.values():
        _request_run(user, each)
    return list(found.values())


def end_fallback(user: User, short_url: ShortUrl) -> None:
    """Send visitors back to a target that we cannot check, and that its owner knows to work."""
    watch = watch_of(permissions.require(user, short_url, CHANGE, "short URL"))
    if not (watch and short_url.active_fallback):
        raise Refusal("no_fallback", "This short URL's visitors already go to its target.", 409)
    if watch.state is MonitorState.DOWN:
        message = "The target is still down. To send visitors there anyway, remove the fallback."
        raise Refusal("target_down", message, 409)
    with db.transaction():
        watches.end_fallback(watch)


def broken_targets(user: User, window: Window) -> tuple[list[monitors.BrokenTarget], int]:
    rollups.flush([])
    return db.slow(monitors.broken_targets, permissions.owner_id(user, READ), window, time.time())


def count_broken_targets(user: User) -> int:
    return monitors.count_broken_targets(permissions.owner_id(user, READ), time.time())


def is_running(monitor: Monitor) -> bool:
    return monitor.due(time.time())


def wait_for_run(monitor: Monitor, seconds: float) -> bool:
    """Wait until no run is due or under way. Returns False on a timeout."""

    def ended() -> bool:
        current = monitors.by_id(monitor.id)
        return current is None or not is_running(current)

    return events.wait(monitor.user_id, [monitor.topic], ended, seconds)


def _request_run(user: User, monitor: Monitor) -> None:
    quotas.require(user, "monitor")
    if reason := runs.why_not_running(monitor, user):
        raise Refusal("cannot_run", reason, 409)
    monitors.update(monitor.id, wanted=monitor.wanted + 1)
    dispatcher.wake()
    events.publish(monitor.user_id, monitor.topic)


def _entry_for(user: User, url: str) -> int:
    """Return the id of the URL's entry. A new entry's preview is queued as batch work."""
    entry = find_entry(user, url)
    one_time = entry is not None and entry.one_time
    if entry is None or entry.deleted_at:
        entry = entry_service.save(user, url)
    if entry.status is Status.SAVED and not one_time:
        entry_service.fetch(user, entry, priority=Priority.BATCH)
    return entry.id


def allowed(user: User, wanted: Mapping[str, Any]) -> dict[str, Any]:
    """Check what depends on the user: the interval, which plans limit, and the channels."""
    if "every" in wanted:
        quotas.require_interval(user, wanted["every"])
        if not MINUTE <= wanted["every"] <= 31 * DAY:
            message = "A monitor runs every 60 to 2,678,400 seconds: from a minute to 31 days."
            raise Refusal("interval_invalid", message)
    return alerts.allowed_channels(user, wanted)


def find_entry(user: User, url: str) -> Entry | None:
    entry_id = entries.id_of(permissions.owner_id(user, READ), url)
    return entry_service.get(user, entry_id) if entry_id else None


def _store(user: User, monitor_id: int, origin: str, values: Mapping[str, Any]) -> Monitor:
    monitors.update(monitor_id, **values)
    alerts.save_origin(user, origin)
    monitor = get(user, monitor_id)
    dispatcher.wake()
    events.publish(monitor.user_id, monitor.topic)
    return monitor


def values_csv(monitor_id: int) -> Iterator[str]:
    return spreadsheet.write(CSV_HEADER, _csv_rows(monitor_id))


def _csv_rows(monitor_id: int) -> Iterator[tuple[str, str, str, int, str | None, float | None]]:
    last_id = 0
    while found := history.values_after(monitor_id, last_id, _CSV_CHUNK):
        last_id = found[-1][0]
        for _, value in found:
            times = iso(value.first_at), iso(value.last_at)
            yield value.source, *times, value.runs, value.text, value.number
