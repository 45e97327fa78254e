"""How short URLs look in JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields, validate

from actions.short_urls import HIGHEST_LIMIT
from store.short_urls import Health, ShortUrl, State
from web import short_links
from web.api.cards import CardSchema, show_cards
from web.api.shapes import Time, about


class ChangeSchema(Schema):
    url = fields.String()
    expires_at = Time(allow_none=True)
    max_clicks = fields.Integer(
        allow_none=True,
        strict=True,
        validate=validate.Range(1, HIGHEST_LIMIT),
        metadata=about("How many people get through. With a limit, the target is never fetched."),
    )
    disabled = fields.Boolean()
    fetch = fields.Boolean(metadata=about("If false, the target is never fetched or watched."))
    watch = fields.Boolean(metadata=about("Whether the target is checked daily."))
    fallback_url = fields.String(
        allow_none=True, metadata=about("Where visitors go while the target is down.")
    )
    card = fields.Nested(CardSchema, allow_none=True)


class NewShortUrlSchema(ChangeSchema):
    url = fields.String(required=True)
    code = fields.String(
        allow_none=True, metadata=about("Letters, digits, - and _. Random if absent.")
    )


class ShortUrlSchema(ChangeSchema):
    code = fields.String()
    short_url = fields.String()
    entry_id = fields.Integer()
    created_at = Time()
    clicks = fields.Integer(metadata=about("People, and any imported total."))
    last_click_at = Time(allow_none=True)
    state = fields.Enum(
        State, by_value=True, metadata=about("`banned` means disabled by an admin.")
    )
    health = fields.Enum(Health, by_value=True)


def show_short_urls(short_urls: Sequence[ShortUrl]) -> list[dict[str, Any]]:
    cards = show_cards(short_urls)
    return [
        asdict(each)
        | {
            "short_url": short_links.address(each.code),
            "state": each.state,
            "disabled": each.disabled or each.banned,
            "watch": each.watched,
            "card": cards[each.id],
        }
        for each in short_urls
    ]


def show_short_url(short_url: ShortUrl) -> dict[str, Any]:
    return show_short_urls([short_url])[0]
