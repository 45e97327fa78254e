"""Validation of an entry's fields, and the JSON of entries, snapshots and previews."""

from collections.abc import Sequence
from typing import Any

from marshmallow import Schema, fields

from entries import signals, tags
from extract.text import tidy
from models import EmbedKind, Entry, Preview, Quality, Refusal, Render, Snapshot, Status
from web import addresses
from web.schemas import BoundedList, Count, ErrorSchema, Time, about, optional_text

MAX_LENGTHS = {"title": 1000, "description": 4000}


def clean_text(name: str, value: object, max_length: int) -> str | None:
    """One printable line within the limit, or None if it is blank."""
    text = " ".join(str(value or "").split())
    if len(text) > max_length:
        message = f"The {name} has {len(text):,} characters; the limit is {max_length:,}."
        raise Refusal("text_too_long", message)
    printable = tidy(text, max_length)
    if text and not printable:
        raise Refusal("invalid_input", f"The {name} has no printable character.")
    return printable or None


class Tags(BoundedList[str]):
    def __init__(self, **options: Any) -> None:
        super().__init__(fields.String(), **options)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return tags.clean(map(str, super()._deserialize(value, attr, data, **kwargs)))


class OwnText(fields.String):
    """The user's own title or description. Blank or null means the page's."""

    def __init__(self, description: str) -> None:
        super().__init__(allow_none=True, metadata=about(description))

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        name, text = str(self.name), super()._deserialize(value, attr, data, **kwargs)
        return clean_text(name, text, MAX_LENGTHS[name])


class RefreshSchema(Schema):
    check = Count("How many of the page's links to check in all; by default the first 10.")
    render = fields.Enum(Render, by_value=True)


class SubmissionSchema(RefreshSchema):
    url = fields.String(required=True)
    tags = Tags()


class EntryChangeSchema(Schema):
    tags = Tags(metadata=about("These replace its tags."))
    title = OwnText("Your own, which no fetch changes. Null follows the page.")
    description = OwnText("Likewise.")
    render = fields.Enum(Render, by_value=True, metadata=about("For its next fetch."))


class ImageSchema(Schema):
    url = fields.String(metadata=about("Our copy."))
    source = fields.String()
    width = fields.Integer()
    height = fields.Integer()


class EmbedSchema(Schema):
    kind = fields.Enum(EmbedKind, by_value=True, required=True)
    url = fields.String(required=True, metadata=about("Always https. Sandbox an iframe."))
    width = fields.Integer(allow_none=True)
    height = fields.Integer(allow_none=True)


class PreviewSchema(Schema):
    title = optional_text()
    description = optional_text()
    image = optional_text("The leading image's address at the source.")
    site_name = optional_text()
    author = optional_text()
    published = optional_text("An ISO 8601 date, or date and time.")
    language = optional_text()
    quality = fields.Enum(Quality, by_value=True)
    images = fields.List(fields.Nested(ImageSchema))
    icon = optional_text("Our copy.")
    embed = fields.Nested(EmbedSchema, allow_none=True)
    screenshot = optional_text("The address of a picture of the page, if one was asked for.")
    final_url = optional_text("The page's address after redirects.")
    content_type = optional_text("Its media type, such as text/html.")


class AuditSchema(Schema):
    html_version = fields.String()
    title = optional_text()
    headings = fields.Dict(fields.String(), fields.Integer())
    login_form = fields.Boolean()
    internal_links = fields.Integer()
    external_links = fields.Integer()


class LinkTotalsSchema(Schema):
    total = fields.Integer()
    checked = fields.Integer()
    ok = fields.Integer()
    broken = fields.Integer()
    blocked = fields.Integer()
    skipped = fields.Integer()
    running = fields.Boolean()
    waiting = fields.Integer(metadata=about("Asked for, and not yet checked."))
    limited = fields.Boolean(metadata=about("The plan's quota cut the check short."))


class SnapshotSchema(Schema):
    id = fields.Integer()
    url = fields.String()
    final_url = optional_text()
    status = fields.Enum(Status, by_value=True)
    failure = fields.Nested(ErrorSchema, allow_none=True)
    fetched_at = Time(allow_none=True)
    preview = fields.Nested(PreviewSchema, allow_none=True)
    audit = fields.Nested(AuditSchema, allow_none=True)
    rendered = fields.Boolean()
    notices = fields.List(fields.String())


class EntrySchema(SnapshotSchema):
    submitted_at = Time()
    deleted_at = Time(allow_none=True)
    title = optional_text("Your own, typed or imported, or else the page's.")
    description = optional_text("Likewise.")
    render = fields.Enum(Render, by_value=True)
    tags = fields.List(fields.String())
    links = fields.Nested(LinkTotalsSchema)


def show_preview(preview: Preview, snapshot: Snapshot | None = None) -> dict[str, Any]:
    copies, icon = (snapshot.images, snapshot.icon) if snapshot else ((), None)
    screenshot = snapshot and snapshot.screenshot
    return _attributes(preview, *Preview.__slots__) | {
        "images": [
            _attributes(copy, "source", "width", "height") | {"url": addresses.image_url(copy)}
            for copy in copies
        ],
        "icon": addresses.image_url(icon) if icon else None,
        "screenshot": addresses.image_url(screenshot) if screenshot else None,
        "final_url": snapshot and snapshot.final_url,
        "content_type": snapshot and snapshot.content_type,
    }


def show_snapshot(snapshot: Snapshot) -> dict[str, Any]:
    return _attributes(snapshot, "id", "url", "status", "failure") | _findings(snapshot)


def show_entries(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    own = (
        "id",
        "url",
        "status",
        "failure",
        "submitted_at",
        "deleted_at",
        "title",
        "description",
        "render",
        "tags",
    )
    answers = signals.serializing.send([entry.id for entry in entries])
    added = {name: by_id for _, answer in answers for name, by_id in answer.items()}
    return [
        _attributes(entry, *own)
        | _findings(entry.snapshot)
        | {name: by_id[entry.id] for name, by_id in added.items()}
        for entry in entries
    ]


def show_entry(entry: Entry) -> dict[str, Any]:
    return show_entries([entry])[0]


def _findings(snapshot: Snapshot | None) -> dict[str, Any]:
    if snapshot is None:
        nothing = dict.fromkeys(("final_url", "fetched_at", "preview", "audit"))
        return nothing | {"rendered": False, "notices": []}
    preview = show_preview(snapshot.preview, snapshot) if snapshot.preview else None
    found = _attributes(snapshot, "final_url", "fetched_at", "audit", "rendered", "notices")
    return found | {"preview": preview}


def _attributes(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
