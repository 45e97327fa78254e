"""Signing in and out, and creating the first admin."""

import secrets

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue

from actions import accounts
from models import Refusal
from web import addresses, auth
from web.pages import navigation

blueprint = Blueprint("sign_in", __name__)


@blueprint.route("/app/sign-in", methods=["GET", "POST"])
@auth.public
def form() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("accounts/sign_in.html", heading="Sign in")
    try:
        auth.sign_in(accounts.authenticate(request.form["name"], request.form["password"]))
    except Refusal as refusal:
        page = render_template("accounts/sign_in.html", heading="Sign in", refusal=refusal)
        return page, refusal.status
    return navigation.go(addresses.local(request.args.get("next")))


@blueprint.post("/app/sign-out")
def sign_out() -> ResponseReturnValue:
    session.clear()
    return navigation.go("/")


@blueprint.route("/app/setup/<token>", methods=["GET", "POST"])
@auth.public
def setup(token: str) -> ResponseReturnValue:
    expected = accounts.setup_token()
    if not expected or not secrets.compare_digest(token.encode(), expected.encode()):
        raise Refusal("link_used", "This set-up link is wrong or has been used.", 404)
    if request.method != "POST":
        return render_template("accounts/sign_in.html", heading="Create the admin")
    auth.sign_in(accounts.create(request.form["name"], request.form["password"], admin=True))
    return navigation.go("/")
