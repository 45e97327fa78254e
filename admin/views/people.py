"""The admin's pages: accounts, invitations, storage, plans, everyone's short URLs and backups."""

import os
import time
from functools import partial
from typing import Any

from flask import Blueprint, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from accounts import auth, plans, quotas
from accounts.plans import FEATURES, LIMITS
from accounts.schemas import InvitationSchema, UserChangeSchema
from admin import replication, service
from entries import filters
from models import Refusal, counted
from shorturls import recorder
from web import addresses, forms, navigation

blueprint = Blueprint("admin", __name__)

PAGE_SIZE = 25
PERSON = "/app/admin/users/<int:user_id>"
SHORT_URLS = "/app/admin/short-urls"


@blueprint.get("/app/admin")
def people(invitation_link: str | None = None) -> str:
    found, total, window = navigation.page(
        lambda window: service.list_users(auth.user(), window, request.args.get("q", "")), PAGE_SIZE
    )
    workspaces = service.list_workspaces(auth.user())
    return render_template(
        "admin/people.html",
        people=found,
        all_workspaces=workspaces,
        stored=service.stored_counts(auth.user(), [*found, *workspaces]),
        total=total,
        click_trouble=recorder.outage(),
        replica=replication.status(),
        window=window,
        plans=plans.assignable(),
        invitations=service.invitations(auth.user()),
        invitation_link=invitation_link,
    )


@blueprint.post("/app/admin/invitations")
def invite() -> str:
    token = service.invite(auth.user(), **forms.load(InvitationSchema()))
    return people(addresses.base_url() + url_for("sign_in.invitation", token=token))


@blueprint.post("/app/admin/invitations/<int:invitation_id>/withdraw")
def withdraw_invitation(invitation_id: int) -> ResponseReturnValue:
    service.withdraw_invitation(auth.user(), invitation_id)
    return navigation.go("/app/admin", "The invitation is withdrawn.")


@blueprint.get("/app/admin/backup")
def backup(refusal: Refusal | None = None) -> str:
    return render_template("admin/backup.html", replica=replication.status(), refusal=refusal)


@blueprint.post("/app/admin/backup")
def download_backup() -> ResponseReturnValue:
    try:
        auth.confirm_person()
        file = service.open_backup(auth.user())
    except Refusal as refusal:
        return backup(refusal), refusal.status
    name = time.strftime("linkloupe-%Y%m%d-%H%M%S.db", time.gmtime())
    response = send_file(file, "application/vnd.sqlite3", as_attachment=True, download_name=name)
    response.content_length = os.fstat(file.fileno()).st_size
    response.headers["Cache-Control"] = "no-store"
    return response


@blueprint.get("/app/admin/storage")
def storage() -> str:
    found, total, window = navigation.page(partial(service.list_storage, auth.user()), PAGE_SIZE)
    used = service.total_storage(auth.user())
    return render_template(
        "admin/storage.html", owners=found, total=total, window=window, used=used
    )


@blueprint.get("/app/admin/plans")
def plan_table() -> str:
    return render_template("admin/plans.html", plans=plans.by_name())


@blueprint.get(PERSON)
def person(user_id: int, reset_link: str | None = None) -> str:
    found = service.get_user(auth.user(), user_id)
    return render_template(
        "admin/person.html",
        person=found,
        plan=plans.for_user(found),
        meters=quotas.meters(found),
        plans=plans.assignable(),
        reset_link=reset_link,
    )


@blueprint.post(PERSON)
def set_rights(user_id: int) -> ResponseReturnValue:
    rights = forms.load(
        UserChangeSchema(only=("role", "plan", "overrides")), overrides=_overrides()
    )
    changed = service.update(auth.user(), user_id, **rights)
    stepped_down = changed.id == auth.user().id and not changed.is_admin
    return navigation.go("/" if stepped_down else _page_of(user_id), "The changes are saved.")


@blueprint.post(f"{PERSON}/<any(disable, enable):change>")
def set_disabled(user_id: int, change: str) -> ResponseReturnValue:
    changed = service.update(auth.user(), user_id, disabled=change == "disable")
    return navigation.go(_page_of(user_id), f"{changed.name} is {change}d.")


@blueprint.post(f"{PERSON}/reset")
def offer_reset(user_id: int) -> str:
    token = service.offer_reset(auth.user(), user_id)
    return person(user_id, addresses.base_url() + url_for("sign_in.reset", token=token))


@blueprint.post(f"{PERSON}/delete")
def delete(user_id: int) -> ResponseReturnValue:
    service.delete(auth.user(), user_id)
    return navigation.go("/app/admin", "The account is deleted.")


@blueprint.get(SHORT_URLS)
def short_urls() -> str:
    owner_id = request.args.get("user", type=int)
    owner = service.get_user(auth.user(), owner_id) if owner_id else None
    words = filters.search_text(request.args.get("q", ""))
    found, total, window = navigation.page(
        lambda window: service.find_short_urls(auth.user(), window, words, owner_id), PAGE_SIZE
    )
    return render_template(
        "admin/short_urls.html", short_urls=found, total=total, window=window, owner=owner
    )


@blueprint.post(f"{SHORT_URLS}/<any(disable, enable):change>")
def ban(change: str) -> ResponseReturnValue:
    code, domain = request.form.get("code", ""), request.form.get("domain", "")
    short_url = service.ban(auth.user(), code, change == "disable", domain=domain)
    return navigation.back(f"{short_url.label} is {change}d.", SHORT_URLS)


@blueprint.post("/app/admin/users/<int:user_id>/short-urls/<any(disable, enable):change>")
def ban_all(user_id: int, change: str) -> ResponseReturnValue:
    count = service.ban_all(auth.user(), user_id, change == "disable")
    return navigation.back(f"{change.capitalize()}d {counted(count, 'short URL')}.", SHORT_URLS)


@blueprint.post("/app/admin/users/<int:user_id>/hand-over")
def hand_over(user_id: int) -> ResponseReturnValue:
    to_name = request.form.get("to", "")
    old, new = service.hand_over_parties(auth.user(), user_id, to_name)
    held = counted(quotas.meters(old)["short_urls"].used, "short URL")
    forms.confirm(
        f"{new.name} will get {old.name}'s {held}, with cards and statistics."
        f" {old.name} will no longer see or change them.",
        f"Hand over to {new.name}",
    )
    count = service.hand_over(auth.user(), user_id, to_name)
    toast = f"Handed over {counted(count, 'short URL')}."
    return navigation.go(_page_of(user_id), toast)


def _page_of(user_id: int) -> str:
    return url_for("admin.person", user_id=user_id)


def _overrides() -> dict[str, Any]:
    """The form's limits and features. An empty field leaves the plan's own limit."""
    typed = {name: request.form.get(name, "").strip().lower() for name in LIMITS}
    overrides: dict[str, Any] = {name: _limit(text) for name, text in typed.items() if text}
    if "own_features" in request.form:
        overrides["features"] = [f for f in FEATURES if f in request.form.getlist("features")]
    return overrides


def _limit(text: str) -> int | None:
    try:
        return None if text == "unlimited" else int(text.replace(",", ""))
    except ValueError:
        message = "A limit is a whole number or “unlimited”; leave it empty for the plan's own."
        raise Refusal("invalid_overrides", message) from None
