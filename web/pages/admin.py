"""Administration: people, invitations and plans."""

from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from actions import admin, plans
from clicks import recorder
from models import Refusal, Role
from store import usage
from store.plans import FEATURES, LIMITS, named
from web import addresses, auth
from web.pages import navigation

blueprint = Blueprint("admin", __name__)

PAGE_SIZE = 25
PERSON = "/app/admin/users/<int:user_id>"


@blueprint.get("/app/admin")
def people(invitation_link: str | None = None) -> str:
    window = navigation.window(PAGE_SIZE)
    found, total = admin.people(auth.user(), window, request.args.get("q", ""))
    return render_template(
        "admin/people.html",
        people=found,
        held=usage.held(person.id for person in found),
        total=total,
        click_trouble=recorder.trouble(),
        window=window,
        plans=admin.assignable_plans(),
        invitations=admin.invitations(auth.user()),
        invitation_link=invitation_link,
    )


@blueprint.post("/app/admin/invitations")
def invite() -> str:
    token = admin.invite(auth.user(), request.form.get("email"), _role(), request.form.get("plan"))
    return people(addresses.base_url() + url_for("sign_in.invitation", token=token))


@blueprint.post("/app/admin/invitations/<int:invitation_id>/withdraw")
def withdraw_invitation(invitation_id: int) -> ResponseReturnValue:
    admin.withdraw_invitation(auth.user(), invitation_id)
    return navigation.go("/app/admin", "The invitation is withdrawn.")


@blueprint.get("/app/admin/plans")
def plan_table() -> str:
    return render_template("admin/plans.html", plans=named())


@blueprint.get(PERSON)
def person(user_id: int, reset_link: str | None = None) -> str:
    found = admin.person(auth.user(), user_id)
    return render_template(
        "admin/person.html",
        person=found,
        plan=plans.of(found),
        meters=plans.meters(found),
        plans=admin.assignable_plans(),
        reset_link=reset_link,
    )


@blueprint.post(PERSON)
def set_rights(user_id: int) -> ResponseReturnValue:
    plan = request.form.get("plan", "")
    changed = admin.update(auth.user(), user_id, role=_role(), plan=plan, overrides=_overrides())
    stepped_down = changed.id == auth.user().id and not changed.is_admin
    return navigation.go("/" if stepped_down else _page_of(user_id), "The changes are saved.")


@blueprint.post(f"{PERSON}/<any(disable, enable):change>")
def switch(user_id: int, change: str) -> ResponseReturnValue:
    changed = admin.update(auth.user(), user_id, disabled=change == "disable")
    return navigation.go(_page_of(user_id), f"{changed.name} is {change}d.")


@blueprint.post(f"{PERSON}/reset")
def offer_reset(user_id: int) -> str:
    token = admin.offer_reset(auth.user(), user_id)
    return person(user_id, addresses.base_url() + url_for("sign_in.reset", token=token))


@blueprint.post(f"{PERSON}/delete")
def delete(user_id: int) -> ResponseReturnValue:
    admin.delete(auth.user(), user_id)
    return navigation.go("/app/admin", "The account is deleted.")


def _page_of(user_id: int) -> str:
    return url_for("admin.person", user_id=user_id)


def _role() -> Role:
    return Role.ADMIN if request.form.get("role") == Role.ADMIN else Role.MEMBER


def _overrides() -> dict[str, Any]:
    """An empty field leaves the plan's own limit."""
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
