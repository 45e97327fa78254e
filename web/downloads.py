"""Files that go out, for the pages and the API alike."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain

from flask import Response

from actions import exports, links, statistics
from actions.statistics import Subject
from clicks.days import Days
from exchange import files, link_table, value_table
from models import Entry, Refusal
from store import history
from store import links as stored_links
from store.monitors import Monitor
from web import addresses, auth


def of_entries(format: str, wanted: history.Filter, ids: Sequence[int] | None) -> Response:
    if format not in files.CONTENT_TYPES:
        raise Refusal("invalid_input", "The format must be csv, json or html.")
    pieces = exports.stream(auth.user(), wanted, ids, format, addresses.base_url())
    return _file(f"linkloupe-{date.today()}", pieces, format)


def of_links(entry: Entry, wanted: stored_links.Filter) -> Response:
    return _file(f"links-{entry.id}", link_table.as_csv(links.every(entry, wanted), "ignored"))


def of_clicks(subject: Subject, within: Days) -> Response:
    whose = subject.short_url.code.replace("/", "-") if subject.short_url else "all"
    name = f"clicks-{whose}-{within.first}-to-{within.last}"
    return _file(name, statistics.export(subject, within))


def of_values(monitor: Monitor) -> Response:
    return _file(f"monitor-{monitor.id}-values", value_table.write(monitor.id))


def _file(name: str, pieces: Iterable[str], format: str = "csv") -> Response:
    if format == "csv" and not addresses.is_api():
        pieces = chain("\ufeff", pieces)  # Without this mark, Excel does not read it as UTF-8.
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return Response(pieces, content_type=files.CONTENT_TYPES[format], headers=headers)
