"""The API for sites, their audits, and those audits' problems and pages."""

from typing import Any

from marshmallow import Schema, fields, validate

from accounts import auth, limits
from models import Window
from probe.audit.kinds import KINDS
from sites import export, service
from sites.records import State
from sites.schemas import (
    NewSiteSchema,
    SiteAuditSchema,
    SiteChangeSchema,
    SitePageSchema,
    SiteProblemSchema,
    SiteSchema,
)
from web import addresses
from web.schemas import ListArgs, Routes, WaitArgs, about, file_responses, list_of, listed

blueprint = Routes("sites", __name__, description="Audits of whole sites, now and on a schedule.")

_PLACES = Window(0, 1000)


class AuditArgs(ListArgs):
    audit = fields.Integer(
        load_default=None, validate=validate.Range(0), metadata=about("By default, the latest.")
    )
    q = fields.String(load_default="", metadata=about("Text to look for."))


class ProblemListArgs(AuditArgs):
    kind = fields.String(validate=validate.OneOf(list(KINDS)))
    state = fields.String(
        validate=validate.OneOf([*map(str, State), "open"]),
        metadata=about("`open` is the new and the known."),
    )
    group = fields.String(validate=validate.OneOf(list(service.GROUPS)))
    format = fields.String(load_default="json", validate=validate.OneOf(("json", *export.FORMATS)))


class PageListArgs(AuditArgs):
    sort = fields.String(load_default="problems", validate=validate.OneOf(service.SORTS))


class PlaceArgs(ListArgs):
    limit = fields.Integer(load_default=_PLACES.limit, validate=validate.Range(1, 10_000))


class SiteProblemChangeSchema(Schema):
    ignored = fields.Boolean(required=True)


@blueprint.post("/sites")
@blueprint.arguments(NewSiteSchema)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, SiteSchema)
@blueprint.alt_response(202, schema=SiteSchema, success=True)
@limits.submissions
def create(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Add a site, and start its first audit"""
    site = service.create(auth.user(), addresses.base_url(), **body)
    ended = service.wait(site, service.audit_of(site).id, query["wait"])
    return service.get(auth.user(), site.id), 200 if ended else 202


@blueprint.get("/sites")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(SiteSchema))
def index(query: dict[str, Any]) -> Any:
    """List sites"""
    return listed(*service.find(auth.user(), query["window"]))


@blueprint.get("/sites/<int:site_id>")
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, SiteSchema)
def read(query: dict[str, Any], site_id: int) -> Any:
    """Read a site, with the totals of its latest audit"""
    site = service.get(auth.user(), site_id)
    if site.audit:
        service.wait(site, site.audit.id, query["wait"])
    return service.get(auth.user(), site_id)


@blueprint.patch("/sites/<int:site_id>")
@blueprint.arguments(SiteChangeSchema)
@blueprint.response(200, SiteSchema)
def change(body: dict[str, Any], site_id: int) -> Any:
    """Change a site's options, schedule or channels"""
    return service.change(auth.user(), site_id, addresses.base_url(), **body)


@blueprint.delete("/sites/<int:site_id>")
@blueprint.response(204)
def delete(site_id: int) -> None:
    """Delete a site, with its audits and alerts"""
    service.delete(auth.user(), site_id)


@blueprint.post("/sites/<int:site_id>/audits")
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, SiteAuditSchema)
@blueprint.alt_response(202, schema=SiteAuditSchema, success=True)
@limits.submissions
def start(query: dict[str, Any], site_id: int) -> Any:
    """Audit a site now

    If an audit is running already, the answer is that one.
    """
    audit_id = service.start(auth.user(), site_id)
    site = service.get(auth.user(), site_id)
    ended = service.wait(site, audit_id, query["wait"])
    return service.audit_of(site, audit_id), 200 if ended else 202


@blueprint.get("/sites/<int:site_id>/audits")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(SiteAuditSchema))
def audits(query: dict[str, Any], site_id: int) -> Any:
    """List a site's audits, the latest first"""
    return listed(*service.history(service.get(auth.user(), site_id), query["window"]))


@blueprint.delete("/sites/<int:site_id>/audits/current")
@blueprint.response(200, SiteAuditSchema)
def stop(site_id: int) -> Any:
    """Stop the running audit

    What it has found is kept.
    """
    service.stop(auth.user(), site_id)
    return service.audit_of(service.get(auth.user(), site_id))


@blueprint.get("/sites/<int:site_id>/problems")
@blueprint.arguments(ProblemListArgs, location="query")
@blueprint.response(200, list_of(SiteProblemSchema))
@blueprint.doc(responses=file_responses("text/csv", "text/html"))
def problems(query: dict[str, Any], site_id: int) -> Any:
    """List an audit's problems, the worst and most widespread first

    As CSV there is a row for every place. As HTML it is a report to send to someone.
    """
    site = service.get(auth.user(), site_id)
    audit = service.detailed_audit(site, query.pop("audit"))
    window, format = query.pop("window"), query.pop("format")
    if format != "json":
        return export.download(site, audit, service.Filter(**query), format)
    return listed(*service.find_problems(audit, service.Filter(**query), window, _PLACES.limit))


@blueprint.get("/sites/<int:site_id>/problems/<int:problem_id>")
@blueprint.arguments(PlaceArgs, location="query")
@blueprint.response(200, SiteProblemSchema)
def problem(query: dict[str, Any], site_id: int, problem_id: int) -> Any:
    """Read a problem

    `offset` and `limit` choose among its places.
    """
    return service.problem(service.get(auth.user(), site_id), problem_id, query["window"])


@blueprint.patch("/sites/<int:site_id>/problems/<int:problem_id>")
@blueprint.arguments(SiteProblemChangeSchema)
@blueprint.response(200, SiteProblemSchema)
def ignore(body: dict[str, Any], site_id: int, problem_id: int) -> Any:
    """Ignore a problem, in later audits too, or stop ignoring it"""
    service.set_ignored(auth.user(), site_id, problem_id, body["ignored"])
    return service.problem(service.get(auth.user(), site_id), problem_id, _PLACES)


@blueprint.post("/sites/<int:site_id>/problems/<int:problem_id>/checks")
@blueprint.response(200, SiteProblemSchema)
@limits.submissions
def check_again(site_id: int, problem_id: int) -> Any:
    """Check a problem again at once"""
    service.check_again(auth.user(), site_id, problem_id)
    return service.problem(service.get(auth.user(), site_id), problem_id, _PLACES)


@blueprint.get("/sites/<int:site_id>/pages")
@blueprint.arguments(PageListArgs, location="query")
@blueprint.response(200, list_of(SitePageSchema))
def pages(query: dict[str, Any], site_id: int) -> Any:
    """List an audit's pages

    A `-` before `sort` reverses it.
    """
    audit = service.detailed_audit(service.get(auth.user(), site_id), query.pop("audit"))
    return listed(*service.find_pages(audit, **query))
