"""Whether a page needs the browser, and what is kept of the result."""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from lxml import etree

import parsing
import urls
from extract import preview
from extract.images import declared
from extract.links import SCRIPT_TYPE
from extract.sources import Sources
from extract.text import text_of
from models import Render, Status
from parsing import Document
from probe import browser
from probe.browser.readiness import PLACEHOLDER_IMAGE, PLACEHOLDER_TITLE
from probe.client import Client
from probe.visible_text import VisibleText
from runtime import cpu

MAX_STORED_CHARACTERS = 500_000
CUT_SHORT = "The page was still loading when the wait for it ended, so its card may not be final."

# Characters of text: in what counts as empty, in a sparse page, and in a shell's menus and footer.
_EMPTY_TEXT, _SPARSE_TEXT, _FRAME_TEXT = 50, 300, 1000
_MOUNT_IDS = frozenset({"app", "root", "__next", "__nuxt", "___gatsby"})
# A CSS selector would walk the tree once for each mount point, and cost more than parsing it.
_IDS: Any = etree.XPath("/descendant::*/@id")
_VIEWS: Any = etree.XPath("/descendant::*/@ng-view/.. | /descendant::*/@ui-view/..")
_CARD_TAGS = ("og:", "twitter:", "description")
_INVISIBLE_TAGS = ("script", "style", "noscript", "template", "title", "svg", "iframe", "select")


class NotRendered(Exception):
    """The page was not rendered, so its plain HTML is used. The message says why."""


def wanted(document: Document, render: Render) -> bool:
    if render is Render.AUTO:
        return cpu.run(lambda: _needs_script(document))
    return render is Render.ALWAYS


Renderer = Callable[[Client, str, Callable[[Status], None]], browser.Rendered]


def render(
    client: Client,
    url: str,
    on_status: Callable[[Status], None],
    language: str = "",
    screenshot: bool = False,
) -> browser.Rendered:
    if steps := browser.missing():
        raise NotRendered(f"This page needs a browser to run its script. To render it, {steps}.")
    on_status(Status.RENDERING)
    try:
        return browser.render(client.guard.connect, url, client.scope, language, screenshot)
    except browser.RenderError as error:
        raise NotRendered(
            f"The page could not be rendered: {error}. This is what its plain HTML gives."
        ) from None


def read(page: browser.Rendered, served: Document) -> Document:
    """Parse a rendered page, dropping the shell's generic meta tags where script added others."""
    html = page.html.encode(errors="replace")
    document = parsing.parse(html, page.url, "text/html; charset=utf-8")
    static, by_script = defaultdict(list), set()
    for tag in document.tree("meta"):
        name = (tag.get("property") or tag.get("name", "")).lower()
        content = tag.get("content", "").strip()
        if content in served.meta.get(name, [])[:20]:
            static[name].append(tag)
        elif content and name.startswith(_CARD_TAGS):
            by_script.add(name)
    for name in by_script:
        for tag in static[name]:
            tag.attrib.clear()
    return document


def inert(document: Document) -> str:
    """A page's body as text and links, with nothing that runs or loads."""
    body = document.root.find("body")
    if body is None:
        return ""
    body = deepcopy(body)
    etree.strip_elements(body, *_INVISIBLE_TAGS, with_tail=False)
    etree.strip_attributes(body, "class", "style", "src", "srcset")  # Most of a page's bulk.
    html = etree.tostring(body, method="html", encoding="unicode")
    return sanitise(html[:MAX_STORED_CHARACTERS], document.resolve)


def sanitise(html: str, resolve: Callable[[str], str | None] = str) -> str:
    """Keep only text and web links. `resolve` makes a link's address absolute."""
    import nh3

    def absolute(tag: str, name: str, value: str) -> str | None:
        if name != "href":
            return value
        url = resolve(value)
        return url if url and urls.is_web(url) else None

    return nh3.clean(
        html,
        tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
        attributes={"a": {"href"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}},
        attribute_filter=absolute,
        link_rel="nofollow noopener noreferrer",
    ).strip()


def is_script_built(document: Document) -> bool:
    """Whether the page has script, and signs that this makes its content."""
    if not any(
        SCRIPT_TYPE.match(script.get("type", "")) for script in document.root.iter("script")
    ):
        return False
    if _has_less_text(document.root.find("body"), _SPARSE_TEXT):
        return True
    if "{{" in "".join(document.meta.get("og:title", [document.title or ""])):
        return True
    return _has_empty_mount_point(document)


def is_drawn_by_script(page: VisibleText) -> bool:
    """Whether the page's links are likely to be made by its script. Cheap for most that are not."""
    document = page.document
    if not page.scripts or len(page.prose) >= _FRAME_TEXT:
        return False
    return is_script_built(document) and _is_shell(document)


def _needs_script(document: Document) -> bool:
    return is_script_built(document) and (_is_shell(document) or not _has_card(document))


def _is_shell(document: Document) -> bool:
    """Whether the HTML has no content of its own, so that its tags may be the whole site's."""
    body = document.root.find("body")
    if _has_empty_mount_point(document):
        return _has_less_text(body, _FRAME_TEXT)
    return _has_less_text(body, _EMPTY_TEXT) and not any(
        _is_shown(element) for element in document.tree("h1, p, video, audio")
    )


def _is_shown(element: etree._Element) -> bool:
    return next(element.iterancestors(*_INVISIBLE_TAGS), None) is None


def _has_empty_mount_point(document: Document) -> bool:
    root = document.root
    by_id = (name.getparent() for name in _IDS(root) if name in _MOUNT_IDS)
    mounts = (*by_id, *root.iter("app-root"), *_VIEWS(root))
    return any(_has_less_text(mount, _EMPTY_TEXT) for mount in mounts)


def _has_less_text(element: etree._Element | None, length: int) -> bool:
    return element is None or len(text_of(element, length * 2)) < length


def _has_card(document: Document) -> bool:
    """Whether the plain HTML has a card, beyond a shell's name and logo or a placeholder."""
    card = preview.preview(document)
    if not (card.title and card.image and declared(Sources(document, None), 1)):
        return False
    if not (card.description or "og:title" in document.meta or "twitter:title" in document.meta):
        return False
    return not (PLACEHOLDER_TITLE.search(card.title) or PLACEHOLDER_IMAGE.search(card.image))
