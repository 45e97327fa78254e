"""A short URL's public address, as text and as a QR code."""

import zlib
from urllib.parse import quote

from flask import Response

import urls
from models import ShortUrl
from probe.addresses import acts_when_opened
from runtime import cpu
from shorturls import codes, qr_codes
from web import addresses

QR_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
QR_SCALE = 16  # Pixels a module: sharp enough for print.


def address(short_url: ShortUrl, base_url: str | None = None) -> str:
    """Outside a request, as in a file that is streamed, give our `base_url`."""
    origin = addresses.on_domain(base_url or addresses.base_url(), short_url.domain)
    return origin + codes.path(short_url.code)


def qr(short_url: ShortUrl, kind: str, scale: int = QR_SCALE) -> Response:
    drawn = cpu.images.run(qr_codes.draw, address(short_url), kind, scale, *_qr_style(short_url))
    name = f"{quote(file_stem(short_url))}.{kind}"
    headers = {"Content-Disposition": f'inline; filename="{name}"'}
    return Response(drawn, content_type=QR_TYPES[kind], headers=headers)


def qr_version(short_url: ShortUrl) -> str:
    """A query that changes with the QR code's look, so that an open page loads it again."""
    style = _qr_style(short_url)
    return f"?v={zlib.crc32(repr(style).encode()):x}" if any(style) else ""


def _qr_style(short_url: ShortUrl) -> tuple[str | None, str | None, str | None]:
    return short_url.qr_color, short_url.qr_background, short_url.qr_logo


def file_stem(short_url: ShortUrl) -> str:
    return short_url.label.removeprefix("/").replace("/", "-")


def notices(short_url: ShortUrl) -> list[str]:
    """What its owner should know before sharing a short URL."""
    if short_url.fetch or not urls.is_web(short_url.url) or not acts_when_opened(short_url.url):
        return []
    return [
        "Opening the target would do something, such as unsubscribe, sign out or use up a sign-in"
        " token, so it is never fetched (fetch: false). It gets no automatic card, and no watch."
    ]
