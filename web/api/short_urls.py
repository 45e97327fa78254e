"""Making, reading and changing short URLs."""

from typing import Any, cast

from flask import request
from marshmallow import Schema, fields, validate

from actions import cards, entries, short_urls
from actions.short_urls import Options
from store import db, short_url_lists
from store.short_url_lists import Filter
from web import auth, filters, limits, short_links
from web.api.cards import CardSchema
from web.api.shapes import ListArgs, Routes, WaitArgs, about, list_of
from web.api.short_url_shapes import (
    ChangeSchema,
    NewShortUrlSchema,
    ShortUrlSchema,
    show_short_url,
    show_short_urls,
)

blueprint = Routes("short_urls", __name__, description="A public redirect to an entry's URL.")


class ShortUrlListArgs(ListArgs):
    q = fields.String(metadata=about("Words of the code, or of what the history would search."))
    expiring = fields.Boolean(metadata=about("Only those expired or due in a week."))
    entry_id = fields.Integer()


class ExtensionSchema(Schema):
    codes = fields.List(fields.String(), required=True, validate=validate.Length(max=1000))
    days = fields.Integer(
        required=True,
        allow_none=True,
        validate=validate.Range(1, short_urls.LONGEST_EXTENSION),
        metadata=about("Null lifts the expiry."),
    )


class ExtendedSchema(Schema):
    extended = fields.Integer()


class QrArgs(Schema):
    format = fields.String(load_default="svg", validate=validate.OneOf(short_links.QR_TYPES))
    scale = fields.Integer(
        load_default=short_links.QR_SCALE,
        validate=validate.Range(1, 40),
        metadata=about("Pixels a module."),
    )


@blueprint.post("/short-urls")
@limits.submissions
@blueprint.arguments(NewShortUrlSchema)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, ShortUrlSchema)
@blueprint.alt_response(202, schema=ShortUrlSchema, success=True)
def create(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Shorten a URL

    The short URL works at once; 202 means that its card is still being made. With no options,
    the same URL gives the same code, and tries again for a card that lacks an image.
    """
    user, url, code = auth.user(), body.pop("url"), body.pop("code", None)
    edit = _take_card(body)
    with db.transaction():
        made = short_urls.create(
            user,
            url,
            cast(Options, body),
            code=code,
            origin=request.host_url,
            fresh=edit is not None,
            retry="now" if query["wait"] else "after a pause",
        )
        if edit:
            cards.apply(user, made.id, edit)
    running = (
        not made.one_time
        and entries.wait_for_fetch(user, made.entry_id, query["wait"]).status.running
    )
    return show_short_url(short_urls.get(user, made.code)), 202 if running else 200


@blueprint.get("/short-urls")
@blueprint.arguments(ShortUrlListArgs, location="query")
@blueprint.response(200, list_of(ShortUrlSchema))
def index(query: dict[str, Any]) -> Any:
    """List your short URLs, newest first"""
    window, query["q"] = query.pop("window"), filters.words(query.get("q", ""))
    found, total = short_url_lists.page(auth.user().id, Filter(**query), window)
    return {"items": show_short_urls(found), "total": total}


@blueprint.post("/short-urls/extend")
@blueprint.arguments(ExtensionSchema)
@blueprint.response(200, ExtendedSchema)
def extend(body: dict[str, Any]) -> Any:
    """Put off the expiry of several

    One that has passed counts from now. Short URLs without an expiry stay as they are.
    """
    return {"extended": short_urls.extend(auth.user(), body["codes"], body["days"])}


@blueprint.get("/short-urls/<path:code>")
@blueprint.response(200, ShortUrlSchema)
def read(code: str) -> Any:
    """Read a short URL"""
    return show_short_url(short_urls.get(auth.user(), code))


@blueprint.patch("/short-urls/<path:code>")
@blueprint.arguments(ChangeSchema)
@blueprint.response(200, ShortUrlSchema)
def change(body: dict[str, Any], code: str) -> Any:
    """Change a short URL

    It takes effect on the next request. A new `url` moves `entry_id`.
    """
    user = auth.user()
    short_urls.get(user, code)  # Before a card's image is downloaded.
    edit = _take_card(body)
    with db.transaction():
        changed = short_urls.change(user, code, cast(Options, body), origin=request.host_url)
        if edit:
            cards.apply(user, changed.id, edit)
    return show_short_url(changed)


@blueprint.delete("/short-urls/<path:code>")
@blueprint.response(204)
def delete(code: str) -> None:
    """Delete a short URL and its statistics

    Its code answers 410 from now on, and is never used again.
    """
    short_urls.delete(auth.user(), code)


@blueprint.get("/short-urls/<path:code>/qr")
@blueprint.arguments(QrArgs, location="query")
@blueprint.response(200, {"type": "string", "format": "binary"}, content_type="image/*")
def qr(query: dict[str, Any], code: str) -> Any:
    """Draw a short URL's QR code"""
    return short_links.qr(short_urls.get(auth.user(), code).code, query["format"], query["scale"])


def _take_card(body: dict[str, Any]) -> cards.Edit | None:
    changes = body.pop("card", {})
    if changes is None:
        changes = dict.fromkeys(CardSchema().fields)
    return cards.prepare(**changes) if changes else None
