"""What a site tells crawlers: its robots.txt and its sitemaps."""

import gzip
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cachetools import cachedmethod

import settings
import urls
from extract import documents
from models import FetchError, Refusal
from probe import robots
from probe.client import ANY, Client
from probe.response import Content
from probe.scope import site_of
from runtime import cpu

MAX_SITEMAPS = 50
SITEMAP = "Sitemap"  # The heading of a place in one.

_AGENT = "Linkloupe"
_HOLDERS = ("url", "sitemap")
_MAX_ENTRIES = 100_000  # In one sitemap: twice what the protocol allows.
_MAX_REMEMBERED = 1000  # Sitemaps that wait, and other origins that are counted.


class Site:
    """The pages with the same host (`www.` aside) and port as `url`."""

    def __init__(self, client: Client, url: str, local: Callable[[str], str], obey: bool) -> None:
        """`local` gives the address to use for a published one. `obey` is about robots.txt."""
        self.notices: list[str] = []
        self.elsewhere: Counter[str] = Counter()  # The entries last left out, by their origin.
        self._client, self._url, self._local = client, url, local
        rules = self._download("/robots.txt", robots.MAX_BYTES).read()
        self._robots = cpu.run(robots.parse, rules, [_AGENT])
        self._obey = obey and bool(rules)
        self._decided: dict[object, bool] = {}

    def owns(self, url: str) -> bool:
        return urls.is_web(url) and site_of(url) == site_of(self._url)

    def forbids(self, url: str) -> bool:
        return self._obey and self.owns(url) and self._disallows(urls.without_fragment(url))

    @cachedmethod(lambda self: self._decided)
    def _disallows(self, address: str) -> bool:
        """Cached, as a page is asked about once for each of its fragments."""
        return urls.is_valid(address) and not self._robots.can_fetch(address, _AGENT)

    def listed(self, named: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
        """Each of the site's pages that a sitemap lists, with that sitemap's address."""
        named = named or list(self._robots.sitemaps)[:_MAX_REMEMBERED] or ["/sitemap.xml"]
        waiting = deque(filter(None, (urls.resolve(self._url, name) for name in named)))
        seen: set[str] = set()
        elsewhere = self.elsewhere = Counter()
        while waiting:
            sitemap = self._local(waiting.popleft())
            if sitemap in seen or self.forbids(sitemap):
                continue
            if len(seen) == MAX_SITEMAPS:
                self.notices.append(f"Only the first {MAX_SITEMAPS} sitemaps were read.")
                break
            seen.add(sitemap)
            for holder, url in self._entries(sitemap):
                if holder == "sitemap" and len(waiting) < _MAX_REMEMBERED:
                    waiting.append(url)
                elif holder == "url" and self.owns(url := self._local(url)):
                    yield url, sitemap
                elif holder == "url" and urls.is_web(url) and len(elsewhere) < _MAX_REMEMBERED:
                    elsewhere[urls.origin(url)] += 1

    def _entries(self, sitemap: str) -> Iterator[tuple[str, str]]:
        """Each address in a sitemap, after the name of the element that holds it."""
        content = self._download(sitemap, documents.MAX_SITEMAP_BYTES + 1)
        is_packed, file = content.read(2) == b"\x1f\x8b", content.rewound()
        source: Any = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
        pieces = (
            [(holder, urls.resolve(sitemap, it)) for holder, it, _ in piece if holder in _HOLDERS]
            for piece in documents.sitemap(source)
        )
        room = _MAX_ENTRIES
        try:
            for piece in cpu.in_steps(pieces):
                yield from ((holder, url) for holder, url in piece if url)
                if (room := room - len(piece)) < 0:
                    raise Refusal("too_large", f"It has over {_MAX_ENTRIES:,} entries.")
        except (Refusal, gzip.BadGzipFile, EOFError, zlib.error) as error:
            self.notices.append(f"{sitemap} could not be read to its end. {error}")

    def _download(self, reference: str, limit: int) -> Content:
        url = urls.resolve(self._url, reference) or reference
        timeout = settings.get().page_timeout
        try:
            response = self._client.get(url, timeout=timeout, limit=limit, accept=ANY)
            response.raise_for_status()
        except FetchError as error:
            if error.http_status not in (404, 410):
                self.notices.append(f"{url} could not be read, and was done without. {error}")
            return Content()
        return response.content
