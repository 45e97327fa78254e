"""Gaps in monitoring: runs in a row that could not test every rule. Each has two alerts at most.

A monitor's memory holds the open `gap`, and in `tested` what it has been able to test before.
What never could be tested raises no alert: its owner saw that on setting it up.
"""

from collections.abc import Mapping, Sequence

from models import RECOVERED, NewAlert
from monitors.queries import alerts
from monitors.records import Memory, Monitor, RuleKind

KEYS = ("gap", "tested")

# What can keep a run from testing, besides the rules themselves, which go by their keys.
NETWORK, PLAN, PAGE, FALLBACK = "network", "plan", "page", "fallback"
UNREACHABLE, CANNOT_TELL, STOPPED = "unreachable", "cannot_tell", "stopped"

# The kind of alert, and after how many runs in a row it is raised.
_ALERTS = {NETWORK: (UNREACHABLE, 2), PLAN: (STOPPED, 1), FALLBACK: (CANNOT_TELL, 1)}
_OTHER_ALERT = (CANNOT_TELL, 3)
_OPENINGS = {
    UNREACHABLE: "No page is reported as down while this lasts.",
    CANNOT_TELL: "Not every rule can be tested, so a problem may go unnoticed.",
    STOPPED: "The monitor has stopped.",
}
_ENDINGS = {
    UNREACHABLE: "Hosts answer again, and pages are checked as before.",
    CANNOT_TELL: "The page can be checked again.",
    STOPPED: "The monitor runs again.",
}


def unconfirmed_since(memory: Memory) -> float | None:
    """Return the start of a gap that is not yet long enough for its alert."""
    gap = memory.get("gap", {})
    return gap["since"] if gap and not gap.get("alerted") else None


def follow(
    monitor: Monitor,
    causes: Mapping[str, str],
    now: float,
    *,
    tested: Sequence[str] = (),
    raised: Sequence[NewAlert] = (),
) -> tuple[Memory, list[NewAlert]]:
    """Return a monitor's memory of gaps after a run, and the alert that opens or closes one.

    `causes` has a sentence for each thing that the run could not test, `tested` the things that
    it could, and `raised` the alerts of its rules.
    """
    keys = {PLAN, PAGE, *(rule.key for rule in monitor.rules)}
    known = keys.intersection([*monitor.memory.get("tested", ()), *tested])
    memory: Memory = {"tested": sorted(known), "gap": {}}
    gap = monitor.memory.get("gap") or {"since": now, "runs": 0}
    alerted = gap.get("alerted")
    counted = {NETWORK, FALLBACK, *known, *([PAGE] if alerted == CANNOT_TELL else [])}
    lost = {key: why for key, why in causes.items() if key in counted}
    if not lost:
        return memory, _ending(alerted, PAGE in tested, raised) if alerted else []
    kind, needed = _ALERTS.get(next(iter(lost)), _OTHER_ALERT)
    if alerted in (UNREACHABLE, STOPPED) and kind != alerted:  # That ended; another gap begins.
        memory["gap"] = {"since": now, "runs": 1}
        return memory, _ending(alerted, PAGE in tested, raised)
    memory["gap"] = gap = gap | {"runs": gap["runs"] + 1}
    if alerted or gap["runs"] < needed or (kind == UNREACHABLE and _told_by_others(monitor)):
        return memory, []
    gap["alerted"] = kind
    opening = "" if FALLBACK in lost else _OPENINGS[kind]
    sentences = [opening, *lost.values()] if kind != UNREACHABLE else [*lost.values(), opening]
    return memory, [NewAlert(kind, " ".join(dict.fromkeys(sentences)).strip())]


def _ending(kind: str, up: bool, raised: Sequence[NewAlert]) -> list[NewAlert]:
    if any(RuleKind.DOWN in (alert.kind, alert.details.get("rule")) for alert in raised):
        return []  # That the page is down, or up again, says it.
    if up:
        return [NewAlert(RECOVERED, _ENDINGS[kind], {"rule": kind})]
    message = f"{_ENDINGS[kind]} The check did not find this page working."
    return [NewAlert("checked_again", message, {"rule": kind})]


def _told_by_others(monitor: Monitor) -> bool:
    """Whether the owner's other monitors have reported this outage on all of its channels."""
    return alerts.have_reached(monitor, alerts.monitors_in_gap(monitor.user_id, UNREACHABLE))
