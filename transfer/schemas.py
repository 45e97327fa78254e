"""The options of an import and an export, for the page and the API, and an import's report."""

import json
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate
from webargs.fields import DelimitedList

from entries import filters
from entries.api.entries import RowErrorSchema
from transfer import files, headings, report
from transfer.values import DATE_ORDERS
from web.downloads import CONTENT_TYPES
from web.schemas import LONGEST_WAIT, about


class ExportArgs(filters.FilterSchema):
    format = fields.String(
        load_default="json", validate=validate.OneOf([*CONTENT_TYPES, "archive"])
    )
    ids = fields.List(
        DelimitedList(fields.Integer()),
        metadata=about("Instead of filters, with commas between."),
    )


class ColumnChoices(fields.String):
    """A JSON object with the field that each heading fills, or null to ignore it."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        try:
            chosen = json.loads(value)
        except (ValueError, RecursionError):
            chosen = None
        if not isinstance(chosen, dict):
            raise ValidationError('Give a JSON object, such as {"Website": "url", "Code": null}.')
        if any(field not in (None, *headings.FIELDS) for field in chosen.values()):
            raise ValidationError(f"A column fills null or one of: {', '.join(headings.FIELDS)}.")
        return chosen


class ImportArgs(Schema):
    dry_run = fields.Boolean(load_default=False, truthy={*fields.Boolean.truthy, ""})
    encoding = fields.String(
        validate=validate.OneOf(list(files.ENCODINGS)),
        metadata=about("For a file without a byte-order mark; UTF-8 by default."),
    )
    dates = fields.String(
        allow_none=True,
        validate=validate.OneOf(DATE_ORDERS),
        metadata=about("How to read 01/02/2024, if no date in the file tells."),
    )
    folders = fields.Boolean(metadata=about("Turn a bookmark's folders into tags."))
    columns = ColumnChoices(
        metadata=about(
            "A JSON object like the answer's `columns`, with those to change. Without a header "
            f"they are `Column 1` and so on. The fields: {', '.join(headings.FIELDS)}."
        )
    )


class ApiImportArgs(ImportArgs):
    wait = fields.Float(
        validate=validate.Range(min=0),
        metadata=about(
            f"Run as a job, and wait so many seconds for it; {LONGEST_WAIT} at most. "
            "Without it, the request lasts as long as the import."
        ),
    )


class ProgressSchema(Schema):
    step = fields.String(metadata=about("Reading, Checking or Saving."))
    done = fields.Integer()
    total = fields.Integer(allow_none=True)


class ImportReportSchema(Schema):
    id = fields.Integer(metadata=about("Only of an import that runs as a job."))
    running = fields.Boolean(metadata=about("While true, there is progress and no report yet."))
    progress = fields.Nested(ProgressSchema, allow_none=True)
    dry_run = fields.Boolean()
    imported = fields.Integer(metadata=about("Rows that add an entry or a short URL."))
    updated = fields.Integer(metadata=about("Rows that only add tags or texts to an entry."))
    skipped = fields.Integer(metadata=about("Rows that are there already."))
    failed = fields.Integer(metadata=about("Rows left out for an error."))
    entries = fields.Integer(metadata=about("New entries."))
    short_urls = fields.Integer(metadata=about("New short URLs."))
    added = fields.Dict(
        fields.String(), fields.Integer(), metadata=about("What an archive adds, by kind.")
    )
    errors = fields.List(
        fields.Nested(RowErrorSchema),
        metadata=about(f"The first {report.MAX_ERRORS:,}."),
    )
    columns = fields.Dict(
        fields.String(),
        fields.String(allow_none=True),
        metadata=about("The field that each column fills, or null if it is ignored."),
    )
    missing_domains = fields.Dict(
        fields.String(),
        fields.Integer(),
        metadata=about("The file's short domains that are not here, with their numbers of codes."),
    )
    first_rows = fields.List(fields.Dict(), metadata=about("As the file has them, by heading."))
    notices = fields.List(fields.String(), metadata=about("What was cut, left out or is missing."))
