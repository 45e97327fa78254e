"""The API for previews that make no history entry, and for an entry's share check."""

from collections.abc import Hashable
from dataclasses import asdict
from typing import Any

from cachetools import LRUCache, cached
from flask import Response, jsonify, request
from marshmallow import Schema, fields, validate
from werkzeug.http import generate_etag, quote_etag

from accounts import auth, limits
from entries import previews, service, share_check
from entries.schemas import PreviewSchema, show_preview
from extract.platforms import Layout
from extract.problems import Severity
from models import FetchOptions, Preview, Refusal, Render, Snapshot
from probe.page import MAX_BYTES
from probe.response import Content
from web import addresses
from web.schemas import LONGEST_WAIT, ErrorSchema, Routes, WaitArgs, about

previews_routes = Routes("previews", __name__, description="A preview in one call.")
share_check_routes = Routes(
    "share check", __name__, description="How a page unfurls when it is shared."
)

ENCODED_ANSWERS = 2000  # Of a few KB each.
IN_MEMORY = 2_000_000
FORBIDDEN_CODES = ("private_address", "domain_not_allowed")
_LANGUAGE = r"(?:[A-Za-z]{2,8}(?:-[A-Za-z0-9]{1,8}){0,4}|\*)(?: ?; ?q=[01](?:\.[0-9]{1,3})?)?"
LANGUAGES = rf"^{_LANGUAGE}(?: ?, ?{_LANGUAGE}){{0,9}}$(?!\n)"
HTML_BODY = {"required": True, "content": {"text/html": {"schema": {"type": "string"}}}}


class UrlArgs(Schema):
    url = fields.String(required=True)


class FetchArgs(UrlArgs, WaitArgs):
    render = fields.Enum(Render, by_value=True, load_default=Render.AUTO)
    wait = fields.Float(
        load_default=LONGEST_WAIT,
        validate=validate.Range(min=0),
        metadata=about("At most 25."),
    )
    images = fields.Boolean(
        load_default=True, metadata=about("False answers as soon as the text is known.")
    )
    refresh = fields.Boolean(load_default=False, metadata=about("Fetch again, past the cache."))
    screenshot = fields.Boolean(load_default=False, metadata=about("It counts as a render."))
    language = fields.String(
        validate=validate.Regexp(LANGUAGES, error="Give one such as de, or de-CH,de;q=0.9."),
        metadata=about("Sent as Accept-Language. Each has a cache of its own."),
    )


class UrlPreviewSchema(PreviewSchema):
    notices = fields.List(fields.String(), metadata=about("What could not be done, and why."))


_url_preview = UrlPreviewSchema()


@previews_routes.get("/preview")
@previews_routes.arguments(FetchArgs, location="query")
@previews_routes.response(200, UrlPreviewSchema)
@previews_routes.alt_response(202, schema=UrlPreviewSchema, success=True)
@previews_routes.alt_response(304, description="If-None-Match has its ETag.", success=True)
def of_url(query: dict[str, Any]) -> Any:
    """Preview a URL

    A page that cannot be had gives 502 with the cause. One that is still being fetched gives 202
    and what is known so far: ask again. Only a call that starts a fetch counts towards the rate.
    """
    images = query["images"]
    snapshot = previews.of_url(
        auth.user(),
        query["url"],
        FetchOptions(query["render"], query.get("language", ""), query["screenshot"]),
        query["wait"],
        images=images,
        refresh=query["refresh"],
        before_fetch=limits.count_submission,
    )
    if failure := snapshot.failure:
        raise Refusal(failure.code, failure.error, 403 if failure.code in FORBIDDEN_CODES else 502)
    if not previews.is_answered(snapshot, images):
        return _show(snapshot, images), 202
    body, etag = _encode(snapshot, images)
    # A client's own cache must not answer the next `refresh`.
    seconds = 0 if query["refresh"] else previews.seconds_fresh(snapshot)
    headers = {
        "ETag": etag,
        "Cache-Control": f"private, max-age={seconds}",
        "Vary": "Authorization",
    }
    response = Response(body, headers=headers, content_type="application/json")
    return response.make_conditional(request) if "If-None-Match" in request.headers else response


def _version(snapshot: Snapshot, images: bool) -> Hashable:
    """What an answer depends on. The addresses of our copies follow the request's host."""
    return snapshot.id, snapshot.created_at, snapshot.status, images, request.scheme, request.host


@cached(LRUCache(ENCODED_ANSWERS), key=_version)
def _encode(snapshot: Snapshot, images: bool) -> tuple[bytes, str]:
    """The JSON and its ETag, which would be a fifth of a cached preview's work."""
    body = jsonify(_url_preview.dump(_show(snapshot, images))).get_data()
    return body, quote_etag(generate_etag(body))


def _show(snapshot: Snapshot, images: bool) -> dict[str, Any]:
    shown = show_preview(snapshot.preview or Preview(), snapshot) | {"notices": snapshot.notices}
    return shown if images else shown | {"images": [], "icon": None}


@previews_routes.post("/preview")
@limits.submissions
@previews_routes.arguments(UrlArgs, location="query")
@previews_routes.alt_response(200, schema=PreviewSchema, success=True)
@previews_routes.doc(requestBody=HTML_BODY)
def of_html(query: dict[str, Any]) -> Any:
    """Preview the HTML in the body

    `url` is where it came from. Nothing is fetched, so `images` is empty. It is read up to 10 MB.
    """
    request.max_content_length = 10 * MAX_BYTES
    size = min(request.content_length or MAX_BYTES, MAX_BYTES)
    body = Content(in_memory=IN_MEMORY)
    while body.size < size and (chunk := request.stream.read(min(IN_MEMORY, size - body.size))):
        body.add(chunk)
    return show_preview(previews.of_html(query["url"], body, request.content_type))


class ShareProblemSchema(Schema):
    code = fields.String(required=True)
    severity = fields.Enum(Severity, by_value=True, required=True)
    message = fields.String(required=True)
    fix = fields.String(required=True)
    platforms = fields.List(fields.String(), required=True)
    confirmed = fields.Boolean(
        required=True, metadata=about("False if the site did not answer us as it would a crawler.")
    )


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


@share_check_routes.get("/entries/<int:entry_id>/share-check")
@share_check_routes.arguments(WaitArgs, location="query")
@share_check_routes.response(200, ShareCheckSchema)
@share_check_routes.alt_response(
    409, schema=ErrorSchema, description="The page has not been fetched."
)
def read(query: dict[str, Any], entry_id: int) -> Any:
    """Check how an entry unfurls

    Each platform's card, what is wrong with the page's tags, and the corrected tags. It reads the
    last good snapshot and fetches nothing.
    """
    check = share_check.for_entry(service.wait_for_fetch(auth.user(), entry_id, query["wait"]))
    copies = {key: addresses.image_url(copy) for key, copy in check.copies.items()}
    cards = [asdict(card) | {"image_copy": copies.get(card.platform)} for card in check.cards]
    return {"url": check.url, "problems": check.problems, "cards": cards, "tags": check.tags}
