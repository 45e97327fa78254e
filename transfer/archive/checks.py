"""Each table's own validation of an archive's rows, with the API's rules wherever it has any."""

import hashlib
import json
import re
import sys
import time
from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

import urls
from accounts import plans
from entries import tags
from entries.queries import contents, edits, entries, images
from entries.schemas import MAX_LENGTHS, clean_text
from extract.share import Facts
from models import (
    BOT,
    DAY,
    MAX_TIME,
    PERSON,
    PREVIEW,
    SCANNER,
    Audit,
    Channel,
    Embed,
    Health,
    ImageCopy,
    LinkKind,
    Place,
    Preview,
    Quality,
    Refusal,
    Render,
    Status,
    Verdict,
)
from monitors import alerts
from monitors import service as monitor_service
from monitors.records import (
    AlertDetails,
    GapMemory,
    MonitorMemory,
    MonitorState,
    RuleKind,
    RuleMemory,
)
from monitors.schemas import ChannelsSchema, MonitorChangeSchema
from probe import rendering
from shorturls import codes, domains, passwords, qr_codes, targets
from shorturls.queries import short_urls
from shorturls.schemas import CardSchema, OptionsSchema
from stats.schemas import EARLIEST_CLICK, MAX_CLOCK_SKEW
from stats.tallies import DIMENSIONS, Tally
from transfer import routing_cells
from transfer.archive.file import Row
from transfer.archive.state import State
from transfer.archive.values import MAX_COUNT, invalid, one_of, parse, require
from transfer.queries import archive as queries

_IMAGE_NAME = re.compile(r"[\w-]{22}\.(\w+)", re.ASCII)
_SECRET = re.compile(r"whsec_[A-Za-z0-9+/]{32}")
_CHANNELS = tuple(ChannelsSchema().fields)
_OPTIONS, _CARD, _MONITOR = OptionsSchema(), CardSchema(), MonitorChangeSchema()


class _Found(TypedDict):
    preview: Preview
    audit: Audit | None
    images: list[ImageCopy]
    icon: ImageCopy | None
    screenshot: NotRequired[ImageCopy | None]
    content_type: NotRequired[str | None]
    notices: NotRequired[list[str]]


def image(row: Row, state: State) -> None:
    from probe.images import SVG, verify_stored  # Late, as it brings Pillow.

    original = verify_stored(row["data"])
    name = _IMAGE_NAME.fullmatch(row["name"])
    if original is None or not name or name[1] != images.EXTENSIONS[original.media_type]:
        raise Refusal("image_invalid", "The image is damaged, or is not one that Linkloupe stored.")
    row |= {"media_type": original.media_type, "digest": hashlib.sha256(row["data"]).digest()}
    state.images[row["name"]] = row["id"]
    if original.media_type == SVG:
        state.vector_images.add(row["id"])


def free_image_name(row: Row, _: State) -> None:
    """An image keeps its name, which cards have given out, unless another image has it."""
    if queries.find("images", "name = :name", row):
        row["name"] = images.new_name(row["media_type"])


def snapshot(row: Row, state: State) -> None:
    row["scope"] = -state.owner_id  # No cache is read under this one.
    web_address("url", row["url"])
    one_of("render", row["render"], Render)
    one_of("status", row["status"], (Status.READY, Status.FAILED))
    _past(row, "created_at", "fetched_at")
    if row["status"] == Status.FAILED:
        if not (row["failure_code"] and row["failure_error"]):
            raise invalid("failure_code", "given for a failed fetch, with its “failure_error”")
        row["found"] = row["base_id"] = None
        state.failed_snapshots.add(row["id"])
        return
    found = parse("found", row["found"], _Found)
    one_of("quality", found["preview"].get("quality"), Quality)
    web_address("final_url", row["final_url"])
    if (embed := found["preview"].get("embed")) and not Embed.is_playable(embed["url"]):
        raise invalid("embed", "at an https address")
    if row["base_id"] is None:
        state.whole_snapshots.add(row["id"])
    elif row["base_id"] not in state.whole_snapshots:
        raise invalid("base_id", "that of an earlier snapshot which has no base itself")


def store_found(row: Row, state: State) -> None:
    _rename_images(row, state)
    _as_edits(row, row["base_id"], ["found"])


def store_content(row: Row, _: State) -> None:
    _as_edits(row, queries.base_of(row["snapshot_id"]), queries.CONTENT_TEXTS)


def _as_edits(row: Row, base_id: int | None, names: Iterable[str]) -> None:
    """The file has every text whole, so that each can be validated."""
    if base_id:
        row |= {name: edits.between(contents.text(base_id, name), row[name]) for name in names}


def _rename_images(row: Row, state: State) -> None:
    """Give a snapshot the names that its images have here, and no image but the archive's."""

    def renamed(copy: dict[str, Any] | None) -> dict[str, Any] | None:
        image_id = copy and state.ids["images"].get(state.images.get(copy["name"], -1))
        name = queries.image_name(image_id) if isinstance(image_id, int) else None
        return copy | {"name": name} if copy and name else None

    if row["found"]:
        found = json.loads(row["found"])
        kept = list(filter(None, map(renamed, found["images"])))
        if "screenshot" in found:
            found["screenshot"] = renamed(found["screenshot"])
        row["found"] = json.dumps(found | {"images": kept, "icon": renamed(found["icon"])})


def entry(row: Row, state: State) -> None:
    row["url"] = targets.normalise(row["url"])
    if not urls.is_web(row["url"]):
        row["fetch_when_shown"] = 0
    row["domain"] = urls.site(row["url"])
    one_of("render", row["render"], Render)
    _past(row, "submitted_at")
    for name, length in MAX_LENGTHS.items():
        for column in (name, f"own_{name}"):
            row[column] = clean_text(name, row[column], length)
    if row["snapshot_id"] in state.failed_snapshots:
        raise invalid("snapshot_id", "that of a fetch which succeeded")
    if row["latest_id"] not in state.failed_snapshots and row["latest_id"] != row["snapshot_id"]:
        raise invalid("latest_id", "“snapshot_id”, or that of a fetch which failed")
    state.entry_urls[row["id"]] = hash(row["url"])
    state.entry_sites[row["id"]] = sys.intern(row["domain"])


def submission(row: Row, _: State) -> None:
    one_of("kind", row["kind"], ("submit", "refresh", "monitor"))


def link(row: Row, _: State) -> None:
    one_of("kind", row["kind"], LinkKind)
    for place in parse("places", row["places"], list[Place]):
        if page := Place(*place).page:
            web_address("places", page)


def content(row: Row, _: State) -> None:
    if row["share_facts"] != "{}":
        web_address("url", parse("share_facts", row["share_facts"], Facts)["url"])
    if row["rendered"]:  # Crawlers are served it as HTML.
        row["rendered"] = rendering.sanitise(row["rendered"])


def tag(row: Row, _: State) -> None:
    [row["tag"]] = tags.clean([row["tag"]])


def tag_fits(row: Row, state: State) -> None:
    entry_id = row["entry_id"]
    state.tags[entry_id] += 1
    stored = queries.tag_count(state.ids["entries"].get(entry_id))
    if stored + state.tags[entry_id] > tags.MAX_COUNT:
        raise Refusal("too_many_tags", f"An entry can have at most {tags.MAX_COUNT} tags.")


def verdict(row: Row, _: State) -> None:
    one_of("found", row["found"], [it for it in Verdict if it is not Verdict.UNCHECKED])


def fetch_sum(row: Row, _: State) -> None:
    one_of("failed", row["failed"], (0, 1))
    pattern = r"\w+" if row["failed"] else "[0-9]{1,9}"
    for key, count in parse("counts", row["counts"], dict[str, int]).items():
        if not (0 < count <= MAX_COUNT and re.fullmatch(pattern, key)):
            raise invalid("counts", "counts by cause, or by milliseconds")


def alert_settings(row: Row, state: State) -> None:
    if not _SECRET.fullmatch(row["secret"]):
        raise invalid("secret", "a signing secret that Linkloupe made")
    email = row["email"]  # On by default, even where no email can be sent.
    row["email"] = 0
    channels(row, state)
    row |= {"email": email, "origin": state.origin.rstrip("/")}


def monitor(row: Row, state: State) -> None:
    one_of("watch", row["watch"], (0, 1))
    one_of("state", row["state"], [it for it in MonitorState if it is not MonitorState.STOPPED])
    _memory(row["memory"])
    row["host"] = state.entry_sites.get(row["entry_id"], "")
    if row["watch"]:  # It is under no quota, so it may do no more than any other watch.
        rules = [rule.as_json() for rule in monitor_service.DEFAULT_RULES]
        row |= dict.fromkeys(_CHANNELS) | {"email": 0, "every": DAY, "rules": json.dumps(rules)}
        return
    loaded = _MONITOR.load({"rules": json.loads(row["rules"])})
    row["rules"] = json.dumps([rule.as_json() for rule in loaded["rules"]])
    if row["every"] < (shortest := plans.for_user(state.user).monitor_interval or 0):
        row["every"] = shortest
        state.notice(f"Your plan lets a monitor run at most every {shortest:,} seconds.")
    monitor_service.allowed(state.user, {"every": row["every"]})
    channels(row, state)


def _memory(text: str) -> None:
    memory = parse("memory", text, MonitorMemory)
    for key, known in memory.items():
        if key in list(RuleKind) or " " in key:  # A rule's key.
            require("memory", known, RuleMemory)
            if not 0 <= known.get("since", 0) <= MAX_TIME:
                raise invalid("since", "a time")
            _listed_links(known.get("broken", ()))
    if gap := memory.get("gap"):
        require("memory", gap, GapMemory)


def monitor_run(row: Row, _: State) -> None:
    one_of("outcome", row["outcome"], [*MonitorState, "changed"])


def short_url(row: Row, state: State) -> None:
    codes.check(row["code"], imported=True)
    row["url"] = targets.accept(row["url"], state.origin)
    if state.entry_urls.get(row["entry_id"], hash(row["url"])) != hash(row["url"]):
        raise invalid("url", "that of its entry")
    if row["fallback_url"] is not None:
        row["fallback_url"] = codes.accept_target(row["fallback_url"], state.origin)
    row |= _OPTIONS.load({name: row[name] for name in ("max_clicks", "qr_color", "qr_background")})
    qr_codes.check_colours(row["qr_color"], row["qr_background"])
    rules = targets.accept_rules(routing_cells.rules(row["rules"]), state.origin)
    row["rules"] = short_urls.rules_json(rules)
    row["fetch"] = int(row["fetch"] and urls.is_web(row["url"]))
    if row["password_hash"] is not None:
        passwords.accept_hash(row["password_hash"])
    if row["qr_logo"] is not None:
        row["qr_logo"] = qr_codes.accept_logo(row["qr_logo"])
    row["tags"] = json.dumps(tags.clean(parse("tags", row["tags"], list[str])))
    one_of("health", row["health"], Health)
    _past(row, "created_at")
    if row["imported_clicks"] > row["clicks"]:
        raise invalid("imported_clicks", "at most “clicks”")


def code_is_free(row: Row, state: State) -> None:
    if row["domain"] and not domains.exists(row["domain"]):
        state.missing_domains[domains.host_name(row["domain"])] += 1
    domains.require(state.user, row["domain"])
    if short_urls.taken([row["code"]], row["domain"]):
        raise codes.taken(row["code"])


def may_shorten(row: Row, state: State) -> None:
    """A target that the owner keeps as a one-time URL here stays one."""
    code_is_free(row, state)
    known = state.ids["entries"].get(row["entry_id"])
    if known and row["entry_id"] not in state.resumed_entries and entries.one_time([known]):
        row["fetch"] = int(row["fetch"] and row["max_clicks"] is not None)


def retired_code(row: Row, _: State) -> None:
    codes.check(row["code"], imported=True)


def may_retire(row: Row, state: State) -> None:
    """Retiring a code takes it from everyone, so it is limited like making one."""
    code_is_free(row, state)
    state.retired_codes += 1
    limit = plans.for_user(state.user).short_urls
    if limit is not None and state.retired_codes > limit:
        raise Refusal("quota_exceeded", f"Your plan lets an archive retire {limit:,} codes.", 403)


def card(row: Row, state: State) -> None:
    row |= _CARD.load({name: row[name] for name in ("title", "description")})
    if row["image_id"] in state.vector_images:
        raise Refusal("image_invalid", "A card's image cannot be an SVG.")


def click(row: Row, _: State) -> None:
    one_of("kind", row["kind"], (PERSON, BOT, PREVIEW, SCANNER))
    one_of("visitor", row["visitor"], (0, 1))
    one_of("is_unique", row["is_unique"], (0, 1))
    _click_time(row["at"])
    if any(type(value) is str and len(value) > urls.MAX_LENGTH for value in row.values()):
        raise Refusal("invalid_input", f"A text has more than {urls.MAX_LENGTH:,} characters.")


def dropped_clicks(row: Row, _: State) -> None:
    _click_time(row["at"])
    parse("tally", json.dumps(row["tally"]), Tally)
    row["tally"] = tally = Tally(**row["tally"])
    if not all(0 <= figure <= MAX_COUNT for figure in tally.figures):
        raise invalid("tally", f"counts from 0 to {MAX_COUNT:,}")
    for dimension, counts in tally.dimensions.items():
        one_of("dimensions", dimension, DIMENSIONS)
        if min(counts.values(), default=1) < 1 or sum(counts.values()) > tally.people:
            raise invalid(dimension, "counts that add up to no more than “people”")


def alert_subject(row: Row, state: State) -> None:
    if not re.fullmatch(r"/app/[\w/-]*", row["path"]):
        raise invalid("path", "that of a page of the app")
    if row["url"] is not None:
        web_address("url", row["url"])
    channels(row, state)


def alert(row: Row, _: State) -> None:
    if not re.fullmatch("[a-z_]{1,50}", row["kind"]):
        raise invalid("kind", "a kind of alert")
    details = parse("details", row["details"], AlertDetails)
    if "links" in details:
        require("total", details.get("total"), int)
        _listed_links(each["url"] for each in details["links"])
    if len(details.get("short_url_ids", ())) > len(details.get("codes", ())):
        raise invalid("codes", "given for each short URL")


def renumber_short_urls(row: Row, state: State) -> None:
    details = json.loads(row["details"])
    if old := details.get("short_url_ids"):
        details["short_url_ids"] = [state.ids["short_urls"].get(each, 0) for each in old]
        row["details"] = json.dumps(details)


def delivery(row: Row, _: State) -> None:
    one_of("channel", row["channel"], Channel)
    if row["delivered_at"] is None and not row["error"]:
        row["error"] = "It had not been sent when the archive was made."


def channels(row: Row, state: State) -> None:
    """Switch off each channel that this user may not use here, and say so."""
    for name in (name for name in _CHANNELS if row.get(name)):
        try:
            given = ChannelsSchema().load({name: True if name == "email" else row[name]})
            row |= alerts.allowed_channels(state.user, given)
        except Refusal as refusal:
            row[name] = 0 if name == "email" else None
            state.notice(f"A channel for alerts was switched off. {refusal.message}")


def web_address(name: str, url: str | None) -> None:
    if not (url and urls.is_web(url) and urls.is_valid(url)):
        raise invalid(name, "an http or https address")


def _listed_links(addresses: Iterable[str]) -> None:
    for url in filter(urls.is_valid, addresses):  # A malformed link is listed as it was written.
        web_address("links", url)


def _past(row: Row, *names: str) -> None:
    for name in names:
        if row[name] is None:
            raise invalid(name, "a time")
        row[name] = min(row[name], time.time())


def _click_time(at: float) -> None:
    if not EARLIEST_CLICK <= at <= time.time() + MAX_CLOCK_SKEW:
        raise invalid("at", "a time from 1980 to a day from now")
