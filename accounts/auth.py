"""Authenticating a request, and checking that its user may use the route.

Every route needs a user unless it is marked `public`. Pages accept the session cookie or an API
key, and the API only a key. `visitor` is the person, and `user` the owner that they act as.
"""

import secrets
import string
import time
from collections.abc import Callable
from contextlib import ExitStack
from urllib.parse import quote

from flask import (
    Blueprint,
    Flask,
    Response,
    current_app,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

import settings
from accounts import known_browsers, permissions, quotas, service, sign_on, spaces
from accounts.plans import Feature
from accounts.queries import users
from models import MINUTE, Refusal, User
from runtime import priority
from web import addresses, form_state, live, navigation, rates
from web.security import SAFE_METHODS

NEW_GUESTS_PER_MINUTE = 10
CONFIRMATION_SECONDS = 5 * MINUTE

ADMIN_BLUEPRINTS = {"admin", "api_admin"}

# A key must not be able to make more keys, or to take its account over.
COOKIE_ONLY_BLUEPRINTS = {"account", "connect"}

# These are about the person, whichever workspace they are working in.
PERSONAL_PATHS = ("/app/account", "/app/admin", "/app/sign-")

# A viewer may send only these requests, besides those that get something.
VIEWER_BLUEPRINTS = {"workspaces", "api_workspaces", "api_accounts"}
VIEWER_ENDPOINTS = {"transfer.export", "api_previews.of_html", "yourls.call"}

# Previews-only keys and guests may use only the routes listed for them.
PREVIEW_KEY_ENDPOINTS = {"api_previews.of_url", "api_previews.of_html"}

GUEST_HOME = "home.index"
GUEST_FIRST_SUBMIT = "home.submit"  # A visitor becomes a guest with their first URL.

GUEST_ENDPOINTS = {
    GUEST_HOME,
    GUEST_FIRST_SUBMIT,
    "home.history_fragment",
    "home.batch_fragment",
    "home.suggestions",
    "history.act",
    "history.act_on_one",
    "history.undo",
    "history.shown",
    "history.edit",
    "history.show_timeline",
    "history.timeline_fragment",
    "transfer.export",
    "bookmarklets.ask",
    "bookmarklets.send",
    "bookmarklets.sent",
    "entry.overview",
    "entry.fragment",
    "entry.refresh",
    "link_table.fragment",
    "link_table.check",
    "link_table.download",
    "link_table.ignore",
    "share_check.tab",
    "share_check.report_fragment",
    "sign_in.sign_out",
    "live",
}

KeyReader = Callable[[], str]
_key_readers: dict[str | None, KeyReader] = {}


def key_reader(blueprint: Blueprint) -> Callable[[KeyReader], KeyReader]:
    """Register where a blueprint's requests carry their key, in place of `Authorization`."""
    return lambda read: _key_readers.setdefault(blueprint.name, read)


def install(app: Flask) -> None:
    app.before_request(_authorize)
    app.before_request(_set_work_owner)
    app.after_request(_stay_in_space)
    app.teardown_request(_clear_work_owner)
    app.register_error_handler(permissions.OtherOwner, _go_to_owner)
    form_state.add_hidden_field(spaces.FIELD, space_name)
    app.add_template_global(workspaces, "my_workspaces")
    for function in (visitor, allows, service.signup_is_open):
        app.add_template_global(function)
    for about_space in (space, space_name, may_change, is_personal_page):
        app.add_template_global(about_space)
    for about_sign_in in (
        asks_for_password,
        is_recently_confirmed,
        service.has_password,
        service.passwords_are_on,
        sign_on.admits_all,
        sign_on.linked_as,
        sign_on.may_unlink,
        sign_on.provider_name,
    ):
        app.add_template_global(about_sign_in)
    live.install(app, _subscription)


def visitor() -> User | None:
    """The person who sent the request, if there is one."""
    if "user" not in g:
        g.user = _authenticate()
    found: User | None = g.user
    return found


def user() -> User:
    """Whose things a view that is not public acts on: the person, or their workspace."""
    if is_personal_page() and "key" not in g:
        return person()
    if (chosen := _chosen_space(person())) is None:
        raise spaces.not_a_member()
    return chosen


def is_personal_page() -> bool:
    return request.path.startswith(PERSONAL_PATHS) or request.blueprint in ADMIN_BLUEPRINTS


def space() -> User:
    """The space that the page's header shows."""
    return _chosen_space(person()) or person()


def space_name() -> str | None:
    """The space as addresses and forms name it; None for someone who has no choice."""
    return spaces.name_of(space()) if workspaces() else None


def workspaces() -> list[User]:
    """The workspaces that the visitor can switch to. A key cannot switch."""
    found = visitor()
    if found is None or found.is_guest or "key" in g:
        return []
    if "workspaces" not in g:
        g.workspaces = users.workspaces_of(found)
    known: list[User] = g.workspaces
    return known


def space_named(name: str) -> User:
    """The one of the person's spaces that a form chose."""
    if (chosen := spaces.find(name, person(), workspaces())) is None or "key" in g:
        raise spaces.not_a_member()
    return chosen


def may_change() -> bool:
    """For templates: False for a viewer, who is shown no secrets and nothing to change."""
    return visitor() is None or permissions.may_change(space())


def person() -> User:
    """The visitor of a view that is not public."""
    found = visitor()
    if found is None:
        raise Refusal("unauthorized", "Send a valid API key as `Authorization: Bearer KEY`.", 401)
    return found


def allows(feature: Feature) -> bool:
    """For templates: whether to offer a feature to the visitor."""
    return visitor() is not None and quotas.allows(space(), feature)


def sign_in(account: User) -> None:
    session.clear()
    session.permanent = True
    session["token"] = account.session_token
    session["id"] = secrets.token_urlsafe(12)
    mark_confirmed()
    g.user = account
    for cached in ("space", "workspaces"):
        g.pop(cached, None)
    if not account.is_guest:
        known_browsers.remember(account, _session_id())


def sign_out() -> None:
    """End this session, for every copy of its cookie."""
    if "key" not in g:
        if not user().is_guest:
            known_browsers.remember(user(), _session_id())
        service.sign_out(user(), _session_id())
    session.clear()


def check_password(name: str, password: str) -> User:
    """The account of a name and a password, within the limits on guessing."""
    account = service.find_by_login(name)
    with rates.password_attempt(name, known_browsers.mark_for(account) if account else None):
        return service.authenticate(name, password)


def refuse_key() -> None:
    if "key" in g:
        raise Refusal("sign_in_needed", "An API key cannot do this. Sign in.", 403)


def confirm_person() -> None:
    """Check who is there, before an action that a stolen session must not take.

    It takes the form's `password`, or where none is asked for, a recent sign-in.
    """
    refuse_key()
    if asks_for_password():
        with rates.password_attempt("", service.browser_mark(user(), _session_id())):
            service.confirm_password(user(), request.form.get("password", ""))
        mark_confirmed()
    elif not is_recently_confirmed():
        message = "Confirm that it is you first: reload this page, and follow its link to do so."
        raise Refusal("sign_in_needed", message, 403)


def asks_for_password() -> bool:
    """While passwords are off, only of a session that has no other way to confirm itself."""
    if not service.has_password(person()):
        return False
    return service.passwords_are_on() or not (
        is_recently_confirmed() or sign_on.linked_as(person())
    )


def mark_confirmed() -> None:
    session["confirmed_at"] = int(time.time())


def is_recently_confirmed() -> bool:
    return bool(0 <= time.time() - session.get("confirmed_at", 0) < CONFIRMATION_SECONDS)


def _session_id() -> str:
    """Cookies made by 0.1.0 have none, so an account's are signed out together."""
    return str(session.get("id", ""))


def _session_user() -> User | None:
    found = users.by_cookie(session["token"], _session_id()) if "token" in session else None
    return found if found and (settings.get().guests or not found.is_guest) else None


def _authenticate() -> User | None:
    credentials = request.authorization
    if read_key := _key_readers.get(request.blueprint):
        secret = read_key()
    elif credentials is not None and credentials.type == "bearer":
        secret = credentials.token or ""
    else:
        return None if addresses.is_api() else _session_user()
    found = service.authenticate_key(secret)
    if found is None:
        return None
    g.key, g.space = found
    # Elsewhere such a key is nobody, so that a public route cannot take it for its owner.
    out_of_scope = g.key.previews_only and request.endpoint not in PREVIEW_KEY_ENDPOINTS
    return None if out_of_scope else found[1].person


def _authorize() -> ResponseReturnValue | None:
    if request.endpoint in (None, "static") or request.method == "OPTIONS":
        return None
    if getattr(current_app.view_functions[str(request.endpoint)], "public", False):
        return None
    found = visitor()
    if found is None:
        return _handle_anonymous()
    if found.is_guest and request.endpoint not in GUEST_ENDPOINTS:
        if request.method == "GET" and not navigation.is_in_place():
            return _redirect_to_sign_in()
        raise Refusal("account_needed", "Guests can preview and audit. Sign in to do that.", 403)
    if request.blueprint in ADMIN_BLUEPRINTS:
        permissions.require_admin(found)
    if request.blueprint in COOKIE_ONLY_BLUEPRINTS and "key" in g:
        raise Refusal("sign_in_needed", "An API key cannot open this page. Sign in.", 403)
    return _authorize_space()


def _authorize_space() -> ResponseReturnValue | None:
    acting = user()
    is_for_viewers = request.blueprint in VIEWER_BLUEPRINTS or request.endpoint in VIEWER_ENDPOINTS
    if request.method not in SAFE_METHODS and not is_for_viewers:
        permissions.owner_id(acting, permissions.CHANGE)
    if request.mimetype == "multipart/form-data" and "key" not in g:
        g.pop("space", None)  # A large upload names its space once its view lets it be read.
    if workspaces() and spaces.is_unnamed_page():
        return redirect(spaces.address_in(space(), _own_address()))
    return None


def _chosen_space(found: User) -> User | None:
    if "space" not in g:
        if request.method == "POST" and workspaces():
            form_state.read_submission()
        g.space = spaces.choose(found, workspaces())
    chosen: User | None = g.space
    return chosen


@form_state.read.connect
def _check_space_of_form(sender: None) -> None:
    if g.get("space") and "key" not in g and not is_personal_page():
        spaces.check_form(g.space)


def _stay_in_space(response: Response) -> Response:
    if g.get("workspaces") and "token" in session:
        spaces.carry_over(space(), response)
    return response


def _go_to_owner(refusal: permissions.OtherOwner) -> ResponseReturnValue:
    """Open a page in the space that holds its subject, so that any link to it works."""
    if request.method in SAFE_METHODS and not spaces.is_for_open_page() and workspaces():
        for each in (person(), *workspaces()):
            if each.id == refusal.owner_id != space().id:
                return redirect(spaces.address_in(each, _own_address()))
    return current_app.handle_user_exception(Refusal(refusal.code, refusal.message, refusal.status))


def _own_address() -> str:
    return f"{quote(request.path)}?{quote(request.query_string, safe=string.punctuation)}"


def _subscription() -> live.Subscription:
    found = user()
    owner_id = permissions.owner_id(found, permissions.READ)
    return live.Subscription(owner_id, found.person.id, lambda: service.may_still_act(found))


def _set_work_owner() -> None:
    """Charge the request's CPU work to its user, or else to its address."""
    found = g.get("space") or g.get("user")
    g.work_owner = ExitStack()
    g.work_owner.enter_context(priority.owned_by(found.id if found else rates.address()))


def _clear_work_owner(error: BaseException | None) -> None:
    if "work_owner" in g:
        g.work_owner.close()


def _handle_anonymous() -> ResponseReturnValue | None:
    if "key" in g:
        raise Refusal("previews_only", "This key is good for previews only.", 403)
    if addresses.is_api():
        user()
    if settings.get().guests and request.endpoint == GUEST_HOME:
        return render_template("accounts/welcome.html")
    if settings.get().guests and request.endpoint == GUEST_FIRST_SUBMIT:
        rates.count("new guests", rates.address(), NEW_GUESTS_PER_MINUTE)
        sign_in(service.add_guest(rates.address()))
        return None
    if request.method == "POST" and _would_lose_input():
        message = "You are signed out, so nothing was saved. Sign in, then send this again."
        raise Refusal("signed_out", message, 401)
    return _redirect_to_sign_in()


def _would_lose_input() -> bool:
    if navigation.is_in_place():
        form_state.read_submission()
        return True
    return form_state.read_submission() and "_shown" in request.form


def _redirect_to_sign_in() -> ResponseReturnValue:
    next_path = addresses.current() if request.method == "GET" else "/"
    return redirect(url_for("sign_in.form", next=None if next_path == "/" else next_path), 303)
