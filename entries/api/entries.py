"""The API for one entry, for the history, and for bulk actions."""

from collections.abc import Sequence
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from accounts import auth, limits
from entries import bulk, filters, service
from entries.schemas import (
    EntryChangeSchema,
    EntrySchema,
    RefreshSchema,
    SnapshotSchema,
    SubmissionSchema,
    show_entries,
    show_entry,
    show_snapshot,
)
from web.schemas import (
    BoundedList,
    ErrorSchema,
    ListArgs,
    Routes,
    WaitArgs,
    about,
    list_of,
    listed,
)

entries_routes = Routes("entries", __name__, description="A URL in your history.")
history_routes = Routes("history", __name__, description="Find and manage your entries.")
bulk_routes = Routes("bulk", __name__, description="Many entries at once.")


class EntryListArgs(filters.FilterSchema, ListArgs):
    pass


def entry_response(entry_id: int, seconds: float) -> tuple[dict[str, Any], int]:
    """An entry once its work has ended (200), or as it is after `seconds` (202)."""
    shown = show_entry(service.wait_for_all_work(auth.user(), entry_id, seconds))
    return shown, 202 if shown["status"].running or shown["links"].running else 200


@entries_routes.post("/entries")
@limits.submissions
@entries_routes.arguments(SubmissionSchema)
@entries_routes.arguments(WaitArgs, location="query")
@entries_routes.response(200, EntrySchema)
@entries_routes.alt_response(202, schema=EntrySchema, success=True)
def submit(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Submit a URL

    The same URL again gives the same entry, and reuses a snapshot of the last ten minutes.
    """
    entry = service.submit(auth.user(), body.pop("url"), **body)
    return entry_response(entry.id, query["wait"])


@entries_routes.get("/entries/<int:entry_id>")
@entries_routes.arguments(WaitArgs, location="query")
@entries_routes.response(200, EntrySchema)
def read(query: dict[str, Any], entry_id: int) -> Any:
    """Read an entry"""
    service.show(auth.user(), entry_id)
    return entry_response(entry_id, query["wait"])[0]


@entries_routes.post("/entries/<int:entry_id>/refresh")
@limits.submissions
@entries_routes.arguments(RefreshSchema, required=False)
@entries_routes.arguments(WaitArgs, location="query")
@entries_routes.response(200, EntrySchema)
@entries_routes.alt_response(202, schema=EntrySchema, success=True)
def refresh(body: dict[str, Any], query: dict[str, Any], entry_id: int) -> Any:
    """Fetch an entry again

    If the fetch fails, the last good preview stays.
    """
    service.refresh(auth.user(), entry_id, **body)
    return entry_response(entry_id, query["wait"])


@history_routes.get("/entries")
@history_routes.arguments(EntryListArgs, location="query")
@history_routes.response(200, list_of(EntrySchema))
def index(query: dict[str, Any]) -> Any:
    """List or search entries, newest first"""
    found, total = service.find(auth.user(), filters.from_values(query), query["window"])
    return listed(show_entries(found), total)


@history_routes.patch("/entries/<int:entry_id>")
@history_routes.arguments(EntryChangeSchema)
@history_routes.response(200, EntrySchema)
def change(body: dict[str, Any], entry_id: int) -> Any:
    """Change an entry"""
    return show_entry(service.change(auth.user(), entry_id, **body))


@history_routes.delete("/entries/<int:entry_id>")
@history_routes.response(200, EntrySchema)
def delete(entry_id: int) -> Any:
    """Delete an entry

    It can be restored, and its short URLs keep working. A bulk `purge` removes it for good.
    """
    bulk.delete(auth.user(), bulk.select(auth.user(), [entry_id]))
    return show_entry(service.get(auth.user(), entry_id))


@history_routes.post("/entries/<int:entry_id>/restore")
@history_routes.response(200, EntrySchema)
def restore(entry_id: int) -> Any:
    """Restore a deleted entry"""
    bulk.restore(auth.user(), bulk.select(auth.user(), [entry_id]))
    return show_entry(service.get(auth.user(), entry_id))


@history_routes.get("/entries/<int:entry_id>/snapshots")
@history_routes.arguments(ListArgs, location="query")
@history_routes.response(200, list_of(SnapshotSchema))
def snapshots(query: dict[str, Any], entry_id: int) -> Any:
    """List what each fetch of an entry found, newest first"""
    entry = service.get(auth.user(), entry_id)
    found, total = service.snapshots_of(entry, query["window"])
    return listed([show_snapshot(snapshot) for snapshot in found], total)


class BulkSchema(Schema):
    action = fields.String(required=True, validate=validate.OneOf(["submit", *bulk.ACTIONS]))
    urls = BoundedList(fields.String(), metadata=about(f"{bulk.MAX_BATCH:,} at most."))
    ids = BoundedList(fields.Integer(strict=True))
    filter = fields.Nested(filters.FilterSchema, metadata=about("All that match."))
    tags = BoundedList(fields.String(), metadata=about("For submit, tag and untag."))

    @validates_schema(pass_original=True)
    def _one_selection(self, body: dict[str, Any], sent: dict[str, Any], **_: Any) -> None:
        given = body.keys() & {"urls", "ids", "filter"}
        if body["action"] == "submit" and given != {"urls"}:
            raise ValidationError("To submit, give urls, and neither ids nor filter.")
        if len(given) != 1:
            raise ValidationError("Give exactly one of ids, urls and filter.")
        # A script's unset variable must not come to mean every entry.
        for name, value in sent.get("filter", {}).items():
            if filters.is_blank(str(value)):
                raise ValidationError(f"{name} is blank. For all entries, send {{}}.", "filter")


class RowErrorSchema(ErrorSchema):
    row = fields.Integer(required=True, metadata=about("Counted from 1."))


class LeftOutSchema(Schema):
    reason = fields.String()
    count = fields.Integer()


class BulkResultSchema(Schema):
    total = fields.Integer(metadata=about("How many entries the action changed."))
    items = fields.List(fields.Nested(EntrySchema), metadata=about("Those submitted."))
    errors = fields.List(fields.Nested(RowErrorSchema), metadata=about("Refused URLs."))
    left_out = fields.List(fields.Nested(LeftOutSchema))


@bulk_routes.post("/entries/bulk")
@bulk_routes.arguments(BulkSchema)
@bulk_routes.arguments(WaitArgs, location="query")
@bulk_routes.response(200, BulkResultSchema)
@bulk_routes.alt_response(202, schema=BulkResultSchema, success=True)
def act(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Submit, refresh, delete, restore, purge, tag or untag many entries

    Fetches wait behind live work, check no links and leave out one-time URLs. A purge changes
    nothing, and answers 409, if one of the entries has a live short URL.
    """
    user, action, tags = auth.user(), body["action"], body.get("tags", ())
    if action == "submit":
        batch = bulk.submit_batch(user, body["urls"], tags)
        ended = bulk.wait_for_batch(batch.ids, query["wait"])
        items = show_entries(service.get_many(user, batch.ids))
        result = {"total": len(items), "items": items, "errors": batch.errors, "left_out": []}
    else:
        ids = _selected_ids(body)
        outcome = bulk.act(user, action, ids, tags)
        ended = action != "refresh" or bulk.wait_for_batch(ids, query["wait"])
        left_out = [{"reason": reason, "count": n} for reason, n in outcome.left_out.items()]
        result = {"total": outcome.changed, "items": [], "errors": [], "left_out": left_out}
    return result, 200 if ended else 202


def _selected_ids(body: dict[str, Any]) -> Sequence[int]:
    if "filter" in body:
        values = {"deleted": body["action"] == "restore"} | body["filter"]
        return bulk.select_matching(auth.user(), filters.from_values(values))
    if "urls" in body:
        return bulk.select_by_url(auth.user(), body["urls"])
    return bulk.select(auth.user(), body["ids"])
