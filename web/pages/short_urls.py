"""The list of short URLs, and the page of one."""

from typing import Any

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from actions import entries, short_urls
from clicks import sparklines
from models import Entry, Refusal
from store import cards as stored_cards
from store import entries as stored_entries
from store import short_url_lists
from store import short_urls as stored
from store.short_url_lists import Filter
from store.short_urls import ShortUrl
from web import auth, filters, limits, short_links
from web.pages import navigation, short_url_forms, viewer
from web.templating import counted

blueprint = Blueprint("short_urls", __name__)
blueprint.add_app_template_global(short_links.address, "short_address")
blueprint.add_app_template_filter(short_url_forms.local_time)

PAGE_SIZE = 25


@blueprint.app_template_global()
def short_urls_of(entry: Entry) -> list[ShortUrl]:
    return stored.of_entries([entry.id]).get(entry.id, [])


@blueprint.get("/app/short-urls")
def index() -> str:
    return render_template("short_urls/index.html", **_listing())


@blueprint.get("/app/short-urls/list")
def index_fragment() -> str:
    return render_template("short_urls/list.html", **_listing())


@blueprint.post("/app/short-urls")
@limits.submissions
def create() -> ResponseReturnValue:
    try:
        made = short_urls.create(
            auth.user(),
            request.form.get("url", ""),
            short_url_forms.for_new(),
            code=request.form.get("code", "").strip() or None,
            origin=request.host_url,
        )
    except Refusal as refusal:
        page = render_template("short_urls/index.html", refusal=refusal, **_listing())
        return page, refusal.status
    return navigation.go(url_for(".detail", short_url_id=made.id))


@blueprint.post("/app/entries/<int:entry_id>/shorten")
@limits.submissions
def shorten(entry_id: int) -> ResponseReturnValue:
    entry = entries.get(auth.user(), entry_id)
    fetch = not stored.one_time_entries([entry.id])
    made = short_urls.create(auth.user(), entry.url, {"fetch": fetch}, origin=request.host_url)
    if request.form.get("then") == "card":
        return navigation.go(f"/app/short-urls/{made.id}#card-editor", "Shortened")
    return navigation.back("Shortened", f"/app/entries/{entry_id}")


@blueprint.post("/app/short-urls/extend")
def extend() -> ResponseReturnValue:
    chosen, days = request.form.getlist("code"), short_url_forms.extension()
    if not chosen:
        raise Refusal("nothing_chosen", "Tick the short URLs that you want to extend.")
    count = short_urls.extend(auth.user(), chosen, days)
    return navigation.back(f"Extended {counted(count, 'short URL')}", url_for(".index"))


@blueprint.get("/app/short-urls/<int:short_url_id>")
def detail(short_url_id: int) -> str:
    short_url = short_urls.get_by_id(auth.user(), short_url_id)
    show = entries.get if short_url.one_time else entries.show
    entry = show(auth.user(), short_url.entry_id)
    return render_template("short_urls/detail.html", short_url=short_url, entry=entry)


@blueprint.get("/app/short-urls/<int:short_url_id>/summary")
def summary(short_url_id: int) -> str:
    short_url = short_urls.get_by_id(auth.user(), short_url_id)
    entry = entries.get(auth.user(), short_url.entry_id)
    return render_template("short_urls/summary.html", short_url=short_url, entry=entry)


@blueprint.post("/app/short-urls/<int:short_url_id>")
def change(short_url_id: int) -> ResponseReturnValue:
    short_url = short_urls.get_by_id(auth.user(), short_url_id)
    options = short_url_forms.for_change(short_url)
    short_urls.change(auth.user(), short_url.code, options, origin=request.host_url)
    return navigation.go(url_for(".detail", short_url_id=short_url_id), "Saved")


@blueprint.post("/app/short-urls/<int:short_url_id>/<any(enable, disable):verb>")
def switch(short_url_id: int, verb: str) -> ResponseReturnValue:
    code = short_urls.get_by_id(auth.user(), short_url_id).code
    short_urls.change(auth.user(), code, {"disabled": verb == "disable"})
    return navigation.go(url_for(".detail", short_url_id=short_url_id), f"{verb.title()}d")


@blueprint.post("/app/short-urls/<int:short_url_id>/delete")
def delete(short_url_id: int) -> ResponseReturnValue:
    code = short_urls.get_by_id(auth.user(), short_url_id).code
    short_urls.delete(auth.user(), code)
    return navigation.go(url_for(".index"), f"Deleted /{code}")


@blueprint.get("/app/short-urls/<int:short_url_id>/qr.<any(svg, png):kind>")
def qr(short_url_id: int, kind: str) -> Response:
    return short_links.qr(short_urls.get_by_id(auth.user(), short_url_id).code, kind)


def _listing() -> dict[str, Any]:
    user, window = auth.user(), navigation.window(PAGE_SIZE)
    wanted = Filter(
        q=filters.words(request.args.get("q", "")),
        expiring=request.args.get("view") == "expiring",
        entry_id=request.args.get("entry", type=int),
    )
    found, total = short_url_lists.page(user.id, wanted, window)
    targets = stored_entries.by_ids(user.id, [each.entry_id for each in found])
    return {
        "short_urls": found,
        "total": total,
        "window": window,
        "wanted": wanted,
        "entries": {entry.id: entry for entry in targets},
        "cards": stored_cards.edits(each.id for each in found),
        "weeks": sparklines.of([each.id for each in found], viewer.zone()),
        "expiring": short_url_lists.count(user.id, Filter(expiring=True)),
    }
