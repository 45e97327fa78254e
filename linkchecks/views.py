"""The live table of an entry's links."""

from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from accounts import auth
from entries import service as entry_service
from linkchecks import export, service
from models import Entry, Verdict
from web import fragments, navigation
from web.downloads import attachment

blueprint = Blueprint("link_table", __name__)
blueprint.add_app_template_global(export.archive_url)

PAGE_SIZE = 25


def _for_history(entries: list[Entry]) -> dict[str, Any]:
    return {"link_totals": service.totals(entry.id for entry in entries)}


fragments.register("entry.panels", "linkchecks/panel.html")
fragments.register("history.row", "linkchecks/history_row.html", _for_history, order=1)


@blueprint.app_template_global()
def link_panel(entry: Entry) -> dict[str, Any]:
    filter, totals = _filter(), service.totals([entry.id])[entry.id]
    found, count, window = navigation.page(
        lambda window: service.find(entry, filter, window), PAGE_SIZE, "links_page"
    )
    # The panel is on two pages, and its fragment must link to the one that shows it.
    on_home = request.path == "/" or "entry" in request.args
    return {
        "links": found,
        "count": count,
        "window": window,
        "filter": filter,
        "totals": totals,
        "filtered": totals
        if filter.internal is None
        else service.filtered_totals(entry, filter.internal),
        "step": service.DEFAULT_COUNT,
        "path": "/" if on_home else f"/app/entries/{entry.id}",
    }


@blueprint.get("/app/entries/<int:entry_id>/links")
def fragment(entry_id: int) -> str:
    return render_template("linkchecks/panel.html", entry=entry_service.get(auth.user(), entry_id))


@blueprint.get("/app/entries/<int:entry_id>/links.csv")
def download(entry_id: int) -> Response:
    entry = entry_service.get(auth.user(), entry_id)
    return attachment(f"links-{entry_id}", service.as_csv(entry, _filter()))


@blueprint.post("/app/entries/<int:entry_id>/link-checks")
def check(entry_id: int) -> ResponseReturnValue:
    match request.form.get("do"):
        case "stop":
            service.stop(auth.user(), entry_id)
        case "failed":
            service.check_failed(auth.user(), entry_id)
        case choice:
            service.check_more(
                auth.user(), entry_id, "all" if choice == "all" else service.DEFAULT_COUNT
            )
    return navigation.back(otherwise=f"/app/entries/{entry_id}")


@blueprint.post("/app/entries/<int:entry_id>/ignored-links")
def ignore(entry_id: int) -> ResponseReturnValue:
    url = request.form.get("ignore") or request.form.get("unignore", "")
    service.set_ignored(auth.user(), entry_id, url, "ignore" in request.form)
    return navigation.back(otherwise=f"/app/entries/{entry_id}")


def _filter() -> service.Filter:
    internal = {"internal": True, "external": False}.get(request.args.get("where", ""))
    return service.Filter(request.args.get("verdict", type=Verdict), internal)
