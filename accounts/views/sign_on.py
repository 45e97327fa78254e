"""The pages of single sign-on: leaving for the provider, coming back, linking and unlinking."""

from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from accounts import auth, service, sign_on
from models import Refusal, User
from web import addresses, navigation, rates, security

blueprint = Blueprint("sign_on", __name__)

ACCOUNT = "/app/account"
STEPS_PER_MINUTE = 120  # Each makes the server call the provider.
MAX_NEXT_LENGTH = 1000  # It is kept in the cookie, which browsers drop at 4 KB.


@blueprint.get("/app/sign-in/oidc")
@security.public
def begin() -> ResponseReturnValue:
    _check_request()
    from accounts import oidc

    intent, person = _intent(), _signed_in()
    if intent["purpose"] == "link":
        # Linking adds a way in, so neither a stolen session nor another site may start it.
        if not (person and auth.is_recently_confirmed() and security.is_same_origin()):
            return navigation.go(f"{ACCOUNT}#sign-on")
    elif intent["purpose"] == "confirm" and person is None:
        return navigation.go(url_for("sign_in.form", next=intent["next"]))
    callback = addresses.base_url() + url_for(".callback")
    try:
        return redirect(oidc.begin(callback, intent, reauthenticate=intent["purpose"] != "sign-in"))
    except Refusal as refusal:
        return _failed(refusal, intent)


@blueprint.get("/app/sign-in/oidc/callback")
@security.public
def callback() -> ResponseReturnValue:
    _check_request()
    from accounts import oidc

    intent = oidc.intent()
    try:
        oidc.refuse_denial()
        if intent is None:
            message = (
                "This sign-in was used already, has expired, or was not begun in this browser at "
                f"{addresses.base_url()}."
            )
            raise Refusal("sign_on_expired", message, 400)
        return navigation.go(intent["next"], _complete(intent, oidc.finish()))
    except Refusal as refusal:
        return _failed(refusal, intent or {"purpose": "sign-in"})


@blueprint.post(f"{ACCOUNT}/sign-on/link")
def link() -> str:
    """Answer with a page, as `form-action 'self'` also stops a form's redirect to the provider."""
    auth.confirm_person()
    sign_on.issuer()
    return render_template("accounts/sign_on_leaving.html", to=url_for(".begin", purpose="link"))


@blueprint.post(f"{ACCOUNT}/sign-on/unlink")
def unlink() -> ResponseReturnValue:
    auth.confirm_person()
    sign_on.issuer()
    auth.sign_in(sign_on.unlink(auth.person()))
    return navigation.go(ACCOUNT, "Your account is unlinked, and other devices are signed out.")


def _check_request() -> None:
    sign_on.issuer()
    auth.visitor()  # Only then is it known whether a key was sent.
    auth.refuse_key()
    rates.count("sign-in steps", rates.address(), STEPS_PER_MINUTE)


def _signed_in() -> User | None:
    found = auth.visitor()
    return None if found is None or found.is_guest else found


def _intent() -> dict[str, Any]:
    """What the visit to the provider is for. By default, a signed-in account is linked."""
    purpose, person = request.args.get("purpose"), _signed_in()
    intent: dict[str, Any] = {}
    if token := request.args.get("setup"):
        service.check_setup(token)
        purpose, intent = "sign-in", {"setup": token}
    elif token := request.args.get("invitation"):
        service.get_invitation(token)
        purpose, intent = "sign-in", {"invitation": token}
    elif purpose not in ("sign-in", "link", "confirm"):
        purpose = "link" if person and sign_on.linked_as(person) is None else "sign-in"
    home = "/" if purpose == "sign-in" else ACCOUNT
    path = addresses.local(request.args.get("next"), home)
    return intent | {"purpose": purpose, "next": path if len(path) <= MAX_NEXT_LENGTH else home}


def _complete(intent: dict[str, Any], identity: sign_on.Identity) -> str | None:
    """Do what the visit was for, and return a message.

    Signing in or out drops a browser's attempts, so the person is the one who began this one.
    """
    if intent["purpose"] == "sign-in":
        was_known = sign_on.account_of(identity) is not None
        invitation, setup = intent.get("invitation"), intent.get("setup")
        auth.sign_in(sign_on.admit(identity, auth.visitor(), invitation=invitation, setup=setup))
        return (
            "You have an account already, and are signed in." if was_known and invitation else None
        )
    if (person := _signed_in()) is None:
        raise service.signed_out_meanwhile()
    if intent["purpose"] == "link":
        sign_on.link(person, identity)
        return f"Your account is linked to {identity.label}."
    sign_on.confirm(person, identity)
    auth.mark_confirmed()
    return "That is confirmed. You can go on."


def _failed(refusal: Refusal, intent: dict[str, Any]) -> ResponseReturnValue:
    again = url_for(".begin", **intent)
    page = render_template("accounts/sign_on_failed.html", refusal=refusal, again=again)
    return page, refusal.status
