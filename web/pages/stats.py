"""The statistics of one short URL, and of all of a user's."""

from typing import Any

from flask import Blueprint, Response, render_template, request

from actions import short_urls, statistics
from actions.statistics import Subject
from clicks import days, places, sparklines
from clicks.days import Days
from models import Window
from store.short_urls import ShortUrl
from web import auth, downloads
from web.pages import viewer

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
    leaders = [] if subject.short_url else statistics.most_clicked(subject.user, MOST_CLICKED)
    return render_template(
        f"stats/{part}.html",
        path=request.path.removesuffix(f"/{part}"),
        short_url=subject.short_url,
        period=period,
        report=statistics.report(subject, period.steps.edges),
        latest=statistics.latest(subject, period, LATEST),
        leaders=leaders,
        weeks=sparklines.of([one.id for one in leaders], period.zone),
        countries=places.country_names(),
        exact_places=places.is_exact(),
    )


@blueprint.get("/app/stats/clicks.csv")
@blueprint.get("/app/short-urls/<int:short_url_id>/stats/clicks.csv")
def export(short_url_id: int | None = None) -> Response:
    subject = _subject(short_url_id)
    return downloads.of_clicks(subject, _period(subject))


@blueprint.get("/app/short-urls/<int:short_url_id>/stats/summary")
def summary(short_url_id: int) -> str:
    return render_template("stats/summary.html", short_url=_subject(short_url_id).short_url)


@blueprint.app_template_global()
def recent_clicks(short_url: ShortUrl) -> dict[str, Any]:
    period = days.latest(days.USUAL_DAYS, viewer.zone())
    report = statistics.report(Subject(auth.user(), short_url), period.steps.edges)
    return {"period": period, "report": report}


def _subject(short_url_id: int | None) -> Subject:
    user = auth.user()
    return Subject(user, None if short_url_id is None else short_urls.get_by_id(user, short_url_id))


def _period(subject: Subject) -> Days:
    if request.args.get("days") == "all":
        return statistics.period(subject, None, None, viewer.zone())
    return viewer.period()
