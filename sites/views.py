"""The list of sites, and a site's report: its problems, pages, cards, audits and settings."""

from collections import Counter
from datetime import datetime
from functools import partial
from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from accounts import auth, limits
from accounts.permissions import CHANGE
from entries import service as entry_service
from models import HOUR, Entry, Window
from probe.audit.kinds import ADVICE, KINDS, Rank
from probe.results import MAX_PAGES
from sites import export, service
from sites.records import DETAIL_DAYS, SCHEDULES, Audit, Problem, Site
from sites.schemas import MOST_PAGES, NewSiteSchema, SiteChangeSchema
from sites.service import Outcome
from web import addresses, days, forms, fragments, navigation

blueprint = Blueprint("sites", __name__, url_prefix="/app/sites")

_CHARTED = 20
_GROUP_OF = dict(zip(Rank, ("errors", "advice", "advice", "unchecked"), strict=True))
_OUTCOMES = {
    Outcome.FIXED: ("It is fixed.", "good"),
    Outcome.PRESENT: ("Checked again: it is still there.", "warn"),
    Outcome.UNKNOWN: ("That cannot be told from a few pages. Audit the site again.", "warn"),
}


def _for_entry(entry: Entry) -> dict[str, Any]:
    return {"site_id": service.id_at(auth.user(), entry.url)}


fragments.register("entry.audit", "sites/on_entry.html", _for_entry)


@blueprint.context_processor
def _constants() -> dict[str, Any]:
    limits = {"default_pages": MAX_PAGES, "most_pages": MOST_PAGES, "detail_days": DETAIL_DAYS}
    return {"kinds": KINDS, "advice": ADVICE, "schedules": SCHEDULES, **limits}


@blueprint.get("")
def index() -> str:
    found, total, window = navigation.page(partial(service.find, auth.user()), 25)
    return render_template("sites/index.html", sites=found, total=total, window=window)


@blueprint.post("")
@limits.submissions
def create() -> ResponseReturnValue:
    values = forms.load(NewSiteSchema(), **_lists())
    return navigation.go(service.create(auth.user(), addresses.base_url(), **values).home)


@blueprint.get("/<int:site_id>")
def report(site_id: int) -> str:
    site, audit = _shown(site_id)
    counts = _counts(audit)
    show = request.args.get("show", "")
    if show not in (*service.GROUPS, "new", "fixed", "ignored"):
        show = next((group for group in service.GROUPS if counts[group]), "errors")
    kind = request.args.get("kind") if request.args.get("kind") in KINDS else None
    group = show if show in service.GROUPS else "errors" if show == "new" else None
    state = "open" if show in service.GROUPS else show
    wanted = service.Filter(kind, state, group, request.args.get("q", "").strip())
    read = partial(service.find_problems, audit, wanted, most_places=3)
    found, total, window = navigation.page(read, 25)
    listed = {"problems": found, "total": total, "window": window, "counts": counts}
    return _render("problems", site, audit, show=show, kind=kind, **listed)


@blueprint.get("/<int:site_id>/problems/<int:problem_id>")
def problem(site_id: int, problem_id: int) -> str:
    site = service.get(auth.user(), site_id)

    def read(window: Window) -> tuple[Problem, int]:
        found = service.problem(site, problem_id, window)
        return found, found.count

    found, total, window = navigation.page(read, 100)
    audit = service.audit_of(site, found.audit_id)
    return _render("problem", site, audit, problem=found, total=total, window=window)


@blueprint.post("/<int:site_id>/problems/<int:problem_id>/<any(ignore, unignore, check):action>")
def act(site_id: int, problem_id: int, action: str) -> ResponseReturnValue:
    if action == "check":
        limits.count_submission()
        flash(*_OUTCOMES[service.check_again(auth.user(), site_id, problem_id)])
    else:
        service.set_ignored(auth.user(), site_id, problem_id, action == "ignore")
        flash("Ignored, in later audits too." if action == "ignore" else "It counts again.", "good")
    return navigation.back(otherwise=f"/app/sites/{site_id}")


@blueprint.get("/<int:site_id>/problems.<any(csv, html):format>")
def download(site_id: int, format: str) -> Response:
    site = service.get(auth.user(), site_id)
    audit = service.detailed_audit(site, _asked_audit())
    return export.download(site, audit, service.Filter(), format)


@blueprint.get("/<int:site_id>/pages")
def pages(site_id: int) -> str:
    site, audit = _shown(site_id)
    sort = request.args["sort"] if request.args.get("sort") in service.SORTS else "problems"
    read = partial(service.find_pages, audit, q=request.args.get("q", ""), sort=sort)
    found, total, window = navigation.page(read, 50)
    return _render("pages", site, audit, pages=found, total=total, window=window, sort=sort)


@blueprint.get("/<int:site_id>/pages/<int:number>")
def page(site_id: int, number: int) -> str:
    site, audit = _shown(site_id)
    shown = service.page(audit, number)
    links, total, window = navigation.page(partial(service.page_links, audit, shown), 50)
    listed = {"links": links, "total": total, "window": window}
    problems = service.page_problems(audit, number, 25)
    return _render("page", site, audit, page=shown, problems=problems, **listed)


@blueprint.post("/<int:site_id>/pages/<int:number>/entry")
@limits.submissions
def make_entry(site_id: int, number: int) -> ResponseReturnValue:
    audit = service.audit_of(service.get(auth.user(), site_id, CHANGE), _asked_audit())
    entry = entry_service.submit(auth.user(), service.page(audit, number)["url"])
    return navigation.go(f"/app/entries/{entry.id}")


@blueprint.get("/<int:site_id>/cards")
def cards(site_id: int) -> str:
    site, audit = _shown(site_id)
    show = request.args["show"] if request.args.get("show") in service.CARDS else "all"
    found, total, window = navigation.page(partial(service.find_cards, audit, show=show), 60)
    listed = {"pages": found, "total": total, "window": window}
    return _render("cards", site, audit, show=show, counts=service.card_counts(audit), **listed)


@blueprint.get("/<int:site_id>/pages/<int:number>/picture")
def picture(site_id: int, number: int) -> ResponseReturnValue:
    if (found := service.card_picture(*_shown(site_id), number)) is None:
        return redirect(url_for("static", filename="broken-picture.svg"))
    headers = {"Cache-Control": f"private, max-age={HOUR}"}
    return Response(found.data, content_type=found.media_type, headers=headers)


@blueprint.get("/<int:site_id>/audits")
def audits(site_id: int) -> str:
    site, audit = _shown(site_id)
    found, total, window = navigation.page(partial(service.history, site), 25)
    return _render("audits", site, audit, audits=found, total=total, window=window)


@blueprint.post("/<int:site_id>/audits")
@limits.submissions
def start(site_id: int) -> ResponseReturnValue:
    service.start(auth.user(), site_id)
    return navigation.go(f"/app/sites/{site_id}")


@blueprint.post("/<int:site_id>/stop")
def stop(site_id: int) -> ResponseReturnValue:
    service.stop(auth.user(), site_id)
    return navigation.back(otherwise=f"/app/sites/{site_id}")


@blueprint.get("/<int:site_id>/settings")
def settings(site_id: int) -> str:
    return _render("settings", *_shown(site_id))


@blueprint.post("/<int:site_id>/settings")
def save(site_id: int) -> ResponseReturnValue:
    site, more = service.get(auth.user(), site_id, CHANGE), _lists()
    if "has_advice" in request.form:
        more["muted"] = [kind for kind in ADVICE if kind not in request.form.getlist("advice")]
    values = forms.load(SiteChangeSchema(), site, **more)
    if not values.get("headers") and "drop_headers" not in request.form:
        values.pop("headers", None)  # The field is always shown empty.
    service.change(auth.user(), site_id, addresses.base_url(), **values)
    return navigation.go(f"{site.home}/settings", "Saved.")


@blueprint.post("/<int:site_id>/delete")
def delete(site_id: int) -> ResponseReturnValue:
    service.delete(auth.user(), site_id)
    return navigation.go("/app/sites", "The site is deleted.")


def _lists() -> dict[str, Any]:
    lines = map(str.strip, request.form.get("exclude", "").splitlines())
    return {"exclude": list(filter(None, lines))} if "exclude" in request.form else {}


def _asked_audit() -> int | None:
    asked = request.args.get("audit", type=int)
    return None if asked is None else max(asked, 0)


def _shown(site_id: int) -> tuple[Site, Audit]:
    site = service.get(auth.user(), site_id)
    return site, service.audit_of(site, _asked_audit())


def _counts(audit: Audit) -> Counter[str]:
    """How many problems each chip stands for: by group, by state and by kind."""
    counts: Counter[str] = Counter(new=0 if audit.first else audit.new)
    for it in service.problem_counts(audit):
        if it["state"] == "fixed":
            names = [] if it["hidden"] else ["fixed"]
        else:
            names = ["ignored"] if it["hidden"] else [_GROUP_OF[it["rank"]], it["kind"]]
        counts.update(dict.fromkeys(names, it["problems"]))
    return counts


def _render(name: str, site: Site, audit: Audit, **values: Any) -> str:
    done = [it for it in service.history(site, Window(0, _CHARTED))[0] if it.status == "done"][::-1]
    moments = [datetime.fromtimestamp(it.started_at, days.viewer_zone()) for it in done]
    daily = len({it.date() for it in moments}) == len(moments)
    labels = [f"{it.day} {it:%b}" + ("" if daily else f" {it:%H:%M}") for it in moments]
    return render_template(
        f"sites/{name}.html", site=site, audit=audit, done=done, labels=labels, **values
    )
