"""Finds the domain and the target that a request names, from memory where it can."""

import math
from functools import lru_cache
from typing import NamedTuple

import settings
import urls
from accounts import service as account_service
from models import Domain, RoutingRule
from shorturls import codes, targets, utm
from shorturls.queries import domains, short_urls

CACHE_SIZE = 20_000
HOST_CACHE_SIZE = 2000

# What a sentence or a chat app leaves on the end of an address.
PUNCTUATION = frozenset("/.,;:!?)]}>'\"*~|`\\ \u00a0\u200b…”’»。，、！？）」』】")
MAX_TRAILING = 8


class Target(NamedTuple):
    """What the redirect needs of a short URL."""

    id: int
    url: str
    expires_at: float = math.inf
    limit: int | None = None
    forwards_query: bool = True
    ended: str | None = None  # Why it answers 410, whatever the time.
    starts_at: float = 0
    password_hash: str | None = None
    crawlable: bool = True
    rules: tuple[RoutingRule, ...] = ()
    routed: tuple["Target", ...] = ()  # One for each rule.
    label: str = ""

    def location(self, query: str) -> str:
        """The URL with a visitor's query added before its fragment.

        No byte changes, but that the visitor's `utm_` values replace the target's.
        """
        if not (query and self.forwards_query):
            return self.url
        address, mark, fragment = self.url.partition("#")
        path, asks, own = address.partition("?")
        if "utm_" in query and "utm_" in own:
            own = utm.without_replaced(own, query)
        joint = "?" if not asks else "&" if own and not own.endswith("&") else ""
        return f"{path}{asks}{own}{joint}{query}{mark}{fragment}"


class TargetCache:
    """Finds the target for a request's path, ignoring trailing punctuation and then case."""

    def __init__(self) -> None:
        # A miss raises, so that unknown codes are not kept and cannot push known ones out.
        self._cached = lru_cache(CACHE_SIZE)(_load)
        short_urls.changed.connect(self._forget)
        account_service.deleted.connect(self._forget)

    def find(self, path: str, domain: str) -> Target | None:
        """None if the path is not that of a short URL, present or past."""
        code = path[1:]
        if not code or code.partition("/")[0] in codes.NEVER_A_CODE:
            return None
        if len(code) > codes.MAX_LENGTH + 3 * MAX_TRAILING:
            return None
        if not code.isascii():
            code = code.encode("latin-1").decode(errors="replace")
        tried = []
        for _ in range(MAX_TRAILING + 1):
            if target := self._exactly(code, domain):
                return target
            tried.append(code)
            if code[-1:] not in PUNCTUATION:
                break
            code = code[:-1]
        for code in tried:  # Never cached, as a new code may match better.
            if stored := short_urls.in_any_case(code, domain):
                return self._exactly(stored, domain)
        return None

    def _exactly(self, code: str, domain: str) -> Target | None:
        try:
            target = self._cached(code, domain)
        except LookupError:
            return None
        return _load(code, domain) if target.limit else target  # A click may use it up.

    def _forget(self, _: int) -> None:
        self._cached.cache_clear()  # Changes are rare, and loading a target again is one read.


class DomainCache:
    """Finds the short domain that a `Host` header names; None means the default domain."""

    def __init__(self) -> None:
        self.find = lru_cache(HOST_CACHE_SIZE)(_load_domain)
        domains.changed.connect(self._forget)

    def _forget(self, _: str) -> None:
        self.find.cache_clear()


def _load_domain(header: str) -> Domain | None:
    host = header.partition(":")[0].lower().removesuffix(".")
    base_url = settings.get().base_url
    # The base URL may have been set to a domain since, which must not lock everyone out.
    return None if base_url and host == urls.host(base_url) else domains.by_host(host)


def _load(code: str, domain: str) -> Target:
    row = short_urls.find_redirect(code, domain)
    if row is None:
        if short_urls.taken([code], domain):
            return Target(0, "", ended="deleted")
        raise LookupError(code)
    short_url_id, url, fallback_url, expires_at, limit, crawlable, ended, *routing_values = row
    starts_at, password_hash, stored = routing_values
    url = fallback_url or url
    target = Target(
        short_url_id,
        url,
        math.inf if expires_at is None else expires_at,
        limit,
        not fallback_url and urls.is_web(url),
        ended or _blocked(url),
        starts_at or 0,
        password_hash,
        bool(crawlable),
    )
    if not (rules := short_urls.parse_rules(stored)):
        return target
    routed = tuple(
        target._replace(
            url=rule.url, forwards_query=urls.is_web(rule.url), ended=_blocked(rule.url)
        )
        for rule in rules
    )
    return target._replace(rules=rules, routed=routed, label=f"{domain}/{code}")


def _blocked(url: str) -> str | None:
    return None if targets.permitted(url) else "blocked"
