"""What an admin can do: manage accounts and invitations, moderate short URLs, and back up."""

from typing import Any, BinaryIO

import gevent
from gevent.lock import Semaphore

import db
from accounts import plans
from accounts import service as account_service
from accounts.permissions import require_admin
from accounts.plans import Quota
from accounts.queries import tokens, usage, users
from accounts.queries.tokens import OneTimeLink
from accounts.quotas import Meter
from accounts.service import INVITATION_SECONDS
from db import backups
from entries.queries import search
from models import DAY, NotFound, Refusal, Role, ShortUrl, User, Window
from runtime import events
from shorturls import changes as short_url_changes
from shorturls import service as short_url_service
from shorturls.queries import short_urls
from stats import rollups
from stats.queries import clicks

RESET_SECONDS = DAY

_copying = Semaphore()


def list_users(admin: User, window: Window, text: str = "") -> tuple[list[User], int]:
    require_admin(admin)
    return users.page(window, text)


def list_workspaces(admin: User) -> list[User]:
    require_admin(admin)
    return users.all_workspaces()


def get_user(admin: User, user_id: int) -> User:
    require_admin(admin)
    return account_service.get(user_id)


def stored_counts(admin: User, accounts: list[User]) -> dict[tuple[int, Quota], int]:
    require_admin(admin)
    return usage.stored(account.id for account in accounts)


def list_storage(admin: User, window: Window) -> tuple[list[tuple[User, Meter, int]], int]:
    """What each account, workspace and guest stores, and has in cached previews, largest first."""
    require_admin(admin)
    found, total = users.by_storage(window)
    rows = [(it, Meter(used, plans.for_user(it).storage), cached) for it, used, cached in found]
    return rows, total


def total_storage(admin: User) -> int:
    require_admin(admin)
    return usage.total("storage", None)


def update(admin: User, user_id: int, *, password: str | None = None, **changes: Any) -> User:
    """Change any of name, email, role, plan, overrides, disabled and password; all or none."""
    if (found := get_user(admin, user_id)).is_workspace:
        if password or changes.keys() - {"plan", "overrides", "disabled"}:
            raise _not_an_account()
        return account_service.set_rights(found, **changes)
    hashed = None if password is None else account_service.hash_password(password)
    with db.transaction():
        before = account_service.get(user_id)
        name, email = changes.pop("name", before.name), changes.pop("email", before.email)
        user = account_service.set_rights(
            account_service.update_profile(before, name, email), **changes
        )
        return account_service.reset_password(user, hashed) if hashed else user


def delete(admin: User, user_id: int) -> None:
    account_service.delete(get_user(admin, user_id))


def invite(
    admin: User, email: str | None = None, role: Role = Role.MEMBER, plan: str | None = None
) -> str:
    """Return the token of a new invitation."""
    require_admin(admin)
    plan = plans.check_assignable(plan or account_service.default_plan(role))
    if email and users.by_email(email):
        raise Refusal("email_taken", "An account has that email address already.", 409)
    return tokens.add_link(
        admin.id, INVITATION_SECONDS, user_id=None, email=email, role=role, plan=plan
    )


def invitations(admin: User) -> list[OneTimeLink]:
    require_admin(admin)
    return tokens.list_invitations()


def withdraw_invitation(admin: User, invitation_id: int) -> None:
    require_admin(admin)
    if not tokens.delete_link(invitation_id):
        raise NotFound("invitation")


def offer_reset(admin: User, user_id: int) -> str:
    """Return the token of a new password reset link, which replaces any earlier one."""
    user = get_user(admin, user_id)
    if user.is_workspace:
        raise _not_an_account()
    return account_service.add_reset_link(admin, user, RESET_SECONDS)


def find_short_urls(
    admin: User, window: Window, text: str = "", owner_id: int | None = None
) -> tuple[list[tuple[ShortUrl, str]], int]:
    require_admin(admin)
    wanted = short_urls.Filter(text, only_url=True)
    found, total = short_urls.page(owner_id, wanted, window)
    owners = users.names(each.user_id for each in found)
    return [(each, owners[each.user_id]) for each in found], total


def ban(admin: User, code: str, banned: bool, *, domain: str = "") -> ShortUrl:
    """Disable a short URL in a way that its owner cannot undo, or lift that."""
    require_admin(admin)
    return short_url_service.ban(code, banned, domain=domain)


def ban_all(admin: User, owner_id: int, banned: bool) -> int:
    count = short_urls.ban_all(get_user(admin, owner_id).id, banned)
    events.publish(owner_id, events.EVERYTHING)
    return count


def hand_over_parties(admin: User, from_id: int, to_name: str) -> tuple[User, User]:
    """The old and the new owner, if the one can hand over to the other."""
    old_owner, new_owner = get_user(admin, from_id), account_service.get_by_login(to_name)
    if new_owner.id == old_owner.id or new_owner.disabled:
        raise Refusal("invalid_owner", "The new owner must be another account, and not disabled.")
    return old_owner, new_owner


def hand_over(admin: User, from_id: int, to_name: str) -> int:
    """Move all of one person's short URLs to another, whatever the new owner's quotas."""
    old_owner, new_owner = hand_over_parties(admin, from_id, to_name)
    short_url_changes.note_owner_as_maker(old_owner)
    count = short_urls.hand_over(old_owner.id, new_owner.id)
    rollups.flush([clicks.user_scope(new_owner.id)])  # Moves the clicks to the new owner's totals.
    search.index_pending()
    for changed in (old_owner, new_owner):
        events.publish(changed.id, events.EVERYTHING)
    return count


def open_backup(admin: User) -> BinaryIO:
    """The copy is made on a thread of its own, so that no request or slow read waits for it."""
    require_admin(admin)

    def copy() -> BinaryIO | Refusal:
        try:
            return backups.open_copy()
        except Refusal as refusal:  # The pool would print it as a crash.
            return refusal

    with _copying:
        made: BinaryIO | Refusal = gevent.get_hub().threadpool.apply(copy)
    if isinstance(made, Refusal):
        raise made
    return made


def _not_an_account() -> Refusal:
    message = "This is a workspace. You can set its plan and overrides, disable it or delete it."
    return Refusal("not_an_account", message)
