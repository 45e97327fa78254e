"""Which space a browser's request acts in: the person's own, or one of their workspaces.

Each tab keeps its space. A page's address names it, so does a hidden field of each form, and a
plain link takes it from the page that holds the link. The session only remembers the latest one,
for an address that is typed. Someone who is in no workspace has none of this in their pages.
"""

from urllib.parse import parse_qs, urlsplit

from flask import Response, request, session

from models import Refusal, User
from web import addresses, form_state, navigation
from web.security import SAFE_METHODS

PARAMETER = "workspace"
FIELD = "_workspace"
PERSONAL = "personal"


def name_of(space: User) -> str:
    """The space as addresses and forms name it."""
    return str(space.id) if space.is_workspace else PERSONAL


def find(name: str, person: User, workspaces: list[User]) -> User | None:
    return next((each for each in (person, *workspaces) if name_of(each) == name), None)


def choose(person: User, workspaces: list[User]) -> User | None:
    """The request's space; None if it names a workspace that is not this person's."""
    if (named := _named()) is not None:
        return find(named, person, workspaces)
    if (inherited := _of_referrer()) and request.method not in SAFE_METHODS:
        return find(inherited, person, workspaces)
    return find(inherited or session.get(PARAMETER, PERSONAL), person, workspaces) or person


def not_a_member() -> Refusal:
    return Refusal("not_found", "There is no such workspace, or you are not a member of it.", 404)


def check_form(space: User) -> None:
    """Refuse a large upload whose form, once it is read, names another space than was assumed."""
    if request.form.get(FIELD, PERSONAL) != name_of(space):
        message = "Nothing was saved: this form is from another workspace. Open it again."
        raise Refusal("other_workspace", message, 409)


def is_unnamed_page() -> bool:
    """Whether a browser is opening a page whose address does not say which space it shows."""
    opens_page = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
    return opens_page and _named() is None


def is_for_open_page() -> bool:
    """Whether script asks, to merge the answer into a page that has its space already."""
    return navigation.is_in_place() or "X-Live" in request.headers


def address_in(space: User, address: str) -> str:
    """One of our addresses, in this space."""
    parts = urlsplit(address)
    kept = [
        pair for pair in parts.query.split("&") if pair.partition("=")[0] not in ("", PARAMETER)
    ]
    return parts._replace(query="&".join([*kept, f"{PARAMETER}={name_of(space)}"])).geturl()


def carry_over(space: User, response: Response) -> None:
    """Keep a redirect in the request's space, and remember the space of a page that is opened."""
    target = urlsplit(response.location or "")
    is_page = not target.netloc and addresses.is_page_path(target.path)
    if is_page and PARAMETER not in parse_qs(target.query):
        response.location = address_in(space, response.location)
    is_opened = request.method == "GET" and not is_for_open_page()
    is_shown = response.status_code == 200 and response.mimetype == "text/html"
    if is_opened and is_shown and session.get(PARAMETER, PERSONAL) != name_of(space):
        session[PARAMETER] = name_of(space)


def _named() -> str | None:
    if (form := form_state.submission()) is not None:
        return form.get(FIELD, PERSONAL)
    # A page that names no space to its live parts was opened before its person had a workspace.
    return request.args.get(PARAMETER, PERSONAL if "X-Live" in request.headers else None)


def _of_referrer() -> str | None:
    """Our pages send it only to ourselves."""
    _, _, rest = (request.referrer or "").partition("://")
    if not rest.startswith(f"{request.host}/"):
        return None
    return next(iter(parse_qs(rest.partition("?")[2]).get(PARAMETER, ())), None)
