"""Monitors and alerts as the API shows and takes them."""

from typing import Any

from marshmallow import Schema, ValidationError, fields

from actions import monitors
from monitors import messages
from store.alerts import Channel
from store.monitors import Kind, State, Test
from web.api.shapes import Time, about


def _text_or_number(value: object) -> None:
    if type(value) not in (str, int, float):
        raise ValidationError("Give text or a number.")


def _flag_or_address(value: object) -> None:
    if not isinstance(value, bool | str):
        raise ValidationError("Give true or false.")


class RuleSchema(Schema):
    kind = fields.Enum(Kind, by_value=True, required=True)
    failures = fields.Integer(
        strict=True, metadata=about("For `down`: how many in a row; 2 by default.")
    )
    css = fields.String(metadata=about("For `selector`, like the next three."))
    attribute = fields.String(allow_none=True, metadata=about("Pick this instead of the text."))
    test = fields.Enum(Test, by_value=True)
    value = fields.Raw(
        allow_none=True,
        validate=_text_or_number,
        metadata=about("Text for contains and missing.", type=["string", "number", "null"]),
    )


class ChannelsSchema(Schema):
    webhook_url = fields.String(allow_none=True)
    email = fields.Raw(
        allow_none=True,
        validate=_flag_or_address,
        metadata=about("Whether to send to the account's own address.", type="boolean"),
    )
    apprise_url = fields.String(allow_none=True, metadata=about("For admins."))


class MonitorChangeSchema(ChannelsSchema):
    every = fields.Integer(
        strict=True, metadata=about("Seconds, from 60 to 31 days; an hour by default.")
    )
    rules = fields.List(fields.Nested(RuleSchema), metadata=about("By default, `down` alone."))
    paused = fields.Boolean()


class NewMonitorSchema(MonitorChangeSchema):
    url = fields.String(required=True)


class MonitorSchema(Schema):
    id = fields.Integer()
    entry_id = fields.Integer()
    url = fields.String()
    every = fields.Integer()
    rules = fields.List(fields.Nested(RuleSchema), attribute="given_rules")
    webhook_url = fields.String(attribute="channels.webhook_url", allow_none=True)
    email = fields.Boolean(attribute="channels.email")
    apprise_url = fields.String(attribute="channels.apprise_url", allow_none=True)
    paused = fields.Boolean()
    state = fields.Enum(State, by_value=True)
    note = fields.String(allow_none=True, metadata=about("A sentence on the state."))
    running = fields.Function(monitors.is_running, metadata={"type": "boolean"})
    created_at = Time()
    last_run_at = Time(allow_none=True)
    next_run_at = Time(
        attribute="scheduled_at", allow_none=True, metadata=about("Null while paused.")
    )


class StretchSchema(Schema):
    first_at = Time()
    last_at = Time()
    runs = fields.Integer(metadata=about("How many runs in a row came out like this."))


class RunsSchema(StretchSchema):
    outcome = fields.String(metadata=about("The monitor's state after them, or `changed`."))
    note = fields.String()


class ValueSchema(StretchSchema):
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
    monitor_id = fields.Integer(allow_none=True, metadata=about("Null for a watched short URL."))
    entry_id = fields.Integer()
    url = fields.String()
    kind = fields.String(metadata=about("A rule's kind, `recovered` or `unreachable`."))
    message = fields.String()
    details = fields.Function(messages.public_details, metadata={"type": "object"})
    created_at = Time()
    delivered_at = Time(allow_none=True, metadata=about("Set once every channel has it."))
    read_at = Time(allow_none=True)
    last_error = fields.String(allow_none=True)
    deliveries = fields.List(fields.Nested(DeliverySchema))


def show_test(errors: dict[Channel, str | None]) -> dict[str, Any]:
    items = [{"channel": channel, "error": error} for channel, error in errors.items()]
    return {"items": items, "total": len(items)}
