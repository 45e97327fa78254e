"""The pages for workspaces, their members and invitations, the switcher, and moving things."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from accounts import auth, permissions, plans, quotas, spaces
from accounts.permissions import CHANGE, MANAGE
from entries import bulk
from entries.views.history import selected_ids
from models import Refusal, ShortUrl, User, counted
from shorturls import changes
from shorturls import service as short_url_service
from sites import service as site_service
from web import addresses, forms, fragments, navigation, security
from workspaces import moves, schemas, service

blueprint = Blueprint("workspaces", __name__)

ALL = "/app/workspaces"
ONE = f"{ALL}/<int:workspace_id>"


def _changes(short_url: ShortUrl) -> dict[str, Any]:
    return {"changes": changes.of(auth.user(), short_url)}


fragments.register("header.tools", "workspaces/switcher.html", order=-1)
fragments.register("account.panels", "workspaces/on_account.html")
fragments.register("history.actions", "workspaces/move_selected.html", order=1)
fragments.register("entry.card", "workspaces/move_entry.html", order=9)
fragments.register("site.actions", "workspaces/move_site.html")
fragments.register("send.fields", "workspaces/on_bookmarklet.html")
fragments.register("short_url.end", "workspaces/on_short_url.html", _changes)
blueprint.add_app_template_global(spaces.name_of, "name_of_space")
blueprint.add_app_template_global(service.why_cannot_create, "why_no_new_workspace")


@blueprint.app_template_global()
def writable_spaces() -> list[User]:
    """Where the person may put things. Empty for someone who is in no workspace."""
    found = [auth.person(), *auth.workspaces()] if auth.workspaces() else []
    return [each for each in found if permissions.may_change(each)]


@blueprint.get(ALL)
def index() -> str:
    return render_template("workspaces/index.html", found=service.list_all(_actor()))


@blueprint.post(ALL)
def create() -> ResponseReturnValue:
    workspace = service.create(_actor(), **forms.load(schemas.WorkspaceSchema()))
    return navigation.go(_page_of(workspace), f"{workspace.name} is ready. Add your colleagues.")


@blueprint.get(ONE)
def detail(workspace_id: int, invitation_link: str | None = None) -> str:
    workspace = service.get(_actor(), workspace_id)
    if workspace.id != auth.space().id and request.method == "GET":
        raise permissions.OtherOwner("workspace", workspace.id)
    manages = permissions.allows(workspace, workspace.id, MANAGE)
    return render_template(
        "workspaces/detail.html",
        workspace=workspace,
        manages=manages,
        members=service.list_members(_actor(), workspace.id),
        invitations=service.list_invitations(_actor(), workspace.id) if manages else [],
        invitation_link=invitation_link,
        plan=plans.for_user(workspace),
        meters=quotas.meters(workspace),
    )


@blueprint.post(ONE)
def rename(workspace_id: int) -> ResponseReturnValue:
    service.get(_actor(), workspace_id, MANAGE)
    workspace = service.rename(_actor(), workspace_id, **forms.load(schemas.WorkspaceSchema()))
    return navigation.go(_page_of(workspace), "The name is saved.")


@blueprint.post(f"{ONE}/delete")
def delete(workspace_id: int) -> ResponseReturnValue:
    workspace = service.get(_actor(), workspace_id, MANAGE)
    if request.form.get("name", "").strip() != workspace.name:
        raise Refusal("wrong_name", f"To delete it, type its name: {workspace.name}")
    service.delete(_actor(), workspace.id)
    return navigation.go(spaces.address_in(auth.person(), "/"), f"{workspace.name} is deleted.")


@blueprint.post(f"{ONE}/members")
def add_member(workspace_id: int) -> ResponseReturnValue:
    workspace = service.get(_actor(), workspace_id, MANAGE)
    given = forms.load(schemas.NewMemberSchema())
    member = service.add_member(_actor(), workspace.id, given["user"], given["role"])
    return navigation.go(_page_of(workspace), f"{member.name} is added.")


@blueprint.post(f"{ONE}/members/<int:user_id>")
def set_role(workspace_id: int, user_id: int) -> ResponseReturnValue:
    workspace = service.get(_actor(), workspace_id, MANAGE)
    role = forms.load(schemas.MemberChangeSchema())["role"]
    member = service.set_role(_actor(), workspace.id, user_id, role)
    return navigation.go(_page_of(workspace), f"The role of {member.name} is now {role}.")


@blueprint.post(f"{ONE}/members/<int:user_id>/remove")
def remove_member(workspace_id: int, user_id: int) -> ResponseReturnValue:
    workspace = service.get(_actor(), workspace_id)
    member = service.remove_member(_actor(), workspace.id, user_id)
    if member.id == auth.person().id:
        return navigation.go(spaces.address_in(auth.person(), "/"), f"You left {workspace.name}.")
    return navigation.go(_page_of(workspace), f"{member.name} is removed.")


@blueprint.post(f"{ONE}/invitations")
def invite(workspace_id: int) -> str:
    service.get(_actor(), workspace_id, MANAGE)
    token = service.invite(_actor(), workspace_id, **forms.load(schemas.MemberChangeSchema()))
    return detail(workspace_id, addresses.base_url() + url_for(".invitation", token=token))


@blueprint.post(f"{ONE}/invitations/<int:invitation_id>/withdraw")
def withdraw_invitation(workspace_id: int, invitation_id: int) -> ResponseReturnValue:
    service.withdraw_invitation(_actor(), workspace_id, invitation_id)
    return navigation.back("The invitation is withdrawn.", f"{ALL}/{workspace_id}")


@blueprint.get("/app/join/<token>")
@security.public
def invitation(token: str) -> str:
    return render_template(
        "workspaces/join.html",
        invitation=service.get_invitation(token),
        token=token,
        makes_account=service.makes_account(token),
    )


@blueprint.post("/app/join/<token>")
def join(token: str) -> ResponseReturnValue:
    auth.refuse_key()
    workspace = service.accept_invitation(auth.person(), token)
    return navigation.go(spaces.address_in(workspace, "/"), f"You have joined {workspace.name}.")


@blueprint.post("/app/history/move")
def move_selected() -> ResponseReturnValue:
    _move(selected_ids())
    return navigation.back()


@blueprint.post("/app/entries/<int:entry_id>/move")
def move_entry(entry_id: int) -> ResponseReturnValue:
    target, result = _move(bulk.select(auth.user(), [entry_id]))
    short_url_id = request.form.get("short_url", type=int)
    path = f"/app/short-urls/{short_url_id}" if short_url_id else f"/app/entries/{result[0]}"
    return navigation.go(spaces.address_in(target, path))


@blueprint.post("/app/sites/<int:site_id>/move")
def move_site(site_id: int) -> ResponseReturnValue:
    site = site_service.get(auth.user(), site_id, CHANGE)
    target = auth.space_named(request.form.get("to", ""))
    moves.move_site(auth.user(), target, site.id, addresses.base_url())
    return navigation.go(spaces.address_in(target, site.home), f"Moved to {_named(target)}.")


@blueprint.get("/app/short-urls/<int:short_url_id>/changes")
def changes_fragment(short_url_id: int) -> str:
    short_url = short_url_service.get_by_id(auth.user(), short_url_id)
    context = _changes(short_url)
    return render_template("workspaces/on_short_url.html", short_url=short_url, **context)


def _move(entry_ids: Sequence[int]) -> tuple[User, list[int]]:
    target = auth.space_named(request.form.get("to", ""))
    result = moves.move(auth.user(), target, entry_ids)
    message = f"Moved {counted(result.moved, 'entry', 'entries')} to {_named(target)}."
    if result.merged:
        message += f" {result.merged:,} joined an entry for the same URL, whose own title stays."
    flash(message, "good")
    for reason, count in result.left_out.most_common(2):
        flash(f"{count:,} stayed. {reason}", "warn")
    return target, result.entry_ids


def _named(space: User) -> str:
    return space.name if space.is_workspace else "your own space"


def _actor() -> User:
    """A browser reaches all of its person's workspaces, and a key only its own."""
    return auth.person() if auth.workspaces() else auth.user()


def _page_of(workspace: User) -> str:
    return spaces.address_in(workspace, f"{ALL}/{workspace.id}")
