"""Checked links as CSV, with the same columns from the command and from the app."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import urls
from models import Place
from web import spreadsheet

COLUMNS = (
    "url",
    "text",
    "kind",
    "internal",
    "verdict",
    "http_status",
    "error",
    "reason",
    "final_url",
)
_PLACES_IN_CELL = 100  # A spreadsheet's cell holds 32,767 characters.


def as_csv(rows: Iterable[Mapping[str, Any]], extra: str) -> Iterator[str]:
    columns = (*COLUMNS, extra, "places")
    return spreadsheet.write(columns, ([_cell(row[name]) for name in columns] for row in rows))


def place(found: Place, page: str) -> dict[str, Any]:
    """A place on `page`, as JSON gives it."""
    return {
        "page": found.page or page,
        "line": found.line,
        "text": found.text,
        "heading": found.heading,
    }


def describe(place: Mapping[str, Any]) -> str:
    """A place in one line, such as `https://example.com/ line 12 “Read more” under Prices`."""
    parts = (
        place["page"],
        place["line"] and f"line {place['line']}",
        place["text"] and f"“{place['text']}”",
        place["heading"] and f"under {place['heading']}",
    )
    return " ".join(filter(None, parts))


def _cell(value: object) -> object:
    if isinstance(value, list):
        cell = " | ".join(map(describe, value[:_PLACES_IN_CELL]))
        more = len(value) - _PLACES_IN_CELL
        return f"{cell} | and {more:,} more, which JSON lists" if more > 0 else cell
    return str(value).lower() if isinstance(value, bool) else value


def archive_url(link: Mapping[str, Any]) -> str | None:
    """The Wayback Machine's address for a dead link; it leads to the latest copy, if any."""
    dead = link["verdict"] == "broken" and link.get("code") != "url_invalid"
    return urls.archived(link["url"]) if dead else None
