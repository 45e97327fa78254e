"""Read a response's status line and headers with a browser's tolerance.

http.client hands them to the mail parser, which drops every header after a malformed one, and it
has lower limits than browsers.
"""

import re
from collections.abc import Callable, Iterator
from http.client import BadStatusLine, HTTPMessage, RemoteDisconnected
from typing import NamedTuple

from probe.errors import MalformedResponse
from probe.scope import TOKEN_CHARACTER

MAX_BYTES = 256 * 1024  # As in Chromium.

_STATUS_LINE = re.compile(
    r".{0,4}?http(?:/(\d)\.(\d))?[^ ]*(?: +(\d{1,3})?(.*))?", re.IGNORECASE | re.ASCII
)
_LINE = re.compile(r"[^\r\n]+")  # A lone carriage return ends a line too.
_TOKEN = re.compile(TOKEN_CHARACTER + "+", re.ASCII)
_SINGLE_VALUED = ("location", "content-length")


class Head(NamedTuple):
    version: tuple[int, int]
    status: int
    reason: str
    headers: HTTPMessage


def read(readline: Callable[[int], bytes]) -> Head:
    """The head of the final response. Interim ones, such as 103 Early Hints, are skipped."""
    lines = _lines(readline)
    while True:
        version, status, reason = _status(lines)
        headers = _headers(lines)
        if not 100 <= status < 200 or status == 101:
            return Head(version, status, reason, headers)


def _lines(readline: Callable[[int], bytes]) -> Iterator[str]:
    remaining = MAX_BYTES
    while line := readline(remaining + 1):
        if (remaining := remaining - len(line)) < 0:
            raise MalformedResponse(f"over {MAX_BYTES // 1024} KB of headers")
        yield from _LINE.findall(line.decode("latin-1")) or [""]


def _status(lines: Iterator[str]) -> tuple[tuple[int, int], int, str]:
    line = next((line for line in lines if line), None)
    if line is None:
        raise RemoteDisconnected("Remote end closed connection without response")
    if not (match := _STATUS_LINE.match(line)):
        raise BadStatusLine(line)
    major, minor, status, reason = match.groups()
    return (int(major or 1), int(minor or 0)), int(status or 200), (reason or "").strip()


def _headers(lines: Iterator[str]) -> HTTPMessage:
    fields: list[list[str]] = []
    for line in iter(lambda: next(lines, ""), ""):
        if line[0] in " \t" and fields:
            fields[-1].append(line.strip(" \t"))
        else:
            fields.append([line])
    headers, single = HTTPMessage(), dict[str, str]()
    for field in fields:
        name, colon, value = " ".join(field).partition(":")
        name, value = name.rstrip(" \t"), value.strip(" \t")
        if not (colon and _TOKEN.fullmatch(name)):
            continue
        if (key := name.lower()) in single:
            if value != single[key]:
                raise MalformedResponse(f"two different {name} headers")
            continue
        if key in _SINGLE_VALUED:
            single[key] = value
        headers[name] = value
    return headers
