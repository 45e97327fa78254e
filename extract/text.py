"""Reading and tidying a stranger's text, at a cost that its length cannot raise."""

import re
from collections.abc import Iterator
from itertools import islice

from parsing import Element

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\ud800-\udfff\ufeff]")
_SILENT = frozenset({"script", "style", "noscript", "template", "svg", "select", "iframe"})
_INLINE = frozenset(
    "a abbr b bdi cite code em font i ins kbd mark q s small span strong sub sup time u wbr".split()
)
_MOST_PIECES = 400


def tidy(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters, ending in an ellipsis if it was cut."""
    line = " ".join(_UNPRINTABLE.sub("", text.strip()[: limit * 8]).split())
    if len(line) <= limit:
        return line
    last_space = line.rfind(" ", limit * 3 // 4, limit)
    return line[: last_space if last_space > 0 else limit - 1].rstrip(" ,;:") + "…"


def text_of(element: Element, limit: int) -> str:
    """What a reader sees in an element, tidied."""
    if len(element) == 0:
        return tidy(element.text or "", limit)
    return tidy("".join(islice(_pieces(element), _MOST_PIECES)), limit)


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    stack = [(iter(element), "")]
    while stack:
        child = next(stack[-1][0], None)
        if child is None:
            yield stack.pop()[1]
        elif child.tag in _SILENT:
            yield child.tail or ""
        else:
            gap = "" if child.tag in _INLINE else " "
            yield gap + (child.text or "")
            stack.append((iter(child), gap + (child.tail or "")))
