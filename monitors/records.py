"""Monitors, their rules, and alerts with their deliveries, as they are stored."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, TypedDict

from models import Channel, Channels, Render

Memory = dict[str, Any]  # What a monitor's rules keep between runs, as JSON.


class RuleKind(StrEnum):
    DOWN = "down"
    BROKEN_LINKS = "broken_links"
    PREVIEW_CHANGED = "preview_changed"
    SELECTOR = "selector"


class MonitorState(StrEnum):
    PENDING = "pending"
    OK = "ok"
    SUSPECT = "suspect"  # The page has failed, but not yet often enough to be down.
    DOWN = "down"
    FAILING = "failing"  # The page is up, and a rule other than `down` fails.
    BLOCKED = "blocked"
    UNKNOWN = "unknown"  # A rule could not be tested, or the fault may be on our side.
    STOPPED = "stopped"  # By its plan, or as its entry is deleted. Never stored.


@dataclass(frozen=True, slots=True)
class ImageState:
    """A preview image as it is stored in a monitor's memory."""

    url: str
    works: bool | None  # None if that could not be told.
    digest: str | None = None
    thumbnail: str | None = field(default=None, repr=False)  # A data: address.


class RuleTest(StrEnum):
    CHANGED = "changed"
    CONTAINS = "contains"
    MISSING = "missing"
    ABOVE = "above"
    BELOW = "below"


class Offer(StrEnum):
    """What a page's structured data can state about its product."""

    PRICE = "price"
    AVAILABILITY = "availability"


@dataclass(frozen=True, slots=True)
class Rule:
    """One thing that a monitor checks."""

    kind: RuleKind
    failures: int | None = None  # For `down`; the rest are for `selector`.
    css: str | None = None
    attribute: str | None = None
    test: RuleTest | None = None
    value: str | float | None = None
    path: str | None = None  # A JSONPath. A rule has this, `css` or `offer`.
    offer: Offer | None = None

    @property
    def source(self) -> str:
        """What the rule reads, as one string. Only a `selector` rule has one."""
        if self.offer:
            return self.offer.capitalize()
        return (
            f"{self.css}::attr({self.attribute})" if self.attribute else self.css or self.path or ""
        )

    @property
    def key(self) -> str:
        """The rule's key in the monitor's memory. It does not depend on the other rules."""
        return f"{self.test} {self.value!r} {self.source}" if self.source else self.kind.value

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, slots=True)
class Monitor:
    """Rules that run against an entry on a schedule.

    A `watch` is the built-in monitor of a short URL's target. `wanted` counts the runs that
    someone has requested and that have not finished.
    """

    id: int
    user_id: int
    entry_id: int
    watch: bool
    every: int
    rules: tuple[Rule, ...]
    channels: Channels
    paused: bool
    wanted: int
    created_at: float
    next_run_at: float
    last_run_at: float | None
    state: MonitorState
    note: str | None
    memory: Memory
    # Of its entry:
    url: str
    title: str | None
    render: Render
    entry_deleted: bool

    @property
    def topic(self) -> str:
        """The topic of its live events."""
        return f"{'watch' if self.watch else 'monitor'}:{self.id}"

    @property
    def rules_json(self) -> list[dict[str, Any]]:
        return [rule.as_json() for rule in self.rules]

    @property
    def scheduled_at(self) -> float | None:
        return None if self.paused else self.next_run_at

    def due(self, now: float) -> bool:
        return bool(self.wanted) or (not self.paused and self.next_run_at <= now)


@dataclass(frozen=True, slots=True)
class Delivery:
    """The sending of one alert to one channel."""

    id: int
    alert_id: int
    channel: Channel
    attempts: int
    due_at: float | None  # None once it is delivered or given up.
    delivered_at: float | None
    error: str | None
    scheduled_at: float
    rejected: bool


@dataclass(frozen=True, slots=True)
class Alert:
    """A report about a monitor, a short URL's target or an AlertSubject, with its deliveries."""

    id: int
    user_id: int
    monitor_id: int | None
    entry_id: int | None  # Set for a monitor and for a short URL's target.
    url: str | None
    title: str | None
    kind: str
    message: str
    details: dict[str, Any]
    created_at: float
    path: str = "/app/alerts"  # The page that it leads to.
    subject: str | None = None  # An AlertSubject's key.
    read_at: float | None = None
    deliveries: tuple[Delivery, ...] = ()

    @property
    def delivered_at(self) -> float | None:
        """When the last channel received it, or None until all have."""
        times = [delivery.delivered_at or 0 for delivery in self.deliveries]
        return max(times) if times and all(times) else None

    @property
    def last_error(self) -> str | None:
        return next((delivery.error for delivery in self.deliveries if delivery.error), None)


# The types that other code relies on in the stored JSON. An imported archive is checked by them.


class MonitorMemory(TypedDict, total=False):
    """What a monitor's memory holds besides a `RuleMemory` under each rule's key."""

    unknown_since: float
    tested: list[str]
    gap: dict[str, Any]  # Empty, or a `GapMemory`.


class GapMemory(TypedDict):
    since: float
    runs: int


class RuleMemory(TypedDict, total=False):
    note: str
    failing: bool
    failures: int
    hard: int
    since: float
    broken: dict[str, str | None]
    reported: list[str]
    awaited: list[str]
    image: ImageState | None
    title: str | None
    description: str | None
    text: str | None


class _ListedLink(TypedDict):
    url: str


class AlertDetails(TypedDict, total=False):
    changes: list[dict[str, str | float | None]]
    thumbnails: dict[str, str | None]
    links: list[_ListedLink]
    total: int
    codes: list[str]
    short_url_ids: list[int]
