"""UTF-8 bytes to an lxml tree, in bounded time and memory whatever the markup."""

import re
from itertools import dropwhile
from typing import Any

from lxml import etree

MAX_TAGS = 500_000  # Far beyond a real page; each costs about 150 bytes of tree.

_ALWAYS_ESTIMATE_ABOVE = 1_000_000  # Bytes. The estimate is a second pass over the page.
_MAX_COST = 1_000_000
_MAX_DEPTH = 2048
_LAYOUT_TAG = re.compile(
    rb"</?(?!(?:a|area|audio|base|body|button|embed|form|h[1-6]|head|html|i?frame|img|input"
    rb"|link|meta|noscript|p|script|source|style|svg|template|textarea|time|title|video)[\s/>])"
    rb"[a-z][^<>]*+>",
    re.IGNORECASE,
)
_HEAD_TAGS = frozenset(("base", "link", "meta", "noscript", "script", "style", "template", "title"))
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # lxml reads, but sets none.
_STRIDE = 8192
_SPACE = r"\t\n\f\r "
# A quoted value, or any stray `<` and then a tag's name; then very many attributes.
_MANY_ATTRIBUTES = re.compile(
    rf"""(?: (?<=[={_SPACE}]) (?:"[^"]*+"|'[^']*+')
         | (?:<(?![a-zA-Z])[^<]*+)*+<[^{_SPACE}/>]++)
    (?:[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+
        (?:[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"|'[^']*+'|[^{_SPACE}>]*+))?+
    ){{1000}}+""".encode(),
    re.VERBOSE,
)


class _CostCounter:
    """A parser's target that builds no tree, and estimates what building one would cost."""

    cost = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        # Each attribute costs memory, and those of one tag cost their square in time.
        self.cost += len(attributes) + len(attributes) ** 2 // 30

    def close(self) -> int:
        return self.cost


def build(source: bytes) -> etree._Element:
    if len(source) > 3 * MAX_TAGS and source.count(b"<") > MAX_TAGS:
        source = source[: _nth_tag(source, MAX_TAGS)]
    root = _read(_limit_cost(source))
    if _stopped_by_depth(root):
        root = _read(_limit_cost(_LAYOUT_TAG.sub(b" ", source)))
    return root


def _read(source: bytes) -> etree._Element:
    parser = etree.HTMLParser(
        encoding="utf-8",
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    root: etree._Element | None = etree.fromstring(source, parser)
    if root is None:
        return etree.Element("html")
    _move_content_out_of_head(root)
    body = next(root.iterchildren("body"), root)
    # A browser reads on after </html>, where libxml2 starts another tree.
    for rest in list(root.itersiblings("html")):
        rest.tag = "div"
        body.append(rest)
    return root


def _move_content_out_of_head(root: etree._Element) -> None:
    """Where `<body>` is left out, libxml2 keeps HTML5's elements, such as `<main>`, in the head.

    A browser ends the head at the first of them, so whatever follows it moves too.
    """
    head = next(root.iterchildren("head"), ())
    if content := list(dropwhile(lambda child: child.tag in _HEAD_TAGS, head)):
        if (body := next(root.iterchildren("body"), None)) is None:
            body = etree.SubElement(root, "body")
        content[-1].tail = _NOT_XML.sub(" ", (content[-1].tail or "") + (body.text or ""))
        body.text = None
        body[:0] = content


def _nth_tag(source: bytes, n: int) -> int:
    position = -1
    for _ in range(n + 1):
        position = source.find(b"<", position + 1)
    return position


def _stopped_by_depth(root: etree._Element) -> bool:
    """libxml2 gives up at its depth limit, which leaves the last element that deep."""
    last, depth = root, 1
    while (child := next(last.iterchildren(reversed=True), None)) is not None:
        last, depth = child, depth + 1
    return depth >= _MAX_DEPTH


def _limit_cost(source: bytes) -> bytes:
    """The page, cut short if parsing all of it would take too much time or memory."""
    if len(source) > _ALWAYS_ESTIMATE_ABOVE or _may_have_many_attributes(source):
        while _estimate_cost(source) > _MAX_COST:
            source = source[: len(source) // 2]
    return source


def _may_have_many_attributes(source: bytes) -> bool:
    """A tag with thousands of attributes reaches past the end of some stride.

    That stride's last `>` then stands just before the tag, or inside one of its quoted values.
    """
    starts = {source.find(b"<")}
    for at in range(0, len(source), _STRIDE):
        if (mark := source.rfind(b">", at, at + _STRIDE)) >= 0:
            quotes = source.rfind(b'"', 0, mark), source.rfind(b"'", 0, mark)
            starts.update((source.find(b"<", mark), *quotes))
    return any(_MANY_ATTRIBUTES.match(source, start) for start in starts)


def _estimate_cost(source: bytes) -> int:
    target: Any = _CostCounter()
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=target)
    cost: Any = etree.fromstring(source, parser)
    return int(cost)
