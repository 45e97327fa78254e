"""How an entry's page unfurls on each platform."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields

from actions import entries, share_check
from extract.platforms import Layout
from extract.problems import Severity
from web import addresses, auth
from web.api.shapes import ErrorSchema, Routes, WaitArgs, about

blueprint = Routes("share check", __name__, description="How a page unfurls when it is shared.")


class ShareProblemSchema(Schema):
    code = fields.String(required=True)
    severity = fields.Enum(Severity, by_value=True, required=True)
    message = fields.String(required=True)
    fix = fields.String(required=True)
    platforms = fields.List(fields.String(), required=True)


class PlatformCardSchema(Schema):
    platform = fields.String(required=True)
    name = fields.String(required=True)
    layout = fields.Enum(Layout, by_value=True, required=True)
    site_name = fields.String(allow_none=True)
    title = fields.String(allow_none=True)
    description = fields.String(allow_none=True)
    image = fields.String(allow_none=True, metadata=about("Its address at the source."))
    image_copy = fields.String(allow_none=True, metadata=about("Our copy of it."))


class ShareCheckSchema(Schema):
    url = fields.String(required=True)
    problems = fields.List(fields.Nested(ShareProblemSchema), required=True)
    cards = fields.List(fields.Nested(PlatformCardSchema), required=True)
    tags = fields.String(allow_none=True, metadata=about("The corrected tags, as HTML."))


@blueprint.get("/entries/<int:entry_id>/share-check")
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, ShareCheckSchema)
@blueprint.alt_response(409, schema=ErrorSchema, description="The page has not been fetched.")
def read(query: dict[str, Any], entry_id: int) -> Any:
    """Check how an entry unfurls

    Each platform's card, what is wrong with the page's tags, and the corrected tags. It reads the
    last good snapshot and fetches nothing.
    """
    check = share_check.of(entries.wait_for_fetch(auth.user(), entry_id, query["wait"]))
    copies = {key: addresses.image_url(copy) for key, copy in check.copies.items()}
    cards = [asdict(card) | {"image_copy": copies.get(card.platform)} for card in check.cards]
    return {"url": check.url, "problems": check.problems, "cards": cards, "tags": check.tags}
