"""Checking the rules that a user gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from extract.text import tidy
from models import Refusal
from monitors import amounts, picking
from store.monitors import Kind, Rule, Test

MOST_RULES = 12
MOST_FAILURES = 100
LONGEST_VALUE = 500


def checked(given: Sequence[Mapping[str, Any]]) -> tuple[Rule, ...]:
    if not 1 <= len(given) <= MOST_RULES:
        raise _refusal(f"A monitor needs from 1 to {MOST_RULES} rules.")
    rules = [_rule(each) for each in given]
    return tuple({rule.key: rule for rule in rules}.values())


def _rule(given: Mapping[str, Any]) -> Rule:
    kind = Kind(given["kind"])
    allowed = {Kind.DOWN: {"failures"}, Kind.SELECTOR: {"css", "attribute", "test", "value"}}
    named = {name for name, value in given.items() if value is not None}
    if extra := named - {"kind", *allowed.get(kind, ())}:
        raise _refusal(f"A {kind} rule takes no {min(extra)}.")
    if kind is not Kind.SELECTOR:
        if "failures" in named and not 1 <= given["failures"] <= MOST_FAILURES:
            raise _refusal(f"The failures in a row must be from 1 to {MOST_FAILURES}.")
        return Rule(kind, failures=given.get("failures"))
    css, attribute = picking.check(given.get("css") or "", given.get("attribute"))
    test = Test(given.get("test") or Test.CHANGED)
    return Rule(kind, None, css, attribute, test, _value(test, given.get("value")))


def _value(test: Test, value: str | float | None) -> str | float | None:
    text = "" if value is None else str(value)
    if len(text) > LONGEST_VALUE:
        raise _refusal(f"A rule's value may have at most {LONGEST_VALUE} characters.")
    if test in (Test.ABOVE, Test.BELOW):
        number = value if isinstance(value, int | float) else amounts.read(text)
        if number is None or not abs(number) < 1e40:
            raise _refusal(f"The test “{test}” needs a number as its value, such as 1299.50.")
        return int(number) if number % 1 == 0 else number
    text = tidy(text, LONGEST_VALUE)
    if test is Test.CONTAINS and not text:
        raise _refusal("The test “contains” needs the text to look for as its value.")
    return text if text and test is not Test.CHANGED else None


def _refusal(message: str) -> Refusal:
    return Refusal("rule_invalid", message)
