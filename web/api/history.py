"""Finding, changing and deleting entries."""

from typing import Any

from marshmallow import Schema, fields

from actions import entries, history
from models import Render
from store import history as stored
from store import timeline
from web import auth, filters
from web.api.entry_shapes import (
    EntrySchema,
    SnapshotSchema,
    show_entries,
    show_entry,
    show_snapshot,
)
from web.api.shapes import ListArgs, Routes, about, list_of, optional_text

blueprint = Routes("history", __name__, description="Find and manage your entries.")


class EntryListArgs(filters.FilterSchema, ListArgs):
    pass


class EntryChangeSchema(Schema):
    tags = fields.List(fields.String(), metadata=about("These replace its tags."))
    title = optional_text("Your own, which no fetch changes. Null follows the page.")
    description = optional_text("Likewise.")
    render = fields.Enum(Render, by_value=True, metadata=about("For its next fetch."))


@blueprint.get("/entries")
@blueprint.arguments(EntryListArgs, location="query")
@blueprint.response(200, list_of(EntrySchema))
def index(query: dict[str, Any]) -> Any:
    """List or search entries, newest first"""
    found, total = stored.page(auth.user().id, filters.of(query), query["window"])
    return {"items": show_entries(found), "total": total}


@blueprint.patch("/entries/<int:entry_id>")
@blueprint.arguments(EntryChangeSchema)
@blueprint.response(200, EntrySchema)
def change(body: dict[str, Any], entry_id: int) -> Any:
    """Change an entry"""
    return show_entry(history.change(auth.user(), entry_id, **body))


@blueprint.delete("/entries/<int:entry_id>")
@blueprint.response(200, EntrySchema)
def delete(entry_id: int) -> Any:
    """Delete an entry

    It can be restored, and its short URLs keep working. A bulk `purge` removes it for good.
    """
    history.delete(auth.user(), history.chosen(auth.user(), [entry_id]))
    return show_entry(entries.get(auth.user(), entry_id))


@blueprint.post("/entries/<int:entry_id>/restore")
@blueprint.response(200, EntrySchema)
def restore(entry_id: int) -> Any:
    """Restore a deleted entry"""
    history.restore(auth.user(), history.chosen(auth.user(), [entry_id]))
    return show_entry(entries.get(auth.user(), entry_id))


@blueprint.get("/entries/<int:entry_id>/snapshots")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(SnapshotSchema))
def snapshots(query: dict[str, Any], entry_id: int) -> Any:
    """List what each fetch of an entry found, newest first"""
    entry = entries.get(auth.user(), entry_id)
    found, total = timeline.distinct_snapshots(entry.id, query["window"])
    return {"items": [show_snapshot(snapshot) for snapshot in found], "total": total}
