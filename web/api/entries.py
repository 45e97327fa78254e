"""Submitting, reading and refreshing one entry."""

import time
from typing import Any

from marshmallow import Schema, fields

from actions import entries, links
from models import Render
from web import auth, limits
from web.api.entry_shapes import EntrySchema, show_entry
from web.api.shapes import Count, Routes, WaitArgs

blueprint = Routes("entries", __name__, description="A URL in your history.")


class RefreshSchema(Schema):
    check = Count("How many of the page's links to check in all; by default the first 10.")
    render = fields.Enum(Render, by_value=True)


class SubmissionSchema(RefreshSchema):
    url = fields.String(required=True)
    tags = fields.List(fields.String())


def settled(entry_id: int, seconds: float) -> tuple[dict[str, Any], int]:
    """An entry once its work has ended (200), or as it stands after `seconds` (202)."""
    deadline = time.monotonic() + seconds
    entries.wait_for_fetch(auth.user(), entry_id, seconds)
    links.wait(auth.user(), entry_id, deadline - time.monotonic())
    shown = show_entry(entries.get(auth.user(), entry_id))
    return shown, 202 if shown["status"].running or shown["links"].running else 200


@blueprint.post("/entries")
@limits.submissions
@blueprint.arguments(SubmissionSchema)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, EntrySchema)
@blueprint.alt_response(202, schema=EntrySchema, success=True)
def submit(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Submit a URL

    The same URL again gives the same entry, and reuses a snapshot of the last ten minutes.
    """
    entry = entries.submit(auth.user(), body.pop("url"), **body)
    return settled(entry.id, query["wait"])


@blueprint.get("/entries/<int:entry_id>")
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, EntrySchema)
def read(query: dict[str, Any], entry_id: int) -> Any:
    """Read an entry"""
    entries.show(auth.user(), entry_id)
    return settled(entry_id, query["wait"])[0]


@blueprint.post("/entries/<int:entry_id>/refresh")
@limits.submissions
@blueprint.arguments(RefreshSchema, required=False)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, EntrySchema)
@blueprint.alt_response(202, schema=EntrySchema, success=True)
def refresh(body: dict[str, Any], query: dict[str, Any], entry_id: int) -> Any:
    """Fetch an entry again

    If the fetch fails, the last good preview stays.
    """
    entries.refresh(auth.user(), entry_id, **body)
    return settled(entry_id, query["wait"])
