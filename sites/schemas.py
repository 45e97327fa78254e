"""Validation of a site's options for the form and the API, and the JSON of answers."""

import re
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_dump, post_load, validate

from accounts import auth, permissions
from models import DAY, Render
from monitors.schemas import ChannelsSchema
from probe import linear_regex
from probe.audit.kinds import ADVICE, KINDS
from probe.results import MAX_PAGES
from probe.scope import HEADER_NAME
from sites.records import AuditStatus, State
from web.schemas import BoundedList, Time, about, optional_text

MOST_PAGES = 50_000

_HEADER_VALUE = re.compile(r"[!-~][ -~]{0,8191}")
_OUR_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")


class Headers(fields.Field[dict[str, str]]):
    """An object, or lines such as `Name: value`. No message repeats a value."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        lines = value.splitlines() if isinstance(value, str) else value
        if isinstance(lines, list) and all(isinstance(line, str) for line in lines):
            value = dict(line.strip().partition(":")[::2] for line in lines if line.strip())
        if not (isinstance(value, dict) and all(isinstance(it, str) for it in value.values())):
            raise ValidationError("Give names with their values, as text.")
        headers = {name.strip(): text.strip() for name, text in value.items()}
        if len(headers) > 20:
            raise ValidationError("Give 20 at most.")
        for name, text in headers.items():
            if not (HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(text)):
                raise ValidationError("Write each as Name: value, in plain ASCII on one line.")
            if name.lower() in _OUR_HEADERS:
                raise ValidationError(f"{name} cannot be set.")
        return headers


def _check_exclusion(pattern: str) -> None:
    if linear_regex.is_unsupported(pattern[:500]):
        raise ValidationError(
            "A regular expression here cannot look around, refer back or repeat over 1,000 times."
        )


class SiteChangeSchema(ChannelsSchema):
    class Meta:
        exclude = ("apprise_url",)

    url = fields.String(metadata=about("Where the audit starts. It cannot be changed later."))
    max_pages = fields.Integer(
        strict=True,
        validate=validate.Range(1, MOST_PAGES),
        metadata=about(f"{MAX_PAGES:,} by default.", title="Page limit"),
    )
    path = fields.String(
        allow_none=True,
        validate=validate.Length(max=1000),
        metadata=about("Only pages under it are read, such as `/docs/`."),
    )
    exclude = BoundedList(  # type: ignore[assignment]
        fields.String(validate=[validate.Length(1, 500), _check_exclusion]),
        most=100,
        metadata=about("Text, globs or regular expressions. What matches is not requested."),
    )
    internal_only = fields.Boolean()
    ignore_robots = fields.Boolean()
    render = fields.Enum(Render, by_value=True)
    headers = Headers(
        allow_none=True,
        metadata=about("Sent to the site's own origin only, and never shown.", type="object"),
    )
    muted = BoundedList(
        fields.String(validate=validate.OneOf(ADVICE)),
        most=100,
        metadata=about("The kinds of advice that are switched off."),
    )
    every = fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(60, 31 * DAY),
        metadata=about("Seconds between audits, or null for none.", title="Schedule"),
    )

    @post_load
    def _tidy(self, values: dict[str, Any], **_: Any) -> dict[str, Any]:
        if "path" in values:
            if "://" in (path := (values["path"] or "").strip()):
                raise ValidationError("Give only the path, such as /docs/.", "path")
            values["path"] = "/" + path.lstrip("/")
        if "headers" in values:
            values["headers"] = values["headers"] or {}
        return values


class NewSiteSchema(SiteChangeSchema):
    url = fields.String(required=True, metadata=about("Where the audit starts."))


class SiteAuditSchema(Schema):
    id = fields.Integer()
    running = fields.Boolean()
    status = fields.String(metadata={"enum": list(map(str, AuditStatus))})
    error = optional_text("Why it failed or was stopped.")
    limited = fields.Boolean(metadata=about("Whether the page limit left pages unread."))
    notices = fields.List(fields.String())
    started_at = Time()
    finished_at = Time(allow_none=True)
    pages = fields.Integer(metadata=about("How many were read."))
    links = fields.Integer(metadata=about("How many different ones were found."))
    checked = fields.Integer()
    problems = fields.Integer(metadata=about("Errors and advice, without the fixed and ignored."))
    errors = fields.Integer()
    advice = fields.Integer()
    unchecked = fields.Integer(metadata=about("What could not be checked."))
    new = fields.Integer(metadata=about("Errors that the last finished audit did not have."))
    fixed = fields.Integer(metadata=about("Errors that it had, and that are mended."))
    has_details = fields.Boolean(metadata=about("False once its pages and problems are dropped."))


class SiteSchema(Schema):
    id = fields.Integer()
    url = fields.String()
    max_pages = fields.Integer()
    path = fields.String()
    exclude = fields.List(fields.String())  # type: ignore[assignment]
    internal_only = fields.Boolean()
    ignore_robots = fields.Boolean()
    render = fields.String()
    has_headers = fields.Boolean()
    muted = fields.List(fields.String())
    every = fields.Integer(allow_none=True)
    next_audit_at = Time(allow_none=True)
    webhook_url = optional_text("Null for a viewer.")
    email = fields.Boolean()
    created_at = Time()
    audit = fields.Nested(SiteAuditSchema, allow_none=True, metadata=about("The latest."))

    @post_dump
    def _hide_secrets(self, site: dict[str, Any], **_: Any) -> dict[str, Any]:
        return site if permissions.may_change(auth.user()) else site | {"webhook_url": None}


class SiteProblemSchema(Schema):
    id = fields.Integer()
    kind = fields.String(metadata={"enum": list(KINDS)})
    severity = fields.String(metadata={"enum": ["error", "warning", "notice"]})
    url = fields.String(metadata=about("The link or page at fault; the site's if many pages are."))
    code = fields.String()
    reason = fields.String()
    fix = fields.String()
    state = fields.String(metadata={"enum": list(map(str, State))})
    rechecked = fields.Boolean(metadata=about("False if this audit could not check it again."))
    count = fields.Integer(metadata=about("How many places it has."))
    page_count = fields.Integer()
    places = fields.Raw(
        metadata=about(
            "Each has `page`, `line`, `text` and `heading`. A list gives up to 1,000.",
            type="array",
            items={"type": "object"},
        )
    )


class SitePageSchema(Schema):
    url = fields.String()
    verdict = fields.String()
    status = fields.Integer(allow_none=True)
    title = optional_text()
    depth = fields.Integer(allow_none=True, metadata=about("Clicks from the start page."))
    links_in = fields.Integer(allow_none=True, metadata=about("Known once the audit has ended."))
    links_out = fields.Integer(allow_none=True, metadata=about("Null if it was not read."))
    errors = fields.Integer()
    problems = fields.Integer()
    image = optional_text("Its card's picture.")
