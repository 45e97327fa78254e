"""Running a monitor: check the page, apply the rules, store the result and schedule the next.

Everything is written in one transaction at the end, so a run cut off by a crash is still due.
"""

import logging
import time
from dataclasses import replace
from typing import NamedTuple

import db
from accounts import plans
from accounts.queries import users
from models import HOUR, MINUTE, NewAlert, User, Verdict
from monitors import certificates, checks, delivery, gaps, outage, rules, watches
from monitors.checks import CheckResult
from monitors.outage import Cause
from monitors.queries import history, monitors
from monitors.records import Memory, Monitor, MonitorState, RuleKind, RuleTest
from runtime import events

log = logging.getLogger(__name__)

OUTAGE_GRACE = 30 * MINUTE
NETWORK_DOWN = "Other hosts give no answer either, so this server's own network may be down."
INTERNAL_ERROR = "The run failed on our side; the log has the cause."
CONFIRM_AFTER = 5 * MINUTE

_MAX_RETRY_WAIT = 6 * HOUR
_GOLDEN_RATIO = 0.6180339887498949  # Its multiples spread evenly, however many there are.


class _NoResult(NamedTuple):
    """Why a run could not judge the page: a key for `gaps`, and a sentence."""

    key: str
    reason: str


def run(monitor_id: int, now: float | None = None) -> None:
    """Run a monitor if it is due."""
    now = now or time.time()
    monitor = monitors.by_id(monitor_id)
    if monitor is None or not monitor.due(now):
        return
    if not (user := users.get(monitor.user_id)):  # The account is being erased.
        monitors.update(monitor.id, wanted=0, paused=True)
        return
    if why_not_running(monitor, user) or (monitor.watch and not watches.should_check(monitor, now)):
        with db.transaction():
            _skip(monitor, user, now)
        return
    outcome = _check(monitor, user, now)
    with db.transaction():
        current = monitors.by_id(monitor_id)  # It may have been edited or deleted meanwhile.
        # With a new rule it stays due, as this run has not fetched what that one needs.
        if current and users.get(current.user_id) and _keys(current) <= _keys(monitor):
            _record(replace(current, wanted=max(0, current.wanted - monitor.wanted)), outcome, now)


def why_not_running(monitor: Monitor, user: User) -> str | None:
    """Return the reason why a monitor cannot run, or None."""
    if monitor.entry_deleted and not monitor.watch:
        return "Its entry is deleted. Restore that, and the monitor runs again."
    return why_none_runs(user)


def why_none_runs(user: User) -> str | None:
    if user.disabled:
        return "Its account is disabled."
    if "monitor" not in plans.for_user(user).features:
        return "Your plan does not let you monitor pages."
    return None


def _keys(monitor: Monitor) -> set[str]:
    return {rule.key for rule in monitor.rules}


def _skip(monitor: Monitor, user: User, now: float) -> None:
    """Put off a run. A stopped monitor looks again soon, and its last result no longer counts."""
    events.publish(user.id, monitor.topic)
    if monitor.watch:
        monitors.update(monitor.id, wanted=0, next_run_at=_next_regular_run(monitor, user, now))
        return
    memory = monitor.memory
    if not (monitor.entry_deleted or user.disabled):  # So it is the plan.
        gap, new_alerts = gaps.follow(monitor, {gaps.PLAN: why_none_runs(user) or ""}, now)
        memory = memory | gap
        for alert in new_alerts:
            delivery.raise_alert(monitor, alert, now)
    monitors.update(
        monitor.id,
        wanted=0,
        state=MonitorState.UNKNOWN,
        note="It missed a run while it was stopped.",
        memory=memory | {"up": False},
        next_run_at=now + min(monitor.every, CONFIRM_AFTER),
    )


def _check(monitor: Monitor, user: User, now: float) -> CheckResult | _NoResult:
    try:
        result = checks.check(monitor, user)
        if not outage.is_unanswered(result.judgement):
            return result
        cause = outage.diagnose(monitor.url)
    except Exception:
        log.exception("Monitor %d failed unexpectedly", monitor.id)
        return _NoResult(gaps.PAGE, INTERNAL_ERROR)
    if result.judgement.code in ("network", "proxy"):
        ours = cause is not Cause.REMOTE_HOST or result.judgement.code == "proxy"
        key = gaps.NETWORK if ours else gaps.PAGE
        return _NoResult(key, result.judgement.reason)
    # With only two hosts to go by, it may be that both have died.
    waited = now - monitor.memory.get("unknown_since", now) >= OUTAGE_GRACE
    if cause is Cause.REMOTE_HOST or (cause is Cause.UNCLEAR and waited):
        return result
    return _NoResult(gaps.NETWORK, f"{result.judgement.reason} {NETWORK_DOWN}")


def _record(monitor: Monitor, outcome: CheckResult | _NoResult, now: float) -> None:
    user = users.get(monitor.user_id)
    assert user
    if isinstance(outcome, _NoResult):
        state, note = MonitorState.UNKNOWN, outcome.reason
        gap, new_alerts = gaps.follow(monitor, {outcome.key: note}, now, tested=[gaps.PLAN])
        memory = {"unknown_since": now} | monitor.memory | gap | {"up": False}
    else:
        memory, new_alerts = _apply(monitor, outcome, now)
        state, note = rules.state_of(monitor.rules, memory, outcome.judgement)
        gap, about_gap = _follow_gap(monitor, outcome, state, memory, new_alerts, now)
        memory |= gap
        new_alerts = [*about_gap, *new_alerts]
    monitors.update(
        monitor.id,
        state=state,
        note=note,
        memory=memory,
        wanted=monitor.wanted,
        last_run_at=now,
        next_run_at=_next_run(monitor, user, state, memory, now),
    )
    changes = " ".join(alert.message.partition("\n")[0] for alert in new_alerts if alert.is_change)
    changed = bool(changes) and state is MonitorState.OK
    history.add_run(monitor.id, now, *(("changed", changes) if changed else (state, note)))
    if monitor.watch:
        new_alerts = watches.update_short_urls(monitor, state, memory, new_alerts)
    for alert in new_alerts:
        delivery.raise_alert(monitor, alert, now)
    events.publish(user.id, monitor.topic)


def _apply(monitor: Monitor, result: CheckResult, now: float) -> tuple[Memory, list[NewAlert]]:
    memory, new_alerts = rules.apply(monitor.rules, monitor.memory, result, now)
    memory["up"] = up = result.judgement.verdict is Verdict.OK
    if up and monitor.memory.get("quiet_run"):  # Set by a migration, for a new baseline.
        new_alerts = []
    if not monitor.watch:  # The target of a short URL is seldom its owner's own site.
        memory["certificate_warned"], warning = certificates.follow(
            monitor, result.certificate, now
        )
        new_alerts += warning
    if result.rendered if up else monitor.memory.get("rendered"):
        memory["rendered"] = True
    if outage.is_unanswered(result.judgement) and "unknown_since" in monitor.memory:
        memory["unknown_since"] = monitor.memory["unknown_since"]
    monitors.update(monitor.id, answered_at=now if result.judgement.http_status else None)
    for source, selection in result.selections.items():
        history.add_value(monitor.id, now, source, selection.excerpt, selection.number)
    return memory, new_alerts


def _follow_gap(
    monitor: Monitor,
    result: CheckResult,
    state: MonitorState,
    memory: Memory,
    raised: list[NewAlert],
    now: float,
) -> tuple[Memory, list[NewAlert]]:
    """Work out what a run that judged the page could not test, and pass that on to `gaps`."""
    # The next run settles a suspicion, and a target that is down or blocked by turns is told once.
    if state is MonitorState.SUSPECT or (
        state is MonitorState.DOWN and watches.was_reported_blocked(monitor)
    ):
        return {name: known for name, known in monitor.memory.items() if name in gaps.KEYS}, []
    note, tested = rules.describe(result.judgement), [gaps.PLAN]
    if memory["up"]:
        causes = rules.untested(monitor.rules, memory)
        tested += [gaps.PAGE, *(_keys(monitor) - causes.keys())]
    elif state is MonitorState.DOWN and RuleKind.DOWN in memory:
        causes = {}
    elif monitor.watch:
        causes = watches.causes_when_blocked(monitor, result.judgement, note)
    else:
        causes = {gaps.PAGE: note}
    gap, new_alerts = gaps.follow(monitor, causes, now, tested=tested, raised=raised)
    # A rule that reports for itself that its element has vanished needs no second alert.
    vanished = {rule.key for rule in monitor.rules if rule.test is RuleTest.CHANGED}
    if vanished := {key for key in vanished if memory[key].get("text", "") is None}:
        gap["tested"] = [key for key in gap["tested"] if key not in vanished]
    return gap, new_alerts


def _next_regular_run(monitor: Monitor, user: User, now: float) -> float:
    return next_scheduled(monitor.id, interval_of(monitor, user), now)


def interval_of(monitor: Monitor, user: User) -> int:
    """Return the seconds between runs, which a change of plan may have raised."""
    return max(monitor.every, plans.for_user(user).monitor_interval or 0)


def _next_run(
    monitor: Monitor, user: User, state: MonitorState, memory: Memory, now: float
) -> float:
    regular = _next_regular_run(monitor, user, now)
    down = memory.get(RuleKind.DOWN, {})
    if state is MonitorState.UNKNOWN and "unknown_since" in memory:
        return min(regular, next_retry(memory["unknown_since"], now))
    if state is MonitorState.SUSPECT or (monitor.watch and down.get("failing")):
        again = next_retry(down["since"], now)
        return again if monitor.watch else min(regular, again)
    if since := gaps.unconfirmed_since(memory):
        return min(regular, next_retry(since, now))
    return regular


def next_scheduled(monitor_id: int, every: float, now: float) -> float:
    """Return the next run's time. Each monitor has its own offset, which spreads the load.

    The wait is from half the interval to all of it. Missed runs are not made up for.
    """
    moment = monitor_id * _GOLDEN_RATIO % 1 * every
    wait = every - (now - moment) % every
    return now + (wait if wait >= every / 2 else (wait + every) / 2)


def next_retry(failing_since: float, now: float) -> float:
    """Return when to check a failing page again: in five minutes, then with backoff."""
    return now + min(max((now - failing_since) / 2, CONFIRM_AFTER), _MAX_RETRY_WAIT)
