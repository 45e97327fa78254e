"""Monitor rules: pure functions from a rule's memory and a result to a new memory and an alert.

A rule's memory is JSON. Each has `failing`, a `note` that the monitor's page shows, and `untested`
while the rule cannot be tested.
"""

from collections.abc import Sequence
from dataclasses import asdict

from extract.text import tidy
from models import RECOVERED, Card, NewAlert, Verdict
from monitors import broken_links, prices
from monitors.checks import CheckResult
from monitors.records import ImageState, Memory, MonitorState, Rule, RuleKind, RuleTest
from monitors.selectors import Selection
from probe.judgement import Judgement

Change = dict[str, str | None]

DEFAULT_FAILURES = 2


Outcome = tuple[Memory, NewAlert | None]  # A rule's new memory, and its alert if it has one.


def apply(
    rules: Sequence[Rule], memory: Memory, result: CheckResult, now: float
) -> tuple[Memory, list[NewAlert]]:
    after, new_alerts = {}, []
    for rule in rules:
        after[rule.key], new_alert = _evaluate(rule, memory.get(rule.key, {}), result, now)
        if new_alert:
            new_alerts.append(new_alert)
    return after, new_alerts


def state_of(
    rules: Sequence[Rule], memory: Memory, judgement: Judgement
) -> tuple[MonitorState, str]:
    """Return a monitor's state after a run, and a sentence that explains it."""
    if judgement.verdict is Verdict.BROKEN:
        confirmed = RuleKind.DOWN not in memory or memory[RuleKind.DOWN]["failing"]
        return MonitorState.DOWN if confirmed else MonitorState.SUSPECT, describe(judgement)
    if judgement.verdict is not Verdict.OK:
        return MonitorState.BLOCKED, describe(judgement)
    return state_while_up(rules, memory)


def state_while_up(rules: Sequence[Rule], memory: Memory) -> tuple[MonitorState, str]:
    """Return the state that the rules' memories give. It is OK only if each rule was tested."""
    failing = [memory[rule.key]["note"] for rule in rules if is_failing(rule, memory)]
    if notes := dict.fromkeys([*failing, *untested(rules, memory).values()]):
        return MonitorState.FAILING if failing else MonitorState.UNKNOWN, " ".join(notes)
    if not all(memory.get(rule.key) for rule in rules):
        return MonitorState.PENDING, "A new rule has not been tested yet."
    links = memory.get(RuleKind.BROKEN_LINKS, {})
    note = f"Nothing new. {links['note']}" if links.get("broken") else "All is well."
    return MonitorState.OK, note


def is_failing(rule: Rule, memory: Memory) -> bool:
    """Whether a rule is known to fail now. Links stay broken while others go unchecked."""
    known = memory.get(rule.key, {})
    stale = known.get("untested") and rule.kind is not RuleKind.BROKEN_LINKS
    return bool(known.get("failing")) and not stale


def untested(rules: Sequence[Rule], memory: Memory) -> dict[str, str]:
    """Return the cause for each rule that the last run could not test, by the rule's key."""
    known = {rule.key: memory.get(rule.key, {}) for rule in rules}
    return {key: each["note"] for key, each in known.items() if each.get("untested")}


def describe(judgement: Judgement) -> str:
    if judgement.http_status and judgement.error not in (None, judgement.reason):
        return f"{judgement.reason.removesuffix('.')} ({tidy(judgement.error or '', 200)})."
    return judgement.reason


def _evaluate(rule: Rule, known: Memory, result: CheckResult, now: float) -> Outcome:
    match rule.kind:
        case RuleKind.DOWN:
            return _down(rule.failures or DEFAULT_FAILURES, known, result.judgement, now)
        case RuleKind.BROKEN_LINKS if result.links:
            return broken_links.evaluate(known, result.links, result.rendered)
        case RuleKind.PREVIEW_CHANGED if result.card:
            return _preview(known, result.card, result.image, result.image_differs)
        case RuleKind.SELECTOR if rule.source in result.unread:
            note = f"{tidy(rule.source, 80)} cannot be read. {result.unread[rule.source]}"
            return _untested(known, note), None
        case RuleKind.SELECTOR if rule.source in result.selections:
            selection = result.selections[rule.source]
            if _only_read_differently(known, selection):  # A new baseline replaces that reading.
                return _selector(rule, {}, selection)[0], None
            return _selector(rule, known, selection)
    if result.judgement.verdict is not Verdict.OK:
        return known, None
    reason = result.skip_reason or "It is not an HTML page, so this rule does not apply."
    return _untested(known, reason), None


def _untested(known: Memory, reason: str) -> Memory:
    return known | {"untested": True, "note": reason}


def _down(needed: int, known: Memory, judgement: Judgement, now: float) -> Outcome:
    """Count failures in a row.

    `certain` is set by enough hard failures in a row, and cleared only when the page is up.
    """
    was_down, note = known.get("failing", False), describe(judgement)
    if judgement.verdict is Verdict.OK:
        new_alert = NewAlert(RECOVERED, "The page is back up.", {"rule": RuleKind.DOWN})
        return {"failing": False, "note": "The page is up."}, new_alert if was_down else None
    if judgement.verdict is not Verdict.BROKEN:
        kept = {name: known[name] for name in known.keys() & {"since", "certain"} if was_down}
        return {"failing": was_down, "note": note, "untested": True, **kept}, None
    failures = known.get("failures", 0) + 1
    hard = known.get("hard", 0) + 1 if judgement.hard else 0
    memory = {
        "failing": was_down or failures >= needed,
        "note": note,
        "failures": failures,
        "hard": hard,
        "certain": hard >= needed or known.get("certain", False),
        "since": known.get("since", now),
    }
    details = {"code": judgement.code, "http_status": judgement.http_status}
    new_alert = NewAlert(RuleKind.DOWN, f"The page is down. {note}", details)
    return memory, new_alert if memory["failing"] and not was_down else None


def _preview(known: Memory, card: Card, new: ImageState | None, image_differs: bool) -> Outcome:
    old = ImageState(**known["image"]) if known.get("image") else None
    if old and new and new.works is None and _same_file(old, new):
        new = old  # A failed download is not a change.
    texts = {"title": card.title, "description": card.description}
    note = f"The title is {_quoted(card.title)}." if card.title else "The page has no title."
    memory = {"failing": False, "note": note, **texts, "image": new and asdict(new)}
    if "title" not in known:
        return memory, None
    changes = [_change(name, known[name], now) for name, now in texts.items() if known[name] != now]
    details: Memory = {"changes": changes}
    if change := _image_change(old, new, image_differs):
        changes.append(change)
        details["thumbnails"] = {"before": old and old.thumbnail, "after": new and new.thumbnail}
    message = "\n".join(["The preview changed.", *map(_describe_change, changes)])
    return memory, NewAlert(RuleKind.PREVIEW_CHANGED, message, details) if changes else None


def _same_file(old: ImageState, new: ImageState) -> bool:
    """Compare addresses without their query, which signatures change on every visit."""
    return old.url.partition("?")[0] == new.url.partition("?")[0]


def _image_change(
    old: ImageState | None, new: ImageState | None, looks_different: bool
) -> Change | None:
    if not (old and new and _same_file(old, new)):
        before, after = old.url if old else None, new.url if new else None
        return _change("image", before, after) if old or new else None
    if {old.works, new.works} == {True, False}:
        return _change("image", old.url if old.works else None, new.url if new.works else None)
    return _change("image", old.url, new.url) if looks_different else None


def _only_read_differently(known: Memory, selection: Selection) -> bool:
    """Whether the page still has the text that 0.1.0 last saw, and may have read otherwise."""
    old_text = known.get("old_text")
    return bool(old_text) and selection.full_text == old_text


def _selector(rule: Rule, known: Memory, selection: Selection) -> Outcome:
    name = tidy(rule.source, 80)
    empty = "shows no text" if selection.matches else "matches nothing"
    shown = f"{name} is {_quoted(selection.text)}." if selection.text else f"{name} {empty}."
    if rule.test is RuleTest.CHANGED:
        memory = {
            "failing": False,
            "note": shown,
            "digest": selection.digest,
            "text": selection.excerpt,
        }
        memory = memory if selection.matches else _untested(memory, shown)
        if known.get("digest", selection.digest) == selection.digest:
            return memory, None
        change = _change(name, known["text"], selection.excerpt)
        message = (
            f"{name} {'changed' if selection.matches else 'vanished'}.\n{_describe_change(change)}"
        )
        return memory, NewAlert(RuleKind.SELECTOR, message, {"changes": [change]})
    failing, note = _test(rule, name, selection)
    if failing is None:
        why = "Its price is struck out." if selection.struck else "There is no number to compare."
        return _untested(known, f"{shown} {why}" if selection.text else shown), None
    memory = {"failing": failing, "note": note or shown}
    if not selection.matches and rule.test is RuleTest.CONTAINS:
        memory, note = _untested(memory, shown), None
    if failing == known.get("failing", False):
        return memory, None
    details = {"rule": RuleKind.SELECTOR, "text": selection.excerpt, "number": selection.number}
    return memory, NewAlert(RuleKind.SELECTOR if failing else RECOVERED, note or shown, details)


def _test(rule: Rule, name: str, selection: Selection) -> tuple[bool | None, str | None]:
    """Return whether the rule's condition holds (None if unknown), and a sentence on it."""
    if rule.test in (RuleTest.ABOVE, RuleTest.BELOW):
        if selection.number is None:
            return None, None
        limit = float(rule.value or 0)
        holds = (
            selection.number > limit if rule.test is RuleTest.ABOVE else selection.number < limit
        )
        relation = f"{'' if holds else 'not '}{rule.test} {prices.format_number(limit)}"
        return holds, f"{name} is {prices.format_number(selection.number)}, which is {relation}."
    if rule.value is None:
        return not selection.matches, None
    has = str(rule.value).casefold() in selection.text.casefold()
    verb = "contains" if has else "does not contain"
    return has == (rule.test is RuleTest.CONTAINS), f"{name} {verb} {_quoted(str(rule.value))}."


def _change(field: str, before: str | None, after: str | None) -> Change:
    return {"field": field, "before": before, "after": after}


def _describe_change(change: Change) -> str:
    before, after = change["before"], change["after"]
    if before == after:
        what = "a new picture" if change["field"] == "image" else "a change far into the text"
        return f"{change['field']}: {what}"
    return f"{change['field']}: {_quoted(before)} → {_quoted(after)}"


def _quoted(text: str | None) -> str:
    return "nothing" if text is None else f"“{tidy(text, 200)}”"
