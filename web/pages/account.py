"""One's own account: profile, usage, API keys, password and leaving."""

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue

from actions import accounts, plans
from web import auth, rates
from web.pages import navigation

blueprint = Blueprint("account", __name__)

HOME = "/app/account"


@blueprint.get(HOME)
def overview(new_key: str | None = None) -> str:
    user = auth.user()
    return render_template(
        "accounts/account.html",
        plan=plans.of(user),
        meters=plans.meters(user),
        keys=accounts.keys_of(user),
        new_key=new_key,
    )


@blueprint.post(f"{HOME}/profile")
def update_profile() -> ResponseReturnValue:
    accounts.update_profile(auth.user(), request.form.get("name", ""), request.form.get("email"))
    return navigation.go(HOME, "Your profile is saved.")


@blueprint.post(f"{HOME}/password")
def change_password() -> ResponseReturnValue:
    _confirm()
    auth.sign_in(accounts.change_password(auth.user(), request.form.get("new_password", "")))
    toast = "Your password is changed, and other devices are signed out."
    if accounts.keys_of(auth.user()):
        toast += " Your API keys keep working until you revoke them."
    return navigation.go(HOME, toast)


@blueprint.post(f"{HOME}/sign-out")
def sign_out_everywhere() -> ResponseReturnValue:
    accounts.sign_out_everywhere(auth.user())
    session.clear()
    return navigation.go("/", "You are signed out on every device.")


@blueprint.post(f"{HOME}/keys")
def add_key() -> str:
    label, previews_only = request.form.get("label", ""), request.form.get("scope") == "previews"
    return overview(accounts.add_key(auth.user(), label, previews_only=previews_only)[1])


@blueprint.post(f"{HOME}/keys/<int:key_id>/revoke")
def revoke_key(key_id: int) -> ResponseReturnValue:
    accounts.revoke_key(auth.user(), key_id)
    return navigation.go(HOME, "The key is revoked.")


@blueprint.post(f"{HOME}/delete")
def delete() -> ResponseReturnValue:
    _confirm()
    accounts.delete(auth.user())
    session.clear()
    return navigation.go("/", "Your account is deleted.")


def _confirm() -> None:
    with rates.password_attempt(auth.user().name):
        accounts.confirm(auth.user(), request.form.get("password", ""))
