"""Answers short URLs before gunicorn parses the request, which costs more than the redirect does.

It takes only the plainest request: one whole GET or HEAD of HTTP/1.1, with no body and no header
twice. Anything else, and whatever the application declines, goes to gunicorn byte for byte. So
this file refuses nothing and decides nothing; tests/runtime/test_fast_path.py compares the two.
"""

import re
from functools import lru_cache
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from gunicorn import SERVER, util
from gunicorn.http.wsgi import HEADER_VALUE_RE

# Names the WSGI application in Flask's `extensions`. It declines by not calling `start_response`,
# and otherwise gives a Content-Length.
EXTENSION = "fast_path"
MAX_HEAD_BYTES = 8000  # Below gunicorn's limits for a line, as the hundred fields are.

_HEAD = re.compile(
    r'(GET|HEAD) (/[!"$->@-~]*+)\??+([!"$-~]*+) HTTP/1\.1\r\n'
    r"((?:[A-Za-z0-9-]++:[\t -~\x80-\xff]*+\r\n){1,100}+)\r\n"
)
_NOT_PLAIN = frozenset(
    ("HTTP_CONTENT_LENGTH", "HTTP_CONTENT_TYPE", "HTTP_TRANSFER_ENCODING", "HTTP_EXPECT")
)


def parse(data: bytes, connection: WSGIEnvironment) -> WSGIEnvironment | None:
    """The request's environ, added to its connection's; None if the request is not plain."""
    head = _HEAD.fullmatch(data.decode("latin-1")) if len(data) <= MAX_HEAD_BYTES else None
    if head is None:
        return None
    method, path, query, fields = head.groups()
    environ, lines = connection.copy(), fields[:-2].split("\r\n")
    for line in lines:
        name, _, value = line.partition(":")
        environ[_key(name)] = value.strip(" \t")
    repeats = len(environ) - len(connection) < len(lines)
    if repeats or not environ.keys().isdisjoint(_NOT_PLAIN):
        return None
    if environ.get("HTTP_CONNECTION", "close").lower() not in ("keep-alive", "close"):
        return None
    environ["REQUEST_METHOD"], environ["QUERY_STRING"] = method, query
    environ["PATH_INFO"] = util.unquote_to_wsgi_str(path) if "%" in path else path
    return environ


def respond(application: WSGIApplication, environ: WSGIEnvironment, close: bool) -> bytes | None:
    """The whole response, or None if the application declines."""
    started: list[tuple[str, list[tuple[str, str]]]] = []

    def start_response(status: str, headers: list[tuple[str, str]], _: object = None) -> Any:
        started.append((status, headers))

    body = b"".join(application(environ, start_response))
    if not started:
        return None
    status, headers = started[0]
    fields = [f"{name}: {value}" for name, value in headers]
    if not HEADER_VALUE_RE.fullmatch("".join(fields)):
        raise ValueError("A header of the response holds a control character.")
    first = f"HTTP/1.1 {status}\r\nServer: {SERVER}\r\nDate: {util.http_date()}"
    connection = "Connection: close" if close else "Connection: keep-alive"
    return "\r\n".join((first, connection, *fields, "\r\n")).encode("latin-1") + body


@lru_cache(maxsize=256)
def _key(name: str) -> str:
    return "HTTP_" + name.upper().replace("-", "_")
