"""Read Markdown as GitHub does: its links with their lines, and its anchors."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from html.parser import HTMLParser

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

import urls
from extract.documents import Contents, Reference, bare_urls
from extract.links import TEXT_LENGTH, srcset
from extract.text import tidy
from models import LinkKind, Place, Refusal

MAX_LENGTH = 2_000_000  # Its tokens can take 100 bytes for each character.
MAX_BRACKETS = 100_000  # For each, the parser looks 20 levels ahead.

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?=[\w\"'#]).*?\n\1[ \t]*$", re.S | re.M)
_FOOTNOTE = re.compile(r"^ {0,3}\[\^([^\]\s]+)\]:", re.MULTILINE)
# `{#id}` and `{: #id .class}`, as MkDocs, Jekyll, Hugo and Docusaurus read them.
_EXPLICIT_ID = re.compile(r"\{:?\s*+(?:[.\w-]++\s++)*+#([^\s{}]++)[^{}]*+\}")
# `[words][label]` or `[words][]`, but not `matrix[i][j]`.
_REFERENCE = re.compile(r"(?<![\w\])\\])\[([^\[\]]{1,200}+)\]\[([^\[\]]{0,200}+)\](?![\[(])")
_CHARACTER_CLASS = re.compile(r"^[-^\d]|\b\w-\w\b|[A-Z]-Z|a-z|0-9|[|\\<=$*]|\.\.")
_TEMPLATE = re.compile(r"\{\{|\{%|\$\{|<%")
_IN_SLUG = ("L", "M", "Nd", "Nl", "Pc")
_ATTRIBUTES = {
    "a": ("href", LinkKind.ANCHOR),
    "img": ("src", LinkKind.IMAGE),
    "iframe": ("src", LinkKind.FRAME),
    **dict.fromkeys(("audio", "source", "video"), ("src", LinkKind.MEDIA)),
}
_VERBATIM = ("a", "code", "pre", "script", "style")

_Rule = Callable[[StateInline, bool], bool]


def read(text: str) -> Contents:
    if len(text) > MAX_LENGTH or text.count("[") > MAX_BRACKETS:
        limits = f"{MAX_LENGTH:,} characters and {MAX_BRACKETS:,} opening brackets"
        raise Refusal("too_large", f"Markdown is read only if it is within {limits}.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text, 1)
    reader = _Reader()
    reader.contents.anchors.update(f"fn-{name}" for name in _FOOTNOTE.findall(text))
    # The parser would take a footnote for the definition of a link.
    tokens = _parser().parse(_FOOTNOTE.sub("", text), env := dict[str, dict[str, dict]]())  # type: ignore[type-arg]
    reader.definitions = env.get("references", {})
    for index, token in enumerate(tokens):
        reader.line = token.map[0] + 1 if token.map else reader.line
        if token.type == "html_block":
            reader.read_html(token.content, reader.line)
        elif token.type == "inline":
            if tokens[index - 1].type == "heading_open":
                reader.add_heading(_text(token.children or []))
            reader.read_inline(token)
    return reader.contents


def slug(heading: str) -> str:
    """GitHub's anchor for a heading's text."""
    kept = (c for c in heading.lower() if c in " -" or unicodedata.category(c).startswith(_IN_SLUG))
    return "".join(kept).replace(" ", "-")


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.contents = Contents()
        self.definitions: dict[str, dict] = {}  # type: ignore[type-arg]
        self.line = self._html_line = 1
        self._heading = ""
        self._repeats: dict[str, int] = {}
        self._verbatim = 0
        self._html_heading: list[str] | None = None

    def add_heading(self, text: str) -> None:
        self._heading = tidy(_EXPLICIT_ID.sub("", text), 100)
        name = base = slug(text)
        while name in self._repeats:
            self._repeats[base] += 1
            name = f"{base}-{self._repeats[base]}"
        self._repeats[name] = 0
        self.contents.anchors.add(name)

    def read_inline(self, inline: Token) -> None:
        children, source = inline.children or [], inline.content
        self._verbatim = position = counted = 0
        line = self.line

        def line_at(offset: int) -> int:
            nonlocal line, counted
            if offset > counted:
                line, counted = line + source.count("\n", counted, offset), offset
            return line

        for index, token in enumerate(children):
            position = token.meta.get("offset", position)
            if token.type == "link_open":
                ends = (n for n in range(index, len(children)) if children[n].type == "link_close")
                words = _text(children[index : next(ends)], images=True)
                self._add_link(token, "href", LinkKind.ANCHOR, words, line_at(position))
            elif token.type == "image":
                self._add_link(token, "src", LinkKind.IMAGE, token.content, line_at(position))
            elif token.type == "html_inline":
                self.read_html(token.content, line_at(position))
            elif token.type == "text" and not self._verbatim:
                self.contents.anchors.update(_EXPLICIT_ID.findall(token.content))
                for _, url in bare_urls(token.content):
                    position = max(position, source.find(url[:30], position)) + 1
                    self._add(url, LinkKind.ANCHOR, "", line_at(position - 1))
            if "undefined" in token.meta and not self._verbatim:
                words, label = token.meta["undefined"]
                place = Place(line_at(position), words, self._heading)
                self.contents.undefined.append(Reference(label, LinkKind.ANCHOR, place))
            self._verbatim += {"link_open": 1, "link_close": -1}.get(token.type, 0)

    def read_html(self, markup: str, line: int) -> None:
        self._html_line = line
        self.reset()
        with suppress(AssertionError):  # How Python's parser refuses a malformed `<![`.
            self.feed(markup)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value for name, value in attrs if value}
        self.contents.anchors.update(values[name] for name in ("id", "name") if name in values)
        self._verbatim += tag in _VERBATIM
        if re.fullmatch("h[1-6]", tag):
            self._html_heading = []
        if tag in _ATTRIBUTES:
            name, kind = _ATTRIBUTES[tag]
            for address in (values.get(name), *srcset(values.get("srcset", ""))):
                if address and not address.startswith("{"):  # An expression of MDX.
                    before = (self.get_starttag_text() or "").rpartition(address)[0]
                    line = self._html_line + self.getpos()[0] - 1 + before.count("\n")
                    self._add(address, kind, values.get("alt", ""), line)

    def handle_endtag(self, tag: str) -> None:
        self._verbatim = max(0, self._verbatim - (tag in _VERBATIM))
        if self._html_heading is not None and re.fullmatch("h[1-6]", tag):
            self.add_heading("".join(self._html_heading).strip())
            self._html_heading = None

    def handle_data(self, data: str) -> None:
        if self._html_heading is not None:
            self._html_heading.append(data)

    def _add_link(self, token: Token, name: str, kind: LinkKind, words: str, line: int) -> None:
        """A reference's place is its definition, as that is the line to mend."""
        if definition := self.definitions.get(token.meta.get("label", "")):
            line = definition["map"][0] + 1
        self._add(str(token.attrs[name]), kind, words, line)

    def _add(self, address: str, kind: LinkKind, words: str, line: int) -> None:
        if not _TEMPLATE.search(address):
            place = Place(line, tidy(words, TEXT_LENGTH), self._heading)
            self.contents.references.append(Reference(address, kind, place))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"store_labels": True}).enable(["table", "strikethrough"])
    # One that is too long stays so. It is cut, as a definition can be used any number of times.
    parser.normalizeLink = lambda url: url[: urls.MAX_LENGTH + 1]  # type: ignore[method-assign]
    for name in ("link", "image", "autolink", "html_inline"):
        parser.inline.ruler.at(name, _with_offset(getattr(rules_inline, name)))
    parser.inline.ruler.after("link", "undefined_reference", _undefined_reference)
    return parser


def _with_offset(rule: _Rule) -> _Rule:
    """The parser knows the lines of blocks only, so each inline token is given its offset."""

    def located(state: StateInline, silent: bool) -> bool:
        offset, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if matched and not silent:
            first = next(token for token in state.tokens[count:] if token.type != "text")
            first.meta["offset"] = offset
        return matched

    return located


def _undefined_reference(state: StateInline, silent: bool) -> bool:
    """Mark what is plainly meant as a link, and leave the text to the other rules."""
    if (
        not silent
        and state.src[state.pos] == "["
        and (it := _REFERENCE.match(state.src, state.pos))
    ):
        words, label = it[1], it[2] or it[1]
        odd = _CHARACTER_CLASS.search(words) or (
            not label.isdecimal() and _CHARACTER_CLASS.search(label)
        )
        if len(words.strip()) > 1 and re.search(r"[^\W\d]", words) and not odd:
            mark = state.push("undefined_reference", "", 0)
            mark.meta = {"offset": state.pos, "undefined": (words, label)}
    return False


def _text(tokens: list[Token], images: bool = False) -> str:
    def pieces() -> Iterator[str]:
        for token in tokens:
            if token.type in ("text", "code_inline") or (images and token.type == "image"):
                yield token.content
            elif token.type == "softbreak" and images:
                yield " "

    return "".join(pieces())
