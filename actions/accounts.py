"""One's own account: making it, signing in, the profile, the password, keys and leaving."""

import secrets
import time

import gevent

from actions import credentials
from clicks import filing
from models import NotFound, Refusal, Role, User
from runtime import events
from store import db, erasure, instance, keys, tickets, users
from store.keys import Key

ERASURE_WAIT = 3  # Seconds. The rest of a large account goes after the answer.
MOST_KEYS = 100
LONGEST_LABEL = 100
USE_NOTED_EVERY = 60  # Seconds. A write for each call would slow the API down.


def create(name: str, password: str, *, email: str | None = None, admin: bool = False) -> User:
    """An account made by the operator or an admin."""
    role = Role.ADMIN if admin else Role.MEMBER
    return add(name, email, credentials.hash_password(password), role, usual_plan(role))


def setup_token() -> str | None:
    """The secret in the link that creates the first admin; None once there is one."""
    return None if users.any_admin() else instance.secret("setup")


def usual_plan(role: Role) -> str:
    return "unlimited" if role is Role.ADMIN else "default"


def add(
    name: str, email: str | None, hashed: str, role: Role, plan: str, *, shares_cache: bool = True
) -> User:
    with db.transaction():
        name, email = _free_identity(name, email)
        return users.add(name, email, hashed, role, plan, shares_cache=shares_cache)


def get(user_id: int) -> User:
    user = users.get(user_id)
    if user is None or user.is_guest:
        raise NotFound("account")
    return user


def named(name_or_email: str) -> User:
    user = _by_login(name_or_email)
    if user is None:
        raise NotFound(f"account as “{name_or_email[:100]}”")
    return user


def authenticate(name_or_email: str, password: str) -> User:
    user = _by_login(name_or_email)
    matches = credentials.matches(users.password_hash(user.id) if user else None, password)
    if user and matches and user.disabled:
        raise Refusal("account_disabled", "This account is disabled. Ask an admin.", 403)
    # The password may have been changed while it was being checked.
    if user and matches and is_current(user):
        return user
    raise Refusal("wrong_password", "That name and password do not match.", 401)


def confirm(user: User, password: str) -> None:
    """Before a grave change, make sure that it is the owner who is asking."""
    if not credentials.matches(users.password_hash(user.id), password) or not is_current(user):
        raise Refusal("wrong_password", "That is not your current password.", 403)


def is_current(user: User) -> bool:
    """False once they were signed out everywhere, disabled or deleted, by any process."""
    return users.by_session(user.session_token) is not None


def update_profile(user: User, name: str, email: str | None) -> User:
    with db.transaction():
        users.set_identity(user.id, *_free_identity(name, email, user))
    return get(user.id)


def change_password(user: User, password: str) -> User:
    return _replace_password(user, credentials.hash_password(password))


def reset_password(user: User, hashed: str) -> User:
    """Revokes the keys too, as whoever knew the old password could have made one. Never yields."""
    with db.transaction():
        keys.delete_all(user.id)
        return _replace_password(user, hashed)


def sign_out_everywhere(user: User) -> None:
    users.end_sessions(user.id)
    events.disconnect(user.id)


def keep_an_admin(losing: User) -> None:
    if users.active_admins() == [losing.id]:
        message = "This is the last admin. Make someone else an admin first."
        raise Refusal("last_admin", message, 409)


def delete(user: User) -> None:
    """Delete an account and all that it holds. Its codes stay taken."""
    with db.transaction():
        keep_an_admin(user)
        tickets.delete_issued_by(user.id)
        erasure.begin(user.id)
    events.disconnect(user.id)
    gevent.spawn(_erase, user.id).join(ERASURE_WAIT)


def add_key(user: User, label: str = "", *, previews_only: bool = False) -> tuple[int, str]:
    """A new key's id and its secret, which cannot be had again."""
    label = " ".join(label.split())
    if len(label) > LONGEST_LABEL or not label.isprintable():
        raise Refusal("invalid_label", f"A label has at most {LONGEST_LABEL} visible characters.")
    if len(keys.of(user.id)) >= MOST_KEYS:
        raise Refusal("too_many_keys", f"The limit is {MOST_KEYS} keys. Revoke one first.", 409)
    secret = f"ll_{secrets.token_urlsafe(30)}"
    return keys.add(user.id, secret, label, previews_only), secret


def keys_of(user: User) -> list[Key]:
    return keys.of(user.id)


def revoke_key(user: User, key_id: int) -> None:
    if not keys.delete(user.id, key_id):
        raise NotFound("key")
    events.disconnect(user.id)  # The key may hold a socket open.


def use_key(secret: str) -> tuple[Key, User] | None:
    key = keys.find(secret)
    user = users.get(key.user_id) if key else None
    if key is None or user is None or user.disabled:
        return None
    if time.time() - (key.last_used_at or 0) > USE_NOTED_EVERY:
        keys.note_use(key.id)
    return key, user


def _replace_password(user: User, hashed: str) -> User:
    with db.transaction():
        users.set_password(user.id, hashed)
        tickets.delete_resets_of(user.id)
    events.disconnect(user.id)
    return get(user.id)


def _erase(user_id: int) -> None:
    erasure.finish(user_id)
    filing.catch_up()  # Removes the clicks of the short URLs that went.


def _by_login(name_or_email: str) -> User | None:
    return users.by_email(name_or_email) if "@" in name_or_email else users.by_name(name_or_email)


def _free_identity(
    name: str, email: str | None, owner: User | None = None
) -> tuple[str, str | None]:
    name, email = credentials.clean_name(name), credentials.clean_email(email)
    own_id = owner.id if owner else None
    if (holder := users.by_name(name)) and holder.id != own_id:
        raise Refusal("name_taken", "That name is taken.", 409)
    if email and (holder := users.by_email(email)) and holder.id != own_id:
        raise Refusal("email_taken", "Another account has that email address.", 409)
    return name, email
