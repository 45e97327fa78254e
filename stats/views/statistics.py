"""The statistics of one short URL, and of all of a user's."""

from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from accounts import auth
from models import ShortUrl, Window
from shorturls import domains, geoip
from shorturls import service as short_url_service
from shorturls.schemas import DomainName
from stats import reset, service
from stats.service import Subject
from web import days, fragments, navigation
from web.days import Days
from web.downloads import attachment

LATEST = Window(limit=15)
MOST_CLICKED = 8

blueprint = Blueprint("stats", __name__)


@blueprint.get("/app/stats")
@blueprint.get("/app/short-urls/<int:short_url_id>/stats")
@blueprint.get("/app/stats/<any(report):part>")
@blueprint.get("/app/short-urls/<int:short_url_id>/stats/<any(report):part>")
def page(short_url_id: int | None = None, part: str = "page") -> str:
    subject = _subject(short_url_id)
    period = _period(subject)
    report = service.report(
        subject,
        period.steps.edges,
        before=None if request.args.get("days") == "all" else period.previous,
        top=0 if subject.short_url else MOST_CLICKED,
    )
    return render_template(
        f"stats/{part}.html",
        path=request.path.removesuffix(f"/{part}"),
        short_url=subject.short_url,
        period=period,
        subject=subject,
        report=report,
        latest=service.latest(subject, period, LATEST),
        hosts=domains.in_use(subject.user),
        weeks=service.sparklines([one.id for one, _ in report.top], period.zone),
        **location_context(),
    )


@blueprint.get("/app/stats/clicks.csv")
@blueprint.get("/app/short-urls/<int:short_url_id>/stats/clicks.csv")
def export(short_url_id: int | None = None) -> Response:
    subject = _subject(short_url_id)
    return attachment(*service.export(subject, _period(subject)))


@blueprint.get("/app/short-urls/<int:short_url_id>/stats/summary")
def summary(short_url_id: int) -> str:
    short_url = short_url_service.get_by_id(auth.user(), short_url_id)
    return render_template("stats/summary.html", short_url=short_url, **_recent_clicks(short_url))


@blueprint.post("/app/short-urls/<int:short_url_id>/stats/reset")
def reset_one(short_url_id: int) -> ResponseReturnValue:
    reset.reset(auth.user(), short_url_id)
    return navigation.back("The statistics are reset.", f"/app/short-urls/{short_url_id}")


def location_context() -> dict[str, Any]:
    """What the templates need to name countries, and to credit the source of the data."""
    return {
        "countries": geoip.country_names(),
        "exact_places": geoip.is_exact(),
        "credits_dbip": geoip.uses_dbip(),
    }


def _recent_clicks(short_url: ShortUrl) -> dict[str, Any]:
    period = days.latest(days.DEFAULT_DAYS, days.viewer_zone())
    report = service.report(
        Subject(auth.user(), short_url), period.steps.edges, before=period.previous
    )
    return {"period": period, "report": report}


def _sparklines(short_urls: list[ShortUrl]) -> dict[str, Any]:
    return {"weeks": service.sparklines([each.id for each in short_urls], days.viewer_zone())}


fragments.register("short_url.panels", "stats/summary.html", _recent_clicks, order=2)
fragments.register("short_urls.row", "stats/sparkline.html", _sparklines)


def _subject(short_url_id: int | None) -> Subject:
    user, query = auth.user(), request.args
    campaign = query.get("utm_campaign") or None
    if short_url_id is not None:
        return Subject(user, short_url_service.get_by_id(user, short_url_id), utm_campaign=campaign)
    domain = DomainName().deserialize(query["domain"]) if query.get("domain") else None
    return Subject(user, tag=query.get("tag") or None, domain=domain, utm_campaign=campaign)


def _period(subject: Subject) -> Days:
    if request.args.get("days") == "all":
        return service.period(subject, None, None, days.viewer_zone())
    return days.viewer_period()
