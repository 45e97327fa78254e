"""The data classes and errors that every layer shares. Times are seconds since the epoch."""

import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Final, NamedTuple, TypeVar

T = TypeVar("T")

MINUTE, HOUR, DAY = 60, 3600, 86400
MAX_TIME = datetime(9999, 1, 2, tzinfo=UTC).timestamp()  # The year 9998 has ended in every zone.


def iso(moment: float) -> str:
    """A time in ISO 8601, as the API and webhooks give it."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun, as in "1 page" and "2,000 pages"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


class Status(StrEnum):
    SAVED = "saved"  # Kept without a fetch: imported, or shortened with `fetch: false`.
    QUEUED = "queued"
    FETCHING = "fetching"
    RENDERING = "rendering"
    DOWNLOADING = "downloading"
    READY = "ready"
    FAILED = "failed"

    @property
    def running(self) -> bool:
        return self not in (Status.SAVED, Status.READY, Status.FAILED)


class Quality(StrEnum):
    FULL = "full"
    PARTIAL = "partial"
    NONE = "none"


class Verdict(StrEnum):
    UNCHECKED = "unchecked"
    OK = "ok"
    BROKEN = "broken"
    BLOCKED = "blocked"
    SKIPPED = "skipped"


class Render(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


class LinkKind(StrEnum):
    ANCHOR = "anchor"
    IMAGE = "image"
    SCRIPT = "script"
    STYLESHEET = "stylesheet"
    FRAME = "frame"
    MEDIA = "media"
    FONT = "font"
    METADATA = "metadata"  # A canonical or hreflang address.


class Refusal(Exception):
    """An error for the user, with a stable code, a message and an HTTP status."""

    def __init__(
        self, code: str, message: str, status: int = 422, *, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status
        self.retry_after = retry_after

    def prefixed(self, words: str) -> "Refusal":
        """The same refusal, after words that say which part of the input it is about."""
        return Refusal(self.code, f"{words} {self.message}", self.status)


class NotFound(Refusal):
    """Something that does not exist or is someone else's; the two look the same."""

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}.", 404)


class FetchError(Exception):
    """A fetch that gave nothing usable.

    `detail` holds the server's or the network's own words. A `transient` error is worth a retry.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        http_status: int | None = None,
        detail: str | None = None,
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.http_status = http_status
        self.detail = detail
        self.transient = transient
        self.retry_after = retry_after


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a fetch failed: a stable code and a message."""

    code: str
    error: str


class FetchOptions(NamedTuple):
    """How a page is fetched. Each combination has a cache of its own."""

    render: Render
    language: str = ""  # For Accept-Language.
    screenshot: bool = False


class EmbedKind(StrEnum):
    IFRAME = "iframe"  # A page to frame.
    VIDEO = "video"
    AUDIO = "audio"


@dataclass(frozen=True, slots=True)
class Embed:
    """A page's player."""

    kind: EmbedKind
    url: str
    width: int | None = None
    height: int | None = None

    @staticmethod
    def is_playable(url: str) -> bool:
        """Whether a normalised address is https, with no user name or password."""
        return url.startswith("https://") and "@" not in url.split("/")[2]


@dataclass(frozen=True, slots=True)
class Preview:
    """A page's metadata. `image` is an address at the source, not our copy."""

    title: str | None = None
    description: str | None = None
    image: str | None = None
    site_name: str | None = None
    author: str | None = None
    published: str | None = None
    language: str | None = None
    quality: Quality = Quality.NONE
    embed: Embed | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Preview":
        embed = stored.get("embed")
        typed: dict[str, Any] = {
            "quality": Quality(stored["quality"]),
            "embed": embed and Embed(**embed | {"kind": EmbedKind(embed["kind"])}),
        }
        return cls(**stored | typed)


@dataclass(frozen=True, slots=True)
class Audit:
    """Facts about a page's HTML."""

    html_version: str
    title: str | None
    headings: dict[str, int]
    login_form: bool
    internal_links: int
    external_links: int


class Place(NamedTuple):
    """Where a link stands."""

    line: int | None  # In the source. None for what a script made.
    text: str  # Its words, or its image's.
    heading: str  # The heading above it, or the region that it is in.
    page: str | None = None  # Set if that is a style sheet, and not the page itself.


@dataclass(frozen=True, slots=True)
class Link:
    """A reference found on a page."""

    url: str
    text: str
    kind: LinkKind
    internal: bool
    places: tuple[Place, ...] = ()


@dataclass(frozen=True, slots=True)
class Picture:
    """An image that was downloaded, verified and encoded again, ready to be stored."""

    source: str
    width: int
    height: int
    data: bytes = field(repr=False)
    media_type: str = "image/webp"


@dataclass(frozen=True, slots=True)
class Findings:
    """The result of one successful fetch."""

    final_url: str
    http_status: int
    preview: Preview
    audit: Audit | None = None  # None for what is not HTML.
    links: tuple[Link, ...] = ()
    pictures: tuple[Picture, ...] = ()  # The leading one first.
    icon: Picture | None = None
    share_facts: dict[str, Any] = field(default_factory=dict)  # JSON, for the share check.
    rendered: str | None = field(default=None, repr=False)  # Inert HTML, if a browser was used.
    notices: tuple[str, ...] = ()  # Sentences on what was cut short or could not be done.
    content_type: str | None = None
    screenshot: Picture | None = None


@dataclass(frozen=True, slots=True)
class ImageCopy:
    """A stored picture, served under its unguessable `name`."""

    name: str
    source: str
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One fetch of one address. It never changes once it is ready or failed."""

    id: int
    url: str
    options: FetchOptions
    status: Status
    attempts: int
    created_at: float
    fetched_at: float | None
    final_url: str | None
    http_status: int | None
    failure: Failure | None
    preview: Preview | None
    audit: Audit | None
    images: tuple[ImageCopy, ...]
    icon: ImageCopy | None
    screenshot: ImageCopy | None
    content_type: str | None
    link_count: int
    rendered: bool
    notices: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    """A URL in one user's history.

    `status` and `failure` are those of the latest fetch; `snapshot` is the last good one.
    """

    id: int
    user_id: int
    url: str
    status: Status
    failure: Failure | None
    render: Render
    submitted_at: float
    deleted_at: float | None
    title: str | None  # The user's own, or else the page's.
    description: str | None
    own_title: str | None
    own_description: str | None
    tags: tuple[str, ...]
    fetch_when_shown: bool
    one_time: bool  # A request might use the URL up, so we make none unless asked for this entry.
    snapshot: Snapshot | None


def fold_login(text: str) -> str:
    """A name or an email address as it is compared: without case, in any script."""
    return unicodedata.normalize("NFKC", text.strip()).casefold()


class Role(StrEnum):
    ADMIN = "admin"
    MEMBER = "member"
    GUEST = "guest"
    WORKSPACE = "workspace"


class MemberRole(StrEnum):
    ADMIN = "admin"
    EDITOR = "editor"
    VIEWER = "viewer"


@dataclass(frozen=True, slots=True)
class Membership:
    person: "User"
    role: MemberRole


@dataclass(frozen=True, slots=True)
class User:
    """An owner of things: an account, a guest or a workspace."""

    id: int
    name: str
    email: str | None
    role: Role
    plan: str
    overrides: dict[str, Any]  # The parts of the plan that differ for this user.
    shares_cache: bool  # False for self-registered accounts and guests.
    disabled: bool
    session_token: str = field(repr=False)  # Changing it signs out every device.
    created_at: float
    membership: Membership | None = None  # Who acts in this workspace. None in a job.

    @property
    def person(self) -> "User":
        """Who acts, as opposed to whose things they act on."""
        return self.membership.person if self.membership else self

    @property
    def is_workspace(self) -> bool:
        return self.role is Role.WORKSPACE

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    @property
    def is_guest(self) -> bool:
        return self.role is Role.GUEST


@dataclass(frozen=True, slots=True)
class Window:
    """One page of a list."""

    offset: int = 0
    limit: int = 50

    def of(self, items: Sequence[T]) -> tuple[list[T], int]:
        """This page of a list that is in memory, and the list's length."""
        return list(items[self.offset : self.offset + self.limit]), len(items)


# The kinds of click. Plain strings, as sqlite3 binds an enum several times more slowly.
PERSON: Final = "person"
BOT: Final = "bot"
PREVIEW: Final = "preview"
SCANNER: Final = "scanner"


class Click(NamedTuple):
    """One request for a short URL. An unknown value is an empty string."""

    short_url_id: int
    at: float
    kind: str
    is_unique: int
    address: str
    country: str
    city: str
    user_agent: str
    browser: str
    os: str
    device: str
    referrer_url: str
    referrer: str
    utm_source: str
    utm_medium: str
    utm_campaign: str
    utm_content: str = ""
    utm_term: str = ""
    target: str = ""  # Where it was sent, without the visitor's own query.
    reason: str = ""  # A scanner's signals, separated by spaces.
    visitor: int = 0  # Not 0 on a visitor's first click of the day.


@dataclass(frozen=True, slots=True)
class Card:
    """What chat apps and social sites show for a link. `image_name` names our stored copy."""

    title: str | None = None
    description: str | None = None
    image_name: str | None = None


class Health(StrEnum):
    UNKNOWN = "unknown"
    OK = "ok"
    BROKEN = "broken"


class ShortUrlState(StrEnum):
    LIVE = "live"
    BANNED = "banned"
    DISABLED = "disabled"
    EXPIRED = "expired"
    USED_UP = "used_up"
    SCHEDULED = "scheduled"  # Its start time has not come.


@dataclass(frozen=True, slots=True, kw_only=True)
class RoutingRule:
    """Sends the visitors who meet all of its conditions to `url`. An empty one asks nothing."""

    url: str
    os: tuple[str, ...] = ()
    device: tuple[str, ...] = ()
    country: tuple[str, ...] = ()
    language: tuple[str, ...] = ()
    share: int | None = None  # A percentage.

    @classmethod
    def from_json(cls, rule: dict[str, Any]) -> "RoutingRule":
        lists: dict[str, Any] = {name: value for name, value in rule["when"].items() if value}
        share = lists.pop("share", None)
        return cls(url=rule["url"], share=share, **{name: tuple(v) for name, v in lists.items()})

    def as_json(self) -> dict[str, Any]:
        return {"when": self.when, "url": self.url}

    @property
    def when(self) -> dict[str, Any]:
        lists = {
            name: list(getattr(self, name)) for name in ("os", "device", "country", "language")
        }
        return {name: value for name, value in (lists | {"share": self.share}).items() if value}


@dataclass(frozen=True, slots=True, kw_only=True)
class Domain:
    """A host name with codes of its own. The fields are the table's columns."""

    host: str
    root_url: str | None = None
    not_found_url: str | None = None
    workspace_id: int | None = None  # None if everyone may use it.
    created_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ShortUrl:
    """A public redirect to an entry's URL. The fields are the table's columns."""

    id: int = 0  # Until it is stored.
    code: str
    domain: str = ""  # A `Domain`'s host; empty for the default domain.
    user_id: int
    entry_id: int
    url: str
    created_at: float
    clicks: int = 0  # People, the imported total included.
    imported_clicks: int = 0
    tags: tuple[str, ...] = ()  # Its own, apart from its entry's.
    last_click_at: float | None = None
    expires_at: float | None = None
    max_clicks: int | None = None
    spent_before_reset: int = 0  # Uses of the limit that `clicks` no longer counts.
    visitors_since: float = 0  # When visitors were first counted, if not from its start.
    disabled: bool = False
    banned: bool = False  # Disabled by an admin, which the owner cannot undo.
    fetch: bool = True
    watch: bool = True
    health: Health = Health.UNKNOWN
    fallback_url: str | None = None
    diverted: bool = False  # Visitors go to the fallback, if there is one.
    edited: bool = False  # Only an unedited one is given out again for the same URL.
    any_case: bool = False  # The code was chosen or imported, so it is found in any case.
    starts_at: float | None = None
    password_hash: str | None = field(default=None, repr=False)
    rules: tuple[RoutingRule, ...] = ()
    crawlable: bool = True  # If not, its answers ask search engines to leave it out.
    qr_color: str | None = None
    qr_background: str | None = None
    qr_logo: str | None = field(default=None, repr=False)  # A `data:` address.

    @property
    def label(self) -> str:
        """How pages and messages name it: `/sale`, or `brand.example/sale`."""
        return f"{self.domain}/{self.code}"

    @property
    def active_fallback(self) -> str | None:
        """The fallback, while visitors go there in place of `url`."""
        return self.fallback_url if self.diverted else None

    @property
    def one_time(self) -> bool:
        """Whether a request of ours might use up the target, so that we make none."""
        return self.max_clicks is not None or not self.fetch

    @property
    def restricted(self) -> bool:
        """Whether only some may reach the target, so that nothing public may give it away."""
        return self.max_clicks is not None or self.password_hash is not None

    @property
    def scheduled(self) -> bool:
        return self.starts_at is not None and self.starts_at > time.time()

    @property
    def secret(self) -> bool:
        """Whether nothing public may give the target away just now."""
        return self.restricted or self.scheduled

    @property
    def uses(self) -> int:
        """What is held against the click limit."""
        return self.clicks + self.spent_before_reset

    @property
    def watched(self) -> bool:
        return self.watch and not self.one_time

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()

    @property
    def state(self) -> ShortUrlState:
        if self.banned:
            return ShortUrlState.BANNED
        if self.disabled:
            return ShortUrlState.DISABLED
        if self.expired:
            return ShortUrlState.EXPIRED
        if self.max_clicks is not None and self.uses >= self.max_clicks:
            return ShortUrlState.USED_UP
        return ShortUrlState.SCHEDULED if self.scheduled else ShortUrlState.LIVE


@dataclass(frozen=True, slots=True)
class Channels:
    """The addresses that alerts are sent to, besides the app."""

    webhook_url: str | None = None
    email: bool = False
    apprise_url: str | None = None

    @property
    def receivers(self) -> dict["Channel", str]:
        """The channels in use, each with its address. Email has none: it goes to the owner."""
        addresses = (self.webhook_url, "" if self.email else None, self.apprise_url)
        return {each: to for each, to in zip(Channel, addresses, strict=True) if to is not None}


class Channel(StrEnum):
    WEBHOOK = "webhook"
    EMAIL = "email"
    APPRISE = "apprise"


RECOVERED: Final = "recovered"  # The kind of an alert that ends an earlier one.


@dataclass(frozen=True, slots=True)
class NewAlert:
    """An alert that is not stored yet."""

    kind: str
    message: str
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_change(self) -> bool:
        return "changes" in self.details


@dataclass(frozen=True, slots=True)
class AlertSubject:
    """Something other than a monitor that alerts are about."""

    user_id: int
    key: str  # Unique for its owner, such as "site:3".
    title: str
    path: str  # Its page in the app.
    url: str | None = None
    channels: Channels | None = None  # None for the owner's default channels.
