"""What a page is made of."""

import re
from collections.abc import Iterable

import urls
from extract.login import has_login_form
from extract.text import tidy
from models import Audit, Link, LinkKind
from parsing import Document

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
TITLE_LENGTH = 1000

_DOCTYPE = re.compile(r"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+<!doctype\s*+([^>]{0,300})>", re.I | re.S)
_HTML5 = re.compile(r"""html(?:\s+system\s+["']about:legacy-compat["'])?\s*/?""", re.IGNORECASE)
_PUBLIC_ID = re.compile(
    r"//DTD (X?HTML)(\+RDFa| Basic| Mobile)? (\d\.\d\d?)(?: (Strict|Transitional|Frameset))?", re.I
)


def audit(document: Document, links: Iterable[Link]) -> Audit:
    """`links` are the page's own, from `extract.links.links`."""
    anchors = [link for link in links if link.kind is LinkKind.ANCHOR and urls.is_web(link.url)]
    internal = sum(link.internal for link in anchors)
    return Audit(
        html_version=html_version(document),
        title=tidy(document.title or "", TITLE_LENGTH) or None,
        headings={tag: len(document.tree(tag)) for tag in HEADINGS},
        login_form=has_login_form(document),
        internal_links=internal,
        external_links=len(anchors) - internal,
    )


def html_version(document: Document) -> str:
    """Such as "HTML5" or "XHTML 1.0 Strict". A doctype counts only before all other markup."""
    doctype = _DOCTYPE.match(document.text[:100_000])
    if doctype is None:
        return "Unknown (no doctype)"
    if _HTML5.fullmatch(doctype[1]):
        return "HTML5"
    known = _PUBLIC_ID.search(" ".join(doctype[1].split()))
    if known is None:
        return "HTML 2.0" if "//IETF//DTD HTML//" in doctype[1].upper() else "Unknown"
    family, profile, number, variant = known.groups("")
    if number.startswith("4") and not variant:
        variant = "Strict"
    return f"{family.upper()}{profile} {number} {variant.title()}".rstrip()
