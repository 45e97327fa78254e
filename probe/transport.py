"""A requests session whose every connection is opened by the guard.

http.client sends the request, and urllib3 decodes the body. Their undocumented parts are used in
`_Response` and `_Body`, so urllib3 is pinned, and the tests of probe/ fail if either changes.
"""

import http.client
import select
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import ada_url
import requests
import urllib3
from gevent import monkey
from requests.adapters import BaseAdapter
from requests.cookies import RequestsCookieJar
from requests.structures import CaseInsensitiveDict

from probe import response_head
from probe.deadline import Deadline
from probe.guard import Guard
from probe.keep_alive import IdleConnections
from probe.tls import Tls

_SAFE_IN_TARGET = "%/?:@!$&'()*+,;="  # As in RFC 3986.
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


class _Connection(http.client.HTTPConnection):
    response_class = _Response
    auto_open = False  # http.client must never connect by itself, past the guard.

    def __init__(self, origin: str, guard: Guard, tls: Tls, deadline: Deadline) -> None:
        url = ada_url.URL(origin)
        scheme, name = url.protocol.removesuffix(":"), url.hostname.strip("[]")
        self.default_port = 443 if scheme == "https" else 80
        super().__init__(name.rstrip("."), int(url.port or self.default_port))
        self.origin = origin
        self.certificate_expires_at: float | None = None
        self.sock = guard.connect(name, self.port, _socket_timeout(deadline), scheme)
        if scheme == "https":
            self.sock = tls.wrap(self.sock, self.host, deadline)
            certificate = self.sock.getpeercert() or {}
            self.certificate_expires_at = ssl.cert_time_to_seconds(str(certificate["notAfter"]))

    @property
    def dropped(self) -> bool:
        """Whether the server has closed this idle connection, or sent something unasked."""
        poll = _poll()
        poll.register(self.sock, select.POLLIN)
        return bool(poll.poll(0))

    def exchange(
        self, request: requests.PreparedRequest, target: str, deadline: Deadline
    ) -> http.client.HTTPResponse:
        try:
            self.sock.settimeout(_socket_timeout(deadline))
            with suppress(*_CLOSED):  # A server may answer and close before it has read it all.
                self.request(str(request.method), target, request.body, request.headers)
            return self.getresponse()
        except BaseException:
            self.close()
            raise


def _socket_timeout(deadline: Deadline) -> float:
    """A little longer, so that the deadline comes first."""
    return max(deadline.remaining, 0) + 0.1


class _Body(urllib3.HTTPResponse):
    def __init__(
        self,
        response: http.client.HTTPResponse,
        connection: _Connection,
        idle: IdleConnections[_Connection],
    ) -> None:
        self._idle = idle
        self.certificate_expires_at = connection.certificate_expires_at
        super().__init__(
            response,
            urllib3.HTTPHeaderDict(response.headers.raw_items()),
            response.status,
            preload_content=False,
            original_response=response,
            connection=connection,  # type: ignore[arg-type]  # It only calls `close`.
        )

    def release_conn(self) -> None:
        """urllib3 calls this at the body's end. If that was not reached, it has closed `sock`."""
        connection, self._connection = self._connection, None
        if isinstance(connection, _Connection) and connection.sock:
            self._idle.put(connection)


class _Adapter(BaseAdapter):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._tls = Tls()
        self._idle = IdleConnections[_Connection]()

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, *, timeout: Deadline, **_: Any
    ) -> requests.Response:
        connection, answer = self._exchange(request, timeout)
        response = requests.Response()
        response.raw = _Body(answer, connection, self._idle)
        response.status_code, response.reason = answer.status, answer.reason
        response.headers = CaseInsensitiveDict(response.raw.headers.itermerged())
        response.request, response.url = request, str(request.url)
        return response

    def _exchange(
        self, request: requests.PreparedRequest, deadline: Deadline
    ) -> tuple[_Connection, http.client.HTTPResponse]:
        """As in browsers, a request that meets a stale connection is sent on another."""
        scheme, _, authority, path = str(request.url).split("/", 3)
        origin, target = f"{scheme}//{authority}", quote(f"/{path}", _SAFE_IN_TARGET)
        while kept := self._idle.take(origin):
            if not kept.dropped:
                with suppress(*_CLOSED, http.client.BadStatusLine):
                    return kept, kept.exchange(request, target, deadline)
            kept.close()
        connection = _Connection(origin, self._guard, self._tls, deadline)
        return connection, connection.exchange(request, target, deadline)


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
