"""Short URLs and their cards: validation for forms, the API and imports, and their JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

import settings
from accounts import service as account_service
from entries.schemas import Tags, clean_text
from models import Health, ShortUrl, ShortUrlState
from runtime import cpu
from shorturls import cards, changes, crawlers, domains, passwords, qr_codes, sharing
from shorturls.routing_schemas import Rules
from web import addresses
from web.schemas import BoundedList, Time, about

MAX_CLICK_LIMIT = 10**12  # Other shorteners export 2**31 - 1 for "no limit".
MAX_EXTENSION_DAYS = 3650
CARD_LENGTHS = {"title": 200, "description": 500}


def _whole_number(most: int, **options: Any) -> fields.Integer:
    message = f"Give a whole number from 1 to {most:,}."
    return fields.Integer(
        allow_none=True,
        validate=validate.Range(1, most, error=message),
        error_messages={"invalid": message},
        **options,
    )


class Image(fields.String):
    """An image's address, or the bytes of an uploaded or imported file."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if isinstance(value, bytes):
            return value
        return super()._deserialize(value, attr, data, **kwargs)


class Colour(fields.String):
    """Loads `#1a2b3c`, `1A2B3C` or `#123` as the first of these."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        digits = super()._deserialize(value, attr, data, **kwargs).strip().lower().removeprefix("#")
        if not re.fullmatch("([0-9a-f]{3}){1,2}", digits):
            raise ValidationError("Give a colour such as #1a2b3c.")
        return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


class DomainName(fields.String):
    """A short domain's host. The default domain is "" inside, and null or `default` outside."""

    def __init__(self, description: str = "Null for the default domain.", **options: Any) -> None:
        super().__init__(allow_none=True, metadata=about(description), **options)

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> Any:
        return value or None

    def deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = super().deserialize(value, *args, **kwargs)
        if loaded in (None, "", "default"):
            return ""
        return domains.host_name(loaded) if isinstance(loaded, str) else loaded


class DomainChangeSchema(Schema):
    root_url = fields.String(
        allow_none=True, metadata=about("Where `/` leads; with null it answers 404.")
    )
    not_found_url = fields.String(
        allow_none=True, metadata=about("Where unknown codes lead; with null they answer 404.")
    )
    workspace = fields.Integer(
        attribute="workspace_id",
        allow_none=True,
        validate=validate.Range(1, 2**63 - 1),
        metadata=about("The id of the only workspace that may use it; null for everyone."),
    )


class DomainSchema(DomainChangeSchema):
    host = fields.String(required=True, metadata={"title": "Host name"})
    created_at = Time(dump_only=True)


class CardSchema(Schema):
    """Give only what is to change; null goes back to the page's own."""

    title = fields.String(allow_none=True)
    description = fields.String(allow_none=True)
    image = Image(
        allow_none=True,
        metadata=about(
            "Read: a 1200×630 JPEG that we serve. Write: one of the entry's"
            " `images`, any image's web address, or a `data:` address."
        ),
    )

    @post_load
    def _clean_texts(self, card: dict[str, Any], **_: Any) -> dict[str, Any]:
        return card | {
            name: clean_text(f"card's {name}", card[name], length)
            for name, length in CARD_LENGTHS.items()
            if name in card
        }


class OptionsSchema(Schema):
    """What an owner may set. Each is a field of `ShortUrl`, and is exported and imported."""

    expires_at = Time(
        allow_none=True,
        error_messages={"invalid": "Give a date and time, such as 2030-01-31T18:00."},
        metadata={"title": "Expiry"},
    )
    max_clicks = _whole_number(
        MAX_CLICK_LIMIT,
        strict=True,
        metadata=about(
            "How many people get through. With a limit, the target is never fetched.",
            title="Click limit",
        ),
    )
    disabled = fields.Boolean()
    fallback_url = fields.String(
        allow_none=True, metadata=about("Where visitors go while the target is down.")
    )
    watch = fields.Boolean(metadata=about("Whether the target is checked daily."))
    fetch = fields.Boolean(
        metadata=about(
            "If false, the target is never fetched or watched. By default it is true, unless you"
            " already keep the target as a one-time URL."
        )
    )
    starts_at = Time(
        allow_none=True,
        error_messages={"invalid": "Give a date and time, such as 2030-01-31T18:00."},
        metadata=about("Until then, nobody is sent on or shown a card.", title="Start"),
    )
    crawlable = fields.Boolean(
        metadata=about("If false, search engines are asked not to index it or follow it.")
    )
    qr_color = Colour(allow_none=True, metadata=about("Null for black.", title="Colour"))
    qr_background = Colour(allow_none=True, metadata=about("Null for white.", title="Background"))


class ChangeSchema(OptionsSchema):
    url = fields.String()
    tags = Tags(metadata=about("Its own, apart from its entry's. These replace them all."))
    card = fields.Nested(CardSchema, allow_none=True)
    rules = Rules()
    password = fields.String(
        allow_none=True,
        load_only=True,
        validate=validate.Length(1, passwords.MAX_LENGTH),
        metadata=about("What visitors must type. Null removes it."),
    )
    qr_logo = Image(
        allow_none=True, load_only=True, metadata=about("A `data:` address. Null removes it.")
    )

    @post_load
    def _as_stored(self, options: dict[str, Any], **_: Any) -> dict[str, Any]:
        """Hash the password and shrink the logo. Both yield, which a transaction must not."""
        if "password" in options:
            password = options.pop("password")
            options["password_hash"] = password and account_service.hash_password(password)
        if options.get("qr_logo") is not None:
            options["qr_logo"] = cpu.images.run(qr_codes.accept_logo, options["qr_logo"])
        return options


class NewShortUrlSchema(ChangeSchema):
    url = fields.String(required=True, metadata={"title": "URL"})
    code = fields.String(
        allow_none=True, metadata=about("Letters, digits, - and _. Random if absent.")
    )
    domain = DomainName()


class ExtensionSchema(Schema):
    codes = BoundedList(fields.String(), 1000, required=True)
    domain = DomainName("The domain of these codes; null for the default.")
    days = _whole_number(
        MAX_EXTENSION_DAYS, required=True, metadata=about("Null lifts the expiry.")
    )


class ShortUrlSchema(ChangeSchema):
    code = fields.String()
    domain = DomainName()
    short_url = fields.String()
    entry_id = fields.Integer()
    created_at = Time()
    created_by = fields.String(
        allow_none=True,
        metadata=about("Who made it. Null if it has always been in your own space."),
    )
    clicks = fields.Integer(metadata=about("People, and any imported total."))
    last_click_at = Time(allow_none=True)
    state = fields.Enum(
        ShortUrlState, by_value=True, metadata=about("`banned` means disabled by an admin.")
    )
    has_password = fields.Boolean()
    has_qr_logo = fields.Boolean()
    health = fields.Enum(Health, by_value=True)
    notices = fields.List(fields.String(), metadata=about("What was decided for you, and why."))


def show_short_urls(short_urls: Sequence[ShortUrl]) -> list[dict[str, Any]]:
    cards, makers = show_cards(short_urls), changes.makers(short_urls)
    return [
        asdict(each)
        | {
            "short_url": sharing.address(each),
            "state": each.state,
            "rules": [rule.as_json() for rule in each.rules],
            "has_password": each.password_hash is not None,
            "has_qr_logo": each.qr_logo is not None,
            "disabled": each.disabled or each.banned,
            "watch": each.watched,
            "card": cards[each.id],
            "created_by": makers.get(each.id),
            "notices": sharing.notices(each),
        }
        for each in short_urls
    ]


def show_short_url(short_url: ShortUrl) -> dict[str, Any]:
    return show_short_urls([short_url])[0]


def show_cards(found: Sequence[ShortUrl]) -> dict[int, dict[str, Any]]:
    """The `card` of each short URL, by its id."""
    base_url, image_base_url = addresses.base_url(), settings.get().image_base_url
    origins = {it.id: image_base_url or addresses.on_domain(base_url, it.domain) for it in found}
    shown = {short_url_id: layers.card for short_url_id, layers in cards.layers(found).items()}
    return {
        short_url_id: {
            "title": card.title,
            "description": card.description,
            "image": card.image_name
            and origins[short_url_id] + crawlers.jpeg_path(card.image_name),
        }
        for short_url_id, card in shown.items()
    }
