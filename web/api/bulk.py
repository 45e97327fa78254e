"""One action on many entries."""

from collections.abc import Sequence
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from actions import batches, history
from store import entries, search
from store import history as stored
from web import auth, filters
from web.api.entry_shapes import EntrySchema, show_entries
from web.api.shapes import ErrorSchema, Routes, WaitArgs, about

blueprint = Routes("bulk", __name__, description="Many entries at once.")


class BulkSchema(Schema):
    action = fields.String(required=True, validate=validate.OneOf(["submit", *history.ACTIONS]))
    urls = fields.List(fields.String(), metadata=about(f"{batches.MOST:,} at most."))
    ids = fields.List(fields.Integer(strict=True))
    filter = fields.Nested(filters.FilterSchema, metadata=about("All that match."))
    tags = fields.List(fields.String(), metadata=about("For submit, tag and untag."))

    @validates_schema(pass_original=True)
    def _one_selection(self, body: dict[str, Any], sent: dict[str, Any], **_: Any) -> None:
        given = body.keys() & {"urls", "ids", "filter"}
        if body["action"] == "submit" and given != {"urls"}:
            raise ValidationError("To submit, give urls, and neither ids nor filter.")
        if len(given) != 1:
            raise ValidationError("Give exactly one of ids, urls and filter.")
        # A script's unset variable must not come to mean every entry.
        for name, value in sent.get("filter", {}).items():
            if not search.terms(str(value)):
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


@blueprint.post("/entries/bulk")
@blueprint.arguments(BulkSchema)
@blueprint.arguments(WaitArgs, location="query")
@blueprint.response(200, BulkResultSchema)
@blueprint.alt_response(202, schema=BulkResultSchema, success=True)
def act(body: dict[str, Any], query: dict[str, Any]) -> Any:
    """Submit, refresh, delete, restore, purge, tag or untag many entries

    Fetches wait behind live work, check no links and leave out one-time URLs. A purge changes
    nothing, and answers 409, if one of the entries has a live short URL.
    """
    user, action, tags = auth.user(), body["action"], body.get("tags", ())
    if action == "submit":
        batch = batches.submit(user, body["urls"], tags)
        ended = batches.wait(user, batch.ids, query["wait"])
        items = show_entries(entries.by_ids(user.id, batch.ids))
        result = {"total": len(items), "items": items, "errors": batch.errors, "left_out": []}
    else:
        ids = _selection(body)
        outcome = history.act(user, action, ids, tags)
        ended = action != "refresh" or batches.wait(user, ids, query["wait"])
        left_out = [{"reason": reason, "count": n} for reason, n in outcome.left_out.items()]
        result = {"total": outcome.changed, "items": [], "errors": [], "left_out": left_out}
    return result, 200 if ended else 202


def _selection(body: dict[str, Any]) -> Sequence[int]:
    if "filter" in body:
        wanted = {"deleted": body["action"] == "restore"} | body["filter"]
        return stored.all_ids(auth.user().id, filters.of(wanted))
    if "urls" in body:
        return history.chosen_by_url(auth.user(), body["urls"])
    return history.chosen(auth.user(), body["ids"])
