"""The API for monitors, their runs and their values."""

from typing import Any

from flask import request
from marshmallow import Schema, fields, validate

from accounts import auth, limits
from accounts.permissions import CHANGE
from models import Refusal
from monitors import alerts, picker, service
from monitors.records import Monitor, MonitorState, Offer
from monitors.schemas import (
    MAX_VALUE_LENGTH,
    MonitorChangeSchema,
    MonitorSchema,
    NewMonitorSchema,
    RunsSchema,
    SentSchema,
    ValueSchema,
    show_test,
    source_rule,
)
from web.downloads import attachment
from web.schemas import ListArgs, Routes, WaitArgs, about, file_responses, list_of, listed

blueprint = Routes("monitors", __name__, description="Rules run against an entry on a schedule.")


class MonitorListArgs(ListArgs):
    entry_id = fields.Integer()
    state = fields.Enum(MonitorState, by_value=True)


class ValueListArgs(ListArgs):
    format = fields.String(load_default="json", validate=validate.OneOf(("json", "csv")))


class PageArgsSchema(Schema):
    url = fields.String(required=True)


class PickArgsSchema(PageArgsSchema):
    css = fields.String()
    attribute = fields.String(allow_none=True)
    path = fields.String()
    offer = fields.Enum(Offer, by_value=True)
    text = fields.String(
        validate=validate.Length(1, MAX_VALUE_LENGTH),
        metadata=about("Text that the page shows, instead of the others: proposes a selector."),
    )


class SelectionSchema(Schema):
    matches = fields.Integer()
    text = fields.String(attribute="excerpt", allow_none=True)
    number = fields.Float(allow_none=True)


class PickSchema(SelectionSchema):
    css = fields.String(metadata=about("What was read: this, `path` or `offer`."))
    attribute = fields.String()
    path = fields.String()
    offer = fields.String()


class OffersSchema(Schema):
    price = fields.Nested(SelectionSchema, allow_none=True)
    availability = fields.Nested(SelectionSchema, allow_none=True)


def _after_run(monitor: Monitor, seconds: float) -> tuple[Monitor, int]:
    ended = service.wait_for_run(monitor, seconds)
    return service.get(auth.user(), monitor.id), 200 if ended else 202


@blueprint.post("/monitors")
@limits.submissions
@blueprint.arguments(NewMonitorSchema)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, MonitorSchema)
@blueprint.alt_response(202, schema=MonitorSchema, success=True)
def create(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Monitor a URL

    The first run starts at once, and is the baseline for rules about change.
    """
    made = service.create(auth.user(), body.pop("url"), request.host_url, **body)
    return _after_run(made, query["wait"])


@blueprint.get("/monitors")
@blueprint.arguments(MonitorListArgs, location="query")
@blueprint.response(200, list_of(MonitorSchema))
def index(query: dict[str, Any]) -> Any:
    """List monitors, newest first"""
    return listed(*service.page(auth.user(), **query))


@blueprint.get("/monitors/<int:monitor_id>")
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, MonitorSchema)
def read(query: dict[str, Any], monitor_id: int) -> Any:
    """Read a monitor"""
    return _after_run(service.get(auth.user(), monitor_id), query["wait"])[0]


@blueprint.patch("/monitors/<int:monitor_id>")
@blueprint.arguments(MonitorChangeSchema)
@blueprint.response(200, MonitorSchema)
def change(body: dict[str, Any], monitor_id: int) -> Any:
    """Change a monitor

    `rules` replaces the list. A rule that stays in it keeps its state.
    """
    return service.change(auth.user(), monitor_id, request.host_url, **body)


@blueprint.delete("/monitors/<int:monitor_id>")
@blueprint.response(204)
def delete(monitor_id: int) -> None:
    """Delete a monitor with its runs, values and alerts"""
    service.delete(auth.user(), monitor_id)


@blueprint.post("/monitors/<int:monitor_id>/run")
@limits.submissions
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, MonitorSchema)
@blueprint.alt_response(202, schema=MonitorSchema, success=True)
def run(query: dict[str, Any], monitor_id: int) -> Any:
    """Run a monitor now, even if it is paused"""
    return _after_run(service.run_now(auth.user(), monitor_id), query["wait"])


@blueprint.post("/monitors/<int:monitor_id>/test")
@limits.submissions
@blueprint.response(200, list_of(SentSchema))
def send_test(monitor_id: int) -> Any:
    """Send a test to each of a monitor's channels"""
    monitor = service.get(auth.user(), monitor_id, CHANGE)
    return show_test(alerts.send_test(auth.user(), monitor, request.host_url))


@blueprint.get("/monitors/<int:monitor_id>/runs")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(RunsSchema))
def runs(query: dict[str, Any], monitor_id: int) -> Any:
    """List a monitor's runs, newest first"""
    monitor = service.get(auth.user(), monitor_id)
    return listed(*query["window"].of(service.latest_runs([monitor])[monitor.id]))


@blueprint.get("/monitors/<int:monitor_id>/values")
@blueprint.arguments(ValueListArgs, location="query")
@blueprint.doc(responses=file_responses("text/csv"))
@blueprint.response(200, list_of(ValueSchema))
def values(query: dict[str, Any], monitor_id: int) -> Any:
    """List what a monitor's selectors picked, newest first

    `format=csv` gives them all, oldest first.
    """
    monitor = service.get(auth.user(), monitor_id)
    if query["format"] == "csv":
        return attachment(f"monitor-{monitor.id}-values", service.values_csv(monitor.id))
    return listed(*service.latest_values(monitor, query["window"]))


@blueprint.post("/monitors/pick")
@blueprint.arguments(PickArgsSchema)
@blueprint.response(200, PickSchema)
def pick(body: dict[str, Any]) -> Any:
    """See what a selector picks now, or get one for some text"""
    if "text" in body and len(body) > 2:
        raise Refusal("rule_invalid", "Give `text` or a selector, not both.")
    wanted = body.get("text") or source_rule(body)
    rule, found = picker.pick(auth.user(), body["url"], wanted, limits.count_submission)
    return rule.as_json() | {
        "matches": found.matches,
        "excerpt": found.excerpt,
        "number": found.number,
    }


@blueprint.post("/monitors/offers")
@blueprint.arguments(PageArgsSchema)
@blueprint.response(200, OffersSchema)
def offers(body: dict[str, Any]) -> Any:
    """See the price and availability in a page's structured data"""
    found = picker.offers(auth.user(), body["url"], limits.count_submission)
    return {offer.value: found.get(offer) for offer in Offer}
