"""What a watch's run means for its short URLs: their health, their fallback and its alerts."""

from collections.abc import Sequence
from dataclasses import replace

from models import RECOVERED, Health, NewAlert, ShortUrl, ShortUrlState
from monitors import gaps
from monitors.queries import monitors
from monitors.records import Memory, Monitor, MonitorState, RuleKind
from probe.judgement import Judgement
from runtime import events
from shorturls.queries import rule_targets

_NAMED, _LISTED = 5, 1000
_HEALTH = {
    MonitorState.OK: Health.OK,
    MonitorState.DOWN: Health.BROKEN,
    MonitorState.BLOCKED: Health.UNKNOWN,
}


def should_check(watch: Monitor, now: float) -> bool:
    """Whether a watch should run now. One that no short URL needs is reset and paused."""
    if not monitors.is_watched(watch.entry_id):
        monitors.update(
            watch.id,
            paused=True,
            memory={},
            state=MonitorState.PENDING,
            note=None,
            answered_at=None,
        )
        return False
    return bool(watch.wanted) or monitors.is_recently_used(watch.entry_id, now)


def causes_when_blocked(watch: Monitor, judgement: Judgement, note: str) -> dict[str, str]:
    """Return what the owner must hear of a blocked target.

    Many sites turn checkers away and work for visitors, so that alone raises no alert.
    """
    if _is_diverted(watch.memory) and _with_fallback(watch, _short_urls(watch)):
        return {
            gaps.FALLBACK: f"The target no longer fails, but cannot be checked. {note} If it "
            "works in your browser, end the fallback on the short URL's page."
        }
    matters = was_reported_blocked(watch) or judgement.code == "certificate"
    return {gaps.PAGE: note} if matters else {}


def was_reported_blocked(monitor: Monitor) -> bool:
    return monitor.watch and monitor.memory.get("gap", {}).get("alerted") == gaps.CANNOT_TELL


def update_short_urls(
    watch: Monitor, state: MonitorState, memory: Memory, new_alerts: Sequence[NewAlert]
) -> list[NewAlert]:
    """Set the health and fallback of a watch's short URLs, and name them in its alerts."""
    diverted, was_diverted = _is_diverted(memory), _is_diverted(watch.memory)
    if state in _HEALTH:
        _set_health(watch, _HEALTH[state], diverted)
    if state != watch.state:  # A rule's target has no column: its watch's state is read.
        for short_url_id in rule_targets.short_url_ids(watch.entry_id):
            events.publish(watch.user_id, f"short-url:{short_url_id}")
    if not new_alerts and (was_diverted or not diverted):
        return []
    affected = _short_urls(watch)
    if not new_alerts and _with_fallback(watch, affected):  # It was down, on weaker evidence.
        new_alerts = [NewAlert("fallback_started", memory[RuleKind.DOWN]["note"])]
    return [_naming(alert, watch, affected) for alert in new_alerts if affected]


def end_fallback(watch: Monitor) -> None:
    """Send visitors to the target again, until there is new evidence that it is down."""
    down = watch.memory.get(RuleKind.DOWN, {}) | {"certain": False, "hard": 0}
    monitors.update(watch.id, memory=watch.memory | {RuleKind.DOWN: down})
    _set_health(watch, Health.UNKNOWN, diverted=False)


def _set_health(watch: Monitor, health: Health, diverted: bool) -> None:
    for short_url_id in monitors.set_health(watch.entry_id, health, diverted):
        events.publish(watch.user_id, f"short-url:{short_url_id}")


def _is_diverted(memory: Memory) -> bool:
    return bool(memory.get(RuleKind.DOWN, {}).get("certain"))


def _short_urls(watch: Monitor) -> list[ShortUrl]:
    """Return the watched short URLs that have visitors, or all if none has."""
    found = monitors.watched_short_urls(watch.entry_id, _LISTED)
    return [each for each in found if each.state is ShortUrlState.LIVE] or found


def _with_fallback(watch: Monitor, short_urls: list[ShortUrl]) -> list[ShortUrl]:
    """A fallback stands in for the main target, and not for a rule's."""
    main = (each for each in short_urls if each.entry_id == watch.entry_id)
    return [each for each in main if each.fallback_url and each.state is ShortUrlState.LIVE]


def _naming(alert: NewAlert, watch: Monitor, affected: list[ShortUrl]) -> NewAlert:
    main = [each for each in affected if each.entry_id == watch.entry_id]
    routed = [each for each in affected if any(rule.url == watch.url for rule in each.rules)]
    uses = [_names(main)] if main else []
    uses += [f"a routing rule of {_names(routed)}"] if routed else []
    message = f"{alert.message}\nIt is the target of {' and of '.join(uses)}."
    spared, was_diverted = _with_fallback(watch, affected), _is_diverted(watch.memory)
    visitors = "Visitors" if spared == affected else f"Visitors to {_names(spared)}"
    if spared and spared[0].diverted:
        message += f" {visitors} {'still' if was_diverted else 'now'} go to the fallback."
        if others := [each for each in main if not each.fallback_url]:
            message += f" There is no fallback for {_names(others)}."
        if routed:
            message += " A routing rule has no fallback."
    elif spared and was_diverted and alert.kind == RECOVERED:
        message += f" {visitors} go to the target again."
    details: dict[str, object] = {
        "codes": [each.code for each in affected],
        "short_url_ids": [e.id for e in affected],
    }
    if any(each.domain for each in affected):
        details["domains"] = [each.domain or None for each in affected]
    return replace(alert, message=message, details=alert.details | details)


def _names(short_urls: list[ShortUrl]) -> str:
    names, rest = ", ".join(each.label for each in short_urls[:_NAMED]), short_urls[_NAMED:]
    return f"{names} and {len(rest):,} more" if rest else names
