"""A preview in one call, with no history entry."""

from typing import Any

from flask import request
from marshmallow import Schema, fields, validate

from actions import previews
from models import Preview, Refusal, Render
from probe.page import MAX_BYTES
from probe.response import Content
from web import auth, limits
from web.api.entry_shapes import PreviewSchema, show_preview
from web.api.shapes import LONGEST_WAIT, Routes, WaitArgs, about

blueprint = Routes("previews", __name__, description="A preview in one call.")

IN_MEMORY = 2_000_000
OUR_REFUSALS = ("private_address", "domain_not_allowed")
HTML_BODY = {"required": True, "content": {"text/html": {"schema": {"type": "string"}}}}


class AddressArgs(Schema):
    url = fields.String(required=True)


class FetchArgs(AddressArgs, WaitArgs):
    render = fields.Enum(Render, by_value=True, load_default=Render.AUTO)
    wait = fields.Float(
        load_default=LONGEST_WAIT,
        validate=validate.Range(min=0),
        metadata=about("At most 25."),
    )


@blueprint.get("/preview")
@limits.submissions
@blueprint.arguments(FetchArgs, location="query")
@blueprint.response(200, PreviewSchema)
@blueprint.alt_response(202, schema=PreviewSchema, success=True)
def of_url(query: dict[str, Any]) -> Any:
    """Preview a URL

    A page that cannot be had gives 502 with the cause. One that is still being fetched gives 202
    and an empty preview: ask again.
    """
    snapshot = previews.of_url(auth.user(), query["url"], query["render"], query["wait"])
    if failure := snapshot.failure:
        raise Refusal(failure.code, failure.error, 403 if failure.code in OUR_REFUSALS else 502)
    shown = show_preview(snapshot.preview or Preview(), snapshot)
    return shown, 202 if snapshot.status.running else 200


@blueprint.post("/preview")
@limits.submissions
@blueprint.arguments(AddressArgs, location="query")
@blueprint.alt_response(200, schema=PreviewSchema, success=True)
@blueprint.doc(requestBody=HTML_BODY)
def of_html(query: dict[str, Any]) -> Any:
    """Preview the HTML in the body

    `url` is where it came from. Nothing is fetched, so `images` is empty. It is read up to 10 MB.
    """
    request.max_content_length = 10 * MAX_BYTES
    size = min(request.content_length or MAX_BYTES, MAX_BYTES)
    body = Content(in_memory=IN_MEMORY)
    while chunk := request.stream.read(min(IN_MEMORY, size - body.size)):
        body.add(chunk)
    return show_preview(previews.of_html(query["url"], body, request.content_type))
