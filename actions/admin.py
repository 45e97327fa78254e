"""What an admin can do with other people's accounts."""

from dataclasses import replace
from typing import Any

from actions import accounts, credentials
from models import DAY, NotFound, Refusal, Role, User, Window
from runtime import events
from store import db, plans, tickets, users
from store.plans import Plan
from store.tickets import Ticket

INVITATION_SECONDS = 7 * DAY
RESET_SECONDS = DAY


def require(user: User) -> User:
    if not user.is_admin:
        raise Refusal("admin_only", "Only an admin can do that.", 403)
    return user


def people(admin: User, window: Window, text: str = "") -> tuple[list[User], int]:
    require(admin)
    return users.page(window, text)


def person(admin: User, user_id: int) -> User:
    require(admin)
    return accounts.get(user_id)


def assignable_plans() -> dict[str, Plan]:
    return {name: plan for name, plan in plans.named().items() if name != "guest"}


def update(admin: User, user_id: int, *, password: str | None = None, **changes: Any) -> User:
    """Change any of name, email, role, plan, overrides, disabled and password; all or none."""
    person(admin, user_id)
    hashed = None if password is None else credentials.hash_password(password)
    with db.transaction():
        before = accounts.get(user_id)
        name, email = changes.pop("name", before.name), changes.pop("email", before.email)
        user = set_rights(accounts.update_profile(before, name, email), **changes)
        return accounts.reset_password(user, hashed) if hashed else user


def set_rights(user: User, **changes: Any) -> User:
    """Change role, plan, overrides or disabled, on the authority of the caller."""
    after = replace(user, **changes)
    if after.plan != user.plan:
        _check_plan(after.plan)
    try:
        plans.changed(Plan(), after.overrides)
    except ValueError as error:
        raise Refusal("invalid_overrides", f"The overrides are wrong: {error}.") from None
    with db.transaction():
        if after.disabled or not after.is_admin:
            accounts.keep_an_admin(user)
            tickets.delete_issued_by(user.id)  # Or a former admin could let themselves back in.
        users.set_rights(after)
        if after.disabled:
            accounts.sign_out_everywhere(user)
    if after.role is not user.role:
        events.disconnect(user.id)
    return accounts.get(user.id)


def delete(admin: User, user_id: int) -> None:
    accounts.delete(person(admin, user_id))


def invite(
    admin: User, email: str | None = None, role: Role = Role.MEMBER, plan: str | None = None
) -> str:
    """The token of a new invitation."""
    require(admin)
    plan, email = _check_plan(plan or accounts.usual_plan(role)), credentials.clean_email(email)
    if email and users.by_email(email):
        raise Refusal("email_taken", "An account has that email address already.", 409)
    return tickets.issue(
        admin.id, INVITATION_SECONDS, user_id=None, email=email, role=role, plan=plan
    )


def invitations(admin: User) -> list[Ticket]:
    require(admin)
    return tickets.invitations()


def withdraw_invitation(admin: User, ticket_id: int) -> None:
    require(admin)
    if not tickets.delete(ticket_id):
        raise NotFound("invitation")


def offer_reset(admin: User, user_id: int) -> str:
    """The token of a link by which the user chooses a new password. It replaces an earlier one."""
    user = person(admin, user_id)
    if user.disabled:
        raise Refusal("account_disabled", "This account is disabled. Enable it first.", 409)
    return tickets.issue(
        admin.id, RESET_SECONDS, user_id=user.id, email=None, role=user.role, plan=user.plan
    )


def _check_plan(name: str) -> str:
    if name not in (known := assignable_plans()):
        raise Refusal("unknown_plan", f"There is no such plan. Choose from {', '.join(known)}.")
    return name
