"""From the path of a request to where its code leads, through a bounded cache."""

import math
from functools import lru_cache
from typing import NamedTuple

import urls
from actions import codes
from store import redirects, short_urls

CACHED = 20_000

# What a sentence or a chat app leaves on the end of an address.
PUNCTUATION = frozenset("/.,;:!?)]}>'\"*~|`\\ \u00a0\u200b…”’»。，、！？）」』】")
LONGEST_TAIL = 8


class Target(NamedTuple):
    id: int
    url: str
    expires_at: float = math.inf
    limited: bool = False
    forwards_query: bool = True
    ended: str | None = None  # Why it answers 410, whatever the time.

    def location(self, query: str) -> str:
        """The URL with a visitor's query added before its fragment, and no byte changed."""
        if not (query and self.forwards_query):
            return self.url
        address, mark, fragment = self.url.partition("#")
        _, asks, own = address.partition("?")
        joint = "?" if not asks else "&" if own and not own.endswith("&") else ""
        return f"{address}{joint}{query}{mark}{fragment}"


class Targets:
    def __init__(self) -> None:
        # A miss raises, so that unknown codes are not kept and cannot push known ones out.
        self._cached = lru_cache(CACHED)(_load)
        short_urls.changed.connect(self._forget)

    def find(self, path: str) -> Target | None:
        """None if the path is not that of a short URL, present or past."""
        code = path[1:]
        if not code or code.partition("/")[0] in codes.RESERVED:
            return None
        if len(code) > codes.MAX_LENGTH + 3 * LONGEST_TAIL:
            return None
        if not code.isascii():
            code = code.encode("latin-1").decode(errors="replace")
        for _ in range(LONGEST_TAIL + 1):
            try:
                target = self._cached(code)
            except LookupError:
                if code[-1:] not in PUNCTUATION:
                    break
                code = code[:-1]
            else:
                return _load(code) if target.limited else target  # Any click may use it up.
        return None

    def _forget(self, _: int) -> None:
        self._cached.cache_clear()  # Changes are rare, and loading a target again is one read.


def _load(code: str) -> Target:
    row = redirects.find(code)
    if row is None:
        if short_urls.taken([code]):
            return Target(0, "", ended="deleted")
        raise LookupError(code)
    short_url_id, url, fallback_url, expires_at, limited, ended = row
    url = fallback_url or url
    return Target(
        short_url_id,
        url,
        math.inf if expires_at is None else expires_at,
        limited,
        not fallback_url,
        ended or (None if urls.permitted(url) else "blocked"),
    )
