"""Reading text and numbers from a page by a user's CSS selector, within a CPU limit.

As one XPath, `* * * *` takes hours on a deep page and cannot be interrupted. So libxml2 only
finds the elements for each compound selector, checking the deadline as it goes, and combinators
are applied here in one pass each.
"""

import hashlib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cssselect
from cssselect.parser import CombinedSelector, Tree
from cssselect.xpath import XPathExpr
from lxml import etree

from extract.text import pieces, tidy
from models import Refusal
from monitors import prices
from monitors.visibility import Styles
from parsing import Document, Element

MAX_LENGTH = 300
CPU_SECONDS = 0.5  # Seconds of CPU for one selector on one page.
MAX_TEXT = 1_000_000
MAX_STORED_TEXT = 1000

_ATTRIBUTE = re.compile(r"[A-Za-z_][\w:.-]{0,99}", re.ASCII)
_PSEUDO_ELEMENT = re.compile(r"::(?:text|attr\(\s*([^()\s]*)\s*\))$")

Step = tuple[str, str]  # A combinator, and the XPath of the compound after it.


class SelectorTimeout(Refusal):
    def __init__(self) -> None:
        super().__init__("selector_too_costly", "It takes too long on this page. Make it simpler.")


@dataclass(frozen=True, slots=True)
class Selection:
    """What a selector matched on a page."""

    matches: int
    text: str = field(repr=False)  # A line for each match.
    number: float | None
    full_text: str | None = field(default=None, repr=False)  # With hidden text, as an excerpt.
    struck: bool = False  # Its only numbers are struck out.

    @property
    def excerpt(self) -> str | None:
        return _excerpt(self.text) if self.matches else None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest() if self.matches else ""


class _Translator(cssselect.HTMLTranslator):
    """Adds a deadline check to every walk over elements, including those inside `:has`."""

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


def validate(css: str, attribute: str | None) -> tuple[str, str | None]:
    """Return the selector and attribute as they are stored, or raise a Refusal."""
    css, attribute = css.strip(), (attribute or "").strip()
    if part := _PSEUDO_ELEMENT.search(css):
        css, attribute = css[: part.start()].strip(), part[1] or attribute
    if not css:
        raise invalid(
            "A rule needs something to watch: a CSS selector such as .price, or a JSON path."
        )
    if len(css) > MAX_LENGTH:
        raise invalid(f"The selector has {len(css):,} characters, and the limit is {MAX_LENGTH}.")
    if not all(letter.isprintable() or letter.isspace() for letter in css):
        raise invalid("The selector holds a character that cannot be printed.")
    if attribute and not _ATTRIBUTE.fullmatch(attribute):
        raise invalid(f"“{tidy(attribute, 60)}” is not the name of an attribute, such as href.")
    try:
        for chain in _chains(css):
            for _, path in chain:
                _find(etree.Element("html"), path, lambda: True)
    except (cssselect.SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        reason = tidy(str(error), 120).rstrip(".")
        raise invalid(f"The CSS selector “{tidy(css, 80)}” cannot be used: {reason}.") from None
    return css, attribute.lower() or None


def select(
    document: Document, css: str, attribute: str | None, seconds: float = CPU_SECONDS
) -> Selection:
    """Run a selector. Raises SelectorTimeout once it has used `seconds` of CPU."""
    in_time, styles = deadline(seconds), Styles(document)
    language = document.root.get("lang")
    everything = match(document.root, css, in_time)
    if attribute:
        values = [value for it in everything if (value := it.get(attribute)) is not None]
        text = _lines(values, in_time, MAX_TEXT)
        # `content` is for programs, which write a decimal point in every language.
        parse = prices.parse_value if attribute == "content" else prices.parse_number
        return Selection(len(values), text, parse(text, language), _excerpt(text))
    found = match(document.root, css, in_time, styles) if "," in css else _shown(everything, styles)
    text = _lines(map(styles.text, found), in_time, MAX_TEXT)
    full_text = _lines(("".join(pieces(it)) for it in everything), in_time, 2 * MAX_STORED_TEXT)
    number = prices.read(found, styles, language)
    struck = number is None and prices.read(found, styles, language, with_struck=True) is not None
    return Selection(len(found), text, number, _excerpt(full_text), struck)


def deadline(seconds: float) -> Callable[[], bool]:
    """Return a function that raises SelectorTimeout once `seconds` of CPU are used."""
    end = time.thread_time() + seconds

    def in_time() -> bool:
        if time.thread_time() > end:
            raise SelectorTimeout
        return True

    return in_time


def _lines(texts: Iterable[str], in_time: Callable[[], bool], remaining: int) -> str:
    lines = []
    for text in texts:
        if in_time() and (line := tidy(text, MAX_TEXT)[:remaining]):
            lines.append(line)
            if (remaining := remaining - len(line) - 1) <= 1:
                break
    return "\n".join(lines)


def _excerpt(text: str) -> str:
    return text if len(text) <= MAX_STORED_TEXT else text[: MAX_STORED_TEXT - 1] + "…"


def _shown(found: list[Element], styles: Styles) -> list[Element]:
    """Drop the hidden elements, unless all are: then the selector names what is hidden."""
    return [element for element in found if not styles.hidden(element)] or found


def invalid(message: str) -> Refusal:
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


def match(
    root: Element, css: str, in_time: Callable[[], bool], styles: Styles | None = None
) -> list[Element]:
    """Return the elements that `css` matches; with `styles`, those of them that are shown."""
    groups = []
    for chain in _chains(css):
        found: list[Element] = []
        for combinator, path in chain:
            candidates = _find(root, path, in_time)
            found = _combine(set(found), combinator, candidates) if combinator else candidates
            if not (in_time() and found):
                break
        groups.append(_shown(found, styles) if styles else found)
    if len(groups) == 1:
        return groups[0]
    chosen = set().union(*groups)
    return [element for element in root.iter() if element in chosen]


def _combine(left: set[Element], combinator: str, candidates: list[Element]) -> list[Element]:
    """Return the candidates that `combinator` relates to an element of `left`."""
    step = Element.getparent if combinator in " >" else Element.getprevious
    if combinator in ">+":
        return [element for element in candidates if step(element) in left]
    reaches_left: dict[Element | None, bool] = {None: False}
    reaches_left.update(dict.fromkeys(left, True))

    def related(element: Element) -> bool:
        trail, node = [], step(element)
        while node is not None and node not in reaches_left:
            trail.append(node)
            node = step(node)
        reaches_left.update(dict.fromkeys(trail, reaches_left[node]))
        return reaches_left[node]

    return list(filter(related, candidates))
