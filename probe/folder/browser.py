"""Show files to Chromium, at their published addresses, with no port open to anyone else."""

import mimetypes
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import urls
from parsing import Document
from probe import browser, rendering
from probe.anchor_check import AnchorCheck
from probe.client import Client
from probe.folder.source import HOST, Files
from probe.folder.tree import as_path
from probe.guard import Guard
from probe.scope import Scope
from probe.script_hints import Hints


class FileBrowser:
    def __init__(self, files: Files, guard: Guard, scope: Scope) -> None:
        self._files, self._guard, self._scope = files, guard, scope
        self._origins: dict[str, str] = {}  # The published origin, by the host that stands for it.

    def reach(self, url: str, fragments: list[str]) -> browser.Reached:
        address = self._address(url)
        return browser.reach(self._connect, address, fragments, self._scope_of(address))

    def render(self, served: Document) -> Document | None:
        address = self._address(served.url)
        try:
            shown = browser.render(self._connect, address, self._scope_of(address))
        except browser.RenderError:
            return None
        return rendering.read(browser.Rendered(served.url, shown.html), served)

    def _address(self, published: str) -> str:
        """Plain HTTP needs no certificate."""
        host = f"{urls.host(published).strip('[]').replace(':', '-')}.served.{HOST}"
        self._origins[host] = urls.origin(published)
        return f"http://{host}{published.removeprefix(urls.origin(published))}"

    def _scope_of(self, address: str) -> Scope:
        return Scope([address], self._scope.exclude, self._scope.internal_only)

    def _connect(self, host: str, port: int, timeout: float, scheme: str) -> socket.socket:
        if host not in self._origins:
            return self._guard.connect(host, port, timeout, scheme)
        ours, theirs = socket.socketpair()
        threading.Thread(target=self._serve, args=(ours, self._origins[host]), daemon=True).start()
        return theirs

    def _serve(self, connection: socket.socket, origin: str) -> None:
        files = self._files

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self) -> None:
                # A page's script could send what it reads elsewhere, and .env is no part of a site.
                hidden = "/." in as_path(self.path)
                path, body = (None if hidden else files.served(origin + self.path)) or ("", b"")
                self.send_response_only(200 if path else 404)
                self.send_header("Content-Type", mimetypes.guess_type(path)[0] or "text/plain")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        with connection, suppress(OSError):
            Handler(connection, ("", 0), None)  # type: ignore[arg-type]


class FileAnchorCheck(AnchorCheck):
    """Settles the fragments of files in Chromium."""

    def __init__(self, client: Client, shown: FileBrowser, files: Files) -> None:
        super().__init__(client, threading.Event(), lambda: True)
        self._shown, self._files = shown, files

    def _reach(self, url: str, fragments: list[str]) -> browser.Reached:
        return self._shown.reach(url, fragments)

    def _read_script(self, url: str) -> Hints:  # type: ignore[override]
        return self._files.read_script(url)
