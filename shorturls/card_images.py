"""Loads the image that an owner gives a card, and makes the JPEG that crawlers get.

Pillow is imported late throughout, so that an idle server does without it.
"""

import re
from dataclasses import replace

from gevent.lock import Semaphore

import urls
from entries.queries import images
from models import FetchError, NotFound, Picture, Refusal
from probe import client
from runtime import cpu
from shorturls import data_addresses
from shorturls.queries import cards

MAX_BYTES = 10_000_000

_OUR_COPY = re.compile(r"/images/(?:cards/)?([\w-]{22})\.(?:webp|jpg)$")
_converting = Semaphore()


def load(given: str | bytes) -> Picture:
    """A picture from a file's bytes, a `data:` address, one of our own copies, or a web address."""
    if isinstance(given, bytes):
        return _convert(given)
    if given[:5].lower() == "data:":
        try:
            return _convert(data_addresses.read(given))
        except ValueError:
            raise Refusal("image_unusable", "The image's data: address is not valid.") from None
    if (ours := _OUR_COPY.search(given[-100:])) and (stored := _stored(ours[1])):
        return replace(stored, source=given)  # The same bytes are stored only once.
    return _convert(_download(urls.accept(given)))


def jpeg(stem: str) -> bytes:
    """A stored image as a card's JPEG. It is made once, however many crawlers arrive together."""
    if data := _made_jpeg(stem):
        return data
    with _converting:
        return _made_jpeg(stem) or _make_jpeg(stem)


def _names(stem: str) -> tuple[str, str]:
    """What the stored image may be called: a card's address leaves out its extension."""
    return f"{stem}.jpg", f"{stem}.webp"


def _stored(stem: str) -> Picture | None:
    """The stored image, with its name as its source."""
    for name in _names(stem):
        if found := images.read(name):
            media_type, data = found
            return Picture(name, 0, 0, data, media_type)
    return None


def _made_jpeg(stem: str) -> bytes | None:
    return next(filter(None, map(cards.jpeg, _names(stem))), None)


def _make_jpeg(stem: str) -> bytes:
    from probe.images import card_jpeg

    stored = _stored(stem)
    if stored is None:
        raise NotFound("image")
    data = cpu.images.run(card_jpeg, stored.data)
    cards.save_jpeg(stored.source, data)
    return data


def _download(url: str) -> bytes:
    try:
        return client.shared().get_image(url, limit=MAX_BYTES + 1).body
    except FetchError as error:
        message = f"The card's image could not be fetched. {error.message}"
        raise Refusal("image_unreachable", message) from None


def _convert(data: bytes) -> Picture:
    from probe.images import PREVIEW, UnusableImage, convert

    if len(data) > MAX_BYTES:
        raise Refusal("too_large", f"The image is over {MAX_BYTES // 10**6} MB.", 413)
    try:
        return cpu.images.run(convert, "", data, PREVIEW)[0]
    except UnusableImage as problem:
        raise Refusal("image_unusable", f"The image {problem.reason}.") from None
