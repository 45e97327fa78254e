"""Download a page's images and icon concurrently, and convert them to pictures."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Hashable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import NamedTuple

from cachetools import LRUCache

import settings
import urls
from extract.images import MAX_IMAGES
from extract.share import ImageResult
from models import FetchError, Picture
from probe import images
from probe.client import IMAGE, Client
from probe.response import Response
from runtime import cpu, priority

_MAX_ICONS = 4
_ICON_BYTES = 1_000_000
_ICON_TIMEOUT = 2.0  # Seconds for which a page that is otherwise ready waits for its icon.
_RECENT_BYTES = 3_000_000

# A site's pages share their icon and often an image, and a refresh mostly finds the same ones.
_recent: LRUCache[Hashable, tuple[Picture, images.Original]] = LRUCache(
    _RECENT_BYTES, getsizeof=lambda made: len(made[0].data) + 1000
)


class _Download(NamedTuple):
    response: Future[Response]
    started: Event  # Set once it no longer waits in our queue for its host.


class Downloads:
    """A page's image downloads. They start at once, so that the caller can work meanwhile."""

    def __init__(self, client: Client, page_url: str, sources: list[str], icons: list[str]) -> None:
        self._client = client
        # Hosts that refuse hot-linking look for the page's own site here.
        self._headers = {"Referer": "/".join(page_url.split("/")[:3]) + "/"}
        # Once a host has timed out, what still waits for a turn there is not sent.
        self._timed_out: defaultdict[str, Event] = defaultdict(Event)
        self._images = {
            url: self._start(url, images.MAX_BYTES, lead=url == sources[0])
            for url in sources[:MAX_IMAGES]
        }
        # The last icon is the conventional one, and the likeliest to exist.
        self._icons = icons if len(icons) <= _MAX_ICONS else [*icons[: _MAX_ICONS - 1], icons[-1]]
        self._first_icon = self._start(icons[0], _ICON_BYTES) if icons else None

    def pictures(self) -> tuple[list[Picture], list[ImageResult]]:
        """The usable images in the page's order, and the result of each download."""
        pictures: dict[bytes, Picture] = {}  # Pages often give one image under two addresses.
        results = []
        for url in list(self._images):
            picture, result = self._result(url, self._images.pop(url), images.PREVIEW)
            results.append(result)
            if picture:
                pictures.setdefault(picture.data, picture)
        return list(pictures.values()), results

    def icon(self) -> Picture | None:
        """The first usable icon. Later ones are fetched only when the earlier ones fail."""
        download, remaining = self._first_icon, _ICON_TIMEOUT
        for url in self._icons:
            download = download or self._start(url, _ICON_BYTES, lead=True)
            download.started.wait()
            began = time.monotonic()
            if not wait([download.response], remaining).done:
                break
            remaining -= time.monotonic() - began
            if picture := self._result(url, download, images.ICON)[0]:
                return picture
            download = None
        return None

    def _start(self, url: str, limit: int, lead: bool = False) -> _Download:
        timeout, started = settings.get().link_timeout, Event()
        response = self._client.start(
            url,
            timeout=timeout,
            body_timeout=timeout,
            limit=limit,
            accept=IMAGE,
            headers=self._headers,
            secondary=not lead,
            started=started,
            cancelled=self._timed_out[urls.host(url)],
        )
        response.add_done_callback(lambda _: started.set())
        return _Download(response, started)

    def _result(
        self, url: str, download: _Download, purpose: images.Purpose
    ) -> tuple[Picture | None, ImageResult]:
        try:
            response = download.response.result()
            response.raise_for_status()
            return _convert(url, response, purpose)
        except FetchError as error:
            if error.code == "timeout":
                self._timed_out[urls.host(url)].set()
            return None, ImageResult(url, error=error.message)


def _convert(
    url: str, response: Response, purpose: images.Purpose
) -> tuple[Picture | None, ImageResult]:
    size, picture, problem = stated_size(response), None, None
    try:
        if response.truncated and not response.interruption:  # Otherwise it may yet be whole.
            raise images.UnusableImage(f"is over {response.content.size // 10**6} MB")
        picture, original = cpu.images.run(_convert_once, url, response, purpose, priority.owner())
    except images.UnusableImage as unusable:
        if response.interruption:
            raise response.interruption from None
        problem = f"The image {unusable.reason}."
        if unusable.original is None:
            return None, ImageResult(url, response.media_type or None, size, error=problem)
        original = unusable.original
    result = ImageResult(url, original.media_type, size, original.width, original.height, problem)
    return picture, result


def _convert_once(
    url: str, response: Response, purpose: images.Purpose, owner: Hashable
) -> tuple[Picture, images.Original]:
    """Convert bytes, unless this owner lately did. A quick answer tells nothing of other owners."""
    data = response.body
    key = owner, purpose, hashlib.sha256(data).digest()
    picture, original = _recent.get(key) or images.convert(url, data, purpose)
    with suppress(ValueError):  # It is larger than the cache.
        _recent[key] = picture, original
    return replace(picture, source=url), original


def stated_size(response: Response) -> int:
    """A body's bytes; for one that was cut short, what the server says they come to."""
    if response.truncated:
        with suppress(ValueError):
            return max(int(response.headers.get("content-length", "")[:15]), response.content.size)
    return response.content.size
