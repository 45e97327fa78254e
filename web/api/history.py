"""Listing entries."""

from typing import Any

from store import history
from web import auth
from web.api.entry_shapes import EntrySchema, show_entries
from web.api.shapes import ListArgs, Routes, list_of

blueprint = Routes("history", __name__, description="Find and manage your entries.")


@blueprint.get("/entries")
@blueprint.arguments(ListArgs, location="query")
@blueprint.response(200, list_of(EntrySchema))
def index(query: dict[str, Any]) -> Any:
    """List entries, newest first"""
    found, total = history.page(auth.user().id, query["window"])
    return {"items": show_entries(found), "total": total}
