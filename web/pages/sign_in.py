"""Signing in and out, and the forms that lead to being signed in."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, make_response, render_template, request, session
from flask.typing import ResponseReturnValue

from actions import accounts, joining
from models import Refusal, User
from runtime import events
from web import addresses, auth, rates
from web.pages import navigation

blueprint = Blueprint("sign_in", __name__)


@blueprint.route("/app/sign-in", methods=["GET", "POST"])
@auth.public
def form() -> ResponseReturnValue:
    def authenticate() -> User:
        name = request.form.get("name", "")
        with rates.password_attempt(name):
            return accounts.authenticate(name, request.form.get("password", ""))

    return _way_in("sign_in", authenticate, needs_setup=accounts.setup_token() is not None)


@blueprint.post("/app/sign-out")
def sign_out() -> ResponseReturnValue:
    events.disconnect(auth.user().id)  # This browser's other tabs must stop hearing news.
    session.clear()
    return navigation.go("/")


@blueprint.route("/app/setup/<token>", methods=["GET", "POST"])
@auth.public
def setup(token: str) -> ResponseReturnValue:
    joining.check_setup(token)
    return _way_in("join", lambda: joining.set_up(token, *_newcomer()), first_admin=True)


@blueprint.route("/app/register", methods=["GET", "POST"])
@auth.public
def register() -> ResponseReturnValue:
    def create() -> User:
        rates.registration()
        return joining.register(*_newcomer(), auth.visitor())

    joining.check_signup()
    return _way_in("join", create)


@blueprint.route("/app/invitation/<token>", methods=["GET", "POST"])
@auth.public
def invitation(token: str) -> ResponseReturnValue:
    ticket = joining.invitation(token)
    return _way_in("join", lambda: joining.accept_invitation(token, *_newcomer()), ticket=ticket)


@blueprint.route("/app/reset/<token>", methods=["GET", "POST"])
@auth.public
def reset(token: str) -> ResponseReturnValue:
    account, password = joining.user_to_reset(token), request.form.get("password", "")
    return _way_in("reset", lambda: joining.reset_password(token, password), account=account)


def _newcomer() -> tuple[str, str | None, str]:
    return request.form.get("name", ""), request.form.get("email"), request.form.get("password", "")


def _way_in(template: str, enter: Callable[[], User], **context: Any) -> ResponseReturnValue:
    """Show a form; once it is sent, sign in the user that `enter` gives, or show why not."""
    template = f"accounts/{template}.html"
    if request.method != "POST":
        return render_template(template, **context)
    try:
        auth.sign_in(enter())
    except Refusal as refusal:
        page = make_response(render_template(template, refusal=refusal, **context), refusal.status)
        if refusal.retry_after:
            page.retry_after = int(refusal.retry_after)
        return page
    return navigation.go(addresses.local(request.args.get("next")))
