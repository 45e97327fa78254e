"""The API for alerts, their channels, and short URLs whose target is broken."""

import time
from dataclasses import asdict
from typing import Any

from flask import request
from marshmallow import Schema, fields

from accounts import auth, limits
from monitors import alerts, service
from monitors.schemas import AlertSchema, ChannelsSchema, SentSchema, show_test
from shorturls.api import BY_DOMAIN, named
from shorturls.schemas import DomainName, ShortUrlSchema, show_short_url
from web.schemas import ListArgs, Routes, Time, WaitArgs, about, list_of, listed

blueprint = Routes("alerts", __name__, description="What monitors and watched short URLs report.")


class AlertListArgs(ListArgs):
    unread = fields.Boolean()
    monitor_id = fields.Integer()


class AlertChangeSchema(Schema):
    read = fields.Boolean(load_default=True)
    read_at = Time(allow_none=True, metadata=about("Null is the same as `read: false`."))


class AlertSettingsSchema(ChannelsSchema):
    webhook_secret = fields.String(dump_only=True)


# A short URL whose target is broken. The class names an OpenAPI component, so its name is public.
class TroubleSchema(Schema):
    code = fields.String(attribute="short_url.code")
    domain = DomainName(attribute="short_url.domain")
    url = fields.String(attribute="watch.url", metadata=about("The main target, or a rule's."))
    fallback_url = fields.String(attribute="short_url.fallback_url", allow_none=True)
    reason = fields.String(attribute="watch.note")
    checked_at = Time(attribute="watch.last_run_at")
    recent_clicks = fields.Integer(metadata=about("People, in the last 30 days."))


@blueprint.get("/alerts")
@blueprint.arguments(AlertListArgs, location="query")
@blueprint.response(200, list_of(AlertSchema))
def index(query: dict[str, Any]) -> Any:
    """List alerts, newest first"""
    return listed(*alerts.page(auth.user(), **query))


@blueprint.get("/alerts/<int:alert_id>")
@blueprint.response(200, AlertSchema)
def read(alert_id: int) -> Any:
    """Read an alert"""
    return alerts.get(auth.user(), alert_id)


@blueprint.patch("/alerts/<int:alert_id>")
@blueprint.arguments(AlertChangeSchema, required=False)
@blueprint.response(200, AlertSchema)
def mark(body: dict[str, Any], alert_id: int) -> Any:
    """Mark an alert as read or unread"""
    return alerts.mark(auth.user(), alert_id, body["read"] and body.get("read_at", 0) is not None)


@blueprint.post("/alerts/<int:alert_id>/retry")
@limits.submissions
@blueprint.response(202, AlertSchema)
def retry(alert_id: int) -> Any:
    """Try an alert's failed deliveries again now"""
    return alerts.retry(auth.user(), alert_id)


@blueprint.get("/alerts/settings")
@blueprint.response(200, AlertSettingsSchema)
def read_settings() -> Any:
    """Read the secret that signs your webhooks, and where alerts about short URLs go"""
    return _settings()


@blueprint.patch("/alerts/settings")
@blueprint.arguments(AlertSettingsSchema)
@blueprint.response(200, AlertSettingsSchema)
def change_settings(body: dict[str, Any]) -> Any:
    """Change where alerts about short URLs go"""
    alerts.set_watch_channels(auth.user(), request.host_url, **body)
    return _settings()


@blueprint.post("/alerts/settings/test")
@limits.submissions
@blueprint.response(200, list_of(SentSchema))
def send_test() -> Any:
    """Send a test to where alerts about short URLs go"""
    return show_test(alerts.send_test(auth.user(), None, request.host_url))


@blueprint.get("/alerts/attention")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(TroubleSchema))
def attention(query: dict[str, Any]) -> Any:
    """List the short URLs whose target is broken, the most clicked lately first"""
    return listed(*service.broken_targets(auth.user(), query["window"]))


@blueprint.post("/short-urls/<path:code>/check", parameters=BY_DOMAIN)
@limits.submissions
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, ShortUrlSchema)
@blueprint.alt_response(202, schema=ShortUrlSchema, success=True)
def check_target(query: dict[str, Any], code: str) -> Any:
    """Check a watched short URL's target now"""
    watches = service.check_target(auth.user(), named(code))
    deadline = time.monotonic() + query["wait"]
    ended = all(service.wait_for_run(it, max(deadline - time.monotonic(), 0)) for it in watches)
    return show_short_url(named(code)), 200 if ended else 202


@blueprint.post("/short-urls/<path:code>/end-fallback", parameters=BY_DOMAIN)
@blueprint.response(200, ShortUrlSchema)
def end_fallback(code: str) -> Any:
    """Send visitors back to a target that cannot be checked"""
    service.end_fallback(auth.user(), named(code))
    return show_short_url(named(code))


def _settings() -> dict[str, Any]:
    secret = alerts.webhook_secret(auth.user())
    return asdict(alerts.watch_channels(auth.user())) | {"webhook_secret": secret}
