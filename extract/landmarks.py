"""The two fixed points of a story: its headline and its prose."""

from collections import defaultdict
from itertools import islice

from extract.text import letters, text_of
from parsing import Document, Element

_BRAND_MARKS = ("logo", "site-title", "sitename", "site-name", "blog-title", "brand")
_NOT_PROSE_MARKS = ("comment-", "comment_", "cookie", "consent")


def headline(document: Document, titles: list[str]) -> Element | None:
    """The heading that repeats most of one of the `titles`, or else the first real <h1>."""
    keys = [letters(title) for title in titles]
    best, best_score = None, 0.0
    for heading in islice(document.root.iter("h1", "h2", "h3"), 60):
        key = letters(text_of(heading, 300))
        if len(key) < 3:
            continue
        overlap = max((_overlap(key, title) for title in keys), default=0.0)
        score = (overlap if overlap > 0.25 else 0) + (0.3 if heading.tag == "h1" else 0)
        if score > best_score and not _is_masthead(document, heading):
            best, best_score = heading, score
            if score > 0.8:
                break
    return best


def prose(root: Element) -> Element | None:
    """The element whose own paragraphs hold the most text."""
    sizes: dict[Element | None, int] = defaultdict(int)
    for element in islice(root.iter("p", "br"), 150):
        text = element.tail if element.tag == "br" else element.text
        size = len(text.strip()) if text else 0
        if len(element):
            size += len((element[-1].tail or "").strip()) + len(element[0].text or "")
        if size > 60:
            sizes[element.getparent()] += size
    blocks = sorted(sizes, key=sizes.__getitem__, reverse=True)[:5]
    return next((block for block in blocks if block is not None and _is_prose(block)), None)


def story(headline: Element | None, prose: Element | None) -> Element | None:
    """The <article> around both landmarks, or else the smallest element that holds them."""
    around_prose = set(lineage(prose))
    shared = [e for e in lineage(prose if headline is None else headline) if e in around_prose]
    found = next((e for e in shared if e.tag == "article"), shared[0] if shared else None)
    return None if found is None or found.tag == "body" else found


def lineage(element: Element | None) -> list[Element]:
    return [] if element is None else [element, *element.iterancestors()]


def marks_of(element: Element) -> str:
    """An element's class and id, in lower case."""
    return f"{element.get('class', '')} {element.get('id', '')}"[:300].lower()


def _overlap(heading: str, title: str) -> float:
    shorter, longer = sorted((heading, title), key=len)
    return len(shorter) / len(longer) if shorter in longer else 0.0


def _is_masthead(document: Document, heading: Element) -> bool:
    marks = marks_of(heading)
    if any(word in marks for word in _BRAND_MARKS):
        return True
    link = next(heading.iter("a"), None)
    target = document.web_address(link.get("href", "")) if link is not None else None
    return target is not None and target != document.url and target.split("/", 3)[3] == ""


def _is_prose(block: Element) -> bool:
    nearby = (block, *islice(block.iterancestors(), 2))
    marks = " ".join(marks_of(element)[:40] for element in nearby)
    return not any(word in marks for word in _NOT_PROSE_MARKS)
