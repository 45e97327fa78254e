"""Plans: three built in, the operator's from the settings, and one user's overrides."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, Literal, get_args

import settings
from models import Refusal, User

Feature = Literal["shorten", "render", "monitor"]
Quota = Literal["entries", "short_urls", "monitors", "sites", "link_checks", "renders", "storage"]

FEATURES: tuple[Feature, ...] = ("shorten", "render", "monitor")
QUOTAS: tuple[Quota, ...] = get_args(Quota)
DAILY: tuple[Quota, ...] = ("link_checks", "renders")
MAX_LIMIT = 10**9
MEGABYTE = 10**6


@dataclass(frozen=True, slots=True)
class Plan:
    """What an account may do. A limit of None is no limit."""

    name: str = "default"
    features: tuple[Feature, ...] = FEATURES
    entries: int | None = 250_000
    short_urls: int | None = 250_000
    monitors: int | None = 200
    sites: int | None = 20
    storage_mb: int | None = 5_000
    link_checks: int | None = 100_000
    renders: int | None = 2_000
    submissions_per_minute: int | None = 30
    statistics_per_minute: int | None = 30
    monitor_interval: int | None = 60  # The fewest seconds between two runs of a monitor.
    workspaces: int | None = 5  # How many an account may make. Anyone may be added to one.

    @property
    def storage(self) -> int | None:
        """In bytes, as the quota is counted."""
        return self.storage_mb and self.storage_mb * MEGABYTE

    def limit(self, name: str) -> int | None:
        found: int | None = getattr(self, name)
        return found


LIMITS = tuple(field.name for field in fields(Plan) if field.name not in ("name", "features"))
UNLIMITED: dict[str, Any] = {"features": FEATURES, **dict.fromkeys(LIMITS)}
GUEST = {"entries": 100, "storage_mb": 200, "link_checks": 1_000, "submissions_per_minute": 10}
NEVER_FOR_GUESTS = {
    "features": (),
    "short_urls": 0,
    "monitors": 0,
    "sites": 0,
    "renders": 0,
    "workspaces": 0,
}


def by_name() -> dict[str, Plan]:
    """Every plan. The settings say of each what differs from the default plan."""
    return _parse_plans(json.dumps(settings.get().plans))


@cache
def _parse_plans(setting: str) -> dict[str, Plan]:
    configured = json.loads(setting)
    default = _configure(Plan(), "default", configured)
    bases = {
        "default": default,
        "unlimited": override(default, UNLIMITED),
        "guest": override(default, GUEST),
    }
    plans = {
        name: _configure(bases.get(name, default), name, configured) for name in bases | configured
    }
    return plans | {"guest": override(plans["guest"], NEVER_FOR_GUESTS)}


def for_user(user: User) -> Plan:
    """The user's plan with their overrides; the default plan if theirs is no longer defined."""
    plans = by_name()
    plan = plans.get(user.plan, plans["default"])
    return override(plan, user.overrides) if user.overrides else plan


def assignable() -> dict[str, Plan]:
    return {name: plan for name, plan in by_name().items() if name != "guest"}


def check_assignable(name: str) -> str:
    if name not in (known := assignable()):
        raise Refusal("unknown_plan", f"There is no such plan. Choose from {', '.join(known)}.")
    return name


def override(plan: Plan, changes: Mapping[str, Any]) -> Plan:
    """A plan with some parts replaced. A ValueError names the part that is wrong."""
    for part, value in changes.items():
        if part == "features":
            if not isinstance(value, list | tuple) or any(f not in FEATURES for f in value):
                raise ValueError(f"features must be a list drawn from {', '.join(FEATURES)}")
        elif part not in LIMITS:
            raise ValueError(f"{part!r} is not one of features, {', '.join(LIMITS)}")
        elif value is not None and not (type(value) is int and 0 <= value <= MAX_LIMIT):
            raise ValueError(f"{part} must be a whole number from 0 to {MAX_LIMIT:,}, or null")
    features = tuple(f for f in FEATURES if f in changes.get("features", plan.features))
    return replace(plan, **{**changes, "features": features})


def _configure(base: Plan, name: str, configured: Mapping[str, Any]) -> Plan:
    try:
        if not isinstance(changes := configured.get(name, {}), dict):
            raise ValueError("it must be a JSON object")
        return replace(override(base, changes), name=name)
    except ValueError as error:
        message = f"The plan {name!r} in {settings.PREFIX}PLANS is wrong: {error}."
        raise settings.SettingError(message) from None
