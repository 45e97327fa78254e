"""A small web site whose answers a test sets."""

import io
import selectors
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    type: str = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    delay: float = 0
    gate: threading.Event | None = None  # The answer is held until this is set.


@dataclass
class Request:
    method: str
    target: str  # Path and query.
    headers: dict
    body: bytes


def redirect(to, status=302):
    return Reply(status=status, headers={"Location": to})


def picture(size=(1200, 630), colour="teal", format="PNG"):
    return Reply(_encoded(size, colour, format), type=f"image/{format.lower()}")


@cache
def _encoded(size, colour, format):
    data = io.BytesIO()
    Image.new("RGB", size, colour).save(data, format)
    return data.getvalue()


def html(title="A page", head="", body=""):
    return f'<!doctype html><html lang="en"><title>{title}</title>{head}<body>{body}</body></html>'


def anchors(*paths):
    return html(body="".join(f"<a href='{path}'>Link {n}</a>" for n, path in enumerate(paths)))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        site = self.server.site
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, sent)
        site.requests.append(request)
        reply = site.routes.get(self.path.partition("?")[0], Reply("Not found", 404))
        reply = reply(request) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        time.sleep(reply.delay)
        if reply.gate:
            reply.gate.wait(60)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.type, **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = answer

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    """Sleeps until it is asked or closed, where the usual loop wakes to look for a shutdown."""

    request_queue_size, timeout = 256, 0

    def start(self):
        self._number = self.fileno()  # It stays the same when the socket is wrapped for TLS.
        woken, self._waker = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, args=(woken,), daemon=True)
        self._thread.start()

    def _serve(self, woken):
        with woken, selectors.PollSelector() as selector:
            for each in (woken, self._number):
                selector.register(each, selectors.EVENT_READ)
            while all(key.fileobj is not woken for key, _ in selector.select()):
                self.handle_request()

    def stop(self):
        with suppress(OSError), self._waker:  # A test may have stopped it already.
            self._waker.send(b"stop")
        self._thread.join()
        self.server_close()


class Site:
    """Set `site["/path"]` to HTML, a Reply, or a function from a Request to either."""

    def __init__(self, host="127.0.0.1"):
        self.routes = {}
        self.requests = []
        self._server = Listener((host, 0), Handler)
        self._server.site = self
        self.origin = f"http://{host}:{self._server.server_port}"
        self._server.start()

    def __setitem__(self, path, reply):
        self.routes[path] = reply

    def url(self, path="/"):
        return self.origin + path

    def use_tls(self, context):
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.origin = self.origin.replace("http:", "https:")

    def hits(self, path):
        return sum(request.target.partition("?")[0] == path for request in self.requests)

    def article(self, path="/article", title="Growing tomatoes", body=""):
        """Serve a page with a full card, and give its address."""
        self["/cover.png"] = picture()
        self["/icon.png"] = picture((32, 32), "orange")
        self[path] = html(
            title,
            f'<meta property="og:title" content="{title}">'
            '<meta property="og:description" content="Water early, stake loosely, pick often.">'
            f'<meta property="og:image" content="{self.url("/cover.png")}">'
            '<link rel="icon" href="/icon.png">',
            f"<h1>{title}</h1>{body}",
        )
        return self.url(path)

    def close(self):
        self._server.stop()
