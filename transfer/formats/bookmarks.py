"""Reading and writing browsers' bookmark files (the Netscape format), and Pinboard's XML."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from html.parser import HTMLParser
from typing import TextIO

from entries import tags
from models import Entry
from transfer import rows
from transfer.columns import PARENTS, NumberedRecord
from transfer.rows import Cells, unreadable

MAX_TAG_LENGTH = 1_000_000  # An ICON attribute holds a whole image.
MAX_TAG_WORDS = 50_000  # html.parser takes a second and 300 MB for a megabyte of attributes.
HEADER = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=UTF-8">
<TITLE>Bookmarks</TITLE>
<H1>Bookmarks</H1>
<DL><p>
"""

# Browsers leave the & in an address as it is, and html.parser would read ?a&region as ?a®ion.
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)")
# Some products leave a note's or a title's markup as it is. Only the format's own tags are tags.
_BARE_BRACKET = re.compile(r"<(?!a\s+[\w-]+=|/a>|/?(?:d[tdl]|h3|[bh]r)[\s>/])", re.IGNORECASE)
_BUILT_IN_FOLDERS = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}
# linkding writes the user's note after the page's description.
_NOTE_START, _NOTE_END = "[linkding-notes]", "[/linkding-notes]"


class _Parser(HTMLParser):
    """Collects bookmarks. DT and DD are never closed, so each ends where the next tag begins."""

    def __init__(self) -> None:
        super().__init__()
        self.finished: list[Cells] = []
        self._bookmark: Cells | None = None
        self._folders: list[str] = []
        self._heading: Cells = {}
        self._writing: tuple[Cells, str] | None = None
        self._has_terms = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "h3") and self._in_note():
            self.handle_data(self.get_starttag_text() or "")
            return
        if tag in ("a", "dt", "h3", "dl"):
            self.finish()
        given = dict(attrs)
        self._has_terms |= tag == "dt"
        if tag == "post":
            self.finished.append({"extended": ""} | given)
        elif tag == "a" and "href" in given:
            self._bookmark = given | {"title": ""}
            if folders := [name for name in self._folders[:20] if name]:
                self._bookmark[PARENTS] = folders
            self._writing = self._bookmark, "title"
        elif tag == "dd" and self._bookmark:
            self._writing = self._bookmark, "description"
        elif tag == "h3" and not _BUILT_IN_FOLDERS & given.keys():
            self._writing = self._heading, "name"
        elif tag == "dl":
            self._folders.append(self._heading.pop("name", "").strip())
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "h3") and self._in_note():
            self.handle_data(f"</{tag}>")
        elif tag in ("a", "h3", "dd", "dt"):
            self._writing = None
        elif tag == "dl":
            self.finish()
            del self._folders[-1:]

    def handle_data(self, data: str) -> None:
        if self._writing:
            cells, name = self._writing
            cells[name] = (cells.get(name, "") + data)[:10_000]

    def _in_note(self) -> bool:
        """Whether a note is open. Where DT is used, only that begins the next bookmark."""
        return self._has_terms and self._writing is not None and self._writing[1] == "description"

    def finish(self) -> None:
        if self._bookmark:
            description, marked, note = self._bookmark.get("description", "").partition(_NOTE_START)
            if marked:
                self._bookmark |= {"description": description, "note": note.partition(_NOTE_END)[0]}
            self.finished.append(self._bookmark)
        self._bookmark = self._writing = None


def read(text: TextIO, start: str) -> Iterator[NumberedRecord]:
    return enumerate(_bookmarks(text, netscape="<dt>" in start.lower()), 1)


def write(entries: Iterable[Entry]) -> Iterator[str]:
    yield HEADER
    for entry in entries:
        cells = rows.entry_cells(entry)
        attributes = {
            "HREF": entry.url,
            "ADD_DATE": str(int(entry.submitted_at)),
            "TAGS": tags.join(entry.tags),
            "FETCH": "false" if entry.one_time else "",
            "TITLE_FROM_PAGE": "true" if cells["title_from_page"] else "",
            "DESCRIPTION_FROM_PAGE": "true" if cells["description_from_page"] else "",
        }
        written = " ".join(f'{name}="{escape(it)}"' for name, it in attributes.items() if it)
        yield f"<DT><A {written}>{escape(entry.title or entry.url)}</A>\n"
        if entry.description:
            yield f"<DD>{escape(entry.description)}\n"
    yield "</DL><p>\n"


def _bookmarks(text: TextIO, netscape: bool) -> Iterator[Cells]:
    parser = _Parser()
    for block in _blocks(text):
        escaped = _BARE_AMPERSAND.sub("&amp;", block)
        try:
            parser.feed(_BARE_BRACKET.sub("&lt;", escaped) if netscape else escaped)
        except AssertionError:  # How html.parser refuses a malformed <![ section.
            raise unreadable(f"Line {parser.getpos()[0]:,} is not valid HTML.") from None
        rest = parser.rawdata
        if len(rest) > MAX_TAG_LENGTH or len(rest.split(None, MAX_TAG_WORDS)) > MAX_TAG_WORDS:
            raise unreadable(f"The tag on line {parser.getpos()[0]:,} is never closed.")
        yield from parser.finished
        parser.finished.clear()
    parser.finish()
    yield from parser.finished


def _blocks(text: TextIO) -> Iterator[str]:
    """Yield pieces of the text, none of which ends inside a character reference or a tag's name."""
    text.seek(0)
    rest = ""
    while more := text.read(256_000):  # An open tag is scanned again for each.
        block = rest + more
        cut = max(block.rfind("&", -40), block.rfind("<", -40))
        block, rest = (block, "") if cut < 0 else (block[:cut], block[cut:])
        yield block
    yield rest + "\n"
