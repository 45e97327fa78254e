"""Creating, authenticating, changing and deleting accounts, and their API keys.

Hashing a password yields, so a one-time link is checked again in the transaction that uses it up.
"""

import hmac
import time
import unicodedata
from dataclasses import replace
from typing import Any

from blinker import Signal
from werkzeug.security import check_password_hash, generate_password_hash

import db
import settings
from accounts import plans
from accounts.queries import identities, members, tokens, users
from accounts.queries.tokens import Key, OneTimeLink
from db import instance
from models import DAY, NotFound, Refusal, Role, User
from runtime import cpu, dispatcher, events

MAX_KEYS = 100
INVITATION_SECONDS = 7 * DAY  # To the instance or to a workspace.
LAST_USED_RESOLUTION = 60  # Seconds. A write for each call would slow the API down.

# Sent with an account's id when it is deleted. What it holds is erased later, by upkeep.
deleted = Signal()


def create(name: str, password: str, *, email: str | None = None, admin: bool = False) -> User:
    """Create an account for the operator or an admin."""
    role = Role.ADMIN if admin else Role.MEMBER
    return add(name, email, hash_password(password), role, default_plan(role))


def default_plan(role: Role) -> str:
    return "unlimited" if role is Role.ADMIN else "default"


def add(
    name: str,
    email: str | None,
    hashed: str | None,
    role: Role,
    plan: str,
    *,
    shares_cache: bool = True,
) -> User:
    with db.transaction():
        _refuse_taken_identity(name, email)
        return users.add(name, email, hashed, role, plan, shares_cache=shares_cache)


def setup_token() -> str | None:
    """The token in the link that creates the first admin; None once there is one."""
    return None if users.active_admins() else instance.secret("setup")


def check_setup(token: str) -> None:
    expected = setup_token()
    if not expected or not hmac.compare_digest(token.encode(), expected.encode()):
        raise Refusal("link_used", "This set-up link is wrong or has been used.", 404)


def set_up(
    token: str, name: str, email: str | None, password: str, visitor: User | None = None
) -> User:
    check_setup(token)
    check_passwords_are_on()
    hashed = hash_password(password)
    with db.transaction():
        check_setup(token)
        return join(visitor, name, email, hashed, Role.ADMIN, default_plan(Role.ADMIN))


def passwords_are_on() -> bool:
    return settings.get().password_sign_in


def check_passwords_are_on() -> None:
    if not passwords_are_on():
        message = "Passwords are switched off. Use single sign-on; keys are on the account page."
        raise Refusal("passwords_off", message, 403)


def has_password(user: User) -> bool:
    """False for an account that single sign-on created, until it sets one."""
    return users.password_hash(user.id) is not None


def signup_is_open() -> bool:
    return settings.get().signup == "open"


def check_signup() -> None:
    if not signup_is_open():
        raise Refusal("signup_closed", "Sign-up is closed. Ask an admin for an invitation.", 403)


def register(name: str, email: str | None, password: str, visitor: User | None = None) -> User:
    """Create an account by open sign-up."""
    check_signup()
    check_passwords_are_on()
    hashed = hash_password(password)
    with db.transaction():
        return join(visitor, name, email, hashed, Role.MEMBER, "default", shares_cache=False)


def join(
    visitor: User | None,
    name: str,
    email: str | None,
    hashed: str | None,
    role: Role,
    plan: str,
    *,
    shares_cache: bool = True,
) -> User:
    """Add an account. A visitor who is a guest becomes that account, and keeps their history."""
    if visitor and visitor.is_guest and session_is_valid(visitor):
        users.make_account(visitor.id, hashed, role, plan, shares_cache=shares_cache)
        return update_profile(visitor, name, email)
    return add(name, email, hashed, role, plan, shares_cache=shares_cache)


def get_invitation(token: str) -> OneTimeLink:
    link = tokens.find_link(token)
    if link is None or link.user_id is not None:
        raise _link_used("invitation")
    return link


def accept_invitation(
    token: str, name: str, email: str | None, password: str, visitor: User | None = None
) -> User:
    get_invitation(token)
    check_passwords_are_on()
    hashed = hash_password(password)
    with db.transaction():
        link = get_invitation(token)
        tokens.delete_link(link.id)
        return join(visitor, name, email or link.email, hashed, link.role, link.plan)


def add_guest(address: str) -> User:
    return users.add_guest(instance.keyed_digest("guests", address))


def get(user_id: int) -> User:
    user = users.get(user_id)
    if user is None or user.is_guest:
        raise NotFound("account")
    return user


def find_by_login(name_or_email: str) -> User | None:
    return users.by_email(name_or_email) if "@" in name_or_email else users.by_name(name_or_email)


def get_by_login(name_or_email: str) -> User:
    user = find_by_login(name_or_email)
    if user is None:
        raise NotFound(f"account as “{name_or_email[:100]}”")
    return user


def authenticate(name_or_email: str, password: str) -> User:
    check_passwords_are_on()
    user = find_by_login(name_or_email)
    matches = password_matches(users.password_hash(user.id) if user else None, password)
    if user and matches and user.disabled:
        raise account_disabled()
    # The password may have been changed while it was being checked.
    if user and matches and session_is_valid(user):
        return user
    raise Refusal("wrong_password", "That name and password do not match.", 401)


def account_disabled() -> Refusal:
    return Refusal("account_disabled", "This account is disabled. Ask an admin.", 403)


def signed_out_meanwhile() -> Refusal:
    return Refusal("signed_out", "You were signed out meanwhile. Sign in again.", 401)


def confirm_password(user: User, password: str) -> None:
    """Check the current password, before a change that a stolen session must not make."""
    if not password_matches(users.password_hash(user.id), password) or not session_is_valid(user):
        raise Refusal("wrong_password", "That is not your current password.", 403)


def session_is_valid(user: User) -> bool:
    """False once the user was signed out everywhere, disabled or deleted, by any process."""
    return users.by_session(user.session_token) is not None


def may_still_act(user: User) -> bool:
    """Whether the person's session holds, and so does their membership if this is a workspace."""
    is_member = not user.is_workspace or users.workspace_of(user.person, user.id) is not None
    return is_member and session_is_valid(user.person)


def space_of(person: User, workspace_id: int | None) -> User:
    """One of a person's workspaces, or with None their own space."""
    space = person if workspace_id is None else users.workspace_of(person, workspace_id)
    if space is None:
        raise NotFound("workspace")
    return space


def update_profile(user: User, name: str, email: str | None) -> User:
    with db.transaction():
        _refuse_taken_identity(name, email, user.id)
        users.set_identity(user.id, name, email)
    return get(user.id)


def change_password(user: User, password: str) -> User:
    check_passwords_are_on()
    return _replace_password(user, hash_password(password))


def reset_password(user: User, hashed: str) -> User:
    """Set the password and revoke the ways in that the old one could have made. Never yields."""
    with db.transaction():
        if passwords_are_on() and has_password(user):
            identities.unlink(user.id)
        tokens.delete_keys(user.id)
        return _replace_password(user, hashed)


def add_reset_link(issuer: User, user: User, seconds: float) -> str:
    """Return the token of a new reset link, which replaces any earlier one."""
    if user.disabled:
        raise Refusal("account_disabled", "This account is disabled. Enable it first.", 409)
    return tokens.add_link(
        issuer.id, seconds, user_id=user.id, email=None, role=user.role, plan=user.plan
    )


def user_to_reset(token: str) -> User:
    link = tokens.find_link(token)
    user = users.get(link.user_id) if link and link.user_id else None
    if user is None or user.disabled:
        raise _link_used("reset link")
    return user


def reset_password_by_link(token: str, password: str) -> User:
    user_to_reset(token)
    hashed = hash_password(password)
    with db.transaction():
        return reset_password(user_to_reset(token), hashed)


def sign_out(user: User, session_id: str) -> None:
    users.end_session(user.id, session_id)
    events.disconnect(user.id)  # This browser's other tabs must stop receiving events.


def browser_mark(user: User, session_id: str) -> str:
    """Proof that a session was the account's, which holds until its password changes."""
    signed = f"{user.id} {session_id} {users.password_hash(user.id)}"
    return f"{session_id}.{instance.keyed_digest('browsers', signed)}"


def sign_out_everywhere(user: User) -> None:
    users.end_sessions(user.id)
    events.disconnect(user.id)


def set_rights(user: User, **changes: Any) -> User:
    """Change role, plan, overrides or disabled, without checking who asks."""
    after = replace(user, **changes)
    if after.plan != user.plan:
        plans.check_assignable(after.plan)
    with db.transaction():
        if after.disabled or not after.is_admin:
            _refuse_last_admin(user)
            # Or a former admin could let themselves back in.
            tokens.delete_links_issued_by(user.id)
        users.set_rights(after)
        if after.disabled:
            sign_out_everywhere(user)
            tokens.delete_reset_links(user.id)
    if after.role is not user.role:
        events.disconnect(user.id)
    return get(user.id)


def _refuse_last_admin(user: User) -> None:
    if users.active_admins() == [user.id]:
        message = "This is the last admin. Make someone else an admin first."
        raise Refusal("last_admin", message, 409)


def delete(user: User) -> None:
    """Delete an account or a workspace, and all that it holds. Its codes stay taken."""
    with db.transaction():
        _refuse_last_admin(user)
        if needed_in := members.last_admin_of(user.id):
            message = (
                f"This is the last admin of {', '.join(needed_in.values())}. Make someone else "
                "an admin there first, or delete the workspace."
            )
            raise Refusal("last_admin", message, 409)
        members.remove_all(user.id)
        identities.unlink(user.id)
        tokens.delete_links_issued_by(user.id)
        users.begin_erasure(user.id)
    deleted.send(user.id)
    events.disconnect(user.id)
    dispatcher.wake()


def add_key(
    user: User, label: str = "", *, previews_only: bool = False, uuid: bool = False
) -> tuple[int, str]:
    """Return a new key's id and its secret, which is not stored. It acts where `user` does."""
    if len(list_keys(user.person)) >= MAX_KEYS:
        raise Refusal("too_many_keys", f"The limit is {MAX_KEYS} keys. Revoke one first.", 409)
    return tokens.add_key(
        user.person.id, label, previews_only, user.id if user.is_workspace else None, uuid
    )


def list_keys(user: User) -> list[Key]:
    """The person's keys; in a workspace, only those that act there."""
    keys = tokens.list_keys(user.person.id)
    return [key for key in keys if not user.is_workspace or key.workspace_id == user.id]


def revoke_key(user: User, key_id: int) -> None:
    if key_id not in [key.id for key in list_keys(user)]:
        raise NotFound("key")
    tokens.delete_key(user.person.id, key_id)
    events.disconnect(user.person.id)  # The key may hold a socket open.


def authenticate_key(secret: str) -> tuple[Key, User] | None:
    key = tokens.find_key(secret)
    user = users.get(key.user_id) if key else None
    if key is None or user is None or user.disabled:
        return None
    if key.workspace_id:
        # It is for the workspace alone, so it has no rights over the instance.
        user = users.workspace_of(replace(user, role=Role.MEMBER), key.workspace_id)
        if user is None:
            return None
    if time.time() - (key.last_used_at or 0) > LAST_USED_RESOLUTION:
        tokens.mark_key_used(key.id)
    return key, user


def hash_password(password: str) -> str:
    """It yields, so call it before a transaction."""
    return cpu.passwords.run(generate_password_hash, _normalize(password))


def password_matches(hashed: str | None, password: str) -> bool:
    """It takes as long without a hash, so that timing does not tell which accounts exist."""
    if hashed is None:
        hash_password(password)
        return False
    return cpu.passwords.run(check_password_hash, hashed, _normalize(password))


def _normalize(password: str) -> str:
    """Compose accented letters in one way, as keyboards differ."""
    return unicodedata.normalize("NFKC", password)


def _replace_password(user: User, hashed: str) -> User:
    with db.transaction():
        users.set_password(user.id, hashed)
        tokens.delete_reset_links(user.id)
    events.disconnect(user.id)
    return get(user.id)


def _refuse_taken_identity(name: str, email: str | None, own_id: int | None = None) -> None:
    if (holder := users.by_name(name)) and holder.id != own_id:
        raise Refusal("name_taken", "That name is taken.", 409)
    if email and (holder := users.by_email(email)) and holder.id != own_id:
        raise Refusal("email_taken", "Another account has that email address.", 409)


def _link_used(what: str) -> Refusal:
    message = f"This {what} is wrong, has expired or has been used. Ask an admin for a new one."
    return Refusal("link_used", message, 404)
