"""Report links: the owner's list of them, and the page that one shows to anyone."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from accounts import auth
from shorturls import service as short_url_service
from stats import report_links, service
from stats.schemas import NewReportSchema
from stats.views.statistics import location_context
from web import days, forms, navigation, rates, security

PAGE_SIZE = 25
MOST_CLICKED = 25
VIEWS_PER_MINUTE = 120  # From one address.

blueprint = Blueprint("reports", __name__)


@blueprint.get("/app/reports")
def index() -> str:
    user = auth.user()
    found, total, window = navigation.page(lambda it: report_links.page(user, it), PAGE_SIZE)
    return render_template(
        "stats/report_links.html",
        links=[(it, report_links.address(user, it), report_links.codes_of(it)) for it in found],
        total=total,
        window=window,
        tags=list(short_url_service.tag_counts(user)),
    )


@blueprint.post("/app/reports")
def create() -> ResponseReturnValue:
    sent = forms.load(
        NewReportSchema(exclude=["first", "last", "zone"]),
        codes=request.form.get("codes", "").replace(",", " ").split(),
    )
    first, last = (days.date_in(request.form, name) for name in ("from", "to"))
    report_links.create(auth.user(), **sent, first=first, last=last, zone=days.viewer_zone())
    return navigation.go(url_for(".index"), "The report link is ready")


@blueprint.post("/app/reports/<int:report_id>/revoke")
def revoke(report_id: int) -> ResponseReturnValue:
    report_links.revoke(auth.user(), report_id)
    return navigation.go(url_for(".index"), "Revoked")


@blueprint.get("/app/report/<token>")
@security.public
def shared(token: str) -> ResponseReturnValue:
    rates.count("views of reports", rates.address(), VIEWS_PER_MINUTE)
    link, subject, period = report_links.open_link(token)
    report = service.report(
        subject,
        period.steps.edges,
        before=period.previous if link.first else None,
        top=MOST_CLICKED,
    )
    page = render_template(
        "stats/shared.html",
        link=link,
        period=period,
        report=report,
        is_shared=True,
        **location_context(),
    )
    return page, {"X-Robots-Tag": "noindex", "Referrer-Policy": "no-referrer"}
