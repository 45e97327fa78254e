"""The API for an entry's links and their checks."""

from typing import Any

from marshmallow import Schema, fields

from accounts import auth
from entries import service as entry_service
from entries.api.entries import entry_response
from entries.schemas import EntrySchema
from linkchecks import export, service
from models import LinkKind, Verdict
from web.downloads import attachment
from web.schemas import (
    Count,
    ListArgs,
    Routes,
    Time,
    WaitArgs,
    about,
    list_of,
    listed,
    optional_text,
)

blueprint = Routes("links", __name__, description="The links on an entry's page.")


class PlaceSchema(Schema):
    page = fields.String(metadata=about("The page or the style sheet that has the link."))
    line = fields.Integer(allow_none=True, metadata=about("In the source; null if script made it."))
    text = fields.String(metadata=about("The link's words, or its image's."))
    heading = fields.String(metadata=about("The heading above it, or the region that it is in."))


class LinkSchema(Schema):
    url = fields.String()
    text = fields.String()
    kind = fields.String(metadata={"enum": list(map(str, LinkKind))})
    internal = fields.Boolean()
    places = fields.List(fields.Nested(PlaceSchema))
    verdict = fields.String(metadata={"enum": list(map(str, Verdict))})
    http_status = fields.Integer(allow_none=True)
    error = optional_text("The server's, the page's or the network's own words.")
    reason = optional_text("A sentence for people.")
    code = optional_text("A stable name for the reason.")
    final_url = optional_text("Where it redirects to, if it does.")
    archive_url = fields.Function(
        export.archive_url,
        metadata={
            "type": ["string", "null"],
            "description": "For a dead link: the Wayback Machine.",
        },
    )
    ignored = fields.Boolean()
    checked_at = Time(allow_none=True)


class FilterArgs(Schema):
    verdict = fields.Enum(Verdict, by_value=True)
    internal = fields.Boolean()


class LinkListArgs(FilterArgs, ListArgs):
    pass


class LinkCheckSchema(Schema):
    count = Count("How many more links to check.", load_default=service.DEFAULT_COUNT)
    failed = fields.Boolean(
        load_default=False,
        metadata=about("Check the broken and the blocked again, instead of new ones."),
    )


class LinkChangeSchema(Schema):
    url = fields.String(required=True)
    ignored = fields.Boolean(required=True)


@blueprint.get("/entries/<int:entry_id>/links")
@blueprint.arguments(LinkListArgs, location="query")
@blueprint.response(200, list_of(LinkSchema))
def index(query: dict[str, Any], entry_id: int) -> Any:
    """List an entry's links

    Anchors come first, in page order. Reading checks nothing.
    """
    window = query.pop("window")
    items, total = service.find(
        entry_service.get(auth.user(), entry_id), service.Filter(**query), window
    )
    return listed(items, total)


@blueprint.get("/entries/<int:entry_id>/links.csv")
@blueprint.arguments(FilterArgs, location="query")
@blueprint.response(200, {"type": "string"}, content_type="text/csv")
def download(query: dict[str, Any], entry_id: int) -> Any:
    """Download an entry's links as CSV"""
    entry = entry_service.get(auth.user(), entry_id)
    return attachment(f"links-{entry_id}", service.as_csv(entry, service.Filter(**query)))


@blueprint.patch("/entries/<int:entry_id>/links")
@blueprint.arguments(LinkChangeSchema)
@blueprint.response(200, LinkSchema)
def change(body: dict[str, Any], entry_id: int) -> Any:
    """Ignore a link, or stop ignoring it

    An ignored link counts as skipped and is not asked for, in later checks too.
    """
    return service.set_ignored(auth.user(), entry_id, **body)


@blueprint.post("/entries/<int:entry_id>/link-checks")
@blueprint.arguments(LinkCheckSchema, required=False)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, EntrySchema)
@blueprint.alt_response(202, schema=EntrySchema, success=True)
def check(body: dict[str, Any], query: dict[str, Any], entry_id: int) -> Any:
    """Check the next links"""
    if body["failed"]:
        service.check_failed(auth.user(), entry_id)
    else:
        service.check_more(auth.user(), entry_id, body["count"])
    return entry_response(entry_id, query["wait"])


@blueprint.delete("/entries/<int:entry_id>/link-checks")
@blueprint.response(200, EntrySchema)
def stop(entry_id: int) -> Any:
    """Stop checking links

    The verdicts so far are kept.
    """
    service.stop(auth.user(), entry_id)
    return entry_response(entry_id, 0)[0]
