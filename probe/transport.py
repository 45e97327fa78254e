"""A requests session whose every connection is opened by the guard.

`_Response` and `_Pool` override undocumented methods of http.client and urllib3. So urllib3 is
pinned, and the tests of probe/ fail if either changes.
"""

import http.client
import select
import ssl
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import ada_url
import requests
from gevent import monkey
from requests.adapters import HTTPAdapter
from requests.cookies import RequestsCookieJar
from urllib3 import HTTPConnectionPool, HTTPResponse
from urllib3.connection import HTTPConnection

from probe import deadline, response_head
from probe.guard import Guard
from probe.keep_alive import MAX_IDLE, IdleConnections
from probe.tls import Tls

_CLOSED = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)
_poll = monkey.get_original("select", "poll")  # gevent's would wait for a turn of the loop.


class _Response(http.client.HTTPResponse):
    def begin(self) -> None:
        """Read the head as a browser does. http.client goes on to read the body."""
        version, self.status, self.reason, headers = response_head.read(self.fp.readline)
        self.code, self.version = self.status, 11 if version >= (1, 1) else 10
        self.headers = self.msg = headers
        codings = ",".join(headers.get_all("transfer-encoding", [])).lower().split(",")
        self.chunked = self.version == 11 and "chunked" in map(str.strip, codings)
        self.chunk_left = None
        length = headers.get("content-length", "")
        stated = length.isdecimal() and len(length) < 20 and not self.chunked
        self.length = int(length) if stated else None
        if self.status in (101, 204, 304):
            self.chunked, self.length = False, 0
        if self.length is None:  # urllib3 would hold the body to it.
            del headers["content-length"]
        closes = self.version == 10 or "close" in headers.get("connection", "").lower()
        self.will_close = closes or (self.length is None and not self.chunked)


class _StaleConnection(Exception):
    """A kept connection that the server had closed, or that held the rest of an earlier answer."""


class _Connection(HTTPConnection):
    response_class = _Response
    auto_open = False  # http.client must never connect by itself, past the guard.

    def __init__(self, origin: str, guard: Guard, tls: Tls) -> None:
        url, limit = ada_url.URL(origin), deadline.current.get()
        scheme, name = url.protocol.removesuffix(":"), url.hostname.strip("[]")
        self.default_port = 443 if scheme == "https" else 80  # type: ignore[misc]
        super().__init__(name, int(url.port or self.default_port))
        self.origin, self._used = origin, False
        self._certificate_expires_at: float | None = None
        self.sock = guard.connect(name, self.port, limit.socket_timeout, scheme)
        if scheme == "https":
            self.sock = tls.wrap(self.sock, self.host, limit)
            certificate = self.sock.getpeercert() or {}
            self._certificate_expires_at = ssl.cert_time_to_seconds(str(certificate["notAfter"]))

    @property
    def dropped(self) -> bool:
        """Whether the server has closed this idle connection, or sent something unasked."""
        poll = _poll()
        poll.register(self.sock, select.POLLIN)
        return bool(poll.poll(0) or (isinstance(self.sock, ssl.SSLSocket) and self.sock.pending()))

    def request(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        with suppress(*_CLOSED):  # A server may answer and close before it has read it all.
            super().request(method, url.replace("%25", "%"), *args, **kwargs)  # See `request_url`.

    def getresponse(self) -> HTTPResponse:  # type: ignore[override]
        reused, self._used = self._used, True
        try:
            response = super().getresponse()
        except (*_CLOSED, http.client.BadStatusLine) as error:
            if reused:
                raise _StaleConnection from error
            raise
        response.certificate_expires_at = self._certificate_expires_at  # type: ignore[attr-defined]
        return response


class _Pool(HTTPConnectionPool):
    """One origin's connections. They wait in `idle`, under one limit with all the others."""

    def __init__(
        self, guard: Guard, tls: Tls, idle: IdleConnections[_Connection], origin: str
    ) -> None:
        super().__init__(ada_url.URL(origin).hostname)
        self._origin, self._idle = origin, idle
        self._connect = partial(_Connection, origin, guard, tls)

    def _get_conn(self, timeout: float | None = None) -> Any:
        while kept := self._idle.take(self._origin):
            if not kept.dropped:
                return kept
            kept.close()
        return self._connect()

    def _put_conn(self, conn: Any) -> None:
        if conn and not conn.is_closed:  # urllib3 closes it unless the body was read to its end.
            self._idle.put(conn)


class _Adapter(HTTPAdapter):
    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._pool = lru_cache(MAX_IDLE)(partial(_Pool, guard, Tls(), IdleConnections()))

    def send(self, *args: Any, **kwargs: Any) -> requests.Response:
        """As in browsers, a request that meets a stale connection is sent on another."""
        while True:
            with suppress(_StaleConnection):
                return super().send(*args, **kwargs)

    def get_connection_with_tls_context(
        self, request: requests.PreparedRequest, *args: Any, **kwargs: Any
    ) -> HTTPConnectionPool:
        return self._pool("/".join(str(request.url).split("/", 3)[:3]))

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        """With its escapes hidden from urllib3, whose capitals would break a signed address."""
        return "/" + str(request.url).split("/", 3)[3].replace("%", "%25")

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """`Tls` verifies every connection."""


class _NoCookies(RequestsCookieJar):
    def extract_cookies(self, *_: Any) -> None:
        pass


class Session(requests.Session):
    """Shared by all users, so it keeps no cookies. It follows no redirects."""

    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self.trust_env = False
        self.cookies = _NoCookies()
        adapter = _Adapter(guard)
        self.mount("http://", adapter)
        self.mount("https://", adapter)

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Otherwise requests reads and inflates a redirect's whole body."""
