"""Validation of what other products' clients send, under their names and onto ours."""

from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from entries.schemas import EntryChangeSchema, Tags
from models import Refusal
from shorturls import codes
from shorturls.schemas import MAX_CLICK_LIMIT
from web import errors
from web.schemas import Time

MAX_PAGE_SIZE = 10_000
ORDERS = {
    "dateCreated": "created_at",
    "shortCode": "code",
    "longUrl": "url",
    "title": "title",
    "visits": "requests",
    "nonBotVisits": "clicks",
}


class InvalidFields(Refusal):
    def __init__(self, problems: dict[str, Any]) -> None:
        super().__init__("invalid_input", errors.summarize({"given": problems}))
        self.names = list(problems)[: errors.MAX_PROBLEMS]


def load(schema: Schema, given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(schema.load(given))
    except ValidationError as error:
        raise InvalidFields(error.messages_dict) from None


def title(typed: str | None) -> str | None:
    return load(EntryChangeSchema(), {"title": typed})["title"] or None


def _only(value: object, reason: str) -> validate.Equal:
    return validate.Equal(value, error=reason)


def _mode(key: str) -> fields.Boolean:
    message: dict[str, Any] = {"invalid": "Give all or any."}
    return fields.Boolean(truthy={"all"}, falsy={"any"}, data_key=key, error_messages=message)


class Strict(Schema):
    """Shlink's names. What is not declared is refused, so that no option is ignored."""

    error_messages = {"unknown": "Linkloupe does not support this option."}  # noqa: RUF012


class DomainArgs(Strict):
    domain = fields.String(allow_none=True)


class ShortUrlChange(DomainArgs):
    url = fields.String(data_key="longUrl")
    title = fields.String(allow_none=True)
    tags = Tags()
    starts_at = Time(data_key="validSince", allow_none=True)
    expires_at = Time(data_key="validUntil", allow_none=True)
    max_clicks = fields.Integer(
        data_key="maxVisits", allow_none=True, validate=validate.Range(1, MAX_CLICK_LIMIT)
    )
    crawlable = fields.Boolean()
    validateUrl = fields.Boolean(validate=_only(False, "A target is checked only afterwards."))
    forwardQuery = fields.Boolean(validate=_only(True, "A visitor's query is always forwarded."))


class NewShortUrl(ShortUrlChange):
    url = fields.String(data_key="longUrl", required=True)
    code = fields.String(data_key="customSlug")
    findIfExists = fields.Boolean()
    shortCodeLength = fields.Integer(
        validate=_only(codes.RANDOM_LENGTH, "Random codes have {other} characters.")
    )


class PageArgs(Strict):
    page = fields.Integer(load_default=1, validate=validate.Range(1, 10**9))
    itemsPerPage = fields.Integer(validate=validate.Range(-1, MAX_PAGE_SIZE))


class PeriodArgs(PageArgs, DomainArgs):
    since = Time(data_key="startDate")
    until = Time(data_key="endDate")


class VisitArgs(PeriodArgs):
    people_only = fields.Boolean(data_key="excludeBots")


class ListArgs(PeriodArgs):
    q = fields.String(data_key="searchTerm")
    tags = Tags(data_key="tags[]")
    all_tags = _mode("tagsMode")
    excluded_tags = Tags(data_key="excludeTags[]")
    all_excluded_tags = _mode("excludeTagsMode")
    without_used_up = fields.Boolean(data_key="excludeMaxVisitsReached")
    without_expired = fields.Boolean(data_key="excludePastValidUntil")
    orderBy = fields.String(
        load_default="dateCreated-DESC",
        validate=validate.OneOf([f"{name}-{way}" for name in ORDERS for way in ("ASC", "DESC")]),
    )


class TagArgs(PageArgs):
    searchTerm = fields.String(load_default="")
