"""Who is asking. Every route needs a user unless it is marked `public`.

Pages know a user by the session cookie, and the API by its key alone.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import flask_login
from flask import Flask, current_app, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from actions import accounts
from models import Refusal, User
from store import users
from web import addresses

View = TypeVar("View", bound=Callable[..., Any])


class SignedIn(flask_login.UserMixin):  # type: ignore[misc]
    def __init__(self, user: User) -> None:
        self.user = user
        self.id = user.session_token


def install(app: Flask) -> None:
    manager = flask_login.LoginManager(app, add_context_processor=False)
    manager.session_protection = None
    manager.user_loader(lambda token: SignedIn(u) if (u := users.by_session(token)) else None)
    app.before_request(_require_user)
    app.add_template_global(visitor)


def public(view: View) -> View:
    """Mark a view as open to anyone. Put it directly under the route's decorator."""
    view.public = True  # type: ignore[attr-defined]
    return view


def visitor() -> User | None:
    if "user" not in g:
        credentials = request.authorization
        if credentials and credentials.type == "bearer":
            g.user = accounts.owner_of_key(credentials.token or "")
        else:
            g.user = None if addresses.is_api() else getattr(flask_login.current_user, "user", None)
    found: User | None = g.user
    return found


def user() -> User:
    """The user of a view that is not public."""
    found = visitor()
    if found is None:
        raise Refusal("unauthorized", "Send a valid API key as `Authorization: Bearer KEY`.", 401)
    return found


def sign_in(account: User) -> None:
    session.clear()
    session.permanent = True
    flask_login.login_user(SignedIn(account))


def _require_user() -> ResponseReturnValue | None:
    if request.endpoint in (None, "static") or request.method == "OPTIONS":
        return None
    if getattr(current_app.view_functions[str(request.endpoint)], "public", False) or visitor():
        return None
    if addresses.is_api():
        user()
    onward = request.full_path.rstrip("?") if request.method == "GET" else "/"
    return redirect(url_for("sign_in.form", next=None if onward == "/" else onward), 303)
