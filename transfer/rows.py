"""Converting a file's rows to entries and short URLs, and back."""

import base64
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote

from marshmallow import ValidationError, fields

import urls
from entries import tags
from entries.schemas import MAX_LENGTHS
from extract.text import tidy
from models import Entry, Refusal, Render, ShortUrl, Status
from probe.addresses import acts_when_opened
from shorturls import qr_codes, targets
from shorturls.schemas import OptionsSchema
from transfer import headings, routing_cells, values
from transfer.values import DateOrder, bad_value
from web.schemas import Time

Cells = dict[str, Any]  # A row's values as the file has them, by field. Tags are a list of cells.
NumberedCells = tuple[int, Cells]

MAX_CUSTOM_LINKS = 20
TOO_MANY_TAGS = f"An entry has at most {tags.MAX_COUNT} tags, so the rest are left out."
DISABLED_STATUSES = ("deleted", "disabled", "inactive", "blocked", "banned")
# Exported from the last fetch, and ignored by an import.
PREVIEW_FIELDS = ("quality", "image", "site_name", "author", "published", "language")

_SCHEMA = OptionsSchema()
# A field added to the schema is imported and exported with no change in this package.
OPTIONS = _SCHEMA.fields
DEFAULTS = {field.name: field.default for field in dataclasses.fields(ShortUrl)}
DATE_FIELDS = (
    *("submitted_at", "created_at", "deleted_at"),
    *(name for name, field in OPTIONS.items() if isinstance(field, Time)),
)

_SHORT_URL = re.compile(r"(?:\w+://)?([^/\s]*)/([^?#]*?)/?(?:[?#].*)?")
_AROUND_ADDRESS = re.compile(r"^(?:https?://)?(?:www\.)?|/$")

Notices = dict[str, str]  # What was left out of a row or changed in it, with the value at fault.


@dataclass(slots=True)
class Item:
    """An entry with its short URLs: what every format is read into and written from.

    In an item that was read from a file, ids are 0, and so are dates that the file lacks.
    A short URL's domain is as the file has it, until the import places it.
    """

    entry: Entry
    short_urls: list[ShortUrl]
    cards: dict[str, dict[str, Any]]  # By label, as `CardSchema` takes them; images are bytes.
    notices: Notices = dataclasses.field(default_factory=dict)


def too_many(most: int, what: str) -> Refusal:
    return Refusal("too_many_rows", f"The limit is {most:,} {what}. Split the file.", 413)


def unreadable(message: str) -> Refusal:
    return Refusal("unreadable_file", message)


def rename_keys(item: dict[str, object]) -> dict[str, object]:
    """Return the values of one of our JSON's short URLs under our field names."""
    return {field: item[heading] for field, heading in _named(tuple(item)).items()}


_named = lru_cache(maxsize=16)(headings.named)


def read(cells: Cells, order: DateOrder | None) -> Item:
    """Read a row, or raise a Refusal that says what is wrong with it."""
    if fault := cells.get("fault"):
        raise bad_value(fault)
    if not (address := values.text(cells.get("url"), "URL")):
        raise bad_value("This row has no URL.")
    # Only a short URL leads off the web. Our exports mark the entry that it leaves as unfetched.
    unfetched = str(cells.get("fetch")).lower() == "false"
    url = _url(address, targets.normalise if unfetched or any(_codes(cells)) else urls.accept)
    short_urls = []
    cards: dict[str, dict[str, Any]] = {}
    notices: Notices = {}
    for code, domain, own_cells in _codes(cells):
        card = _card(own_cells.get("card"), notices)
        short_urls.append(
            _short_url(code, domain, url, own_cells, order, notices, card is not None)
        )
        if card is not None:
            cards.setdefault(short_urls[-1].label, card)
    entry = _entry(url, cells, order, short_urls, notices)
    return Item(entry, short_urls, cards, notices)


def entry_cells(entry: Entry) -> Cells:
    """Return an entry's values as exports write them, in the order of the JSON format."""
    preview = entry.snapshot.preview if entry.snapshot else None
    return {
        "url": entry.url,
        "title": entry.title,
        "description": entry.description,
        "title_from_page": bool(entry.title and not entry.own_title),
        "description_from_page": bool(entry.description and not entry.own_description),
        "tags": entry.tags,
        "submitted_at": values.iso(entry.submitted_at),
        "deleted_at": values.iso(entry.deleted_at),
        "render": entry.render.value,
        "status": entry.status.value,
        **({name: getattr(preview, name) for name in PREVIEW_FIELDS} if preview else {}),
        "fetch": not entry.one_time,
    }


def short_url_cells(short_url: ShortUrl) -> Cells:
    """Return a short URL's values as exports write them. A ban is written as `disabled`."""
    cells: Cells = {
        "code": short_url.code,
        "domain": short_url.domain,
        "created_at": values.iso(short_url.created_at),
        "clicks": short_url.clicks,
        "short_url_tags": short_url.tags,
    }
    for name in OPTIONS:
        value = getattr(short_url, name)
        cells[name] = values.iso(value) if name in DATE_FIELDS else value
    cells["rules"] = [rule.as_json() for rule in short_url.rules] or None
    cells["has_password"] = short_url.password_hash is not None
    return cells | {"disabled": short_url.disabled or short_url.banned}


def _entry(
    url: str, cells: Cells, order: DateOrder | None, short_urls: list[ShortUrl], notices: Notices
) -> Entry:
    if not values.absent(cells.get("note")):  # It is the user's own, so it outranks a description.
        cells = cells | {"description": cells["note"], "description_from_page": False}
    if _bare(cells.get("title")) in (_bare(url), _bare(cells["url"])):  # It stands in for none.
        cells = cells | {"title": None}
    title, own_title = _entry_text(cells, "title", notices)
    description, own_description = _entry_text(cells, "description", notices)
    fetch = values.flag(cells.get("fetch"), "fetch", default=True)
    one_time = not fetch or any(short_url.one_time for short_url in short_urls)
    one_time = one_time or (not short_urls and _left_unfetched(url, cells, notices))
    submitted = cells.get("submitted_at") or cells.get("created_at")
    return Entry(
        id=0,
        user_id=0,
        url=url,
        status=Status.SAVED,
        failure=None,
        render=_render(cells.get("render")),
        submitted_at=_date(submitted, order, notices) or 0,
        deleted_at=_date(cells.get("deleted_at"), order, notices),
        title=title,
        description=description,
        own_title=own_title,
        own_description=own_description,
        tags=_tags(cells.get("tags", ()), notices),
        fetch_when_shown=not one_time,
        one_time=one_time,
        snapshot=None,
    )


def _left_unfetched(url: str, cells: Cells, notices: Notices) -> bool:
    """Whether opening the address would act, and the file does not say whether to fetch it."""
    if acts := values.absent(cells.get("fetch")) and acts_when_opened(url):
        notice = "An address that acts when opened, such as an unsubscribe link, is not fetched."
        notices[notice] = values.quoted(url)
    return acts


def _bare(address: Any) -> str:
    return _AROUND_ADDRESS.sub("", unquote(str(address).strip()))


def _or_notice(read: Callable[[], Any], cell: Any, notice: str, notices: Notices) -> Any:
    """Return what `read` does, or None with a notice if the cell cannot be read."""
    try:
        return read()
    except Refusal as refusal:
        if refusal.code != "bad_value":  # An ambiguous date is a question, and has an answer.
            raise
        notices[notice] = values.quoted(cell)
        return None


def _date(cell: Any, order: DateOrder | None, notices: Notices) -> float | None:
    notice = "A date could not be read, so the row goes in without it."
    moment: float | None = _or_notice(lambda: values.timestamp(cell, order), cell, notice, notices)
    return moment


def _tags(cells: list[Any], notices: Notices) -> tuple[str, ...]:
    given = [" ".join(tag.split()) for cell in cells for tag in values.tags(cell)]
    if long := next((tag for tag in given if len(tag) > tags.MAX_LENGTH), None):
        notices[f"A tag is cut to {tags.MAX_LENGTH} characters."] = values.quoted(long)
    if len({tag.casefold() for tag in given if tag}) > tags.MAX_COUNT:
        notices[TOO_MANY_TAGS] = ""
    return tuple(tags.truncate(given))


def _entry_text(cells: Cells, name: str, notices: Notices) -> tuple[str | None, str | None]:
    """Return the text, and the same again if it is the user's own and not the page's."""
    text = _truncated(cells.get(name), name, MAX_LENGTHS[name], notices)
    from_page = values.flag(cells.get(f"{name}_from_page"), f"{name}_from_page")
    return text, None if from_page else text


def _url(address: str, accept: Callable[[str], str] = urls.accept) -> str:
    try:
        return accept(address)
    except Refusal as refusal:
        if refusal.code == "url_credentials":
            raise
        raise refusal.prefixed(f"{values.quoted(address)}:") from None


def _codes(cells: Cells) -> Iterator[tuple[str, str, Cells]]:
    """Yield each code of a row with its domain, if known, and the cells of its short URL."""
    nested = cells.get("short_urls")
    if isinstance(nested, list):
        if not all(isinstance(item, dict) for item in nested):
            raise bad_value("short_urls must be a list of objects.")
        for item in map(rename_keys, nested):
            item.setdefault("short_url_tags", item.get("tags"))
            yield (
                values.text(item.get("code"), "code"),
                values.text(item.get("domain"), "domain"),
                item,
            )
        return
    for position, (name, domain) in enumerate(_code_names(cells)):
        # A row has one total, which a second code must not count again.
        yield name, domain, cells | {"clicks": None} if position else cells


def _code_names(cells: Cells) -> list[tuple[str, str]]:
    """Return a row's codes with their domains, from its code column or its short links."""
    # macOS may save ü as two characters, while visitors type one.
    code = normalize("NFC", values.text(cells.get("code"), "code"))
    link = code if "://" in code else values.text(cells.get("short_url"), "short link")
    code = "" if "://" in code else unquote(code).strip("/") or code
    links: list[Any] = [] if code else [link]
    custom = cells.get("custom_urls") or []
    links += custom if isinstance(custom, list) else re.split(r"[,|;\s]+", str(custom))
    if len(links) > MAX_CUSTOM_LINKS + 1:
        raise bad_value(f"A row can have at most {MAX_CUSTOM_LINKS} custom links.")
    domain = "" if values.absent(cells.get("domain")) else values.text(cells["domain"], "domain")
    match = _SHORT_URL.fullmatch(link[:500])
    names = [(code, match[1] if match and match[1] else domain)] if code else []
    for each in links:
        if not values.absent(each):
            host, name = _host_and_path(values.text(each, "short link"))
            names.append((name, host or domain))
    return list(dict.fromkeys(names))


def _host_and_path(short_url: str) -> tuple[str, str]:
    match = _SHORT_URL.fullmatch(short_url.removeprefix("https://").removeprefix("http://")[:1000])
    if match and match[2]:
        return match[1], unquote(match[2])
    if "." in short_url:
        raise bad_value(f"The short link {values.quoted(short_url)} has no code after its domain.")
    return "", short_url


def _short_url(
    code: str,
    domain: str,
    url: str,
    cells: Cells,
    order: DateOrder | None,
    notices: Notices,
    has_card: bool,
) -> ShortUrl:
    clicks = _clicks(cells.get("clicks"), notices)
    options = {**_options(cells, order, notices), **routing_cells.read(cells)}
    if not urls.is_web(url) or _left_unfetched(url, cells, notices):
        options["fetch"] = False
    if options.keys() & {"qr_color", "qr_background"}:
        qr_codes.check_colours(options.get("qr_color"), options.get("qr_background"))
    return ShortUrl(
        code=code,
        domain=domain.lower(),
        user_id=0,
        entry_id=0,
        url=url,
        created_at=_date(cells.get("created_at"), order, notices) or 0,
        clicks=clicks,
        imported_clicks=clicks,
        any_case=True,
        tags=_tags(_own_tag_cells(cells), notices),
        edited=bool(options) or has_card,
        **options,
    )


def _clicks(cell: Any, notices: Notices) -> int:
    """Only an empty cell means no clicks: `n/a` and `NaN` stand for a total that is unknown."""
    with suppress(Refusal):
        if (total := values.count(cell, "click total")) is not None:
            return total
    if cell is not None and str(cell).strip():
        notice = "A click total could not be read, so the short URL starts at 0."
        notices[notice] = values.quoted(cell)
    return 0


def _own_tag_cells(cells: Cells) -> list[Any]:
    """A short URL has its row's tags, unless the file keeps them apart, as our exports do."""
    return [cells["short_url_tags"]] if "short_url_tags" in cells else cells.get("tags", [])


def _options(cells: Cells, order: DateOrder | None, notices: Notices) -> Mapping[str, Any]:
    """Return the options that differ from their defaults, validated as the API's are."""
    given, restricted = {}, _disabled(cells, notices)
    for name in OPTIONS:
        if not values.absent(cell := cells.get(name)):
            notice = f"The value of {name} could not be read, so the short URL arrives disabled."
            value = _or_notice(partial(_option_as_json, name, cell, order), cell, notice, notices)
            restricted = restricted or notice in notices
            if value is not None and value != DEFAULTS[name]:
                given[name] = value
    if restricted:
        given["disabled"] = True
    if "fallback_url" in given:
        given["fallback_url"] = _url(given["fallback_url"])
    try:
        return _load_options(**given)
    except ValidationError as error:
        name, messages = next(iter(error.messages_dict.items()))
        raise bad_value(f"{name} cannot be {values.quoted(cells[name])}. {messages[0]}") from None


@lru_cache(maxsize=64)  # Most rows of a file have the same options.
def _load_options(**given: Any) -> Mapping[str, Any]:
    return dict(_SCHEMA.load(given))


def _option_as_json(name: str, cell: Any, order: DateOrder | None) -> Any:
    field = OPTIONS[name]
    label = field.metadata.get("title", name).lower()
    if isinstance(field, Time):
        return values.iso(values.timestamp(cell, order))
    if isinstance(field, fields.Integer):
        return values.count(cell, label) or None  # Other shorteners write 0 for "not set".
    if isinstance(field, fields.Boolean):
        return values.flag(cell, name)
    return values.text(cell, label)


def _disabled(cells: Cells, notices: Notices) -> bool:
    """Whether the link was switched off, or had a password whose hash the file lacks."""
    password = cells.get("password") if values.absent(cells.get("password_hash")) else None
    if not (values.absent(password) or str(password).strip().lower() in ("false", "no", "0")):
        notices["A password cannot be carried over, so its short URL arrives disabled."] = ""
        return True
    return (
        values.flag(cells.get("banned"), "banned")
        or str(cells.get("status")).strip().lower() in DISABLED_STATUSES
    )


def _card(card: Any, notices: Notices) -> dict[str, Any] | None:
    if not isinstance(card, dict):
        return None
    try:
        image = base64.b64decode(values.text(card.get("image"), "card's image"), validate=True)
    except ValueError:
        raise bad_value("The card's image must be in Base64.") from None
    texts = {
        name: _truncated(card.get(name), f"card's {name}", length, notices)
        for name, length in MAX_LENGTHS.items()
    }
    return {**texts, "image": image or None}


def _truncated(value: Any, name: str, longest: int, notices: Notices) -> str | None:
    text = values.text(value, name)
    kept = tidy(text, longest)
    if len(text) > longest and kept != tidy(text, len(text)):
        label = "note or description" if name == "description" else name
        notices[f"A {label} is cut to {longest:,} characters."] = ""
    return kept or None


def _render(value: Any) -> Render:
    try:
        return Render.AUTO if values.absent(value) else Render(str(value).strip().lower())
    except ValueError:
        message = f"render must be auto, always or never, not {values.quoted(value)}."
        raise bad_value(message) from None
