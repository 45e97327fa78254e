"""Pages that send a browser on by other means than an HTTP redirect."""

import re

import urls
from probe.reading import Reading
from probe.response import Response

_LONGEST_DELAY = 15  # Seconds. A slower refresh is a page to be read first.
_REFRESH_HEADER = re.compile(r"(\d{1,4})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)
_ONLY_A_JUMP = re.compile(
    r"\s*+(?:window\.onload\s*+=\s*+function\s*+\(\)\s*+\{\s*+)?"
    r"(?:(?:window|document|top|self)\.)?location(?:(?:\.href)?\s*+=|\.(?:replace|assign)\()"
    r"\s*+[\"']([^\"'\\]++)[\"'][\s);}]*+"
)


def target(response: Response, page: Reading) -> str | None:
    """Where a meta refresh, a Refresh header or a one-line script leads, if to another page."""
    url = _destination(response, page)
    moves = url and urls.without_fragment(url) != urls.without_fragment(response.url)
    return url if url and moves and urls.is_web(url) else None


def _destination(response: Response, page: Reading) -> str | None:
    document = page.document
    if document.refresh and document.refresh.delay <= _LONGEST_DELAY:
        return document.refresh.url
    header = _REFRESH_HEADER.match(response.headers.get("refresh", ""))
    if header and int(header[1]) <= _LONGEST_DELAY:
        return urls.resolve(response.url, header[2])
    jumps = (_ONLY_A_JUMP.fullmatch(script.text or "") for script in page.scripts)
    return next((document.resolve(jump[1]) for jump in jumps if jump), None)
