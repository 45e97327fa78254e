"""Candidates for a page's preview image and for its icon."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import urls
from extract.links import ICON_RELS, srcset
from extract.sources import Rule, Sources, json_ld, meta, microdata, oembed
from extract.text import class_and_id, self_and_ancestors
from parsing import Document, Element

MAX_IMAGES = 8

_MAX_FROM_CONTENT = 3
_MIN_SIDE = 100  # Pixels. A smaller picture in the text is decoration.
_ICON_SIZE = 64
_BLANK = re.compile(
    r"/(?:blank|clear|spacer|pixel|1x1|transparent)\.\w+$|/(?:null|undefined|None)$|%7B%7B"
)
_DECORATION = re.compile(
    r"logo|(?<![a-z])icon|avatar|emoji|smil(?:ey|ie)|sprite|spinner|loading\.|loader|placeholder"
    r"|button|badge|banners?[/ ]|(?<![a-z])(?:ads?|flags?|share|social|print|rss|btn)(?![a-z])"
    r"|author|profile|headshot|captcha|tracking|pixel|counter|vgwort|/(?:theme|template|plugin)s?/"
)
_NOT_A_PHOTO = re.compile(r"\.(?:svg|gif|ico)(?:$|\?)")
_PICTURE_FILE = re.compile(r"\.(?:jpe?g|png|webp|avif)\b|image|img|photo|media")
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")
_NUMBER = re.compile(r"\s*(\d{1,5})(?:px|x\d+)?(?:\s|$)", re.ASCII | re.IGNORECASE)


def candidates(document: Document, oembed: dict[str, Any] | None = None) -> list[str]:
    """Absolute addresses, best first."""
    sources = Sources(document, oembed)
    return declared(sources) or in_content(sources)


def declared(sources: Sources, limit: int = MAX_IMAGES) -> list[str]:
    references = (reference for rule in _RULES for reference in islice(rule(sources), 50))
    return list(islice(_addresses(sources.document, references), limit))


def in_content(sources: Sources) -> list[str]:
    references = map(_picture, sources.content.pictures())
    return list(islice(_addresses(sources.document, references), _MAX_FROM_CONTENT))


def icons(document: Document) -> list[str]:
    """Absolute addresses, best first, ending with the conventional /favicon.ico."""
    offered = (tag for rel in ICON_RELS for tag in document.rels.get(rel, ())[:20])
    tags = sorted(offered, key=_icon_rank)
    found = list(
        islice(_addresses(document, (tag.get("href", "") for tag in tags)), MAX_IMAGES - 1)
    )
    last = urls.resolve(document.url, "/favicon.ico")
    return [*(url for url in found if url != last), last] if last else found


def _icon_rank(tag: Element) -> tuple[bool, bool, int]:
    """Raster before SVG; then the smallest that stays sharp, or else the largest."""
    is_svg = "svg" in tag.get("type", "") or ".svg" in tag.get("href", "").lower()
    usual = 180 if "apple" in tag.get("rel", "") else 32
    size = _pixels(tag.get("sizes", "")) or usual
    return is_svg, size < _ICON_SIZE, abs(size - _ICON_SIZE)


def _addresses(document: Document, references: Iterable[str]) -> Iterator[str]:
    """Each picture once, though a page may offer it by both http and https."""
    seen = set()
    for reference in references:
        url = document.web_address(reference.replace("&amp;", "&"))
        if url is None or url == document.url or _BLANK.search(url):
            continue
        if (key := url.partition(":")[2]) not in seen:
            seen.add(key)
            yield url


def _picture(element: Element) -> str:
    """The address of a picture that belongs to the article; empty for decoration."""
    if element.tag == "video":
        return element.get("poster", "")
    source = _source(element) if _is_large(element) else ""
    address = source[:500].lower()
    if not _PICTURE_FILE.search(address) or _NOT_A_PHOTO.search(address):
        return ""
    class_id = " ".join(map(class_and_id, self_and_ancestors(element)[:2]))
    path = address.split("//", 1)[-1].partition("/")[2] if "//" in address else address
    return "" if _DECORATION.search(f"{class_id} /{path}") else source


def _source(image: Element) -> str:
    given = (image.get(name, "").strip() for name in _LAZY_SOURCES)
    source = next((value for value in given if value and not value.startswith("data:")), None)
    choices = image.get("data-srcset") or image.get("srcset", "")
    return source or next(reversed(srcset(choices[:5000])), "")


def _is_large(image: Element) -> bool:
    width, height = _pixels(image.get("width", "")), _pixels(image.get("height", ""))
    if width and height and width > 4 * height:
        return False
    return all(side is None or side >= _MIN_SIDE for side in (width, height))


def _pixels(value: str) -> int | None:
    number = _NUMBER.match(value[:20])
    return int(number[1]) if number else None


def _image_link(sources: Sources) -> Iterator[str]:
    return (tag.get("href", "") for tag in sources.document.rels.get("image_src", ()))


def _microdata(sources: Sources) -> Iterator[str]:
    """Only the first, as a shop or a front page marks up every tile."""
    values = microdata("image", "url", "contentUrl")(sources)
    return islice((value for value in values if "/" in value or _PICTURE_FILE.search(value)), 1)


_RULES: tuple[Rule, ...] = (
    meta("og:image og:image:url og:image:secure_url twitter:image twitter:image:src"),
    json_ld("image", "url", "contentUrl"),
    json_ld("primaryImageOfPage", "url", "contentUrl"),
    json_ld("thumbnailUrl"),
    _microdata,
    _image_link,
    meta("thumbnail parsely-image-url sailthru.image.full"),
    oembed("thumbnail_url"),
    lambda sources: oembed("url")(sources) if sources.oembed.get("type") == "photo" else (),
)
