"""Reading and writing CSV, with any separator and any lines above the header."""

import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice, repeat

from entries import paste, tags
from models import ShortUrl
from shorturls import sharing
from transfer import columns, headings, rows
from transfer.columns import FAULT, NumberedRecord
from transfer.headings import Record
from transfer.rows import PREVIEW_FIELDS, Item
from web import spreadsheet

SEPARATORS = ",;\t|"
HEADER = (
    *("url", "title", "description", "tags", "submitted_at", "deleted_at"),
    *("status", *PREVIEW_FIELDS, "render"),
    *("title_from_page", "description_from_page", "fetch", "code", "short_url", "created_at"),
    *("clicks", *(name for name in rows.OPTIONS if name != "fetch")),
    "short_url_tags",
    *("rules", "has_password"),
)
MAX_LINES_PER_ROW = 200
MAX_CELL_LENGTH = 4_000_000  # wallabag puts each article's text in a cell.
UNCLOSED = (
    "This row has a quotation mark that is not closed,"
    f" or a cell of over {MAX_CELL_LENGTH:,} characters."
)

csv.field_size_limit(MAX_CELL_LENGTH)

_BLANKS_AFTER_QUOTE = re.compile(rf'" ++(?=[{SEPARATORS}\r\n]|$)')


class _Lines:
    """Feeds the CSV reader, and can repeat the lines that a stray quote swallowed."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self.taken: list[str] = []
        self.cut_short = False

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if len(self.taken) < MAX_LINES_PER_ROW:
            line = self._again.popleft() if self._again else next(self._lines, None)
            if line is not None:
                self.taken.append(line)
                return line
        self.cut_short = bool(self.taken)
        raise StopIteration

    def begin_row(self) -> None:
        self.taken, self.cut_short = [], False

    def push_back_all_but_first(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    start: int  # The lines before the first row of data.
    header: tuple[str, ...]


def layout(opening: Sequence[str]) -> Layout | None:
    """Find the header in a file's first lines: the one that names most fields, a URL among them."""
    candidates, least = [], 1
    for number, line in enumerate(opening, 1):
        if "://" in line:
            least = 2  # Further down a list of URLs, a lone word is a bad line and no heading.
            continue
        for separator in SEPARATORS:
            header = tuple(next(_reader([line[:20_000]], separator), ()))
            if "url" in (fields := headings.named(header)) and len(fields) >= least:
                # A lone heading leaves the separator open, and URLs may hold commas but no tabs.
                layout = Layout(separator if len(header) > 1 else "\t", number, distinct(header))
                candidates.append((len(fields), len(header), -number, layout))
    return max(candidates, key=lambda candidate: candidate[:3])[3] if candidates else None


def distinct(header: Sequence[str]) -> tuple[str, ...]:
    """Return the headings, with a column's number for one that is empty or repeated."""
    names: dict[str, None] = {}
    for position, heading in enumerate(map(str.strip, header), 1):
        number = columns.numbered(position)
        names[f"{number}: {heading}" if heading in names else heading or number] = None
    return tuple(names)


def read(lines: Iterable[str], layout: Layout) -> Iterator[NumberedRecord]:
    """Yield rows, numbered as in a spreadsheet."""
    source = _Lines(islice(lines, layout.start, None))
    reader = _reader(source, layout.separator)
    for number in count(layout.start + 1):
        source.begin_row()
        try:
            row = next(reader, None)
        except csv.Error:
            row, source.cut_short = [], True
        if row is None:
            return
        if source.cut_short or (len(source.taken) > 1 and _has_stray_quote(source.taken, layout)):
            source.push_back_all_but_first()
            yield number, {FAULT: UNCLOSED}
        elif "".join(row).strip() and not _repeats(row, layout.header):
            yield number, _record(row, layout.header)


def plain_rows(lines: Iterable[str], layout: Layout) -> Iterator[list[str]]:
    """Rows for a quick count. There are no more of them than `read` gives."""
    with suppress(csv.Error):
        for row in _reader(islice(lines, layout.start, None), layout.separator):
            if "".join(row).strip() and row[0].strip() != layout.header[0]:
                yield row


def write(items: Iterable[Item], base_url: str) -> Iterator[str]:
    """Write a row for each entry, and one more for each short URL after its first."""
    return spreadsheet.write(HEADER, (row for it in items for row in _rows(it, base_url)))


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _has_stray_quote(lines: list[str], layout: Layout) -> bool:
    """Whether a stray quote, and not a cell with line breaks, made one row of these lines."""
    lines = [_BLANKS_AFTER_QUOTE.sub('"', line) for line in lines]
    try:
        row = next(_reader(lines, layout.separator, strict=True))
    except csv.Error:
        return True
    scheme = "://" if any("://" in line for line in lines) else ""  # Or "Node.js" would pass.

    def is_address(cell: str) -> bool:
        return scheme in cell and '"' not in cell and paste.is_address(cell)

    inside = (line for cell in row for line in cell.splitlines()[1:])
    if any(is_address(it.strip('"')) for line in inside for it in _from_url_on(line, layout)):
        return True
    # A quote in the last line, such as a mark for inches, may have closed the stray one.
    ends = (_from_url_on(line, layout) for line in (lines[0].replace('"', ""), lines[-1]))
    return all(cells and is_address(cells[0]) for cells in ends)


def _from_url_on(line: str, layout: Layout) -> list[str]:
    """Return the cells from the URL's column on, if the line has enough to be a row."""
    cells = [cell.strip() for cell in line.split(layout.separator)]
    url = headings.named(layout.header).get("url", layout.header[0])
    return cells[layout.header.index(url) :] if len(cells) >= len(layout.header) else []


def _repeats(row: list[str], header: tuple[str, ...]) -> bool:
    return all(cell.strip() in ("", name) for cell, name in zip(row, header, strict=False)) and (
        len(row) == len(header)
    )


def _record(row: list[str], header: tuple[str, ...]) -> Record:
    if any(cell.strip() for cell in row[len(header) :]):
        fault = f"This row has {len(row)} cells, and the header {len(header)}."
        return {FAULT: f"{fault} Put quotes around a cell that holds the separator."}
    return dict(zip(header, chain(map(spreadsheet.unescape, row), repeat("")), strict=False))


def _rules(short_url: ShortUrl) -> str:
    return json.dumps([rule.as_json() for rule in short_url.rules]) if short_url.rules else ""


def _rows(item: Item, base_url: str) -> Iterator[list[object]]:
    entry = rows.entry_cells(item.entry) | {"tags": tags.join(item.entry.tags)}
    of_short_urls = [
        entry
        | rows.short_url_cells(short_url)
        | {
            "short_url": sharing.address(short_url, base_url),
            "short_url_tags": tags.join(short_url.tags),
            "rules": _rules(short_url),
        }
        for short_url in item.short_urls
    ]
    for cells in of_short_urls or [entry]:
        yield [
            "true" if value is True else "false" if value is False else value
            for value in map(cells.get, HEADER)
        ]
