"""Statistics and clicks as the API takes and gives them."""

import time
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

from models import BOT, DAY, PERSON, PREVIEW, SCANNER
from runtime import cpu
from shorturls.schemas import DomainName
from stats.service import PostedClick
from stats.tallies import DIMENSIONS
from web import days
from web.schemas import BoundedList, ListArgs, Time, about

MAX_POSTED = 10_000
MAX_ID_LENGTH = 200
MAX_REPORTED_CODES = 1000
EARLIEST_CLICK = datetime(1980, 1, 1, tzinfo=UTC).timestamp()  # Before, some zones were odder.
MAX_CLOCK_SKEW = DAY
VISITORS = "People, once a day for each short URL. Null for days before they were counted."


class Zone(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        # An unescaped "Etc/GMT+8" arrives with a space.
        return days.zone(super()._deserialize(value, attr, data, **kwargs).replace(" ", "+"))

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> Any:
        return value.key


class PeriodArgs(Schema):
    first = fields.Date(data_key="from", load_default=None, metadata=about("The first day."))
    last = fields.Date(data_key="to", load_default=None, metadata=about("The last day."))
    tz = Zone(
        load_default=lambda: days.zone("UTC"), metadata=about("An IANA time zone; by default UTC.")
    )


class CampaignArgs(PeriodArgs):
    utm_campaign = fields.String(metadata=about("Only clicks with this value."))


class FilterArgs(Schema):
    tag = fields.String(metadata=about("Only short URLs with this tag."))
    domain = DomainName("Only short URLs on this domain; `default` for the default one.")


class StatsArgs(CampaignArgs):
    top = fields.Integer(
        load_default=100,
        validate=validate.Range(1, 10_000),
        metadata=about("The most values in each ranked list."),
    )


class OverallArgs(StatsArgs, FilterArgs, ListArgs):
    limit = fields.Integer(load_default=1000, validate=validate.Range(1, 1000))


class ClickArgs(CampaignArgs, ListArgs):
    format = fields.String(
        load_default="json",
        validate=validate.OneOf(("json", "csv")),
        metadata=about("CSV has every click of the range, oldest first."),
    )


class OverallClickArgs(ClickArgs, FilterArgs):
    pass


class NewReportSchema(Schema):
    tag = fields.String(allow_none=True, metadata=about("Give this or `codes`."))
    codes = BoundedList(
        fields.String(),
        MAX_REPORTED_CODES,
        metadata=about("Each is a code on `domain`, or written as `brand.example/sale`."),
    )
    domain = DomainName("The domain of these codes; null for the default.", load_only=True)
    title = fields.String(allow_none=True, validate=validate.Length(max=200))
    first = fields.Date(data_key="from", allow_none=True, metadata=about("The first day."))
    last = fields.Date(data_key="to", allow_none=True, metadata=about("The last day."))
    zone = Zone(
        data_key="tz",
        load_default=lambda: days.zone("UTC"),
        metadata=about("An IANA time zone; by default UTC."),
    )


class ReportSchema(NewReportSchema):
    id = fields.Integer()
    url = fields.String(allow_none=True, metadata=about("Null for a workspace's viewer."))
    created_at = Time()


class RankSchema(Schema):
    value = fields.String()
    clicks = fields.Integer()


class DayOfClicksSchema(Schema):
    date = fields.Date()
    clicks = fields.Integer()


class DaySchema(DayOfClicksSchema):
    unique = fields.Integer()
    bots = fields.Integer()
    previews = fields.Integer()
    scanners = fields.Integer()
    visitors = fields.Integer(allow_none=True, metadata=about(VISITORS))


class LeaderSchema(Schema):
    code = fields.String()
    domain = DomainName()
    clicks = fields.Integer()


class FiguresSchema(Schema):
    first = fields.Date(data_key="from")
    last = fields.Date(data_key="to")
    clicks = fields.Integer(metadata=about("People."))
    unique = fields.Integer()
    bots = fields.Integer()
    previews = fields.Integer()
    scanners = fields.Integer()
    visitors = fields.Integer(allow_none=True, metadata=about(VISITORS))


class TotalsSchema(FiguresSchema):
    tz = fields.String()
    clicks = fields.Integer(metadata=about("People, and any imported total."))
    imported = fields.Integer(metadata=about("The part of `clicks` that has no dates."))
    previous = fields.Nested(
        FiguresSchema, allow_none=True, metadata=about("As many days before. Null without `from`.")
    )
    top = fields.List(fields.Nested(LeaderSchema), metadata=about("Most clicked in the period."))
    notices = fields.List(fields.String(), metadata=about("What the figures lack, and why."))
    days = fields.List(fields.Nested(DaySchema))


StatsSchema = TotalsSchema.from_dict(
    {dimension: fields.List(fields.Nested(RankSchema)) for dimension in DIMENSIONS}, name="Stats"
)


class WeekSchema(Schema):
    code = fields.String()
    domain = DomainName()
    short_url = fields.String()
    url = fields.String()
    clicks = fields.Integer(metadata=about("Of all time."))
    days = fields.List(fields.Nested(DayOfClicksSchema))


OverallSchema = StatsSchema.from_dict(
    {
        "short_urls": fields.List(fields.Nested(WeekSchema), metadata=about("Newest first.")),
        "total": fields.Integer(metadata=about("How many short URLs there are.")),
    },
    name="OverallStats",
)


class ClickSchema(Schema):
    at = Time()
    code = fields.String()
    domain = DomainName()
    kind = fields.String(validate=validate.OneOf((PERSON, BOT, PREVIEW, SCANNER)))
    unique = fields.Boolean()
    ip = fields.String(allow_none=True, metadata=about("Truncated, unless set otherwise."))
    country = fields.String(allow_none=True)
    city = fields.String(allow_none=True)
    user_agent = fields.String(allow_none=True)
    browser = fields.String(allow_none=True)
    os = fields.String(allow_none=True)
    device = fields.String(allow_none=True)
    referrer = fields.String(allow_none=True)
    utm_source = fields.String(allow_none=True)
    utm_medium = fields.String(allow_none=True)
    utm_campaign = fields.String(allow_none=True)
    utm_content = fields.String(allow_none=True)
    utm_term = fields.String(allow_none=True)
    target = fields.String(allow_none=True, metadata=about("Without the visitor's own query."))
    reason = fields.String(allow_none=True, metadata=about("A scanner's signals."))


class ClickId(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        text = str(value) if type(value) is int else value
        if not (isinstance(text, str) and text.isprintable() and 0 < len(text) <= MAX_ID_LENGTH):
            raise ValidationError(f"Give a whole number, or 1 to {MAX_ID_LENGTH} characters.")
        return text


def _plausible(at: float) -> None:
    if not EARLIEST_CLICK <= at <= time.time() + MAX_CLOCK_SKEW:
        raise ValidationError("The time must be from 1980 to a day from now.")


def _address(text: str) -> None:
    try:
        ip_address(text or "::")
    except ValueError:
        raise ValidationError("This is not an IP address.") from None


class PostedClickSchema(Schema):
    id = ClickId(allow_none=True, metadata=about("A click whose id is known is ignored."))
    at = Time(load_default=time.time, validate=_plausible)
    ip = fields.String(allow_none=True, validate=_address)
    user_agent = fields.String(allow_none=True, metadata=about("Without one, it is a person's."))
    referrer = fields.String(allow_none=True)
    query = fields.String(allow_none=True, metadata=about("The query string, for UTM values."))

    @post_load
    def _posted(self, click: dict[str, Any], **_: Any) -> PostedClick:
        return PostedClick(**click)


class PostedClicks(BoundedList[PostedClick]):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if isinstance(value, list) and len(value) > MAX_POSTED:
            raise ValidationError(f"Post at most {MAX_POSTED:,} clicks at a time.")
        return cpu.run(super()._deserialize, value, attr, data, **kwargs)


class PostingSchema(Schema):
    clicks = PostedClicks(fields.Nested(PostedClickSchema), required=True)


class PostedSchema(Schema):
    added = fields.Integer()
    ignored = fields.Integer(metadata=about("Those whose id was known."))
