"""What a page is made of."""

from collections.abc import Iterable

import urls
from models import Audit, Link, LinkKind
from parsing import Document

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def audit(document: Document, links: Iterable[Link]) -> Audit:
    anchors = [link for link in links if link.kind is LinkKind.ANCHOR and urls.is_web(link.url)]
    internal = sum(link.internal for link in anchors)
    return Audit(
        html_version="HTML5" if "<!doctype html>" in document.text[:1024].lower() else "Unknown",
        title=document.title,
        headings={tag: sum(1 for _ in document.root.iter(tag)) for tag in HEADINGS},
        login_form=any(field.get("type") == "password" for field in document.root.iter("input")),
        internal_links=internal,
        external_links=len(anchors) - internal,
    )
