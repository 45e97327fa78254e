"""The live table of an entry's links."""

from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from actions import entries, links
from exchange import link_table
from models import Entry, Verdict
from store import links as stored
from web import auth, downloads
from web.pages import navigation

blueprint = Blueprint("link_table", __name__)
blueprint.add_app_template_global(link_table.archive_url)

PAGE_SIZE = 25


@blueprint.app_template_global()
def link_panel(entry: Entry) -> dict[str, Any]:
    window, wanted = navigation.window(PAGE_SIZE, "links_page"), _filter()
    found, count = stored.page(entry, wanted, window)
    # The panel stands on two pages, and its fragment must link to the one that shows it.
    on_home = request.path == "/" or "entry" in request.args
    return {
        "links": found,
        "count": count,
        "window": window,
        "filter": wanted,
        "totals": stored.totals_of(entry.id),
        "step": links.NEXT,
        "path": "/" if on_home else f"/app/entries/{entry.id}",
    }


@blueprint.get("/app/entries/<int:entry_id>/links")
def fragment(entry_id: int) -> str:
    return render_template("links/panel.html", entry=entries.get(auth.user(), entry_id))


@blueprint.get("/app/entries/<int:entry_id>/links.csv")
def download(entry_id: int) -> Response:
    return downloads.of_links(entries.get(auth.user(), entry_id), _filter())


@blueprint.post("/app/entries/<int:entry_id>/link-checks")
def check(entry_id: int) -> ResponseReturnValue:
    entry = entries.get(auth.user(), entry_id)
    match request.form.get("do"):
        case "stop":
            links.stop(entry)
        case "failed":
            links.check_failed(auth.user(), entry)
        case choice:
            links.check_more(auth.user(), entry, "all" if choice == "all" else links.NEXT)
    return navigation.back(otherwise=f"/app/entries/{entry_id}")


@blueprint.post("/app/entries/<int:entry_id>/ignored-links")
def ignore(entry_id: int) -> ResponseReturnValue:
    url = request.form.get("ignore") or request.form.get("heed", "")
    links.set_ignored(entries.get(auth.user(), entry_id), url, "ignore" in request.form)
    return navigation.back(otherwise=f"/app/entries/{entry_id}")


def _filter() -> stored.Filter:
    internal = {"internal": True, "external": False}.get(request.args.get("where", ""))
    return stored.Filter(request.args.get("verdict", type=Verdict), internal)
