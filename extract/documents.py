"""The links and anchors of documents that are not HTML: Markdown, sitemaps and plain text."""

import html
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from lxml import etree

from models import LinkKind, Place, Refusal

HTML = (".html", ".htm", ".xhtml")
SITEMAP = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)\b")
MARKDOWN = (".md", ".markdown", ".mdx", ".mdown", ".mkd")
MAX_SITEMAP_BYTES = 50 * 2**20  # The most that the sitemap protocol allows.

_MAX_TAGS = 2_000_000
_PIECE = 2**14
_LONGEST_NODE = 2**16  # Bytes of one tag, text or comment.
_SECONDS_PER_BYTE = 2e-7  # Several times what a sitemap takes.
_CDATA = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.DOTALL)
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w++;)")
_BARE_URL = re.compile(
    r"(?<![\w+])https?://[^\s<>\"`\\{}|“”«»\u3000-\u3002\uff08\uff09\uff0c]{1,4096}+"
)
_BRACKET = re.compile(r"[()\[\]]")


class Reference(NamedTuple):
    address: str  # Not yet resolved.
    kind: LinkKind
    place: Place


@dataclass(slots=True)
class Contents:
    references: list[Reference] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)
    undefined: list[Reference] = field(default_factory=list)  # Labels that nothing defines.


def markdown(text: str) -> Contents:
    from extract import markdown  # Late, as its parser takes 30 ms to load.

    return markdown.read(text)


def plain(text: str) -> Contents:
    """The web addresses that stand in any text."""
    return Contents(
        [
            Reference(html.unescape(url) if "&amp;" in url else url, LinkKind.ANCHOR, place)
            for number, line in enumerate(text.split("\n"), 1)
            for _, url in bare_urls(line)
            for place in [Place(number, "", "")]
        ]
    )


def sitemap(file: IO[bytes]) -> Iterator[list[tuple[str, str, int | None]]]:
    """Each <loc> as its parent's name (`url`, or `sitemap` in an index), its text and its line.

    They come in a list for each piece of the file, since its whole tree could take gigabytes.
    """
    tags = ["{*}loc", "{*}urlset", "{*}sitemapindex"]
    parser = etree.XMLPullParser(("start", "end"), tag=tags, recover=True, resolve_entities=False)
    root: Any = None
    newest, grew_at, seconds, tag_count, ampersands = None, 0, 0.0, 0, 0
    for number, piece in enumerate(_whole_tags(file)):
        if (offset := number * _PIECE) >= MAX_SITEMAP_BYTES:
            raise Refusal("too_large", f"A sitemap has at most {MAX_SITEMAP_BYTES >> 20} MB.")
        tag_count += piece.count(b"<")
        ampersands += piece.count(b"&")
        if max(tag_count, ampersands) > _MAX_TAGS:
            most = f"{_MAX_TAGS:,} tags, and as many ampersands"
            raise Refusal("too_large", f"A sitemap has at most {most}.")
        # Tags that are never closed take libxml2 time by the square of their number.
        if offset - grew_at > _LONGEST_NODE or seconds > 1 + offset * _SECONDS_PER_BYTE:
            longest = f"a tag, text or comment in it has over {_LONGEST_NODE >> 10} KB"
            raise Refusal("not_a_sitemap", f"It is not a sitemap's XML, or {longest}.")
        began = time.thread_time()
        parser.feed(_escaped(piece.lstrip() if root is None else piece))
        seconds += time.thread_time() - began
        found = []
        events: Any = parser.read_events()
        for event, element in events:
            root = element.getroottree().getroot() if root is None else root
            is_location = event == "end" and element.tag.endswith("loc") and element.text
            if is_location and (parent := element.getparent()) is not None:
                holder = parent.tag.rpartition("}")[2]
                found.append((holder, element.text.strip(), element.sourceline))
        if root is not None and (last := _prune(root)) is not newest:
            newest, grew_at = last, offset
        yield found


def _whole_tags(file: IO[bytes]) -> Iterator[bytes]:
    """The file in pieces that end after a tag, and never inside CDATA or a character reference."""
    rest = b""
    while more := file.read(_PIECE):
        block = rest + more
        cut = block.rfind(b"<![CDATA[")
        if cut <= block.rfind(b"]]>"):
            cut = block.rfind(b">") + 1
        rest = block[cut:]
        yield block[:cut]


def _escaped(piece: bytes) -> bytes:
    """Escape what sitemaps often leave bare. The parser would wait for its `;` or `>` for ever."""
    if b"\0" in piece:  # UTF-16, which these bytes would garble.
        return piece
    parts = _CDATA.split(piece)
    parts[::2] = (_BARE_AMPERSAND.sub(b"&amp;", it).replace(b"< ", b"&lt; ") for it in parts[::2])
    return b"".join(parts)


def _prune(node: Any) -> Any:
    """Free all but each element's last child, which may still be open. Give the innermost."""
    while len(node):
        del node[:-1]
        node = node[-1]
    return node


def bare_urls(text: str) -> Iterator[tuple[int, str]]:
    """Each web address and its offset, without the punctuation of the sentence around it."""
    position = 0
    while match := _BARE_URL.search(text, position):
        url = _until_unopened_bracket(match[0])
        position = match.start() + len(url)
        is_template = text.startswith("{", position)
        url = url.rstrip(".,:;!?*_~'’")
        if url.partition("//")[2].strip("…/") and not is_template:
            yield match.start(), url


def _until_unopened_bracket(url: str) -> str:
    depth = 0
    for bracket in _BRACKET.finditer(url):
        depth += 1 if bracket[0] in "([" else -1
        if depth < 0:
            return url[: bracket.start()]
    return url
