"""The API of statistics, single clicks, and clicks counted elsewhere."""

from dataclasses import replace
from typing import Any

from flask import request

from accounts import auth, limits
from shorturls import service as short_url_service
from shorturls import sharing
from shorturls.api import BY_DOMAIN, named, requested_domain
from stats import reset, service
from stats.schemas import (
    ClickArgs,
    ClickSchema,
    OverallArgs,
    OverallClickArgs,
    OverallSchema,
    PostedSchema,
    PostingSchema,
    StatsArgs,
    StatsSchema,
)
from stats.service import Report, Subject
from stats.tallies import DIMENSIONS, Tally
from web import days
from web.days import Days
from web.downloads import attachment
from web.schemas import Routes, file_responses, list_of, listed

MAX_POST_BYTES = 10_000_000

blueprint = Routes("statistics", __name__, description="Who followed your short URLs.")


@blueprint.before_request
def _allow_postings() -> None:
    request.max_content_length = MAX_POST_BYTES


@blueprint.get("/short-urls/<path:code>/stats", parameters=BY_DOMAIN)
@limits.statistics
@blueprint.arguments(StatsArgs, location="query")
@blueprint.response(200, StatsSchema)
def of_one(query: dict[str, Any], code: str) -> Any:
    """Read a short URL's statistics

    Without dates they are of all time. The ranked lists count people.
    """
    return _stats(_one(code, query), query)


@blueprint.delete("/short-urls/<path:code>/stats", parameters=BY_DOMAIN)
@limits.statistics
@blueprint.response(204)
def reset_one(code: str) -> None:
    """Reset a short URL's statistics

    Its clicks and any imported total are deleted. What they spent of a click limit stays spent.
    """
    reset.reset(auth.user(), named(code).id)


@blueprint.get("/stats")
@limits.statistics
@blueprint.arguments(OverallArgs, location="query")
@blueprint.response(200, OverallSchema)
def of_all(query: dict[str, Any]) -> Any:
    """Read the statistics of all your short URLs, and the last seven days of each"""
    subject = _filtered(query)
    wanted = replace(subject.filter, utm_campaign=subject.utm_campaign)
    found, total = short_url_service.page(subject.user, wanted, query["window"])
    dates = days.latest(service.SPARKLINE_DAYS, query["tz"]).dates
    weeks = service.sparklines([one.id for one in found], query["tz"])
    short_urls = [
        {
            "code": one.code,
            "domain": one.domain,
            "short_url": sharing.address(one),
            "url": one.url,
            "clicks": one.clicks,
            "days": [{"date": d, "clicks": n} for d, n in zip(dates, weeks[one.id], strict=True)],
        }
        for one in found
    ]
    return _stats(subject, query) | {"short_urls": short_urls, "total": total}


@blueprint.get("/short-urls/<path:code>/clicks", parameters=BY_DOMAIN)
@limits.statistics
@blueprint.doc(responses=file_responses("text/csv"))
@blueprint.arguments(ClickArgs, location="query")
@blueprint.response(200, list_of(ClickSchema))
def clicks_on_one(query: dict[str, Any], code: str) -> Any:
    """List a short URL's clicks, newest first"""
    return _clicks(_one(code, query), query)


@blueprint.get("/clicks")
@limits.statistics
@blueprint.doc(responses=file_responses("text/csv"))
@blueprint.arguments(OverallClickArgs, location="query")
@blueprint.response(200, list_of(ClickSchema))
def clicks_on_all(query: dict[str, Any]) -> Any:
    """List the clicks on all your short URLs, newest first"""
    return _clicks(_filtered(query), query)


@blueprint.post("/short-urls/<path:code>/clicks", parameters=BY_DOMAIN)
@limits.statistics
@blueprint.arguments(PostingSchema)
@blueprint.response(200, PostedSchema)
def post(body: dict[str, Any], code: str) -> Any:
    """Add clicks that were counted elsewhere

    They are classified like any other. If one of them is invalid, none is added.
    """
    added = service.add_posted(auth.user(), code, body["clicks"], domain=requested_domain())
    return {"added": added, "ignored": len(body["clicks"]) - added}


def _one(code: str, query: dict[str, Any]) -> Subject:
    return Subject(auth.user(), named(code), utm_campaign=query.get("utm_campaign"))


def _filtered(query: dict[str, Any]) -> Subject:
    filters = {name: query.get(name) for name in ("tag", "domain", "utm_campaign")}
    return Subject(auth.user(), **filters)


def _period(subject: Subject, query: dict[str, Any]) -> Days:
    return service.period(subject, query["first"], query["last"], query["tz"])


def _stats(subject: Subject, query: dict[str, Any]) -> dict[str, Any]:
    period = _period(subject, query)
    before = period.previous if query["first"] else None
    report = service.report(subject, period.edges, before=before, top=query["top"])
    ranked = {name: report.total.ranked(name, query["top"]) for name in DIMENSIONS}
    return {
        "first": period.first,
        "last": period.last,
        "tz": period.zone.key,
        **_figures(report.total),
        "clicks": report.total.people + report.imported,
        "imported": report.imported,
        "visitors": report.visitors,
        "previous": _previous(report),
        "top": [{"code": it.code, "domain": it.domain, "clicks": n} for it, n in report.top],
        "notices": report.notices,
        "days": [
            {"date": day, **_figures(tally), "visitors": visitors}
            for day, tally, visitors in zip(
                period.dates, report.steps, report.step_visitors, strict=True
            )
        ],
        **{name: [{"value": v, "clicks": n} for v, n in ranks] for name, ranks in ranked.items()},
    }


def _previous(report: Report) -> dict[str, Any] | None:
    if not (report.before and report.previous):
        return None
    dates = {"first": report.before.first, "last": report.before.last}
    return dates | _figures(report.previous) | {"visitors": report.previous_visitors}


def _figures(tally: Tally) -> dict[str, int]:
    names = ("clicks", "unique", "bots", "previews", "scanners", "visitors")
    return dict(zip(names, tally.figures, strict=True))


def _clicks(subject: Subject, query: dict[str, Any]) -> Any:
    period = _period(subject, query)
    if query["format"] == "csv":
        return attachment(*service.export(subject, period))
    found = service.latest(subject, period, query["window"])
    return listed([service.describe(click) for click in found], service.count(subject, period))
