"""Checked links as CSV, the same from the command and from the app."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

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


def as_csv(rows: Iterable[Mapping[str, Any]], extra: str) -> Iterator[str]:
    columns = (*COLUMNS, extra)
    for cells in chain([columns], ([row[name] for name in columns] for row in rows)):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_cell, cells))
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    formula = isinstance(value, str) and value.startswith(tuple("=+-@＝＋－＠\t\r\n"))
    return f"'{value}" if formula else value
