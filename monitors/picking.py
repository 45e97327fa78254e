"""Pick text from a page by a user's CSS selector, at a bounded cost.

As one XPath, `* * * *` takes hours on a deep page and cannot be interrupted. So libxml2 only finds
the elements for each compound, looking at the clock as it goes, and combinators are joined here in
one pass each.
"""

import copy
import hashlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cssselect
from cssselect.parser import CombinedSelector, Tree
from cssselect.xpath import XPathExpr
from lxml import etree

from extract.text import pieces, tidy
from models import Refusal
from monitors import amounts
from parsing import Document, Element

LONGEST = 300
BUDGET = 0.5  # Seconds of CPU for one selector on one page.
MOST_READ = 1_000_000
MOST_KEPT = 1000

_PRICE_TAG = 200
_STRUCK = ("s", "del", "strike")
_ATTRIBUTE = re.compile(r"[A-Za-z_][\w:.-]{0,99}", re.ASCII)
_PART = re.compile(r"::(?:text|attr\(\s*([^()\s]*)\s*\))$")

Step = tuple[str, str]  # A combinator, and the XPath of the compound after it.


class TooCostly(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Pick:
    matches: int
    text: str = field(repr=False)  # A line for each match.
    number: float | None

    @property
    def kept(self) -> str | None:
        if not self.matches:
            return None
        return self.text if len(self.text) <= MOST_KEPT else self.text[: MOST_KEPT - 1] + "…"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest() if self.matches else ""


class _Translator(cssselect.HTMLTranslator):
    """Puts a look at the clock into every walk over elements, those inside `:has` included."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self._stride = stride

    def xpath_element(self, selector: Any) -> XPathExpr:
        clock = f"position() mod {self._stride} != 1 or in-time()"
        return super().xpath_element(selector).add_condition(clock)

    def xpath_combinedselector(self, combined: CombinedSelector) -> XPathExpr:
        if combined.combinator != ">":
            raise cssselect.ExpressionError("Inside :has(), only > may join two parts")
        return super().xpath_combinedselector(combined)


def check(css: str, attribute: str | None) -> tuple[str, str | None]:
    """A selector and attribute as they are stored, or a refusal that says what is wrong."""
    css, attribute = css.strip(), (attribute or "").strip()
    if part := _PART.search(css):
        css, attribute = css[: part.start()].strip(), part[1] or attribute
    if not css:
        raise _refusal("Enter a CSS selector, such as .price or #stock.")
    if len(css) > LONGEST:
        raise _refusal(f"The selector has {len(css):,} characters, and the limit is {LONGEST}.")
    if not all(letter.isprintable() or letter.isspace() for letter in css):
        raise _refusal("The selector holds a character that cannot be printed.")
    if attribute and not _ATTRIBUTE.fullmatch(attribute):
        raise _refusal(f"“{tidy(attribute, 60)}” is not the name of an attribute, such as href.")
    try:
        for chain in _chains(css):
            for _, path in chain:
                _find(etree.Element("html"), path, lambda: True)
    except (cssselect.SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        reason = tidy(str(error), 120).rstrip(".")
        raise _refusal(f"The CSS selector “{tidy(css, 80)}” cannot be used: {reason}.") from None
    return css, attribute.lower() or None


def pick(document: Document, css: str, attribute: str | None, seconds: float = BUDGET) -> Pick:
    """Raises TooCostly once it has used `seconds` of CPU."""
    deadline = time.thread_time() + seconds

    def in_time() -> bool:
        if time.thread_time() > deadline:
            raise TooCostly
        return True

    found = _select(document.root, css, in_time)
    if attribute:
        found = [element for element in found if element.get(attribute) is not None]
    lines, room = [], MOST_READ
    for element in found:
        raw = element.get(attribute, "") if attribute else "".join(pieces(element))
        if in_time() and (line := tidy(raw, room)):
            lines.append(line)
            if (room := room - len(line) - 1) <= 1:
                break
    text = "\n".join(lines)
    language = document.root.get("lang")
    number = amounts.read(text[:MOST_KEPT], language)
    if number is not None and not attribute and len(lines[0]) <= _PRICE_TAG:
        number = _marked_up_price(found[0], language) or number
    return Pick(len(found), text, number)


def _marked_up_price(element: Element, language: str | None) -> float | None:
    """Shops strike out the old price, and raise the cents: `<s>$15</s> $12<sup>99</sup>`."""
    if next(element.iterdescendants("sup", *_STRUCK), None) is None:
        return None
    tag, cents = copy.deepcopy(element), 0
    etree.strip_elements(tag, *_STRUCK, with_tail=False)
    for raised in tag.iterdescendants("sup"):
        if re.fullmatch(r"[.,]?\d\d", digits := (raised.text or "").strip()):
            cents, raised.text = cents or int(digits[-2:]), " "
    whole = amounts.read(tidy("".join(pieces(tag)), _PRICE_TAG), language)
    return whole if whole is None or whole % 1 else round(whole + cents / 100, 2)


def _refusal(message: str) -> Refusal:
    return Refusal("selector_invalid", message)


def _chains(css: str) -> Iterator[list[Step]]:
    for selector in cssselect.parse(css):
        if selector.pseudo_element:
            raise cssselect.ExpressionError("A pseudo-element is not part of the page's HTML")
        yield list(_steps(selector.parsed_tree, ""))


def _steps(tree: Tree, combinator: str) -> Iterator[Step]:
    if isinstance(tree, CombinedSelector):
        yield from _steps(tree.selector, combinator)
        yield from _steps(tree.subselector, tree.combinator)
    else:
        # One test of a pseudo-class can walk the whole page.
        translator = _Translator(stride=8 if ":" in tree.canonical() else 512)
        yield combinator, f"descendant-or-self::{translator.xpath(tree)}"


def _find(root: Element, path: str, in_time: Callable[[], bool]) -> list[Element]:
    search: Any = etree.XPath(path, extensions={(None, "in-time"): lambda _: in_time()})
    return list(search(root))


def _select(root: Element, css: str, in_time: Callable[[], bool]) -> list[Element]:
    groups = []
    for chain in _chains(css):
        found: list[Element] = []
        for combinator, path in chain:
            candidates = _find(root, path, in_time)
            found = _joined(set(found), combinator, candidates) if combinator else candidates
            if not (in_time() and found):
                break
        groups.append(found)
    if len(groups) == 1:
        return groups[0]
    chosen = set().union(*groups)
    return [element for element in root.iter() if element in chosen]


def _joined(left: set[Element], combinator: str, candidates: list[Element]) -> list[Element]:
    """The candidates that stand in that relation to an element of `left`."""
    step = Element.getparent if combinator in " >" else Element.getprevious
    if combinator in ">+":
        return [element for element in candidates if step(element) in left]
    leads_there: dict[Element | None, bool] = {None: False}
    leads_there.update(dict.fromkeys(left, True))

    def related(element: Element) -> bool:
        trail, node = [], step(element)
        while node is not None and node not in leads_there:
            trail.append(node)
            node = step(node)
        leads_there.update(dict.fromkeys(trail, leads_there[node]))
        return leads_there[node]

    return list(filter(related, candidates))
