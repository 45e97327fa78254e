"""The API of report links."""

from typing import Any

from accounts import auth
from stats import report_links
from stats.report_links import ReportLink
from stats.schemas import NewReportSchema, ReportSchema
from web.schemas import ListArgs, Routes, list_of, listed

blueprint = Routes("reports", __name__, description="Figures for someone who has no account.")


@blueprint.post("/reports")
@blueprint.arguments(NewReportSchema)
@blueprint.response(200, ReportSchema)
def create(body: dict[str, Any]) -> Any:
    """Make a report link

    Give `tag` or `codes`. Anyone who has its `url` sees their figures, but no single clicks and
    no targets. Without `from` it starts at the first click, and without `to` it ends today.
    """
    return _show(report_links.create(auth.user(), **body))


@blueprint.get("/reports")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(ReportSchema))
def index(query: dict[str, Any]) -> Any:
    """List your report links, newest first"""
    found, total = report_links.page(auth.user(), query["window"])
    return listed([_show(link) for link in found], total)


@blueprint.delete("/reports/<int:report_id>")
@blueprint.response(204)
def revoke(report_id: int) -> None:
    """Revoke a report link"""
    report_links.revoke(auth.user(), report_id)


def _show(link: ReportLink) -> dict[str, Any]:
    same = ("id", "title", "tag", "first", "last", "zone", "created_at")
    return {name: getattr(link, name) for name in same} | {
        "url": report_links.address(auth.user(), link),
        "codes": report_links.codes_of(link),
    }
