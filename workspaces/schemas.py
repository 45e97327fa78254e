"""Validation of workspaces, members and moves, and their JSON."""

from typing import Any

from marshmallow import Schema, fields

from accounts.schemas import MAX_NAME_LENGTH, Label
from models import MemberRole, Refusal
from web.schemas import BoundedList, Time, about


def _check_name(name: str) -> None:
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Refusal("invalid_name", f"A name has 1 to {MAX_NAME_LENGTH} visible characters.")


def _role(**options: Any) -> fields.Enum[MemberRole]:
    return fields.Enum(MemberRole, by_value=True, **options)


class WorkspaceSchema(Schema):
    id = fields.Integer(dump_only=True)
    name = Label(required=True, validate=_check_name)
    role = _role(attribute="membership.role", dump_only=True, metadata=about("Your own."))
    plan = fields.String(dump_only=True)
    created_at = Time(dump_only=True)


class MemberChangeSchema(Schema):
    role = _role(required=True)


class NewMemberSchema(Schema):
    user = fields.String(required=True, metadata=about("An account's name or email."))
    role = _role(required=True)


class MemberSchema(Schema):
    id = fields.Integer(metadata=about("The account's."))
    name = fields.String()
    role = _role()
    joined_at = Time()


class WorkspaceInvitationSchema(Schema):
    role = _role(required=True, load_only=True)
    url = fields.String(dump_only=True, metadata=about("Good once, for seven days."))


class SpacesSchema(Schema):
    source = fields.Integer(
        data_key="from", load_default=None, metadata=about("A workspace; null for your own space.")
    )
    target = fields.Integer(
        data_key="to", required=True, allow_none=True, metadata=about("Likewise.")
    )


class MoveSchema(SpacesSchema):
    ids = BoundedList(fields.Integer(strict=True), required=True, metadata=about("Entries."))


class MovedSchema(Schema):
    moved = fields.Integer()
    merged = fields.Integer(metadata=about("How many joined an entry for the same URL."))
    entry_ids = fields.List(fields.Integer(), metadata=about("In the new space."))
    left_out = fields.Dict(fields.String(), fields.Integer(), metadata=about("By reason."))


class ShortUrlChangeRecordSchema(Schema):
    at = Time()
    by = fields.String(attribute="person_name")
    user_id = fields.Integer(
        attribute="person_id", allow_none=True, metadata=about("Null if the account is deleted.")
    )
    previous_url = fields.String(allow_none=True, metadata=about("Null when it was made."))
    url = fields.String()
