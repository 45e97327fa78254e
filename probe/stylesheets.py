"""Read a site's own style sheets, and those that they import, for the links in them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import chain

from w3lib.encoding import html_to_unicode

import urls
from extract import links
from models import FetchError, Link, LinkKind
from probe import addresses
from probe.client import Client
from probe.response import Response
from runtime import cpu

ACCEPT = "text/css,*/*;q=0.1"
MAX_SHEETS = 30  # For one page.

_MAX_BYTES = 2_000_000
_TIMEOUT, _TOTAL_TIMEOUT = 3.0, 5.0  # Seconds for one, and for MAX_SHEETS: a preview waits.
_MAX_IMPORT_DEPTH = 4


class Stylesheets:
    """The style sheets among a page's links. Their downloads begin at once."""

    def __init__(
        self,
        client: Client,
        page: str,
        found: Iterable[Link],
        skip: Callable[[str], object] = lambda url: False,
        limit: int = MAX_SHEETS,
    ) -> None:
        self.notices: list[str] = []
        self._client, self._page, self._skip, self._limit = client, page, skip, limit
        self._seen: set[str] = set()
        self._deadline = time.monotonic() + _TOTAL_TIMEOUT * limit / MAX_SHEETS
        self._started = self._start(found)

    def read(self) -> Iterator[tuple[str, list[Link]]]:
        """Each sheet's address and links. A sheet that is missing is left to the link check."""
        unread, room = [], links.LIMIT * self._limit // MAX_SHEETS
        for _ in range(_MAX_IMPORT_DEPTH):
            level, self._started = self._started, {}
            for url, download in level.items():
                if room <= 0:  # One sheet can hold a page's fill, and take a second to read.
                    unread.append(url)
                    continue
                try:
                    response = download.result(max(0, self._deadline - time.monotonic()))
                except TimeoutError:
                    unread.append(url)
                    continue
                except FetchError as error:
                    unread += [url] if error.transient else []
                    continue
                if response.truncated:
                    unread.append(url)
                if response.status == 200 and response.media_type != "text/html":
                    found = cpu.run(self._links, response)
                    room -= sum(len(link.places) for link in found)
                    self._started |= self._start(found)
                    yield url, found
        if left := max(0, len(self._seen) - self._limit) + len(unread) + len(self._started):
            self.notices.append(
                f"The links in {left:,} of the site's style sheets may be missing, as the sheets"
                " were too many, too large or too slow."
            )

    def add_to(self, found: Sequence[Link]) -> tuple[tuple[Link, ...], list[str]]:
        """A page's links followed by those of its sheets, and notices of what was left out."""
        if not self._started:
            return tuple(found), []
        merged = list(found)
        before = links.notices(merged)
        for _, more in self.read():
            if more:
                merged = cpu.run(links.merge, chain(merged, more))
        cut = [] if before else links.notices(merged)
        return tuple(merged[: links.LIMIT]), self.notices + cut

    def _start(self, found: Iterable[Link]) -> dict[str, Future[Response]]:
        started = {}
        for link in found:
            if link.kind is LinkKind.STYLESHEET and link.url not in self._seen and self._own(link):
                self._seen.add(link.url)
                if len(self._seen) <= self._limit:
                    started[link.url] = self._client.start(
                        link.url, timeout=_TIMEOUT, limit=_MAX_BYTES, accept=ACCEPT, secondary=True
                    )
        return started

    def _own(self, link: Link) -> bool:
        if not urls.is_web(link.url) or addresses.judge(link.url) or self._skip(link.url):
            return False
        domain = urls.registered_domain
        return link.internal or domain(link.url) == domain(self._page)

    def _links(self, response: Response) -> list[Link]:
        source = html_to_unicode(response.content_type, response.body)[1]
        return links.in_stylesheet(source, response.url, urls.site(self._page))
