"""A site, its audits and their problems, as they are stored."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import urls
from models import DAY, AlertSubject, Channels
from probe.audit.kinds import KINDS, Rank
from probe.audit.places import Places
from probe.audit.records import Options

DETAIL_DAYS = 30
SCHEDULES = {DAY: "Daily", 7 * DAY: "Weekly", 30 * DAY: "Monthly"}

_NOUNS: dict[str | None, str] = {"stylesheet": "style sheet", "media": "media"}
_NOUNS |= {kind: kind for kind in ("image", "script", "font", "frame")}


class AuditStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"  # The start page could not be read.


class State(StrEnum):
    NEW = "new"
    KNOWN = "known"
    FIXED = "fixed"
    IGNORED = "ignored"  # Never stored: see `Hidden`.


class Hidden(IntEnum):
    NO = 0
    IGNORED = 1
    MUTED = 2


@dataclass(frozen=True, slots=True)
class Audit:
    id: int
    site_id: int
    status: str
    started_at: float
    finished_at: float | None
    first: bool
    limited: bool
    error: str | None
    notices: list[str]
    pages: int
    links: int
    checked: int
    errors: int
    advice: int
    unchecked: int
    new: int
    fixed: int
    alerted: bool
    confirm_at: float | None
    has_details: bool

    @property
    def running(self) -> bool:
        return self.status == AuditStatus.RUNNING

    @property
    def problems(self) -> int:
        return self.errors + self.advice


@dataclass(frozen=True, slots=True)
class Site:
    id: int
    user_id: int
    url: str
    created_at: float
    max_pages: int
    path: str
    exclude: list[str]
    internal_only: bool
    ignore_robots: bool
    render: str
    headers: dict[str, str] = field(repr=False)
    muted: list[str]
    every: int | None
    next_audit_at: float | None
    webhook_url: str | None = field(repr=False)
    email: bool
    audit: Audit | None  # The latest.

    @property
    def name(self) -> str:
        return urls.bare(self.url)

    @property
    def home(self) -> str:
        return f"/app/sites/{self.id}"

    @property
    def topic(self) -> str:
        return f"site:{self.id}"

    @property
    def has_headers(self) -> bool:
        return bool(self.headers)

    @property
    def subject(self) -> AlertSubject:
        """With no channel of its own, its alerts go to the owner's."""
        own = Channels(self.webhook_url, self.email) if self.webhook_url or self.email else None
        return AlertSubject(self.user_id, self.topic, self.name, self.home, self.url, own)

    def options(self, renders: int | None) -> Options:
        return Options(
            url=self.url,
            max_pages=self.max_pages,
            path=self.path,
            exclude=self.exclude,
            internal_only=self.internal_only,
            ignore_robots=self.ignore_robots,
            render=self.render,
            headers=self.headers,
            renders=renders,
        )


@dataclass(frozen=True, slots=True)
class Problem:
    id: int
    audit_id: int
    kind: str
    cause: str
    state: str
    missed: int
    count: int
    page_count: int
    url: str
    link_kind: str | None
    code: str
    reason: str
    fix: str
    packed: Places = field(repr=False)
    # Those of `packed` that were asked for, each a page, a line, a text and a heading.
    places: list[dict[str, str | int | None]] = field(default_factory=list, repr=False)

    @property
    def label(self) -> str:
        if self.kind != "broken_link":
            return KINDS[self.kind].label
        noun = "anchor" if self.code == "fragment" else _NOUNS.get(self.link_kind, "link")
        return f"Broken {noun}"

    @property
    def rank(self) -> Rank:
        return KINDS[self.kind].rank

    @property
    def severity(self) -> str:
        return self.rank.severity

    @property
    def rechecked(self) -> bool:
        return not self.missed
