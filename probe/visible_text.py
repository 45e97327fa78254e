"""The visible text behind link verdicts: a page's headlines and the start of its prose."""

import re
from functools import cached_property
from itertools import islice
from urllib.parse import unquote

from lxml import etree

import urls
from extract.text import text_of
from parsing import Document, Element
from probe.phrases import fold

MAX_PROSE = 1500  # Characters of prose. No error page has more to say, so reading stops here.

_INVISIBLE_TAGS = frozenset(
    {"head", "noscript", "script", "style", "svg", "template", "dialog", "select"}
)
_NOT_PROSE = _INVISIBLE_TAGS | {"a", "aside", "button", "footer", "h1", "nav", "code", "pre", "q"}
_INLINE = frozenset({"a", "b", "code", "em", "i", "q", "small", "span", "strong", "u"})
_HIDING_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_HIDING_ATTRIBUTES = frozenset({"hidden", "v-if", "v-else", "v-show", "x-show", "ng-if", "ng-show"})
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "modal"})
_TITLE_PARTS = re.compile(r" [-–—·•»/]+ | :: |[|｜]")
_SENTENCE_END = re.compile(r"[.!?…]+(?:\s|$)|[\n。！？]")
_WORD = re.compile(r"[^\W\d_]+")
_MAX_LINE_LENGTH = 200


class VisibleText:
    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def title_parts(self) -> list[str]:
        """The title, split where it joins the page's name to the site's, and folded."""
        title = (self.document.title or "")[:_MAX_LINE_LENGTH]
        return [fold(part) for part in _TITLE_PARTS.split(title)]

    @cached_property
    def headlines(self) -> list[str]:
        """The title's parts and the main headings, folded."""
        seen = (h for h in islice(self.document.root.iter("h1"), 4) if not _invisible(h))
        headings = (text_of(h, _MAX_LINE_LENGTH) for h in seen)
        lines = (*self.title_parts, *map(fold, headings))
        return list(dict.fromkeys(filter(None, lines)))

    @cached_property
    def prose(self) -> str:
        """Visible text outside links, menus and the main heading, a block to a line."""
        return self._prose_up_to(MAX_PROSE)

    def has_less_prose(self, length: int) -> bool:
        """Reads no further than it must, unless the prose is known already."""
        return len(self.prose if "prose" in vars(self) else self._prose_up_to(length)) < length

    def _prose_up_to(self, limit: int) -> str:
        main = next(self.document.root.iter("main"), None)
        return (main is not None and _prose(main, limit)) or _prose(self.document.root, limit)

    @cached_property
    def sentences(self) -> list[str]:
        parts = _SENTENCE_END.split(self.prose)
        return [line for part in parts if (line := fold(part[:_MAX_LINE_LENGTH]))]

    @cached_property
    def text(self) -> str:
        return "\n".join((*self.headlines, *self.sentences))

    @cached_property
    def scripts(self) -> list[Element]:
        return [it for it in self.document.scripts if "ld+json" not in it.get("type", "")]

    @cached_property
    def markup(self) -> str:
        """The start of the source, where bot checks and parking services have their code."""
        return self.document.text[:30_000].lower()

    @cached_property
    def fingerprint(self) -> "Fingerprint":
        return Fingerprint(self)


class Fingerprint:
    """A page's words, to recognise the same page at another address without keeping its tree."""

    def __init__(self, text: VisibleText) -> None:
        self._url_words = words(unquote(urls.after_origin(text.document.url)))
        self._headlines = words(" ".join(text.headlines))
        self._prose = words(text.prose)

    def matches(self, other: "Fingerprint") -> bool:
        url_words = self._url_words | other._url_words  # Error pages often repeat the address.
        differing = (self._prose ^ other._prose) - url_words
        same_headlines = not (self._headlines ^ other._headlines) - url_words
        return same_headlines and len(differing) <= len(self._prose | other._prose) / 5


def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def _prose(root: Element, limit: int) -> str:
    parts: list[str] = []
    length = 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            text = element.tail if element is not root else None
        elif element.tag in _NOT_PROSE or _hidden(element):
            walk.skip_subtree()
            continue
        else:
            text = element.text
        if parts and element.tag not in _INLINE and parts[-1] != "\n":
            parts.append("\n")
        if text and (text := " ".join(text.lstrip()[: MAX_PROSE * 2].split())):
            parts += (text, " ")
            if (length := length + len(text)) >= limit:
                break
    return "".join(parts).strip()[:MAX_PROSE]


def _hidden(element: Element) -> bool:
    names = element.keys()
    if not names or element.tag in ("html", "body"):
        return False
    return (
        not _HIDING_ATTRIBUTES.isdisjoint(names)
        or ("aria-hidden" in names and element.get("aria-hidden") == "true")
        or ("role" in names and element.get("role") in ("dialog", "navigation", "contentinfo"))
        or ("class" in names and not _HIDING_CLASSES.isdisjoint(element.get("class", "").split()))
        or ("style" in names and bool(_HIDING_STYLE.search(element.get("style", ""))))
    )


def _invisible(element: Element) -> bool:
    family = (element, *element.iterancestors())
    return any(member.tag in _INVISIBLE_TAGS or _hidden(member) for member in family)
