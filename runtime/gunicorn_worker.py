"""gunicorn's gevent worker, with a fast path, and closing idle connections and stalled uploads.

A connection that we close just as a client or a proxy reuses it loses that request, so we keep
them for longer than proxies do. But gunicorn would let them take up every connection, so the oldest
are closed as the limit nears. At shutdown it would wait all of `graceful_timeout` (10 s) for one;
with this worker it takes a second or two. The overridden methods are not gunicorn's public
interface, so tests/test_library_patches.py checks how it calls them.
"""

import io
import resource
import socket
import time
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Any

import gevent
from greenlet import getcurrent, greenlet
from gunicorn.http import Request, RequestParser, wsgi
from gunicorn.workers.ggevent import GeventWorker

from runtime import fast_path, startup

SHUTDOWN_IDLE_TIMEOUT = 0.5  # Seconds for a request to arrive once the server is stopping.
UPLOAD_TIMEOUT = 30  # Seconds without a byte of a request's body.
FREE_CHUNKS, SMALLEST_CHUNK = 50_000, 10  # Beyond so many, a body's must average so many bytes.
SHORT_BODY = 64_000
MIN_IDLE = 64  # The newest idle connections always stay: they may have only just been opened.


class _IdleTimeout(BaseException):
    """Thrown into a connection's greenlet to end its wait for a request."""


class _IdleConnections:
    """The connections that wait for a request, and since when, the oldest first."""

    def __init__(self) -> None:
        self._since: dict[greenlet, float] = {}

    def enter(self) -> None:
        self._since[getcurrent()] = time.monotonic()

    def leave(self) -> None:
        self._since.pop(getcurrent(), None)

    __enter__ = enter

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self.leave()
        return kind is _IdleTimeout

    def close_older_than(self, seconds: float) -> None:
        """Runs in the hub, so no connection can receive a request between check and throw."""
        cutoff = time.monotonic() - seconds
        for connection in [each for each, since in self._since.items() if since < cutoff]:
            connection.throw(_IdleTimeout)

    def close_oldest(self, most: int) -> None:
        """Runs in the hub, like `close_older_than`."""
        for connection in list(islice(self._since, max(0, min(most, len(self._since) - MIN_IDLE)))):
            connection.throw(_IdleTimeout)


def _counted(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A chunk of one byte costs as much as a large one, and reading it never has to wait."""
    size = 0
    for number, chunk in enumerate(chunks, 1):
        size += len(chunk)
        if number % 2000 == 0:
            gevent.sleep(0.001)
        if number > FREE_CHUNKS + size // SMALLEST_CHUNK:
            from werkzeug.exceptions import BadRequest  # Late, as it needs the patched ssl.

            raise BadRequest("The body comes in too many small chunks. Send larger ones.")
        yield chunk


class _Upload:
    """Reads a request's body, and answers 408 if the socket times out."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        if chunks := getattr(reader, "parser", None):
            reader.parser = _counted(chunks)

    @property
    def length(self) -> int | None:
        """The bytes that are still unread, unless the body is chunked."""
        return getattr(self._reader, "length", None)

    def read(self, size: int) -> bytes:
        try:
            return bytes(self._reader.read(size))
        except TimeoutError:
            from werkzeug.exceptions import RequestTimeout  # Late, as it needs the patched ssl.

            raise RequestTimeout(f"The upload stalled for {UPLOAD_TIMEOUT} seconds.") from None


class _Response(wsgi.Response):  # type: ignore[misc]
    """Sends the head and a short body together, which spares a system call and a packet."""

    sock: Any

    def write(self, data: bytes) -> None:
        if self.headers_sent or len(data) > SHORT_BODY:
            super().write(data)
            return
        pieces: list[bytes] = []
        client, self.sock = self.sock, SimpleNamespace(sendall=pieces.append)
        try:
            super().write(data)
        finally:
            self.sock = client
        client.sendall(b"".join(pieces))


class Worker(GeventWorker):  # type: ignore[misc]
    _idle = _IdleConnections()
    _open = 0

    def patch(self) -> None:
        with startup.fast_imports():
            super().patch()

    def run(self) -> None:
        # Half of the descriptors stay free for fetches, files and the browser.
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._most_open = min(self.worker_connections * 9 // 10, descriptors // 2)
        self._fast_application = self.wsgi.extensions[fast_path.EXTENSION]
        host, port = self.sockets[0].getsockname()[:2]
        self._environ = wsgi.base_environ(self.cfg) | {
            "wsgi.input": io.BytesIO(),
            "wsgi.url_scheme": "http",
            "SERVER_NAME": host,
            "SERVER_PORT": str(port),
            "SERVER_PROTOCOL": "HTTP/1.1",
            "SCRIPT_NAME": "",
        }
        RequestParser.mesg_class, wsgi.Response = self._next_request, _Response
        super().run()

    def _next_request(self, config: Any, unreader: Any, peer: Any, number: int) -> Any:
        """The next request for gunicorn, once the fast path has answered those before it."""
        client, connection = unreader.sock, self._environ | {"REMOTE_ADDR": peer[0]}
        data = unreader.read()
        while environ := fast_path.parse(data, connection):
            close = not self.alive or environ.get("HTTP_CONNECTION", "").lower() == "close"
            self._idle.leave()
            response = fast_path.respond(self._fast_application, environ, close)
            if response:
                client.sendall(response)
            self._idle.enter()
            if not response:
                break
            if close:
                raise StopIteration
            data = unreader.chunk()
        unreader.unread(data)
        return Request(config, unreader, peer, number)

    def handle(self, listener: socket.socket, client: socket.socket, address: Any) -> None:
        self._open += 1
        if self._open > self._most_open:
            hub: Any = gevent.get_hub()
            hub.loop.run_callback(lambda: self._idle.close_oldest(self._open - self._most_open))
        try:
            super().handle(listener, client, address)
        finally:
            self._open -= 1

    def handle_request(self, name: Any, request: Any, client: socket.socket, address: Any) -> None:
        if getattr(request.body.reader, "length", None) == 0:
            super().handle_request(name, request, client, address)
            return
        request.body.reader = _Upload(request.body.reader)
        client.settimeout(UPLOAD_TIMEOUT)
        super().handle_request(name, request, client, address)
        client.settimeout(None)

    def timeout_ctx(self) -> _IdleConnections:
        return self._idle

    def notify(self) -> None:
        """gunicorn calls this each second, also while it drains."""
        super().notify()
        hub: Any = gevent.get_hub()
        timeout = self.cfg.keepalive if self.alive else SHUTDOWN_IDLE_TIMEOUT
        hub.loop.run_callback(self._idle.close_older_than, timeout)
