"""Enforcing a user's plan: features, quotas and the shortest monitor interval.

Nothing here yields, so a check and the write that it allows can share one transaction.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from jinja2.filters import do_filesizeformat as size_text

from accounts import plans
from accounts.plans import DAILY, QUOTAS, Feature, Quota
from accounts.queries import usage, users
from models import DAY, Refusal, Render, User

VERBS = {"shorten": "shorten URLs", "render": "render pages", "monitor": "monitor pages"}
NOUNS = {
    "entries": "entries",
    "short_urls": "short URLs",
    "monitors": "monitors",
    "sites": "sites",
    "link_checks": "link checks a day",
    "renders": "renders a day",
}
FREE_STORAGE = "To free some, delete entries and purge them, or delete sites."


@dataclass(frozen=True, slots=True)
class Meter:
    used: int
    limit: int | None


def allows(user: User, feature: Feature) -> bool:
    return feature in plans.for_user(user).features


def require(user: User, feature: Feature) -> None:
    if not allows(user, feature):
        reason = "Guests cannot" if user.is_guest else "Your plan does not let you"
        raise Refusal("not_in_plan", f"{reason} {VERBS[feature]}.", 403)


def reserve(user: User, quota: Quota, wanted: int = 1) -> None:
    """Refuse unless `wanted` more fit. Only link checks are counted as used by this call."""
    limit = plans.for_user(user).limit(quota)
    if limit is not None and wanted > 0 and (used := usage.used(user, quota)) + wanted > limit:
        raise _exceeded(user, quota, Meter(used, limit), wanted)
    if quota == "link_checks":
        take(user.id, quota, wanted)


def remaining(user: User, quota: Quota) -> int | None:
    """How much of a quota is left; None if there is no limit."""
    limit = plans.for_user(user).limit(quota)
    return None if limit is None else max(0, limit - usage.used(user, quota))


def take(user_id: int, quota: Quota, wanted: int) -> int:
    """Use up to `wanted` of a daily quota, and return how many that was."""
    user = users.get(user_id)
    if user is None:
        return 0
    available = remaining(user, quota)
    granted = wanted if available is None else min(wanted, available)
    usage.add(user_id, quota, granted)
    return granted


def may_render(user: User) -> bool:
    return allows(user, "render") and remaining(user, "renders") != 0


def may_render_snapshot(snapshot_id: int) -> bool:
    """Whether its requester may still render: a queue can hold more than the day's quota."""
    user = users.requester_of(snapshot_id)
    return user is None or may_render(user)


def require_storage(owner_ids: Iterable[int]) -> None:
    """Refuse work that these owners share, unless one of them has room for its result."""
    owners = list(filter(None, map(users.get, owner_ids)))
    if owners and all(remaining(each, "storage") == 0 for each in owners):
        # Without figures, as the others would see them too.
        message = f"The storage quota was used up before this page's turn came. {FREE_STORAGE}"
        raise Refusal("quota_exceeded", message, 403)


def render_mode(user: User, wanted: Render) -> Render:
    """How to fetch for this user: `always` may be refused, and `auto` does without the browser."""
    if wanted is Render.ALWAYS:
        require(user, "render")
        reserve(user, "renders")
    return wanted if may_render(user) else Render.NEVER


def require_interval(user: User, every: float) -> None:
    shortest = plans.for_user(user).monitor_interval
    if shortest and every < shortest:
        message = f"Your plan lets a monitor run at most every {shortest:,} seconds."
        raise Refusal("interval_too_short", message)


def meters(user: User) -> dict[Quota, Meter]:
    plan = plans.for_user(user)
    return {quota: Meter(usage.used(user, quota), plan.limit(quota)) for quota in QUOTAS}


def _exceeded(user: User, quota: Quota, meter: Meter, wanted: int) -> Refusal:
    whose = "Guests from one address get" if user.is_guest else "Your plan allows"
    if quota == "storage":
        return Refusal("quota_exceeded", _no_storage(user, whose, meter, wanted), 403)
    message = (
        f"{whose} {meter.limit:,} {NOUNS[quota]}; you have used {meter.used:,}, "
        f"and this needs {wanted:,} more."
    )
    if quota in DAILY:
        message += " The count starts again at midnight UTC."
        return Refusal("quota_exceeded", message, 429, retry_after=DAY - time.time() % DAY)
    if quota == "entries" and not user.is_guest:
        message += " Deleted entries count until they are purged."
    return Refusal("quota_exceeded", message, 403)


def _no_storage(user: User, whose: str, meter: Meter, wanted: int) -> str:
    used = f"{user.name} uses" if user.is_workspace else "you use"
    needs = f", and this needs about {size_text(wanted)} more" if wanted > 1 else ""
    return (
        f"{'The plan allows' if user.is_workspace else whose} {size_text(meter.limit or 0)} of "
        f"storage; {used} {size_text(meter.used)}{needs}. {FREE_STORAGE}"
    )
