"""What only an admin may see and change."""

from typing import Any

from flask import url_for
from marshmallow import Schema, fields

from actions import admin, moderation, status
from web import addresses, auth
from web.api.account_shapes import (
    AccountRole,
    AccountSchema,
    UserSchema,
    show_account,
    with_role,
)
from web.api.shapes import ListArgs, Routes, Time, about, list_of

blueprint = Routes("admin", __name__, description="For admins only.")


class SearchArgs(ListArgs):
    q = fields.String(load_default="", metadata=about("Part of a name or email."))


class UserChangeSchema(Schema):
    name = fields.String()
    email = fields.String(allow_none=True)
    password = fields.String(metadata=about("Setting it ends all sessions and keys."))
    role = AccountRole()
    plan = fields.String()
    overrides = fields.Dict(metadata=about("Parts of a plan; replaces earlier ones."))
    disabled = fields.Boolean()


class InvitationSchema(Schema):
    email = fields.String(allow_none=True, load_only=True)
    role = AccountRole(load_only=True)
    plan = fields.String(load_only=True)
    url = fields.String(dump_only=True, metadata=about("Good once, for seven days."))


class HandOverSchema(Schema):
    to = fields.String(required=True, load_only=True, metadata=about("A name or email."))
    moved = fields.Integer(dump_only=True)


class BanSchema(Schema):
    disabled = fields.Boolean(required=True)


def _numbers(name: str, **descriptions: str) -> fields.Nested:
    parts: dict[str, Any] = {
        part: fields.Integer(required=True, metadata=about(text))
        for part, text in descriptions.items()
    }
    return fields.Nested(Schema.from_dict(parts, name=name), required=True)


class ClickTroubleSchema(Schema):
    """Why clicks cannot be stored, and how many wait in memory or were lost."""

    cause = fields.String(required=True)
    since = Time(required=True)
    waiting = fields.Integer(required=True)
    lost = fields.Integer(required=True)


class StatusSchema(Schema):
    queue = _numbers(
        "Queue",
        depth="Jobs that wait for a worker, the backlog included.",
        scheduled="Jobs that wait for their time, such as retries.",
        backlog="Fetches that wait behind live work.",
        fetching="Fetches under way.",
    )
    workers = _numbers("Workers", total="Workers started.", live="Those still running.")
    remote_workers = fields.Integer(required=True)
    memory_bytes = fields.Integer(required=True)
    database_bytes = fields.Integer(required=True)
    render = fields.Dict(required=True, metadata=about("The browser and its queue."))
    click_trouble = fields.Nested(ClickTroubleSchema, required=True, allow_none=True)
    uptime_seconds = fields.Integer(required=True)


@blueprint.get("/status")
@blueprint.response(200, StatusSchema)
def read_status() -> Any:
    """Read the queues, workers, memory and database size"""
    return status.report(auth.user())


@blueprint.get("/users")
@blueprint.arguments(SearchArgs, location="query")
@blueprint.response(200, list_of(UserSchema))
def list_users(query: dict[str, Any]) -> Any:
    """List accounts"""
    found, total = admin.people(auth.user(), query["window"], query["q"])
    return {"items": found, "total": total}


@blueprint.get("/users/<int:user_id>")
@blueprint.response(200, AccountSchema)
def read_user(user_id: int) -> Any:
    """Read an account, with its limits and usage"""
    return show_account(admin.person(auth.user(), user_id))


@blueprint.patch("/users/<int:user_id>")
@blueprint.arguments(UserChangeSchema)
@blueprint.response(200, AccountSchema)
def change_user(body: dict[str, Any], user_id: int) -> Any:
    """Change an account

    The last admin can be neither disabled nor made a member.
    """
    return show_account(admin.update(auth.user(), user_id, **with_role(body)))


@blueprint.delete("/users/<int:user_id>")
@blueprint.response(204)
def delete_user(user_id: int) -> None:
    """Delete an account and all that it holds"""
    admin.delete(auth.user(), user_id)


@blueprint.post("/invitations")
@blueprint.arguments(InvitationSchema, required=False)
@blueprint.response(201, InvitationSchema)
def invite(body: dict[str, Any]) -> Any:
    """Make an invitation link"""
    token = admin.invite(auth.user(), **with_role(body))
    return {"url": addresses.base_url() + url_for("sign_in.invitation", token=token)}


@blueprint.post("/users/<int:user_id>/hand-over")
@blueprint.arguments(HandOverSchema)
@blueprint.response(200, HandOverSchema)
def hand_over(body: dict[str, Any], user_id: int) -> Any:
    """Give all of an account's short URLs to another"""
    return {"moved": moderation.hand_over(auth.user(), user_id, body["to"])}


@blueprint.patch("/admin/short-urls/<path:code>")
@blueprint.arguments(BanSchema)
@blueprint.response(200, BanSchema)
def ban(body: dict[str, Any], code: str) -> Any:
    """Disable or enable anyone's short URL

    Its owner cannot undo that.
    """
    return {"disabled": moderation.ban(auth.user(), code, body["disabled"]).banned}
