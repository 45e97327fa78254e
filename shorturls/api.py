"""The API of short URLs and their cards."""

from dataclasses import replace
from typing import Any

from flask import request
from marshmallow import Schema, fields, validate

from accounts import auth, limits
from accounts.permissions import CHANGE, READ, Action
from entries import filters
from entries import service as entry_service
from models import ShortUrl
from shorturls import card_images, cards, qr_codes, routing, service, sharing
from shorturls.routing_schemas import OutcomeSchema, VisitorSchema
from shorturls.schemas import (
    CardSchema,
    ChangeSchema,
    Colour,
    DomainName,
    ExtensionSchema,
    NewShortUrlSchema,
    ShortUrlSchema,
    show_cards,
    show_short_url,
    show_short_urls,
)
from shorturls.service import Filter
from web.schemas import (
    ListArgs,
    Routes,
    WaitArgs,
    about,
    list_of,
    listed,
    whole_body,
)

blueprint = Routes("short_urls", __name__, description="A public redirect to an entry's URL.")

card_blueprint = Routes("cards", __name__, description="What crawlers are shown for a short URL.")

_IMAGE_BODY = {
    "required": True,
    "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
}


# For the `parameters` of a route with a code in its path.
BY_DOMAIN = [
    {
        "name": "domain",
        "in": "query",
        "schema": {"type": "string"},
        "description": "The short URL's domain; without it, the default domain.",
    }
]


def requested_domain() -> str:
    return str(DomainName().deserialize(request.args.get("domain")))


def named(code: str, action: Action = READ) -> ShortUrl:
    """The short URL that a request names, by the code in its path and by `?domain=`."""
    return service.get(auth.user(), code, action, domain=requested_domain())


class ShortUrlListArgs(ListArgs):
    q = fields.String(metadata=about("Words of the code, or of what the history would search."))
    expiring = fields.Boolean(metadata=about("Only those expired or due in a week."))
    entry_id = fields.Integer()
    tag = fields.String(metadata=about("Only those with this tag."))
    utm_campaign = fields.String(metadata=about("Only those whose target has this value."))
    domain = DomainName("Only those on this domain; `default` for the default one.")


class ExtendedSchema(Schema):
    extended = fields.Integer()


class QrArgs(Schema):
    format = fields.String(load_default="svg", validate=validate.OneOf(sharing.QR_TYPES))
    scale = fields.Integer(
        load_default=sharing.QR_SCALE,
        validate=validate.Range(1, 40),
        metadata=about("Pixels a module."),
    )
    qr_color = Colour(data_key="color", metadata=about("In place of the saved one."))
    qr_background = Colour(data_key="background", metadata=about("In place of the saved one."))
    logo = fields.Boolean(load_default=True, metadata=about("False leaves the saved logo out."))


@blueprint.post("/short-urls")
@limits.submissions
@blueprint.doc(parameters=BY_DOMAIN)
@blueprint.arguments(NewShortUrlSchema)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, ShortUrlSchema)
@blueprint.alt_response(202, schema=ShortUrlSchema, success=True)
def create(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Shorten a URL

    The short URL works at once; 202 means that its card is still being made. With no options,
    the same URL gives the same code, and tries again for a card that lacks an image.
    """
    user, url, code, card = auth.user(), body.pop("url"), body.pop("code", None), _pop_card(body)
    domain = body.pop("domain", "") or requested_domain()
    retry: service.Retry = "now" if query["wait"] else "after a pause"
    made = service.create(
        user, url, body, code=code, domain=domain, card=card, origin=request.host_url, retry=retry
    )
    running = (
        not made.one_time
        and entry_service.wait_for_fetch(user, made.entry_id, query["wait"]).status.running
    )
    return show_short_url(service.get_by_id(user, made.id)), 202 if running else 200


@blueprint.get("/short-urls")
@blueprint.arguments(ShortUrlListArgs, location="query")
@blueprint.response(200, list_of(ShortUrlSchema))
def index(query: dict[str, Any]) -> Any:
    """List your short URLs, newest first"""
    window, query["q"] = query.pop("window"), filters.search_text(query.get("q", ""))
    found, total = service.page(auth.user(), Filter(**query), window)
    return listed(show_short_urls(found), total)


@blueprint.post("/short-urls/extend", parameters=BY_DOMAIN)
@blueprint.arguments(ExtensionSchema)
@blueprint.response(200, ExtendedSchema)
def extend(body: dict[str, Any]) -> Any:
    """Put off the expiry of several

    One that has passed counts from now. Short URLs without an expiry stay as they are.
    """
    domain = body.get("domain") or requested_domain()
    return {"extended": service.extend(auth.user(), body["codes"], body["days"], domain=domain)}


@blueprint.get("/short-urls/<path:code>", parameters=BY_DOMAIN)
@blueprint.response(200, ShortUrlSchema)
def read(code: str) -> Any:
    """Read a short URL"""
    return show_short_url(named(code))


@blueprint.patch("/short-urls/<path:code>", parameters=BY_DOMAIN)
@blueprint.arguments(ChangeSchema)
@blueprint.response(200, ShortUrlSchema)
def change(body: dict[str, Any], code: str) -> Any:
    """Change a short URL

    It takes effect on the next request. A new `url` moves `entry_id`.
    """
    user = auth.user()
    domain = named(code, CHANGE).domain  # Before a card's image is downloaded.
    card = _pop_card(body)
    return show_short_url(
        service.change(user, code, body, domain=domain, card=card, origin=request.host_url)
    )


@blueprint.delete("/short-urls/<path:code>", parameters=BY_DOMAIN)
@blueprint.response(204)
def delete(code: str) -> None:
    """Delete a short URL and its statistics

    Its code answers 410 from now on, and is never used again.
    """
    service.delete(auth.user(), code, domain=requested_domain())


@blueprint.get("/short-urls/<path:code>/qr", parameters=BY_DOMAIN)
@blueprint.arguments(QrArgs, location="query")
@blueprint.response(200, {"type": "string", "format": "binary"}, content_type="image/*")
def qr(query: dict[str, Any], code: str) -> Any:
    """Draw a short URL's QR code"""
    colours = {name: query[name] for name in ("qr_color", "qr_background") if name in query}
    styled = replace(named(code), **colours)
    qr_codes.check_colours(styled.qr_color, styled.qr_background)
    styled = styled if query["logo"] else replace(styled, qr_logo=None)
    return sharing.qr(styled, query["format"], query["scale"])


@blueprint.get("/short-urls/<path:code>/route", parameters=BY_DOMAIN)
@blueprint.arguments(VisitorSchema, location="query")
@blueprint.response(200, list_of(OutcomeSchema))
def try_visitor(query: dict[str, Any], code: str) -> Any:
    """Ask where the rules would send a visitor

    There are several answers if a rule takes a share. No click is counted.
    """
    found = routing.outcomes(named(code), routing.Visitor(**query))
    return listed([each._asdict() for each in found])


@card_blueprint.put("/short-urls/<path:code>/card/image", parameters=BY_DOMAIN)
@card_blueprint.doc(requestBody=_IMAGE_BODY)
@card_blueprint.response(200, CardSchema)
def upload_image(code: str) -> Any:
    """Upload a card's image

    The file is the body: JPEG, PNG, WebP, GIF or AVIF, up to 10 MB.
    """
    short_url = named(code, CHANGE)
    request.max_content_length = card_images.MAX_BYTES
    cards.apply(auth.user(), short_url.id, cards.prepare(image=whole_body()))
    return show_cards([short_url])[short_url.id]


def _pop_card(body: dict[str, Any]) -> cards.Edit | None:
    changes = body.pop("card", {})
    if changes is None:
        return cards.RESET
    return cards.prepare(**changes) if changes else None
