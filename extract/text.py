"""Read and tidy untrusted text and elements, at a bounded cost however long they are."""

import html
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from parsing import Element

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\ud800-\udfff\ufeff]")
NON_TEXT_TAGS = frozenset(
    {"script", "style", "noscript", "template", "svg", "select", "iframe", "rt"}
)
INLINE_TAGS = frozenset(
    {"a", "abbr", "b", "bdi", "cite", "code", "em", "font", "i", "ins", "kbd", "mark", "q", "s"}
    | {"ruby", "small", "span", "strong", "sub", "sup", "time", "u", "wbr"}
)
_MAX_PIECES = 400
_NOT_LETTERS = re.compile(r"[\W_]+")
_NOT_ASCII_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_MARKUP = re.compile(
    r"</(?:a|b|div|em|h[1-6]|i|li|p|span|strong|ul)>|<br\s?/?>|<(?:a|div|img|p|span)\s[^<>]*+>"
)
_ANY_TAG = re.compile(r"</?(?:(p|br|div|li|h[1-6])\b|[a-z])[^<>]*+>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,9});")
_PLACEHOLDER = re.compile(
    r"null|undefined|\[object \w+]|[-.…_|,:\s]*|.{0,40}\{\{[^{}]*+}}.{0,40}|%%.*%%|\$\{.*}"
)


def tidy(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters, ending in an ellipsis if it was cut."""
    if len(text) <= limit and text.isprintable() and "  " not in text:
        return text.strip()
    line = " ".join(_UNPRINTABLE.sub("", text.strip()[: limit * 8]).split())
    if len(line) <= limit:
        return line
    last_space = line.rfind(" ", limit * 3 // 4, limit)
    return line[: last_space if last_space > 0 else limit - 1].rstrip(" ,;:") + "…"


def clean(value: str, limit: int) -> str:
    """A declared value, unescaped and tidied; empty if it is a template's placeholder."""
    value = value.strip()[: limit * 8]
    for _ in range(2):  # Publishing systems often escape what was escaped already.
        value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    line = tidy(value, limit)
    return "" if _PLACEHOLDER.fullmatch(line) else line


def without_markup(value: str) -> str:
    """Drop the tags of an excerpt pasted as HTML, but not a tag that is merely mentioned."""
    if not _MARKUP.search(value):
        return value
    return _ANY_TAG.sub(lambda tag: " " if tag[1] else "", value)


def letters(text: str) -> str:
    """A form for comparing names: no case, accents, spaces or punctuation."""
    if text.isascii():
        return text.encode().translate(None, _NOT_ASCII_LETTERS).lower().decode()
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def text_of(element: Element, limit: int) -> str:
    """What a reader sees in an element, tidied."""
    if len(element) == 0:
        return tidy(element.text or "", limit)
    return tidy("".join(islice(pieces(element), _MAX_PIECES)), limit)


def pieces(element: Element) -> Iterator[str]:
    """All the text that a reader sees in an element, a piece at a time."""
    yield element.text or ""
    stack = [(iter(element), "")]
    while stack:
        child = next(stack[-1][0], None)
        if child is None:
            yield stack.pop()[1]
        elif child.tag in NON_TEXT_TAGS:
            yield child.tail or ""
        else:
            gap = "" if child.tag in INLINE_TAGS else " "
            yield gap + (child.text or "")
            stack.append((iter(child), gap + (child.tail or "")))


def self_and_ancestors(element: Element | None) -> list[Element]:
    return [] if element is None else [element, *element.iterancestors()]


def class_and_id(element: Element) -> str:
    """An element's class and id, in lower case."""
    return f"{element.get('class', '')} {element.get('id', '')}"[:300].lower()
