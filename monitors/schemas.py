"""Validation of monitors, rules and channels for the form and the API, and their JSON output.

An error that has its own code in the API is raised as a Refusal.
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load

import urls
from extract.text import tidy
from models import Channel, Refusal
from monitors import json_paths, messages, prices, selectors
from monitors.records import MonitorState, Offer, Rule, RuleKind, RuleTest
from web.schemas import BoundedList, Time, about, listed

MAX_RULES = 12
MAX_FAILURES = 100
MAX_VALUE_LENGTH = 500


def _text_or_number(value: object) -> None:
    if type(value) not in (str, int, float):
        raise ValidationError("Give text or a number.")


def _flag_or_address(value: object) -> None:
    if not isinstance(value, bool | str):
        raise ValidationError("Give true or false.")


class RuleSchema(Schema):
    kind = fields.Enum(RuleKind, by_value=True, required=True)
    failures = fields.Integer(
        strict=True, metadata=about("For `down`: how many in a row; 2 by default.")
    )
    css = fields.String(metadata=about("For `selector`, like all that follow."))
    path = fields.String(metadata=about("A JSONPath such as `$.price`, instead of `css`."))
    offer = fields.Enum(
        Offer, by_value=True, metadata=about("From the page's structured data, instead of `css`.")
    )
    attribute = fields.String(allow_none=True, metadata=about("Pick this instead of the text."))
    test = fields.Enum(RuleTest, by_value=True)
    value = fields.Raw(
        allow_none=True,
        validate=_text_or_number,
        metadata=about("Text for contains and missing.", type=["string", "number"]),
    )

    @post_load
    def _load(self, given: dict[str, Any], **_: Any) -> Rule:
        return _rule(given)


class ChannelsSchema(Schema):
    webhook_url = fields.String(allow_none=True)
    email = fields.Raw(
        allow_none=True,
        validate=_flag_or_address,
        metadata=about("Whether to send to the account's own address.", type="boolean"),
    )
    apprise_url = fields.String(allow_none=True, metadata=about("For admins."))

    @post_load
    def _clean_addresses(self, values: dict[str, Any], **_: Any) -> dict[str, Any]:
        for name in values.keys() & {"webhook_url", "apprise_url"}:
            values[name] = (values[name] or "").strip() or None
        if values.get("webhook_url"):
            try:
                values["webhook_url"] = urls.accept(values["webhook_url"])
            except Refusal as refusal:
                raise refusal.prefixed("The webhook cannot be used.") from None
        return values


class MonitorChangeSchema(ChannelsSchema):
    every = fields.Integer(
        strict=True, metadata=about("Seconds, from 60 to 31 days; an hour by default.")
    )
    rules = BoundedList(fields.Nested(RuleSchema), 100, metadata=about("By default, `down` alone."))
    paused = fields.Boolean()

    @post_load
    def _check_rules(self, values: dict[str, Any], **_: Any) -> dict[str, Any]:
        if "rules" in values:
            if not 1 <= len(values["rules"]) <= MAX_RULES:
                raise _refusal(f"A monitor needs from 1 to {MAX_RULES} rules.")
            values["rules"] = tuple({rule.key: rule for rule in values["rules"]}.values())
        return values


class NewMonitorSchema(MonitorChangeSchema):
    url = fields.String(required=True)


class MonitorSchema(Schema):
    id = fields.Integer()
    entry_id = fields.Integer()
    url = fields.String()
    every = fields.Integer()
    rules = fields.List(fields.Nested(RuleSchema), attribute="rules_json")
    webhook_url = fields.String(attribute="channels.webhook_url", allow_none=True)
    email = fields.Boolean(attribute="channels.email")
    apprise_url = fields.String(attribute="channels.apprise_url", allow_none=True)
    paused = fields.Boolean()
    state = fields.Enum(MonitorState, by_value=True)
    note = fields.String(allow_none=True, metadata=about("A sentence on the state."))
    running = fields.Function(lambda it: it.due(time.time()), metadata={"type": "boolean"})
    created_at = Time()
    last_run_at = Time(allow_none=True)
    next_run_at = Time(
        attribute="scheduled_at", allow_none=True, metadata=about("Null while paused.")
    )


class RunSpanSchema(Schema):
    first_at = Time()
    last_at = Time()
    runs = fields.Integer(metadata=about("How many runs in a row came out like this."))


class RunsSchema(RunSpanSchema):
    outcome = fields.String(metadata=about("The monitor's state after them, or `changed`."))
    note = fields.String()


class ValueSchema(RunSpanSchema):
    selector = fields.String(attribute="source")
    text = fields.String(allow_none=True, metadata=about("Null if nothing matched."))
    number = fields.Float(allow_none=True)


class SentSchema(Schema):
    channel = fields.Enum(Channel, by_value=True)
    error = fields.String(allow_none=True)


class DeliverySchema(SentSchema):
    attempts = fields.Integer()
    delivered_at = Time(allow_none=True)
    next_attempt_at = Time(attribute="due_at", allow_none=True)


class AlertSchema(Schema):
    id = fields.Integer()
    monitor_id = fields.Integer(allow_none=True, metadata=about("Null unless a monitor raised it."))
    entry_id = fields.Integer(allow_none=True, metadata=about("Null if it has a `subject`."))
    subject = fields.String(
        allow_none=True, metadata=about("What it is about, if no monitor or short URL.")
    )
    url = fields.String(allow_none=True)
    kind = fields.String(metadata=about("A rule's kind, `recovered`, `cannot_tell` and others."))
    message = fields.String()
    details = fields.Function(messages.public_details, metadata={"type": "object"})
    created_at = Time()
    delivered_at = Time(allow_none=True, metadata=about("Set once every channel has it."))
    read_at = Time(allow_none=True)
    last_error = fields.String(allow_none=True)
    deliveries = fields.List(fields.Nested(DeliverySchema))


def show_test(errors: dict[Channel, str | None]) -> dict[str, Any]:
    return listed([{"channel": channel, "error": error} for channel, error in errors.items()])


def _rule(given: Mapping[str, Any]) -> Rule:
    kind = RuleKind(given["kind"])
    allowed = {
        RuleKind.DOWN: {"failures"},
        RuleKind.SELECTOR: {"css", "path", "offer", "attribute", "test", "value"},
    }
    named = {name for name, value in given.items() if value is not None}
    if extra := named - {"kind", *allowed.get(kind, ())}:
        raise _refusal(f"A {kind} rule takes no {min(extra)}.")
    if kind is not RuleKind.SELECTOR:
        if "failures" in named and not 1 <= given["failures"] <= MAX_FAILURES:
            raise _refusal(f"The failures in a row must be from 1 to {MAX_FAILURES}.")
        return Rule(kind, failures=given.get("failures"))
    rule, test = source_rule(given), RuleTest(given.get("test") or RuleTest.CHANGED)
    return replace(rule, test=test, value=_value(test, given.get("value")))


def source_rule(given: Mapping[str, Any]) -> Rule:
    """Return a selector rule with what it reads, and no test yet."""
    named = [name for name in ("offer", "path", "css", "attribute") if given.get(name)]
    if len(named) > 1 and named[0] != "css":
        raise _refusal(f"A rule with `{named[0]}` takes no `{named[1]}`.")
    if "offer" in named:
        return Rule(RuleKind.SELECTOR, offer=Offer(given["offer"]))
    if "path" in named:
        return Rule(RuleKind.SELECTOR, path=json_paths.validate(given["path"]))
    css, attribute = selectors.validate(given.get("css") or "", given.get("attribute"))
    return Rule(RuleKind.SELECTOR, css=css, attribute=attribute)


def _value(test: RuleTest, value: str | float | None) -> str | float | None:
    text = "" if value is None else str(value)
    if len(text) > MAX_VALUE_LENGTH:
        raise _refusal(f"A rule's value may have at most {MAX_VALUE_LENGTH} characters.")
    if test in (RuleTest.ABOVE, RuleTest.BELOW):
        number = value if isinstance(value, int | float) else prices.parse_value(text)
        if number is None or not abs(number) < 1e40:
            raise _refusal(f"The test “{test}” needs a number as its value, such as 1299.50.")
        return int(number) if number % 1 == 0 else number
    text = tidy(text, MAX_VALUE_LENGTH)
    if test is RuleTest.CONTAINS and not text:
        raise _refusal("The test “contains” needs the text to look for as its value.")
    return text if text and test is not RuleTest.CHANGED else None


def _refusal(message: str) -> Refusal:
    return Refusal("rule_invalid", message)
