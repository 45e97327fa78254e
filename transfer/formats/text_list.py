"""Reading a list of URLs, with the titles that OneTab and Markdown put beside them."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from entries import paste
from transfer.columns import NumberedRecord

MAX_TITLE_LINES = 3

_LOOKS_LIKE_ADDRESS = re.compile(r"[.:][^\s\d]|//|\d\.\d+\.\d+\.\d")
_TITLED = re.compile(r"\s*+\S++\t(.+)|[^\[]{0,8}+\[([^\]]++)\]\(\S+\)\s*+$")
_ONETAB = re.compile(r"\s*+(https?://[^\s|]++) ++\|(.*)", re.IGNORECASE)


def read(lines: Iterable[str]) -> Iterator[NumberedRecord]:
    rows = ((n, record) for n, line in enumerate(lines, 1) for record in _records(line))
    opening = list(islice(rows, MAX_TITLE_LINES + 1))
    # Words above the first address are the list's title.
    yield from (
        list(dropwhile(lambda row: not _LOOKS_LIKE_ADDRESS.search(row[1]["URL"]), opening))
        or opening
    )
    yield from rows


def plain_rows(lines: Iterable[str]) -> Iterator[str]:
    """Rows for a quick count. There are no more of them than `read` gives."""
    return (line for line in lines if line.startswith(("http://", "https://")))


def is_onetab(line: str) -> bool:
    """Whether this is `URL | title`, where the title may hold any separator, or an address."""
    return bool(_ONETAB.match(line))


def _records(line: str) -> list[dict[str, str]]:
    if match := _ONETAB.match(line):
        return [{"URL": match[1], "Title": match[2].strip()}]
    found = paste.addresses(line)
    if len(found) == 1 and (match := _TITLED.match(line)):
        title = (match[1] or match[2]).strip()
        if title and found[0] not in title:
            return [{"URL": found[0], "Title": title}]
    return [{"URL": address} for address in found]
