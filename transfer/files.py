"""Detecting a file's format and encoding, and choosing its reader or writer."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, TextIO

from w3lib.encoding import read_bom

from entries import paste
from models import Refusal
from transfer.columns import Columns, NumberedRecord
from transfer.formats import bookmarks, csv_file, json_file, text_list, unnamed_table
from transfer.report import Report
from transfer.rows import Item, NumberedCells, too_many, unreadable
from transfer.values import DateOrder

MAX_BYTES = 50 * 2**20
MAX_ROWS = 200_000
MAX_LINES = 5_000_000
MAX_TAGS = 2_000_000  # Of a bookmarks file.
MAX_LINE_LENGTH = 8_000_000
ENCODINGS = {
    "utf-8": "UTF-8",
    "windows-1252": "Windows, Western European",
    "windows-1250": "Windows, Central European",
    "windows-1251": "Windows, Cyrillic",
    "cp932": "Windows, Japanese",
    "gb18030": "Windows, Chinese",
    "macintosh": "Mac Roman",
}

_MARKUP = re.compile(r"<(?!https?:)[!?a-z][^.\s>]*[\s>]", re.IGNORECASE)
_BOOKMARKS = re.compile(r"<(?:a|dl|posts)[\s>]|netscape-bookmark", re.IGNORECASE)
_BOOKMARK = re.compile(r"<(?:dt>\s*+<a\s|post[\s>])", re.IGNORECASE)
_JSON = re.compile(r'\{|\[\s*[\]\[{"\d]')
_JSON_FURTHER_DOWN = re.compile(r'^[ \t\[]*+\{\s*+"\w++" ?:', re.MULTILINE)
_NUMBERED = re.compile(r"(?:column )?\d+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Options:
    """How to read a file, where its content does not show it."""

    encoding: str = "utf-8"
    dates: DateOrder | None = None
    folders: bool | None = None  # As tags. By default a column's are, and a tree's are not.
    columns: dict[str, str | None] = field(default_factory=dict)  # The field, by heading.


def read(file: IO[bytes], options: Options, report: Report) -> Iterator[NumberedCells]:
    """Yield a file's rows, and report its columns. Only a fault of the whole file is raised."""
    text, count = _text(file, options.encoding), 0
    columns = Columns(report, options.columns, options.folders)
    try:
        for row in columns.read(_records(text, options, columns)):
            if (count := count + _row_count(row)) > MAX_ROWS:
                raise too_many(MAX_ROWS, "rows")
            yield row
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 30) : error.end + 10].decode("ascii", "replace")
        raise Refusal(
            "wrong_encoding",
            f"The file is not {text.encoding.upper()} text near “{' '.join(near.split())}”. Save "
            "it as UTF-8, or choose its encoding, such as “Windows, Western European” "
            "(windows-1252).",
        ) from None


def take(rows: Iterator[NumberedCells], size: int) -> list[NumberedCells]:
    """Return about `size` more rows, or fewer if they have many short URLs."""
    chunk = []
    for row in rows:
        chunk.append(row)
        if (size := size - _row_count(row)) <= 0:
            break
    return chunk


def write(items: Iterable[Item], format: str, base_url: str) -> Iterator[str]:
    if format == "csv":
        return csv_file.write(items, base_url)
    entries = (item.entry for item in items)
    pieces = json_file.write(items) if format == "json" else bookmarks.write(entries)
    return iter(lambda: "".join(islice(pieces, 100)), "")


def _row_count(row: NumberedCells) -> int:
    """A JSON item counts as a row for each of its short URLs, as it would be in CSV."""
    nested = row[1].get("short_urls")
    return max(len(nested), 1) if isinstance(nested, list) else 1


def _text(file: IO[bytes], encoding: str) -> TextIO:
    signature = file.read(4)
    if signature.startswith((b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise unreadable("This is a workbook or an archive. Save it as CSV, or unpack it, first.")
    if signature == b"mozL":
        raise unreadable("This Firefox backup is compressed. Choose Backup in its Library.")
    file.seek(0)
    marked = read_bom(signature)[0]
    without_mark = marked and {"utf-8": "utf-8-sig"}.get(marked, marked[:6])
    return io.TextIOWrapper(file, without_mark or encoding, newline="")


def _records(text: TextIO, options: Options, columns: Columns) -> Iterator[NumberedRecord]:
    start = text.read(64_000)
    if not start:
        raise unreadable("The file is empty.")
    if "\0" in start[:4] or "\0\0" in start:
        raise unreadable("This is not a text file. Save it as CSV in UTF-8 first.")
    if _JSON.match(start.lstrip()):
        return json_file.read(text, start, columns.report, MAX_ROWS)
    if _MARKUP.match(start.lstrip()):
        if not _BOOKMARKS.search(start):
            raise unreadable("This markup is not a browser's export of bookmarks.")
        _count(text, lambda block: block.count("<"), MAX_TAGS, "tags")
        _count(text, lambda block: len(_BOOKMARK.findall(block)), MAX_ROWS, "rows")
        return bookmarks.read(text, start)
    lines = _count(text, lambda block: max(map(block.count, "\n\r")), MAX_LINES, "lines")
    opening = list(islice(io.StringIO(start, newline=""), 100))
    if layout := csv_file.layout(opening):
        return _table(text, layout, lines)
    found = _JSON_FURTHER_DOWN.search(start)  # As a list, it would lose all but its addresses.
    if found and not any(map(paste.is_address, start[: found.start()].splitlines())):
        raise unreadable("This JSON has other text above it. Take that out first.")
    if table := unnamed_table.find(opening, any(map(_NUMBERED.fullmatch, options.columns))):
        layout, fields = table
        if fields:
            columns.propose(fields)
            columns.report.add_notice("The file has no header, so its columns are numbered.")
        return _table(text, layout, lines)
    if lines > MAX_ROWS:
        _refuse_surplus(text_list.plain_rows(_lines(text)))
    return text_list.read(_lines(text))


def _table(text: TextIO, layout: csv_file.Layout, lines: int) -> Iterator[NumberedRecord]:
    if lines > MAX_ROWS:
        _refuse_surplus(csv_file.plain_rows(_lines(text), layout))
    return csv_file.read(_lines(text), layout)


def _refuse_surplus(rows: Iterator[object]) -> None:
    if next(islice(rows, MAX_ROWS, None), None):
        raise too_many(MAX_ROWS, "rows")


def _lines(text: TextIO) -> Iterator[str]:
    text.seek(0)
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH), ""), 1):
        if len(line) == MAX_LINE_LENGTH:
            raise unreadable(f"Line {number:,} has more than {MAX_LINE_LENGTH:,} characters.")
        yield line


def _count(text: TextIO, in_block: Callable[[str], int], most: int, what: str) -> int:
    """Count first, as reading up to the limit would take many seconds."""
    text.seek(0)
    count = 0
    while block := text.read(2**20):
        if (count := count + in_block(block)) > most:
            raise too_many(most, what)
    return count
