"""A page's preview: each field is the first usable value from an ordered list of rules."""

from dataclasses import replace
from typing import Any

import urls
from extract import images
from extract.text import text_of, tidy
from models import Preview, Quality
from parsing import Document


def preview(document: Document, oembed: dict[str, Any] | None = None) -> Preview:
    def meta(*names: str) -> str | None:
        return next((tidy(document.meta[n][0], 500) for n in names if n in document.meta), None)

    found = Preview(
        title=meta("og:title", "twitter:title") or document.title,
        description=meta("og:description", "twitter:description", "description"),
        image=next(iter(images.candidates(document, oembed)), None),
        site_name=meta("og:site_name") or urls.site(document.url),
        author=meta("author"),
        language=document.root.get("lang"),
    )
    return replace(found, quality=quality(found))


def quality(preview: Preview) -> Quality:
    """Full with a title, a description and an image; none with not one of them."""
    parts = (preview.title, preview.description, preview.image)
    return Quality.FULL if all(parts) else Quality.PARTIAL if any(parts) else Quality.NONE


def oembed_url(document: Document) -> str | None:
    """Where the page offers its oEmbed as JSON."""
    for tag in document.rels.get("alternate", ()):
        if tag.get("type", "").strip().lower().endswith("/json+oembed"):
            url = document.resolve(tag.get("href", ""))
            if url and urls.is_web(url):
                return url
    return None


def refresh_target(document: Document) -> str | None:
    """Where a page that is nothing but a meta refresh sends its reader."""
    refresh = document.refresh
    if refresh is None or not urls.is_web(refresh.url):
        return None
    if urls.without_fragment(refresh.url) == urls.without_fragment(document.url):
        return None
    return refresh.url if len(text_of(document.root, 1000)) < 500 else None
