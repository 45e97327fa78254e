"""The HTTP client for every fetch, with deadlines, size limits, redirects and per-host limits."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from functools import cache
from http.cookiejar import CookieJar
from threading import Event
from typing import Any

import gevent
from requests_futures.sessions import FuturesSession

import settings
import urls
from probe import outbound_proxy
from probe.fetch import Fetch, Limit
from probe.guard import Guard
from probe.response import Response
from probe.scope import Scope
from probe.transport import Session
from runtime import priority

USER_AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/150.0.0.0 Safari/537.36 Linkloupe/0.2"
)
HTML = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
IMAGE = "image/webp,image/png,image/jpeg,image/*;q=0.9,*/*;q=0.8"
JSON = "application/json,*/*;q=0.8"
ANY = "*/*"

_HEADERS = {
    "User-Agent": USER_AGENT,
    "Accept-Language": "en-US,en;q=0.9,*;q=0.5",
    "Accept-Encoding": "gzip, deflate",
}
_NAVIGATION = {
    "Upgrade-Insecure-Requests": "1",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Site": "none",
}
_RESOLVER_THREADS = 64
_POST_RESPONSE_BYTES = 64 * 1024


class Client:
    """A guarded HTTP client. Any status gives a Response; other outcomes raise FetchError."""

    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self.scope: Scope | None = None
        self._session = Session(guard)
        # With gevent's ten, a few dead name servers would time out everyone's look-ups.
        gevent.get_hub().threadpool.maxsize = _RESOLVER_THREADS

    def within(self, scope: Scope) -> "Client":
        """A client on the same connections that keeps to `scope`, on every hop."""
        client = copy(self)
        client.scope = scope
        return client

    def get(
        self,
        url: str,
        *,
        timeout: float,
        limit: Limit,
        accept: str = HTML,
        headers: Mapping[str, str] | None = None,
        cookies: CookieJar | None = None,
        background: bool = False,
        body_timeout: float | None = None,
        cancelled: Event | None = None,
        secondary: bool = False,
        started: Event | None = None,
        on_redirect: Callable[[str], None] | None = None,
    ) -> Response:
        """Follow redirects and read up to `limit` decoded bytes, within `timeout` seconds in all.

        `limit` may be a function of the response's headers. `cookies` are kept across a meta
        refresh. With `body_timeout`, a body that takes longer or breaks off comes back truncated.

        The wait for a turn at a host does not count towards `timeout`. There a `secondary` request
        queues behind the usual ones, and a `background` one behind both. `started` is set when the
        first turn comes. Once `cancelled` is set, nothing more is sent. `on_redirect` gets each
        redirect's target before it is requested, and may raise FetchError.
        """
        sent = {**_HEADERS, "Accept": accept, **(_NAVIGATION if accept == HTML else {})}
        sent.update(headers or {})
        fetch = Fetch(
            self._session,
            sent,
            timeout,
            limit,
            cookies,
            background,
            body_timeout,
            cancelled,
            secondary,
            started,
            on_redirect,
            self.scope,
        )
        response = fetch.follow(url)
        if priority.is_background():  # Responses arrive in waves, and each takes CPU to examine.
            priority.wait_for_idle()
        return response

    def get_image(self, url: str, *, limit: int, **options: Any) -> Response:
        """A `get` of an image within the link timeout. An error status raises FetchError too."""
        timeout = settings.get().link_timeout
        response = self.get(url, timeout=timeout, limit=limit, accept=IMAGE, **options)
        response.raise_for_status()
        return response

    def start(self, url: str, **options: Any) -> Future[Response]:
        """Begin a `get` with the same options, so that several run concurrently."""
        # In a shared pool, hanging requests would use up the threads, and each thread would keep
        # the priority of the work that started it.
        executor = ThreadPoolExecutor(1)
        future: Future[Response] = FuturesSession(executor, session=self).request(url, **options)
        executor.shutdown(wait=False)
        return future

    def post(self, url: str, body: bytes, headers: Mapping[str, str], timeout: float) -> Response:
        """Send `body`. A redirect is returned, not followed."""
        sent = {**_HEADERS, "Accept": ANY, **headers}
        fetch = Fetch(self._session, sent, timeout, _POST_RESPONSE_BYTES, body_timeout=1.0)
        return fetch.post(url, body)

    # What a FuturesSession calls on the session that it wraps.
    request = get


def for_command(*typed: str) -> Client:
    """A client that may reach the hosts that were typed, and honours HTTP_PROXY and the like."""
    networks = settings.get().allow_networks
    return Client(Guard(networks, map(urls.host, typed), outbound_proxy.from_environment))


@cache
def shared() -> Client:
    return Client(Guard(settings.get().allow_networks))
