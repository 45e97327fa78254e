"""The API for administration, the dashboard and metrics."""

from dataclasses import asdict
from typing import Any

from flask import Response, request, url_for
from marshmallow import Schema, fields

from accounts import auth, limits, permissions
from accounts.api import AccountSchema, MeterSchema, UserSchema, show_account
from accounts.schemas import InvitationSchema, UserChangeSchema
from admin import dashboard, service, status
from models import Role
from shorturls import domains
from shorturls.api import BY_DOMAIN, requested_domain
from shorturls.schemas import DomainChangeSchema, DomainSchema
from stats.schemas import PeriodArgs
from web import addresses, days
from web.schemas import ListArgs, Routes, Time, about, list_of, listed

admin_routes = Routes("admin", __name__, description="For admins only.")
domain_routes = Routes(
    "domains", __name__, description="Hosts with codes of their own; for admins."
)
dashboard_routes = Routes(
    "dashboard", __name__, description="How fetches and short URLs have fared."
)
metrics_routes = Routes("metrics", __name__, description="For admins' monitoring.")

TEXT = {"description": "OK", "content": {"text/plain": {"schema": {"type": "string"}}}}


class SearchArgs(ListArgs):
    q = fields.String(load_default="", metadata=about("Part of a name or email."))


class OwnerStorageSchema(MeterSchema):
    """The bytes that an account, a workspace or a guest stores."""

    id = fields.Integer(required=True, metadata=about("As in `users/<id>`."))
    name = fields.String(required=True)
    role = fields.Enum(Role, by_value=True, required=True)
    plan = fields.String(required=True)
    previews = fields.Integer(
        required=True, metadata=about("Bytes of cached previews besides `used`, measured hourly.")
    )


class HandOverSchema(Schema):
    to = fields.String(required=True, load_only=True, metadata=about("A name or email."))
    moved = fields.Integer(dump_only=True)


class BanSchema(Schema):
    disabled = fields.Boolean(required=True)


class DomainDeletionArgs(Schema):
    delete_short_urls = fields.Boolean(
        load_default=False, metadata=about("Also delete everyone's short URLs on it.")
    )


def _numbers(name: str, **descriptions: str) -> fields.Nested:
    parts: dict[str, Any] = {
        part: fields.Integer(required=True, metadata=about(text))
        for part, text in descriptions.items()
    }
    return fields.Nested(Schema.from_dict(parts, name=name), required=True)


class ClickTroubleSchema(Schema):
    """Why clicks cannot be stored, and how many wait in memory or were lost."""

    cause = fields.String(required=True)
    since = Time(required=True)
    waiting = fields.Integer(required=True)
    lost = fields.Integer(required=True)


class ReplicaSchema(Schema):
    lag_seconds = fields.Integer(
        required=True, metadata=about("Since it last held every change; 0 if it does.")
    )
    error = fields.String(required=True, allow_none=True)


class StatusSchema(Schema):
    queue = _numbers(
        "Queue",
        depth="Jobs that wait for a worker, the backlog included.",
        scheduled="Fetches that wait for a retry.",
        backlog="Fetches that wait behind live work.",
        fetching="Fetches under way.",
    )
    workers = _numbers(
        "Workers",
        total="Jobs that may run at once.",
        live="The same, or 0 if the job runner has stopped.",
    )
    jobs_running = fields.Dict(required=True, metadata=about("Jobs under way, by class."))
    remote_workers = fields.Integer(required=True)
    memory_bytes = fields.Integer(required=True)
    database_bytes = fields.Integer(required=True)
    render = fields.Dict(required=True, metadata=about("The browser and its queue."))
    click_trouble = fields.Nested(ClickTroubleSchema, required=True, allow_none=True)
    replica = fields.Nested(ReplicaSchema, required=True, allow_none=True)
    uptime_seconds = fields.Integer(required=True)


class DashboardArgs(PeriodArgs):
    instance = fields.Boolean(
        load_default=False, metadata=about("Of all accounts together; admin only.")
    )


class FiguresSchema(Schema):
    ready = fields.Integer()
    failed = fields.Integer()
    success_rate = fields.Float(allow_none=True, metadata=about("From 0 to 1."))
    causes = fields.Dict(fields.String(), fields.Integer())
    median_seconds = fields.Float(allow_none=True)
    p95_seconds = fields.Float(allow_none=True)
    clicks = fields.Integer()


class DashboardDaySchema(FiguresSchema):
    date = fields.Date()


class DashboardSchema(FiguresSchema):
    domains = fields.Dict(
        fields.String(), fields.Integer(), metadata=about("Entries submitted, by domain.")
    )
    days = fields.List(fields.Nested(DashboardDaySchema))


@admin_routes.get("/status")
@admin_routes.response(200, StatusSchema)
def read_status() -> Any:
    """Read the queues, workers, memory and database size"""
    return status.report(auth.user())


@admin_routes.get("/users")
@admin_routes.arguments(SearchArgs, location="query")
@admin_routes.response(200, list_of(UserSchema))
def list_users(query: dict[str, Any]) -> Any:
    """List accounts"""
    found, total = service.list_users(auth.user(), query["window"], query["q"])
    return listed(found, total)


@admin_routes.get("/storage")
@admin_routes.arguments(ListArgs, location="query")
@admin_routes.response(200, list_of(OwnerStorageSchema))
def list_storage(query: dict[str, Any]) -> Any:
    """List what each account and workspace stores, largest first"""
    found, total = service.list_storage(auth.user(), query["window"])
    items = [
        {"id": it.id, "name": it.name, "role": it.role, "plan": it.plan, "previews": previews}
        | asdict(meter)
        for it, meter, previews in found
    ]
    return listed(items, total)


@admin_routes.get("/users/<int:user_id>")
@admin_routes.response(200, AccountSchema)
def read_user(user_id: int) -> Any:
    """Read an account, with its limits and usage"""
    return show_account(service.get_user(auth.user(), user_id))


@admin_routes.patch("/users/<int:user_id>")
@admin_routes.arguments(UserChangeSchema)
@admin_routes.response(200, AccountSchema)
def change_user(body: dict[str, Any], user_id: int) -> Any:
    """Change an account

    The last admin can be neither disabled nor made a member.
    """
    return show_account(service.update(auth.user(), user_id, **body))


@admin_routes.delete("/users/<int:user_id>")
@admin_routes.response(204)
def delete_user(user_id: int) -> None:
    """Delete an account and all that it holds"""
    service.delete(auth.user(), user_id)


@admin_routes.post("/invitations")
@admin_routes.arguments(InvitationSchema, required=False)
@admin_routes.response(201, InvitationSchema)
def invite(body: dict[str, Any]) -> Any:
    """Make an invitation link"""
    token = service.invite(auth.user(), **body)
    return {"url": addresses.base_url() + url_for("sign_in.invitation", token=token)}


@admin_routes.post("/users/<int:user_id>/hand-over")
@admin_routes.arguments(HandOverSchema)
@admin_routes.response(200, HandOverSchema)
def hand_over(body: dict[str, Any], user_id: int) -> Any:
    """Give all of an account's short URLs to another"""
    return {"moved": service.hand_over(auth.user(), user_id, body["to"])}


@admin_routes.patch("/admin/short-urls/<path:code>", parameters=BY_DOMAIN)
@admin_routes.arguments(BanSchema)
@admin_routes.response(200, BanSchema)
def ban(body: dict[str, Any], code: str) -> Any:
    """Disable or enable anyone's short URL

    Its owner cannot undo that.
    """
    banned = service.ban(auth.user(), code, body["disabled"], domain=requested_domain())
    return {"disabled": banned.banned}


@domain_routes.before_request
def _admins_only() -> None:
    if request.method != "OPTIONS":
        permissions.require_admin(auth.user())  # Before the body is judged.


@domain_routes.post("/domains")
@domain_routes.arguments(DomainSchema)
@domain_routes.response(201, DomainSchema)
def add_domain(body: dict[str, Any]) -> Any:
    """Add a short domain"""
    return domains.add(auth.user(), origin=request.host_url, **body)


@domain_routes.get("/domains")
@domain_routes.response(200, list_of(DomainSchema))
def list_domains() -> Any:
    """List the short domains"""
    found = domains.everything(auth.user())
    return listed(found)


@domain_routes.patch("/domains/<host>")
@domain_routes.arguments(DomainChangeSchema)
@domain_routes.response(200, DomainSchema)
def change_domain(body: dict[str, Any], host: str) -> Any:
    """Change a short domain

    Short URLs that are on it keep working, whoever may use it from now on.
    """
    return domains.change(auth.user(), host, origin=request.host_url, **body)


@domain_routes.delete("/domains/<host>")
@domain_routes.arguments(DomainDeletionArgs, location="query")
@domain_routes.response(204)
def delete_domain(query: dict[str, Any], host: str) -> None:
    """Remove a short domain

    While it has short URLs, this answers 409 unless they are to be deleted too.
    """
    domains.delete(auth.user(), host, with_short_urls=query["delete_short_urls"])


@dashboard_routes.get("/dashboard")
@limits.statistics
@dashboard_routes.arguments(DashboardArgs, location="query")
@dashboard_routes.response(200, DashboardSchema)
def read_dashboard(query: dict[str, Any]) -> Any:
    """Read the dashboard's figures

    Without dates they are of the last 30 days.
    """
    period = days.between(query["first"], query["last"], query["tz"])
    found = dashboard.read(auth.user(), period.edges, instance=query["instance"])
    steps = zip(period.dates, found.fetch_steps, found.click_steps, strict=True)
    by_day = [{"date": day, **dashboard.summary(fetches, clicks)} for day, fetches, clicks in steps]
    return dashboard.summary(found.fetches, found.clicks) | {
        "domains": found.domains,
        "days": by_day,
    }


@metrics_routes.get("/metrics")
@metrics_routes.doc(responses={200: TEXT})
def read_metrics() -> Response:
    """Read the metrics, in Prometheus's text format"""
    return Response(status.metrics(auth.user()), mimetype="text/plain; version=0.0.4")
