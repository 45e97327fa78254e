"""What the archive holds and leaves out. Every table of the database is named here once.

A table's columns and foreign keys are read from the schema, so a new column travels by itself.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from accounts.plans import Feature, Quota
from shorturls.queries import short_urls
from transfer.archive import checks, site_checks
from transfer.archive.file import Row
from transfer.archive.state import State
from transfer.queries import archive as queries
from transfer.queries.archive import Column

OWNER = "user_id"


@dataclass(frozen=True)
class Table:
    name: str
    label: str = ""  # What the report counts its rows as, if it does.
    _: KW_ONLY
    parent: str = OWNER  # The column that leads to the owner.
    owned: str = ""  # Or else an SQL condition that chooses the owner's rows.
    # An SQL condition that finds the same row here, which is then kept as it is. Without one, a
    # row is imported only together with its parent.
    same: str = ""
    on_demand: bool = False  # A row is imported only if an imported row refers to it.
    # Columns that stay behind, each with the value that an import gives it.
    local: Mapping[str, Any] = field(default_factory=dict)
    refers: Mapping[str, str] = field(default_factory=dict)  # References without a foreign key.
    feature: Feature | None = None
    quota: Quota | None = None
    counts: Callable[[Row], bool] = bool  # Whether a row needs that feature and quota.
    stores: bool = False  # Whether its rows need room in the storage quota.
    # Validates a row and may change it, or raises. It has the file's ids, and no database.
    check: Callable[[Row, State], None] | None = None
    admit: Callable[[Row, State], None] | None = None  # Likewise for a new row, with the database.
    rewrite: Callable[[Row, State], None] | None = None  # Changes ids inside text, just in time.
    after: Callable[[int], None] | None = None  # Is given the id of each row that was added.
    # For rows that are not simply selected and inserted.
    read: Callable[[Sequence[str], int], Iterator[Row]] | None = None
    write: Callable[[Sequence[Row], int], None] | None = None
    layout: Mapping[str, Column] | None = None

    @cached_property
    def stored(self) -> Mapping[str, Column]:
        return self.layout or queries.columns(self.name)

    @cached_property
    def owner_columns(self) -> list[str]:
        return [
            name
            for name, column in self.stored.items()
            if (name == OWNER or column.refers_to == "users") and name not in self.local
        ]

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Those in the file. A row has its number as `id` only if other rows refer to it."""
        numbered = "id" in self.stored and self.stored["id"].type == "INTEGER"
        behind = {*self.local, *self.owner_columns}
        if numbered and not any(self.name in table.references.values() for table in TABLES):
            behind.add("id")
        return {name: column for name, column in self.stored.items() if name not in behind}

    @cached_property
    def references(self) -> dict[str, str]:
        keys = {name: it.refers_to for name, it in self.stored.items() if name not in self.local}
        return {name: to for name, to in keys.items() if to and to != "users"} | dict(self.refers)

    @property
    def condition(self) -> str:
        if self.owned or self.parent == OWNER:
            return self.owned or f"{OWNER} = :{OWNER}"
        parent = BY_NAME[self.references[self.parent]]
        return queries.child_of(self.parent, parent.name, parent.condition)

    def rows(self, owner_id: int) -> Iterator[Row]:
        if self.read:
            return self.read(list(self.columns), owner_id)
        return queries.select(self.name, list(self.columns), self.condition, owner_id)


_OF_SHORT_URL = {"short_url_id": "short_urls"}

# A table comes after those that it refers to.
TABLES: tuple[Table, ...] = (
    Table(
        "images",
        "Images",
        stores=True,
        owned=queries.OWN_IMAGES,
        same="digest = :digest",
        on_demand=True,
        local={"digest": None, "media_type": None},
        check=checks.image,
        rewrite=checks.free_image_name,
    ),
    Table(
        "snapshots",
        "Snapshots",
        stores=True,
        owned=queries.OWN_SNAPSHOTS,
        on_demand=True,
        local={
            "scope": None,
            "priority": None,
            "due_at": 0,
            "host": "",
            "language": "",
            "screenshot": 0,
            "lasting": 0,
            "link_bytes": 0,
        },
        check=checks.snapshot,
        rewrite=checks.store_found,
        read=queries.snapshots,
    ),
    Table(
        "entries",
        "Entries",
        stores=True,
        same="user_id = :user_id AND url = :url",
        local={"domain": None, "status": "saved", "quality": None},
        quota="entries",
        check=checks.entry,
        after=queries.copy_from_snapshots,
        read=queries.entries,
    ),
    Table("submissions", parent="entry_id", owned=queries.OWN_SUBMISSIONS, check=checks.submission),
    Table("snapshot_images", parent="snapshot_id", read=queries.snapshot_images),
    Table(
        "snapshot_links",
        parent="snapshot_id",
        stores=True,
        check=checks.link,
        read=queries.snapshot_links,
    ),
    Table(
        "snapshot_content",
        parent="snapshot_id",
        stores=True,
        check=checks.content,
        rewrite=checks.store_content,
        read=queries.snapshot_content,
    ),
    Table(
        "entry_tags",
        "Tags",
        parent="entry_id",
        same=queries.KNOWN_TAG,
        check=checks.tag,
        admit=checks.tag_fits,
    ),
    Table("removed_values", parent="entry_id"),
    Table(
        "link_checks",
        parent="entry_id",
        # Triggers count the verdicts again.
        local=dict.fromkeys(
            ("wanted", "remaining", "again", "ok", "broken", "blocked", "skipped"), 0
        ),
    ),
    Table(
        "link_verdicts", parent="entry_id", stores=True, local={"again": 0}, check=checks.verdict
    ),
    Table(
        "link_ignores",
        "Ignored links",
        parent="entry_id",
        same="entry_id = :entry_id AND url = :url",
    ),
    Table(
        "fetch_sums",
        same="(user_id, span, start, failed) = (:user_id, :span, :start, :failed)",
        check=checks.fetch_sum,
    ),
    Table(
        "alert_settings",
        "Alert settings",
        same=queries.SETTINGS_IN_USE,
        local={"origin": None},
        check=checks.alert_settings,
        write=queries.add_alert_settings,
    ),
    # Before short URLs, whose trigger would make a new watch.
    Table(
        "monitors",
        "Monitors",
        same="entry_id = :entry_id AND watch = :watch AND (watch OR created_at = :created_at)",
        local={"host": None, "wanted": 0, "answered_at": None},
        feature="monitor",
        quota="monitors",
        counts=lambda row: not row["watch"],
        check=checks.monitor,
    ),
    Table("monitor_runs", parent="monitor_id", check=checks.monitor_run),
    Table("monitor_values", parent="monitor_id"),
    Table(
        "short_urls",
        "Short URLs",
        stores=True,
        same="code = :code AND domain = :domain AND +user_id = :user_id",
        feature="shorten",
        quota="short_urls",
        check=checks.short_url,
        admit=checks.may_shorten,
        after=lambda short_url_id: short_urls.watch_rules([short_url_id]),
    ),
    Table(
        "retired_codes",
        "Retired codes",
        owned=queries.OWN_RETIRED_CODES,
        same="code = :code AND domain = :domain",
        feature="shorten",
        check=checks.retired_code,
        admit=checks.may_retire,
    ),
    Table("short_url_changes", parent="short_url_id", local={"person_id": None}),
    Table("cards", "Cards", parent="short_url_id", check=checks.card),
    Table("posted_clicks", parent="short_url_id", refers=_OF_SHORT_URL),
    Table(
        "click_sums",  # Only what they count of clicks whose rows are gone.
        parent="short_url_id",
        layout={
            "short_url_id": Column("INTEGER", True, None, "short_urls"),
            "at": Column("REAL", True, None, None),
            "tally": Column("JSON", True, None, None),
        },
        check=checks.dropped_clicks,
        read=queries.dropped_clicks,
        write=queries.add_dropped_clicks,
    ),
    Table(
        "clicks",
        "Clicks",
        parent="short_url_id",
        refers=_OF_SHORT_URL,
        check=checks.click,
        read=queries.clicks,
        write=queries.add_clicks,
    ),
    Table(
        "sites",
        "Sites",
        same="user_id = :user_id AND url = :url AND created_at = :created_at",
        local={"headers": "{}"},
        quota="sites",
        check=site_checks.site,
    ),
    Table("site_ignores", parent="site_id"),
    Table(
        "site_audits",
        "Audits of sites",
        parent="site_id",
        local={"confirm_at": None},
        check=site_checks.audit,
    ),
    Table("site_pages", parent="audit_id", stores=True, check=site_checks.page),
    Table("site_problems", parent="audit_id", stores=True, check=site_checks.problem),
    Table(
        "alert_subjects",
        same="user_id = :user_id AND key = :key",
        check=checks.alert_subject,
        rewrite=site_checks.renumber_subject,
    ),
    Table("alerts", "Alerts", check=checks.alert, rewrite=checks.renumber_short_urls),
    Table("deliveries", parent="alert_id", local={"due_at": None}, check=checks.delivery),
)
BY_NAME = {table.name: table for table in TABLES}

# What an owner has and the archive does not. The page shows these words.
LEFT_OUT = {
    "Your name, email address, password, role and plan, and today's use of it": ("users", "usage"),
    "The link to your single sign-on provider": ("identities",),
    "API keys, signed-in browsers, invitations and password reset links": (
        "api_keys",
        "ended_sessions",
        "tickets",
    ),
    "Members and their invitations": ("members", "workspace_creators", "workspace_invitations"),
    "Report links, whose addresses belong to this instance": ("report_links",),
    "Short domains, which an admin must add before the import": ("domains", "chosen_domains"),
    "Sites' sign-in headers, and the lists of their pages' links, which the next audit makes": (
        "site_copies",
        "site_shared_links",
        "site_verdicts",
    ),
    "Work under way: fetches, link checks, imports, and alerts that wait to be sent": (
        "snapshot_drafts",
        "imports",
        "archive_steps",
        "channel_failures",
    ),
}

# Tables that an import fills again from the rest, and those that have no owner.
REBUILT = (
    "rule_targets",
    *("held_snapshots", "held_images", "site_sizes"),
    *("short_url_tags", "tag_sums"),
    *("entry_text", "entry_trigrams", "known_trigrams", "stale_text", "card_jpegs"),
    *("click_scopes", "click_index", "click_moves", "unfolded_clicks", "click_corrections"),
)
OWNERLESS = ("instance", "click_filing", "dashboard_spans", "duration_steps", "visitor_salts")
