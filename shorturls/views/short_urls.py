"""The list of short URLs, and the page of one."""

from collections import defaultdict
from typing import Any

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from accounts import auth, limits
from entries import filters
from entries import service as entry_service
from models import Entry, Refusal, ShortUrlState, counted
from shorturls import domains, schemas, service, sharing, utm
from shorturls.service import Filter
from shorturls.views import campaign_fields, domain_choice
from web import forms, fragments, navigation

PAGE_SIZE = 25

blueprint = Blueprint("short_urls", __name__)
blueprint.add_app_template_global(sharing.address, "short_address")
blueprint.add_app_template_global(sharing.qr_version)
blueprint.add_app_template_global(sharing.notices, "short_notices")
blueprint.add_app_template_global(domain_choice.options, "domain_choice")
blueprint.add_app_template_global(campaign_fields.used, "used_in_campaigns")
blueprint.add_app_template_filter(utm.of_target, "utm_values")
blueprint.add_app_template_filter(forms.local_time)


@blueprint.get("/app/short-urls")
def index() -> str:
    return render_template("shorturls/index.html", **_listing())


@blueprint.get("/app/short-urls/list")
def index_fragment() -> str:
    return render_template("shorturls/list.html", **_listing())


@blueprint.post("/app/short-urls")
@limits.submissions
def create() -> ResponseReturnValue:
    try:
        options = forms.load(
            schemas.NewShortUrlSchema(exclude=["card", "domain"]), **campaign_fields.typed()
        )
        url, code = options.pop("url"), options.pop("code", None)
        with domain_choice.from_form() as domain:
            made = service.create(
                auth.user(),
                url,
                options,
                code=code and code.strip(),
                domain=domain,
                origin=request.host_url,
            )
    except Refusal as refusal:
        page = render_template("shorturls/index.html", refusal=refusal, **_listing())
        return page, refusal.status
    return navigation.go(url_for(".detail", short_url_id=made.id))


@blueprint.post("/app/entries/<int:entry_id>/shorten")
@limits.submissions
def shorten(entry_id: int) -> ResponseReturnValue:
    entry = entry_service.get(auth.user(), entry_id)
    with domain_choice.from_form() as domain:
        made = service.shorten_entry(auth.user(), entry, domain=domain, origin=request.host_url)
    if request.form.get("then") == "card":
        return navigation.go(f"/app/short-urls/{made.id}#card-editor", "Shortened")
    return navigation.back("Shortened", f"/app/entries/{entry_id}")


@blueprint.post("/app/short-urls/extend")
def extend() -> ResponseReturnValue:
    sent = forms.load(schemas.ExtensionSchema(), codes=request.form.getlist("code"))
    if not sent["codes"]:
        raise Refusal("nothing_chosen", "Tick the short URLs that you want to extend.")
    by_domain = defaultdict(list)
    for ticked in sent["codes"]:
        code, _, domain = ticked.partition(" ")
        by_domain[domain].append(code)
    count = sum(
        service.extend(auth.user(), codes, sent["days"], domain=domain)
        for domain, codes in by_domain.items()
    )
    return navigation.back(f"Extended {counted(count, 'short URL')}", url_for(".index"))


@blueprint.get("/app/short-urls/<int:short_url_id>")
def detail(short_url_id: int) -> str:
    short_url = service.get_by_id(auth.user(), short_url_id)
    entry = entry_service.show(auth.user(), short_url.entry_id)
    return render_template("shorturls/detail.html", short_url=short_url, entry=entry)


@blueprint.get("/app/short-urls/<int:short_url_id>/summary")
def summary(short_url_id: int) -> str:
    short_url = service.get_by_id(auth.user(), short_url_id)
    entry = entry_service.get(auth.user(), short_url.entry_id)
    return render_template("shorturls/summary.html", short_url=short_url, entry=entry)


@blueprint.post("/app/short-urls/<int:short_url_id>")
def change(short_url_id: int) -> ResponseReturnValue:
    short_url = service.get_by_id(auth.user(), short_url_id)
    options = forms.load(
        schemas.ChangeSchema(exclude=["card"]), short_url, **campaign_fields.typed(short_url.url)
    )
    limit = options.get("max_clicks")
    if limit and limit <= short_url.uses and short_url.state is ShortUrlState.LIVE:
        forms.confirm(
            f"{short_url.label} has had {counted(short_url.uses, 'click')}, so a limit of"
            f" {limit:,} ends it at once: visitors will no longer reach the target.",
            "Save and end it",
        )
    service.change(
        auth.user(), short_url.code, options, domain=short_url.domain, origin=request.host_url
    )
    return navigation.go(url_for(".detail", short_url_id=short_url_id), "Saved")


@blueprint.post("/app/short-urls/<int:short_url_id>/<any(enable, disable):verb>")
def switch(short_url_id: int, verb: str) -> ResponseReturnValue:
    short_url = service.get_by_id(auth.user(), short_url_id)
    service.change(
        auth.user(), short_url.code, {"disabled": verb == "disable"}, domain=short_url.domain
    )
    return navigation.go(url_for(".detail", short_url_id=short_url_id), f"{verb.title()}d")


@blueprint.post("/app/short-urls/<int:short_url_id>/delete")
def delete(short_url_id: int) -> ResponseReturnValue:
    short_url = service.get_by_id(auth.user(), short_url_id)
    service.delete(auth.user(), short_url.code, domain=short_url.domain)
    return navigation.go(url_for(".index"), f"Deleted {short_url.label}")


@blueprint.get("/app/short-urls/<int:short_url_id>/qr.<any(svg, png):kind>")
def qr(short_url_id: int, kind: str) -> Response:
    return sharing.qr(service.get_by_id(auth.user(), short_url_id), kind)


def _listing() -> dict[str, Any]:
    user = auth.user()
    wanted = Filter(
        q=filters.search_text(request.args.get("q", "")),
        expiring=request.args.get("view") == "expiring",
        entry_id=request.args.get("entry", type=int),
        domain=request.args.get("domain") or None,
        tag=request.args.get("tag") or None,
        utm_campaign=request.args.get("utm_campaign") or None,
    )
    found, total, window = navigation.page(
        lambda window: service.page(user, wanted, window), PAGE_SIZE
    )
    return {
        "short_urls": found,
        "total": total,
        "window": window,
        "wanted": wanted,
        "hosts_in_use": domains.in_use(user),
        "entries": service.targets(user, found),
        "titles": service.card_titles(found),
        "expiring": service.count_expiring(user),
    }


def _for_entry(entry: Entry) -> dict[str, Any]:
    return {"short_urls": service.of_entries([entry]).get(entry.id, [])}


def _for_history(entries: list[Entry]) -> dict[str, Any]:
    return {"codes": service.of_entries(entries)}


fragments.register("entry.card", "shorturls/on_card.html", _for_entry)
fragments.register("share_check.actions", "shorturls/on_share_check.html", _for_entry)
fragments.register("history.row", "shorturls/history_row.html", _for_history)
