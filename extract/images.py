"""The pictures that could stand for a page, and its icons."""

from collections.abc import Iterable
from typing import Any

import urls
from parsing import Document

MOST = 8


def candidates(document: Document, oembed: dict[str, Any] | None = None) -> list[str]:
    """Absolute addresses, best first."""
    declared = [*document.meta.get("og:image", ()), *document.meta.get("twitter:image", ())]
    return _addresses(document, declared)[:MOST]


def icons(document: Document) -> list[str]:
    """Absolute addresses, best first, ending with the conventional /favicon.ico."""
    declared = (tag.get("href", "") for tag in document.rels.get("icon", ()))
    return _addresses(document, [*declared, urls.resolve(document.url, "/favicon.ico") or ""])


def _addresses(document: Document, references: Iterable[str]) -> list[str]:
    resolved = map(document.resolve, references)
    return list(dict.fromkeys(url for url in resolved if url and urls.is_web(url)))
