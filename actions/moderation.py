"""What an admin can do with anyone's short URLs."""

from actions import accounts, admin
from actions import short_urls as own_short_urls
from clicks import filing
from models import Refusal, User, Window
from runtime import events
from store import search, short_url_lists, short_urls, users
from store.short_urls import ShortUrl


def find(
    user: User, window: Window, text: str = "", owner_id: int | None = None
) -> tuple[list[tuple[ShortUrl, str]], int]:
    admin.require(user)
    wanted = short_url_lists.Filter(text, only_url=True)
    found, total = short_url_lists.page(owner_id, wanted, window)
    owners = users.names(each.user_id for each in found)
    return [(each, owners[each.user_id]) for each in found], total


def ban(user: User, code: str, banned: bool) -> ShortUrl:
    """Disable a short URL in a way that its owner cannot undo, or lift that."""
    admin.require(user)
    return own_short_urls.ban(code, banned)


def ban_all(user: User, owner_id: int, banned: bool) -> int:
    count = short_urls.ban_all(admin.person(user, owner_id).id, banned)
    events.publish(owner_id, events.EVERYTHING)
    return count


def hand_over(user: User, giver_id: int, taker_name: str) -> int:
    """Move all of one person's short URLs to another, whatever the taker's quotas."""
    giver, taker = admin.person(user, giver_id), accounts.named(taker_name)
    if taker.id == giver.id or taker.disabled:
        raise Refusal("invalid_owner", "The new owner must be another account, and not disabled.")
    count = short_urls.hand_over(giver.id, taker.id)
    filing.catch_up()  # Moves their clicks to the new owner's totals.
    search.catch_up()
    for changed in (giver, taker):
        events.publish(changed.id, events.EVERYTHING)
    return count
