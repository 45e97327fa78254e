"""The dashboard's figures."""

from typing import Any

from marshmallow import Schema, fields

from actions import dashboard
from clicks import days
from store.dashboard import Fetches
from store.tallies import Tally
from web import auth, limits
from web.api.shapes import Routes, about
from web.api.statistics_shapes import PeriodArgs

blueprint = Routes("dashboard", __name__, description="How fetches and short URLs have fared.")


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


@blueprint.get("/dashboard")
@limits.statistics
@blueprint.arguments(DashboardArgs, location="query")
@blueprint.response(200, DashboardSchema)
def read(query: dict[str, Any]) -> Any:
    """Read the dashboard's figures

    Without dates they are of the last 30 days.
    """
    period = days.between(query["first"], query["last"], query["tz"])
    found = dashboard.read(auth.user(), period.edges, instance=query["instance"])
    steps = zip(period.dates, found.fetch_steps, found.click_steps, strict=True)
    by_day = [{"date": day, **_figures(fetches, clicks)} for day, fetches, clicks in steps]
    return _figures(found.fetches, found.clicks) | {"domains": found.domains, "days": by_day}


def _figures(fetches: Fetches, clicks: Tally) -> dict[str, Any]:
    return {
        "ready": fetches.ready,
        "failed": fetches.failed,
        "success_rate": fetches.success_rate,
        "causes": fetches.causes,
        "median_seconds": fetches.median,
        "p95_seconds": fetches.p95,
        "clicks": clicks.people,
    }
