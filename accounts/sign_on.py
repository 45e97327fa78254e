"""What single sign-on does to accounts: finding, creating, linking and unlinking them.

An account is found by issuer and subject alone. An email address proves nothing, as many providers
let people type their own.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import db
import settings
from accounts import service
from accounts.queries import identities, tokens, users
from accounts.schemas import MAX_EMAIL_LENGTH, MAX_NAME_LENGTH, Email, Name
from models import HOUR, Refusal, Role, User

NAME_CLAIMS = ("preferred_username", "name", "email")
RECOVERY_SECONDS = HOUR


@dataclass(frozen=True)
class Identity:
    """A person whom the provider has vouched for."""

    subject: str
    claims: Mapping[str, Any]

    def texts(self, *names: str) -> Iterator[str]:
        found = map(self.claims.get, names)
        return (each for each in found if isinstance(each, str) and each and each.isprintable())

    @property
    def label(self) -> str:
        return next(self.texts("email", *NAME_CLAIMS), self.subject)[:MAX_EMAIL_LENGTH]


def issuer() -> str:
    if configured := settings.get().oidc_issuer:
        return configured
    raise Refusal("no_provider", "Single sign-on is not set up here.", 404)


def provider_name() -> str | None:
    """What pages call the provider; None if there is none."""
    return settings.get().oidc_name if settings.get().oidc_issuer else None


def admits_all() -> bool:
    return bool(provider_name()) and settings.get().oidc_admit_all


def linked_as(user: User) -> str | None:
    """The provider's name for the account's person; None if the account is not linked."""
    return identities.label_of(user.id, issuer()) if provider_name() else None


def account_of(identity: Identity) -> User | None:
    user_id = identities.user_id_of(issuer(), identity.subject)
    return users.get(user_id) if user_id else None


def admit(
    identity: Identity,
    visitor: User | None,
    *,
    invitation: str | None = None,
    setup: str | None = None,
) -> User:
    """The identity's account, which is created if they may have one."""
    with db.transaction():
        if setup:
            service.check_setup(setup)
        user = account_of(identity)
        if user is None:
            user = _create(identity, visitor, invitation, is_first_admin=bool(setup))
        elif user.disabled:
            raise service.account_disabled()
        elif setup:
            user = service.set_rights(user, role=Role.ADMIN, plan=service.default_plan(Role.ADMIN))
        identities.link(user.id, issuer(), identity.subject, identity.label)
    return user


def link(user: User, identity: Identity) -> None:
    with db.transaction():
        if not service.session_is_valid(user):
            raise service.signed_out_meanwhile()
        if (holder := account_of(identity)) and holder.id != user.id:
            message = f"{identity.label} is linked to another account here. Unlink it there first."
            raise Refusal("identity_taken", message, 409)
        identities.link(user.id, issuer(), identity.subject, identity.label)


def confirm(user: User, identity: Identity) -> None:
    if identities.user_id_of(issuer(), identity.subject) != user.id:
        message = f"You signed in as {identity.label}, which is not linked to this account."
        raise Refusal("wrong_identity", message, 403)


def may_unlink(user: User) -> bool:
    return service.passwords_are_on() and service.has_password(user)


def unlink(user: User) -> User:
    """Unlink the account and end its sessions, which the provider may have begun."""
    with db.transaction():
        if not may_unlink(user):
            advice = "Set a password first." if service.passwords_are_on() else "It stays linked."
            raise Refusal("only_way_in", f"This is your only way to sign in. {advice}", 409)
        identities.unlink(user.id)
        service.sign_out_everywhere(user)
    return service.get(user.id)


def offer_recovery(user: User) -> str:
    """Return the token of a reset link, for the operator."""
    return service.add_reset_link(user, user, RECOVERY_SECONDS)


def recover(token: str) -> User:
    """Use up a reset link. While passwords are off, all that it does is to sign in."""
    with db.transaction():
        user = service.user_to_reset(token)
        tokens.delete_reset_links(user.id)
    return user


def _create(
    identity: Identity, visitor: User | None, invitation: str | None, *, is_first_admin: bool
) -> User:
    role = Role.ADMIN if is_first_admin else Role.MEMBER
    plan, email, is_trusted = service.default_plan(role), _verified_email(identity), True
    if invitation:
        invited = service.get_invitation(invitation)
        tokens.delete_link(invited.id)
        role, plan, email = invited.role, invited.plan, email or invited.email
    elif not (is_first_admin or admits_all()):
        if not service.signup_is_open():
            message = (
                f"No account here is linked to {identity.label}. If you have one, sign in to it "
                "and link it on the account page. Otherwise ask an admin for an invitation."
            )
            raise Refusal("signup_closed", message, 403)
        is_trusted = False
    email = None if email and users.by_email(email) else email
    name = _free_name(identity)
    return service.join(visitor, name, email, None, role, plan, shares_cache=is_trusted)


def _verified_email(identity: Identity) -> str | None:
    if identity.claims.get("email_verified") is True:
        with suppress(Refusal):
            return Email().deserialize(next(identity.texts("email"), ""))
    return None


def _free_name(identity: Identity) -> str:
    """The provider's name for the person, with a number if that is taken."""
    stem = "member"
    for text in identity.texts(*NAME_CLAIMS):
        with suppress(Refusal):
            stem = Name().deserialize(text.partition("@")[0][: MAX_NAME_LENGTH - 8])
            break
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in names if users.by_name(name) is None)
