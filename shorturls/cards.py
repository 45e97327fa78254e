"""A short URL's card: the page's preview, overridden by its owner's edits."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import db
from accounts import permissions, quotas
from accounts.permissions import CHANGE
from accounts.queries import users
from entries import previews
from entries import service as entry_service
from entries.queries import entries, snapshots
from entries.queries.snapshots import Priority
from models import (
    DAY,
    HOUR,
    Card,
    Entry,
    FetchOptions,
    ImageCopy,
    Picture,
    Refusal,
    Render,
    ShortUrl,
    Snapshot,
    Status,
    User,
)
from runtime import cpu, events
from shorturls import card_images
from shorturls.queries import cards, short_urls

FIRST_COOL_DOWN = 60  # Seconds. It doubles with each refresh of the last day.
MAX_COOL_DOWN = 6 * HOUR


@dataclass(frozen=True, slots=True)
class Layers:
    """A card's sources. `snapshot` is None where nothing of the page may be shown."""

    own: Card
    snapshot: Snapshot | None
    entry: Entry | None  # None where the page is kept from crawlers whatever a fetch finds.

    @property
    def choices(self) -> list[ImageCopy]:
        """The page's images that can be made into a JPEG."""
        found = self.snapshot.images if self.snapshot else ()
        return [image for image in found if not image.name.endswith(".svg")]

    @property
    def page(self) -> Card:
        if not (self.snapshot and (preview := self.snapshot.preview)):
            return Card()
        return Card(preview.title, preview.description, next((i.name for i in self.choices), None))

    @property
    def card(self) -> Card:
        own, page = self.own, self.page
        return Card(
            own.title or page.title,
            own.description or page.description,
            own.image_name or page.image_name,
        )

    @property
    def edited(self) -> bool:
        return self.own != Card()

    @property
    def has_rendered_text(self) -> bool:
        """Whether the page has words that a crawler, which runs no script, may not find there."""
        return bool(self.snapshot and self.snapshot.rendered and self.page != Card())

    @property
    def presentable(self) -> bool:
        """Whether crawlers get a card: it has an edit, an image, or words that took a render."""
        return self.edited or self.card.image_name is not None or self.has_rendered_text


@dataclass(frozen=True, slots=True)
class Edit:
    """Validated changes to a card. None restores the page's own value."""

    texts: dict[str, str | None]
    sets_image: bool
    picture: Picture | None


RESET = Edit({"title": None, "description": None}, sets_image=True, picture=None)


def layers(found: Sequence[ShortUrl]) -> dict[int, Layers]:
    """Each card's sources by short URL id, in a few queries however many there are."""
    # The page's own card would give away a target that only a few may reach.
    showing = {each.id: each for each in found if not (each.restricted or each.diverted)}
    by_owner = defaultdict(list)
    for each in showing.values():
        by_owner[each.user_id].append(each.entry_id)
    targets = {e.id: e for user, ids in by_owner.items() for e in entries.by_ids(user, ids)}
    good = {entry.id: entry.snapshot for entry in targets.values()}
    good |= dict.fromkeys(cards.withdrawn(good))
    own = cards.edits(each.id for each in found)
    return {
        each.id: Layers(
            own.get(each.id, Card()),
            good.get(each.entry_id) if each.id in showing else None,
            targets.get(each.entry_id) if each.id in showing else None,
        )
        for each in found
    }


def layers_of(short_url: ShortUrl) -> Layers:
    return layers([short_url])[short_url.id]


def prepare(**changes: Any) -> Edit:
    """Load the image of what `CardSchema` has validated. Yields, and writes nothing."""
    texts = {name: text for name, text in changes.items() if name != "image"}
    image = changes.get("image")
    picture = None if image is None or image == "" else card_images.load(image)
    return Edit(texts, "image" in changes, picture)


def prepare_imported(**changes: Any) -> Edit:
    """Like `prepare`, but the image of an export keeps its bytes."""
    from probe.images import as_stored  # Late, as it brings Pillow.

    if changes.get("image") and (picture := cpu.images.run(as_stored, changes["image"])):
        return replace(prepare(**changes | {"image": None}), picture=picture)
    return prepare(**changes)


def apply(user: User, short_url_id: int, edit: Edit) -> None:
    """Store the edit. Never yields."""
    with db.transaction():
        short_url = permissions.require(user, short_urls.by_id(short_url_id), CHANGE, "short URL")
        own = replace(cards.edits([short_url.id]).get(short_url.id, Card()), **edit.texts)
        if edit.picture:
            quotas.reserve(user, "storage")
        if edit.sets_image:
            own = replace(own, image_name=None)
        cards.save(short_url.id, own, edit.picture)
        short_urls.update(short_url.id, edited=True)
    events.publish(short_url.user_id, f"short-url:{short_url.id}")


def use_screenshot(user: User, short_url: ShortUrl, seconds: float) -> None:
    """Make a picture of the page the card's image. It counts as a render."""
    if short_url.one_time:
        raise Refusal("one_time", "A screenshot would open this address, and might use it up.", 409)
    if short_url.restricted:
        raise Refusal("has_password", "A screenshot would show what the password protects.", 409)
    options = FetchOptions(Render.NEVER, screenshot=True)
    snapshot = previews.of_url(user, short_url.url, options, seconds)
    if snapshot.status.running:
        raise Refusal("not_ready", "The screenshot is still being taken. Try again shortly.", 409)
    if snapshot.screenshot is None:
        reason = snapshot.failure.error if snapshot.failure else " ".join(snapshot.notices)
        raise Refusal("no_screenshot", reason or "This address is a file, and not a page.")
    apply(user, short_url.id, prepare(image=f"/images/{snapshot.screenshot.name}"))


def adopt_page_words(user: User, short_url: ShortUrl) -> None:
    """If crawlers would get no card, make one of the page's own title and description."""
    found = layers_of(short_url)
    if not found.presentable and found.page != Card():
        texts = {"title": found.page.title, "description": found.page.description}
        apply(user, short_url.id, Edit(texts, sets_image=False, picture=None))


def is_stale(snapshot: Snapshot | None) -> bool:
    """Whether a snapshot is too old for a new submission to reuse."""
    return bool(snapshot and time.time() - (snapshot.fetched_at or 0) > snapshots.FRESH_SECONDS)


def is_complete(short_url: ShortUrl, found: Layers) -> bool:
    """Whether a card has nothing to gain from a fetch."""
    card, snapshot = found.card, found.snapshot
    if short_url.one_time or short_url.restricted:
        return True
    if found.page.image_name or (card.image_name and card.title):
        return True
    # A text card is final, unless the page names an image that could not be had.
    return bool(
        snapshot
        and found.has_rendered_text
        and not snapshots.share_facts(snapshot.id).get("images")
    )


def ensure_fetched(short_url_id: int, seconds: float) -> None:
    """If a card that a crawler wants is incomplete, await the running fetch or queue another.

    A stale card whose fetch is running is awaited too, as platforms keep what they get for days.
    """
    short_url = short_urls.by_id(short_url_id)
    if short_url is None:
        return
    found = layers_of(short_url)
    renewing = found.entry and found.entry.status.running and is_stale(found.snapshot)
    if is_complete(short_url, found) and not renewing:
        return
    user, entry = users.get(short_url.user_id), entries.by_id(short_url.entry_id)
    if user is None or entry is None or user.disabled or entry.one_time:
        return
    with suppress(Refusal):  # The plan allows no more, or the entry has just been purged.
        if entry.status is Status.SAVED:
            entry = entry_service.fetch(user, entry, priority=Priority.CARD)
        if entry.status.running:
            entry_service.wait_for_fetch(user, entry.id, seconds)
        elif _cooled_down(entry):
            entry_service.fetch(user, entry, kind="refresh", priority=Priority.BATCH)


def _cooled_down(entry: Entry) -> bool:
    now = time.time()
    count, last = cards.refreshes(entry.id, since=now - DAY)
    return now - last >= min(FIRST_COOL_DOWN << min(max(count - 1, 0), 20), MAX_COOL_DOWN)
