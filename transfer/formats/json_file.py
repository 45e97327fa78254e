"""Reading JSON an item at a time, from lists, pages and trees of folders, and writing ours."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from models import Render, ShortUrl
from transfer import headings, rows
from transfer.columns import FAULT, PARENTS, NumberedRecord
from transfer.report import Report
from transfer.rows import Cells, Item, unreadable

# Where the rows may be. What has no URL is a faulty row in a list, and a folder in a tree.
LIST_KEYS = frozenset(
    {"items", "data", "entries", "links", "urls", "bookmarks", "results", "posts", "articles"}
    | {"tabs", "cards", "list", "shortUrls", "redirects", "documents", "favorites"}
)
TREE_KEYS = frozenset(
    {"children", "roots", "collections", "folders", "lists", "groups", "sessions", "windows"}
)
MAX_ITEM_BYTES = 8_000_000
MAX_ITEM_PARTS = 200_000  # Lists and objects.
MAX_DEPTH = 30
MAX_FOLDERS = 100_000

_ON_BY_DEFAULT = sorted(name for name in rows.OPTIONS if rows.DEFAULTS[name] is True)
_ID = re.compile(r"(?:link_)?\d+")  # A key of an object that stands for a list.
_URL_KEYS = frozenset((*headings.ALIASES["url"], "link"))

Event = tuple[str, Any]


class _Source:
    """Feeds ijson UTF-8, and refuses an item that is too large."""

    def __init__(self, text: TextIO) -> None:
        text.seek(0)
        self._text = text
        self.begin_item()

    def begin_item(self) -> None:
        self._bytes = self._parts = 0

    def read(self, size: int) -> bytes:
        self._bytes += size
        if self._bytes > MAX_ITEM_BYTES:
            raise unreadable(f"An item of this JSON is larger than {MAX_ITEM_BYTES // 10**6} MB.")
        if self._parts > MAX_ITEM_PARTS:
            raise unreadable(f"An item of this JSON has over {MAX_ITEM_PARTS:,} lists and objects.")
        piece = self._text.read(size)
        self._parts += piece.count("[") + piece.count("{")
        return piece.encode()


class _Walk:
    """Finds the items of a document, or of several in a row."""

    def __init__(self, text: TextIO, names: dict[int, str]) -> None:
        import ijson

        self.source = _Source(text)
        # Not ijson.items: the path that it keeps takes memory by the square of the depth.
        # Without use_float, its C backend crashes on a number of thousands of digits.
        self._events = ijson.basic_parse(self.source, use_float=True, multiple_values=True)
        self._names = names  # Of folders, by their number among the objects.
        self._objects = self._found = 0
        self.total = 0  # As a page of a longer list states it.
        self.has_list = False

    def items(self) -> Iterator[Cells]:
        for event in self._events:
            for item in self._node(event, (), 0, ""):
                self.source.begin_item()
                self._found += 1
                yield item

    def _node(self, event: Event, path: tuple[int, ...], depth: int, key: str) -> Iterator[Cells]:
        """Yield the items in a value. `key` is the one that it, or its list, is under."""
        _check_depth(depth)
        kind, value = event
        if kind == "start_array":
            self.has_list = True
            while (event := next(self._events))[0] != "end_array":
                yield from self._node(
                    event, path, depth + (event[0] == "start_array"), key or "items"
                )
        elif kind == "start_map":
            yield from self._object(path, depth, key)
        elif key in LIST_KEYS:
            yield {"url": value} if kind == "string" else {FAULT: "This item is not an object."}

    def _object(self, path: tuple[int, ...], depth: int, key: str) -> Iterator[Cells]:
        number = self._objects = self._objects + 1
        item: Cells = {}
        has_url = is_folder = False
        found_before = self._found
        while (event := next(self._events))[0] != "end_map":
            name, event = event[1], next(self._events)
            if event[0] not in ("start_array", "start_map"):
                item[name] = event[1]
                has_url = has_url or headings.simplify(name) in _URL_KEYS
            elif (not key or not has_url) and (
                name in LIST_KEYS or name in TREE_KEYS or key == "roots" or _ID.fullmatch(name)
            ):
                is_folder = True
                under = "bar" if key == "roots" else name
                yield from self._node(event, (*path, number), depth + 1, under)
            else:
                inner = _flat(name, _value(event, self._events, depth + 1))
                has_url = has_url or not _URL_KEYS.isdisjoint(map(headings.simplify, inner))
                item |= inner
        # An item may have a key such as `lists` too. A document's own URL is no item.
        if is_folder and not (has_url and (key or self._found == found_before)):
            self._close_folder(number, item, built_in=key in ("", "bar") or "root" in item)
        elif has_url or key in LIST_KEYS:
            self.has_list = True
            folders = [self._names[it] for it in path if it in self._names]
            yield item | {PARENTS: folders} if folders else item

    def _close_folder(self, number: int, folder: Cells, built_in: bool) -> None:
        name = folder.get("title") or folder.get("name")
        if isinstance(name, str) and not built_in and len(self._names) < MAX_FOLDERS:
            self._names[number] = name[:200]
        for key in ("total", "count", "pagination.totalItems"):
            if isinstance(total := folder.get(key), int):
                self.total = max(self.total, total)


def read(text: TextIO, start: str, report: Report, most: int) -> Iterator[NumberedRecord]:
    import ijson

    number = 0
    names: dict[int, str] = {}
    try:
        if any(f'"{key}"' in start for key in TREE_KEYS):
            # A first pass learns the folders' names, which Chrome writes after their contents.
            for _ in _Walk(text, names).items():
                if (number := number + 1) > most:
                    raise rows.too_many(most, "rows")
        walk, number = _Walk(text, names), 0
        for number, item in enumerate(walk.items(), 1):
            yield number, item
        if not walk.has_list:
            raise unreadable('This JSON has no list of links. Put one under "items" or "data".')
        if walk.total > number:
            report.add_notice(
                f"The file says that there are {walk.total:,} links, and holds {number:,}. Export "
                "the other pages too, and import them together or one by one."
            )
    except UnicodeDecodeError as error:
        if error.reason == "invalid continuation byte" and error.object[error.start] == 0xED:
            raise unreadable(f"Item {number + 1:,} holds half of a surrogate pair.") from None
        raise
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0].rstrip(".")[:200]
        raise unreadable(f"The JSON is not valid at item {number + 1:,} ({cause}).") from None


def write(items: Iterable[Item]) -> Iterator[str]:
    """Write an entry on each line, without empty and default values."""
    yield '{"format": "linkloupe", "version": 1, "items": ['
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    for position, item in enumerate(items):
        yield (",\n" if position else "\n") + encode(_entry(item))
    yield "\n]}\n"


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise unreadable(f"This JSON is nested more than {MAX_DEPTH} levels deep.")


def _value(event: Event, events: Iterator[Event], depth: int = 0) -> Any:
    kind, value = event
    _check_depth(depth)
    if kind == "start_map":
        value = {}
        while (event := next(events))[0] != "end_map":
            value[event[1]] = _value(next(events), events, depth + 1)
    elif kind == "start_array":
        value = []
        while (event := next(events))[0] != "end_array":
            value.append(_value(event, events, depth + 1))
    return value


def _flat(name: str, value: Any) -> Cells:
    """Return an inner object's values under headings such as `meta.validUntil`."""
    if isinstance(value, dict) and name not in ("card", "tags", "url", "title"):
        return {f"{name}.{key}": inner for key, inner in value.items()}
    return {name: value}


def _entry(item: Item) -> dict[str, Any]:
    cells = rows.entry_cells(item.entry)
    if item.entry.render is Render.AUTO:
        del cells["render"]
    fetch = cells.pop("fetch")
    cells["short_urls"] = [_short_url(it, item.cards.get(it.label)) for it in item.short_urls]
    return _without_empty(cells) | ({} if fetch else {"fetch": False})


def _short_url(short_url: ShortUrl, card: dict[str, Any] | None) -> dict[str, Any]:
    cells = rows.short_url_cells(short_url)
    cells |= {"password_hash": short_url.password_hash, "qr_logo": short_url.qr_logo}
    cells["tags"] = cells.pop("short_url_tags")
    if card:
        image = base64.b64encode(card["image"] or b"").decode()
        cells["card"] = _without_empty(card | {"image": image})
    switched_off = {name: False for name in _ON_BY_DEFAULT if not cells.pop(name)}
    return _without_empty(cells) | switched_off


def _without_empty(cells: Cells) -> Cells:
    return {name: value for name, value in cells.items() if value}
