"""The ways in: the set-up link, registration, an invitation, a reset link, or as a guest.

Hashing a password yields, so a link is checked again in the transaction that uses it up.
"""

import hmac

import settings
from actions import accounts, credentials
from models import Refusal, Role, User
from store import db, instance, tickets, users
from store.tickets import Ticket


def check_setup(token: str) -> None:
    expected = accounts.setup_token()
    if not expected or not hmac.compare_digest(token.encode(), expected.encode()):
        raise Refusal("link_used", "This set-up link is wrong or has been used.", 404)


def set_up(token: str, name: str, email: str | None, password: str) -> User:
    check_setup(token)
    hashed = credentials.hash_password(password)
    with db.transaction():
        check_setup(token)
        return accounts.add(name, email, hashed, Role.ADMIN, accounts.usual_plan(Role.ADMIN))


def signup_is_open() -> bool:
    return settings.get().signup == "open"


def check_signup() -> None:
    if not signup_is_open():
        raise Refusal("signup_closed", "Sign-up is closed. Ask an admin for an invitation.", 403)


def register(name: str, email: str | None, password: str, visitor: User | None = None) -> User:
    """A visitor who is a guest brings their history along."""
    check_signup()
    hashed = credentials.hash_password(password)
    with db.transaction():
        if visitor and visitor.is_guest and accounts.is_current(visitor):
            users.make_member(visitor.id, hashed, "default")
            return accounts.update_profile(visitor, name, email)
        return accounts.add(name, email, hashed, Role.MEMBER, "default", shares_cache=False)


def invitation(token: str) -> Ticket:
    ticket = tickets.find(token)
    if ticket is None or ticket.user_id is not None:
        raise _spent("invitation")
    return ticket


def accept_invitation(token: str, name: str, email: str | None, password: str) -> User:
    invitation(token)
    hashed = credentials.hash_password(password)
    with db.transaction():
        ticket = invitation(token)
        tickets.delete(ticket.id)
        return accounts.add(name, email or ticket.email, hashed, ticket.role, ticket.plan)


def user_to_reset(token: str) -> User:
    ticket = tickets.find(token)
    user = users.get(ticket.user_id) if ticket and ticket.user_id else None
    if user is None or user.disabled:
        raise _spent("reset link")
    return user


def reset_password(token: str, password: str) -> User:
    user_to_reset(token)
    hashed = credentials.hash_password(password)
    with db.transaction():
        return accounts.reset_password(user_to_reset(token), hashed)


def admit_guest(address: str) -> User:
    digest = hmac.digest(instance.secret("guests").encode(), address.encode(), "sha256")
    return users.add_guest(digest.hex()[:32])


def _spent(what: str) -> Refusal:
    message = f"This {what} is wrong, has expired or has been used. Ask an admin for a new one."
    return Refusal("link_used", message, 404)
