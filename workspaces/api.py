"""The API for workspaces, their members, and moving things between spaces."""

from typing import Any

from flask import url_for

from accounts import auth
from accounts import service as account_service
from entries import bulk
from models import Refusal, User
from shorturls import changes
from shorturls.api import BY_DOMAIN, named
from web import addresses
from web.schemas import ListArgs, Routes, list_of, listed
from workspaces import moves, schemas, service

blueprint = Routes("workspaces", __name__, description="Shared workspaces and their members.")

ONE = "/workspaces/<int:workspace_id>"


@blueprint.post("/workspaces")
@blueprint.arguments(schemas.WorkspaceSchema)
@blueprint.response(201, schemas.WorkspaceSchema)
def create(body: dict[str, Any]) -> Any:
    """Make a workspace, with you as its admin

    To act in it, get a key with `workspace` from `POST keys`.
    """
    return service.create(auth.user(), body["name"])


@blueprint.get("/workspaces")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(schemas.WorkspaceSchema))
def index(query: dict[str, Any]) -> Any:
    """List your workspaces"""
    return listed(*query["window"].of(service.list_all(auth.user())))


@blueprint.get(ONE)
@blueprint.response(200, schemas.WorkspaceSchema)
def read(workspace_id: int) -> Any:
    """Read a workspace"""
    return service.get(auth.user(), workspace_id)


@blueprint.patch(ONE)
@blueprint.arguments(schemas.WorkspaceSchema)
@blueprint.response(200, schemas.WorkspaceSchema)
def rename(body: dict[str, Any], workspace_id: int) -> Any:
    """Rename a workspace"""
    return service.rename(auth.user(), workspace_id, body["name"])


@blueprint.delete(ONE)
@blueprint.response(204)
def delete(workspace_id: int) -> None:
    """Delete a workspace and all that it holds"""
    service.delete(auth.user(), workspace_id)


@blueprint.get(f"{ONE}/members")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(schemas.MemberSchema))
def list_members(query: dict[str, Any], workspace_id: int) -> Any:
    """List a workspace's members"""
    return listed(*query["window"].of(service.list_members(auth.user(), workspace_id)))


@blueprint.post(f"{ONE}/members")
@blueprint.arguments(schemas.NewMemberSchema)
@blueprint.response(201, schemas.MemberSchema)
def add_member(body: dict[str, Any], workspace_id: int) -> Any:
    """Add a member"""
    return service.add_member(auth.user(), workspace_id, body["user"], body["role"])


@blueprint.patch(f"{ONE}/members/<int:user_id>")
@blueprint.arguments(schemas.MemberChangeSchema)
@blueprint.response(200, schemas.MemberSchema)
def set_role(body: dict[str, Any], workspace_id: int, user_id: int) -> Any:
    """Change a member's role"""
    return service.set_role(auth.user(), workspace_id, user_id, body["role"])


@blueprint.delete(f"{ONE}/members/<int:user_id>")
@blueprint.response(204)
def remove_member(workspace_id: int, user_id: int) -> None:
    """Remove a member, or leave

    Their keys for the workspace are revoked. What they made stays.
    """
    service.remove_member(auth.user(), workspace_id, user_id)


@blueprint.post(f"{ONE}/invitations")
@blueprint.arguments(schemas.WorkspaceInvitationSchema)
@blueprint.response(201, schemas.WorkspaceInvitationSchema)
def invite(body: dict[str, Any], workspace_id: int) -> Any:
    """Make an invitation link"""
    token = service.invite(auth.user(), workspace_id, body["role"])
    return {"url": addresses.base_url() + url_for("workspaces.invitation", token=token)}


@blueprint.post("/entries/move")
@blueprint.arguments(schemas.MoveSchema)
@blueprint.response(200, schemas.MovedSchema)
def move(body: dict[str, Any]) -> Any:
    """Move entries to another of your spaces

    Their short URLs, statistics, cards and monitors go with them. It takes a personal key.
    """
    source, target = _spaces(body)
    return moves.move(source, target, bulk.select(source, body["ids"]))


@blueprint.post("/sites/<int:site_id>/move")
@blueprint.arguments(schemas.SpacesSchema)
@blueprint.response(204)
def move_site(body: dict[str, Any], site_id: int) -> None:
    """Move a site to another of your spaces

    Its audits, settings and alerts go with it. It takes a personal key.
    """
    moves.move_site(*_spaces(body), site_id, addresses.base_url())


@blueprint.get("/short-urls/<path:code>/changes", parameters=BY_DOMAIN)
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(schemas.ShortUrlChangeRecordSchema))
def list_changes(query: dict[str, Any], code: str) -> Any:
    """List who changed a short URL's target and who made it, newest first"""
    return listed(*query["window"].of(changes.of(auth.user(), named(code))))


def _spaces(body: dict[str, Any]) -> tuple[User, User]:
    """Where a move is from, and where to."""
    person = auth.user()
    if person.is_workspace:
        raise Refusal("personal_key_needed", "A workspace's key reaches no other space.", 403)
    source, target = (account_service.space_of(person, body[it]) for it in ("source", "target"))
    return source, target
