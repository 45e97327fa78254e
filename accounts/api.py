"""The API for registering, reading one's own account and managing keys."""

from typing import Any

from marshmallow import Schema, fields, validate

from accounts import auth, plans, quotas, service
from accounts.plans import FEATURES, LIMITS, QUOTAS
from accounts.schemas import ROLES, KeyOptionsSchema, SignUpSchema
from models import User
from web import rates, security
from web.schemas import ListArgs, Routes, Time, about, list_of, listed

blueprint = Routes("accounts", __name__, description="Your account and its API keys.")


class UserSchema(Schema):
    id = fields.Integer(required=True)
    name = fields.String(required=True)
    email = fields.String(required=True, allow_none=True)
    role = fields.String(required=True, validate=ROLES)
    plan = fields.String(required=True)
    overrides = fields.Dict(required=True, metadata=about("What differs from the plan."))
    disabled = fields.Boolean(required=True)
    created_at = Time(required=True)


class MeterSchema(Schema):
    """How much of a quota is used. Storage is in bytes."""

    used = fields.Integer(required=True)
    limit = fields.Integer(required=True, allow_none=True)


UsageSchema = Schema.from_dict(
    {quota: fields.Nested(MeterSchema, required=True) for quota in QUOTAS}, name="Usage"
)
PlanSchema = Schema.from_dict(
    {
        "name": fields.String(required=True),
        "features": fields.List(fields.String(validate=validate.OneOf(FEATURES)), required=True),
        **{limit: fields.Integer(required=True, allow_none=True) for limit in LIMITS},
    },
    name="Plan",
)


class AccountSchema(UserSchema):
    limits = fields.Nested(PlanSchema, required=True)
    usage = fields.Nested(UsageSchema, required=True)
    workspace = fields.Integer(metadata=about("With a workspace's key, whose limits these are."))


class KeySchema(Schema):
    id = fields.Integer(required=True)
    prefix = fields.String(required=True, metadata=about("How the key begins."))
    label = fields.String(required=True)
    previews_only = fields.Boolean(required=True)
    workspace = fields.Integer(attribute="workspace_id", required=True, allow_none=True)
    created_at = Time(required=True)
    last_used_at = Time(required=True, allow_none=True)


class NewUserSchema(Schema):
    # Only the types. SignUpSchema checks the values, once the caller is known to be allowed.
    name = fields.String(required=True)
    email = fields.String(load_default=None)
    password = fields.String(required=True)
    invitation = fields.String(metadata=about("The last part of an invitation's link."))


class KeyRequestSchema(KeyOptionsSchema):
    name = fields.String(required=True, metadata=about("The account's name or email."))
    password = fields.String(required=True)


class NewKeySchema(Schema):
    id = fields.Integer(required=True)
    key = fields.String(required=True, metadata=about("It is shown only here."))


def show_account(user: User) -> dict[str, Any]:
    shown = {name: getattr(user.person, name) for name in UserSchema().fields}
    if user.membership:
        shown["workspace"] = user.id
    return shown | {"limits": plans.for_user(user), "usage": quotas.meters(user)}


@blueprint.post("/users")
@security.public
@blueprint.arguments(NewUserSchema)
@blueprint.response(201, UserSchema)
@blueprint.doc(security=[{}, {"key": []}])
def register(body: dict[str, Any]) -> Any:
    """Create an account

    It takes an admin's key, an invitation, or `LINKLOUPE_SIGNUP=open`.
    """
    if token := body.pop("invitation", None):
        service.get_invitation(token)
        return service.accept_invitation(token, **SignUpSchema().load(body))
    if (caller := auth.visitor()) and caller.is_admin:
        return service.create(**SignUpSchema().load(body))
    service.check_signup()
    rates.registration()
    return service.register(**SignUpSchema().load(body))


@blueprint.get("/me")
@blueprint.response(200, AccountSchema)
def me() -> Any:
    """Read your account, limits and usage

    A limit of null is no limit.
    """
    return show_account(auth.user())


@blueprint.post("/keys")
@security.public
@blueprint.arguments(KeyRequestSchema)
@blueprint.response(201, NewKeySchema)
@blueprint.doc(security=[])
def add_key(body: dict[str, Any]) -> Any:
    """Get a new API key for a name and password

    It counts as a sign-in attempt.
    """
    with rates.password_attempt(body["name"]):
        user = service.authenticate(body["name"], body["password"])
    space = service.space_of(user, body["workspace"])
    key_id, key = service.add_key(
        space, body["label"], previews_only=body["previews_only"], uuid=body["uuid"]
    )
    return {"id": key_id, "key": key}


@blueprint.get("/keys")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(KeySchema))
def list_keys(query: dict[str, Any]) -> Any:
    """List your keys"""
    return listed(*query["window"].of(service.list_keys(auth.user())))


@blueprint.delete("/keys/<int:key_id>")
@blueprint.response(204)
def revoke_key(key_id: int) -> None:
    """Revoke a key"""
    service.revoke_key(auth.user(), key_id)
