"""Creating, listing, changing and deleting short URLs."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

import db
import urls
from accounts import permissions, quotas
from accounts.permissions import CHANGE, READ, Action
from entries import service as entry_service
from entries import signals
from entries.queries import entries
from entries.queries.snapshots import Priority
from models import DAY, Entry, Health, NotFound, Refusal, ShortUrl, Status, User, Window
from probe.addresses import acts_when_opened
from runtime import events
from shorturls import cards, changes, codes, domains, qr_codes
from shorturls import targets as target_urls
from shorturls.queries import campaigns, rule_targets, short_urls
from shorturls.queries import cards as card_queries
from shorturls.queries.short_urls import Filter as Filter

# When to fetch again for a card that lacks an image. Without a pause, a client that polls for
# the card would never see an end.
Retry = Literal["never", "after a pause", "now"]
RETRY_PAUSE = 60
MAX_EXPIRY = datetime(9998, 12, 1, tzinfo=UTC).timestamp()  # Python's dates stop soon after.

Options = Mapping[str, Any]  # As `schemas.OptionsSchema` loads them. A change may add `url`.


def get(user: User, code: str, action: Action = READ, *, domain: str = "") -> ShortUrl:
    return permissions.require(user, short_urls.by_code(code, domain), action, "short URL")


def get_by_id(user: User, short_url_id: int, action: Action = READ) -> ShortUrl:
    return permissions.require(user, short_urls.by_id(short_url_id), action, "short URL")


def of_entries(found: Iterable[Entry]) -> dict[int, list[ShortUrl]]:
    """Each entry's short URLs, oldest first. Entries that have none are left out."""
    return short_urls.of_entries(entry.id for entry in found)


def page(user: User, wanted: Filter, window: Window) -> tuple[list[ShortUrl], int]:
    """One page of the matching short URLs, and how many match. Yields."""
    return short_urls.page(permissions.owner_id(user, READ), wanted, window)


def count_expiring(user: User) -> int:
    return short_urls.count(permissions.owner_id(user, READ), Filter(expiring=True))


def tag_counts(user: User) -> dict[str, int]:
    """How many short URLs have each tag, the commonest first. Yields."""
    return db.slow(campaigns.tag_counts, permissions.owner_id(user, READ))


def utm_values(user: User) -> dict[str, list[str]]:
    """The values of each `utm_` parameter in the latest targets, newest first. Yields."""
    return db.slow(campaigns.recent_values, permissions.owner_id(user, READ))


def targets(user: User, found: Sequence[ShortUrl]) -> dict[int, Entry]:
    """The entries that these short URLs lead to, by entry id."""
    ids = [each.entry_id for each in found]
    return {entry.id: entry for entry in entries.by_ids(permissions.owner_id(user, READ), ids)}


def card_titles(found: Sequence[ShortUrl]) -> dict[int, str | None]:
    """The titles that owners have given these short URLs' cards, by short URL id."""
    return {key: card.title for key, card in card_queries.edits(it.id for it in found).items()}


def create(
    user: User,
    typed_url: str,
    options: Options | None = None,
    *,
    code: str | None = None,
    domain: str = "",
    card: cards.Edit | None = None,
    origin: str | None = None,
    retry: Retry = "never",
) -> ShortUrl:
    """Shorten a URL and queue the fetch for its card. Never yields.

    With no options, code or card, it returns the URL's unedited short URL on that domain, if any.
    """
    quotas.require(user, "shorten")
    owner_id, options = permissions.owner_id(user, CHANGE), options or {}
    url = target_urls.accept(typed_url, origin)
    domains.require(user, domain)
    if code is not None:
        codes.check(code)
    with db.transaction(), changes.noting_maker(user):
        entry, one_time = _save_target(user, url, options)
        new = ShortUrl(
            code=code or codes.random(),
            domain=domain,
            user_id=owner_id,
            entry_id=entry.id,
            url=url,
            created_at=time.time(),
            any_case=code is not None,
        )
        values = _differences(new, options, origin)
        new = replace(new, **values, edited=bool(values or code or card))
        if (one_time and not new.one_time) or not urls.is_web(url):
            new = replace(new, fetch=False)
        _reserve_rule_entries(user, new)
        reused = None if new.edited else short_urls.reusable(entry.id, new.domain)
        short_url = reused or _add(user, new)
        if options.get("fetch") and not short_url.fetch and urls.is_web(url):
            short_urls.update(short_url.id, fetch=True)
        if card:
            cards.apply(user, short_url.id, card)
        short_url = get_by_id(user, short_url.id)
        if not one_time:
            _fetch_for_card(user, short_url, entry, retry, new=reused is None)
        _fetch_rule_targets(user, short_url)
    _publish(short_url)
    return short_url


def shorten_entry(
    user: User, entry: Entry, *, domain: str = "", origin: str | None = None
) -> ShortUrl:
    """Shorten an entry's URL. If `entry.one_time`, so is the short URL."""
    return create(user, entry.url, domain=domain, origin=origin)


def change(
    user: User,
    code: str,
    options: Options,
    *,
    domain: str = "",
    card: cards.Edit | None = None,
    origin: str | None = None,
) -> ShortUrl:
    with db.transaction():
        before = get(user, code, CHANGE, domain=domain)
        if before.banned and (options.get("disabled") is False or "url" in options):
            message = "An admin disabled this short URL, and only an admin can enable it again."
            raise Refusal("disabled_by_admin", message, 403)
        if card:
            cards.apply(user, before.id, card)
        values = _differences(before, options, origin)
        if not values:
            return before
        if values.get("watch"):
            quotas.require(user, "monitor")
        if values.get("qr_logo"):
            quotas.reserve(user, "storage")
        if "url" in values:
            quotas.require(user, "shorten")
            entry, one_time = _save_target(user, values["url"], options)
            values["entry_id"] = entry.id
            if one_time and not replace(before, **values).one_time:
                values["fetch"] = False
            elif not (one_time or urls.is_web(before.url)):
                values["fetch"] = True  # Only its scheme kept the old target from being fetched.
        if not urls.is_web(values.get("url", before.url)):
            values["fetch"] = False
        if before.max_clicks and not values.get("max_clicks", True):
            # The target may still be good for one visit only, so no watch or fetch starts unasked.
            values.setdefault("watch", options.get("watch", False))
        if "url" in values or not replace(before, **values).watched:
            values |= {"health": Health.UNKNOWN, "diverted": False}
        if "rules" in values:
            quotas.require(user, "shorten")
            _reserve_rule_entries(user, replace(before, **values))
        short_urls.update(before.id, **values, edited=True)
        changes.note_target(user, before, values.get("url", before.url))
        after = get_by_id(user, before.id)
        if "url" in values or values.get("fetch"):
            _fetch_for_card(user, after, entry_service.get(user, after.entry_id), "never", new=True)
        _fetch_rule_targets(user, after)
    _publish(after)
    return after


def extend(user: User, chosen: Iterable[str], days: int | None, *, domain: str = "") -> int:
    """Postpone each expiry, from now if it has passed, and return how many. None removes it."""
    extended = 0
    with db.transaction():
        for short_url in [get(user, code, CHANGE, domain=domain) for code in set(chosen)]:
            if short_url.expires_at is not None:
                until = days and min(
                    max(short_url.expires_at, time.time()) + days * DAY, MAX_EXPIRY
                )
                short_urls.update(short_url.id, expires_at=until)
                _publish(short_url)
                extended += 1
    return extended


def delete(user: User, code: str, *, domain: str = "") -> None:
    """Delete a short URL and its statistics. Its code answers 410 from now on."""
    short_url = get(user, code, CHANGE, domain=domain)
    short_urls.delete(short_url.id)
    _publish(short_url)


def ban(code: str, banned: bool = True, *, domain: str = "") -> ShortUrl:
    """Disable anyone's short URL, or lift that. The caller checks that an admin asks."""
    short_url = short_urls.by_code(code, domain)
    if short_url is None:
        raise NotFound("short URL")
    short_urls.update(short_url.id, banned=banned)
    _publish(short_url)
    return replace(short_url, banned=banned)


@signals.finding_in_use.connect
def _entries_in_use(entry_ids: Sequence[int]) -> set[int]:
    return short_urls.entries_in_use(entry_ids)


@signals.purging.connect
def _forget_purged(entry_id: int) -> None:
    """A foreign key deletes the entry's short URLs, which the caches would not notice."""
    short_urls.forget(it.id for it in short_urls.of_entries([entry_id]).get(entry_id, []))


def _save_target(user: User, url: str, options: Options) -> tuple[Entry, bool]:
    """The target's entry, and whether it stays one-time: only `fetch: true` overrides that."""
    known = entries.id_of(permissions.owner_id(user, CHANGE), url) is not None
    entry = entry_service.save(user, url)
    one_time = (known and entry.one_time) or acts_when_opened(url)
    return entry, one_time and not options.get("fetch")


def _differences(short_url: ShortUrl, options: Options, origin: str | None) -> dict[str, Any]:
    """The options that change something. A stored address is not validated again."""
    values = {name: value for name, value in options.items() if value != getattr(short_url, name)}
    if "tags" in values:
        values["tags"] = tuple(values["tags"])
    if "url" in values:
        values["url"] = target_urls.accept(values["url"], origin)
    if "rules" in values:
        values["rules"] = target_urls.accept_rules(values["rules"], origin, short_url.rules)
    changed = replace(short_url, **values)
    if values.get("starts_at") and values["starts_at"] >= (changed.expires_at or math.inf):
        raise Refusal("invalid_input", "The start must come before the expiry.")
    if values.keys() & {"qr_color", "qr_background"}:
        qr_codes.check_colours(changed.qr_color, changed.qr_background)
    if "fallback_url" in values:
        typed = values["fallback_url"]
        values["fallback_url"] = codes.accept_target(typed, origin) if typed else None
    return {name: value for name, value in values.items() if value != getattr(short_url, name)}


def _reserve_rule_entries(user: User, short_url: ShortUrl) -> None:
    wanted = rule_targets.watchable(short_url)
    if wanted and (new := len(wanted) - len(entries.ids_by_url(short_url.user_id, wanted))):
        quotas.reserve(user, "entries", new)


def _fetch_rule_targets(user: User, short_url: ShortUrl) -> None:
    """Fetch those that never were, which also brings their first check forward."""
    ids = rule_targets.entry_ids(short_url.id) if short_url.rules else []
    for entry in entries.by_ids(short_url.user_id, ids) if ids else ():
        if entry.status is Status.SAVED and not entry.one_time:
            with suppress(Refusal):  # The daily check still comes.
                entry_service.fetch(user, entry, priority=Priority.BATCH)


def _add(user: User, short_url: ShortUrl) -> ShortUrl:
    if short_urls.taken([short_url.code], short_url.domain):
        raise codes.taken(short_url.code)
    quotas.reserve(user, "short_urls")
    quotas.reserve(user, "storage")
    short_urls.add([short_url])
    return get(user, short_url.code, domain=short_url.domain)


def _fetch_for_card(
    user: User, short_url: ShortUrl, entry: Entry, retry: Retry, *, new: bool
) -> None:
    """Fetch for a card that is stale or has no image. `new`: the target is new to the short URL."""
    if short_url.one_time or quotas.remaining(user, "storage") == 0:
        return
    # After a failure, a client that polls for the card would start a fetch with each request.
    stale = cards.is_stale(entry.snapshot) and (new or entry.status is not Status.FAILED)
    if not stale and entry.snapshot and entry.snapshot.images:
        return
    if stale or entry.status is Status.SAVED or entry.status.running:
        entry_service.fetch(user, entry, priority=Priority.CARD)
    elif retry == "now" or (
        retry != "never" and not short_urls.refreshed_since(entry.id, time.time() - RETRY_PAUSE)
    ):
        entry_service.fetch(user, entry, priority=Priority.CARD, kind="refresh")


def _publish(short_url: ShortUrl) -> None:
    events.publish(short_url.user_id, f"short-url:{short_url.id}")
