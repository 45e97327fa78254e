"""What a check may request, and which origins get its sign-in headers."""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import urls
from models import FetchError
from probe import linear_regex

REASONS = {
    "excluded": "It matches an excluded pattern.",
    "external": "It leads to another site, and only internal links are checked.",
}

TOKEN_CHARACTER = r"[\w!#$%&'*+.^`|~-]"  # Of a header's name, by RFC 9110.
HEADER_NAME = re.compile(TOKEN_CHARACTER + "{1,100}", re.ASCII)  # One that we send.
# A dot or a question mark alone is part of an address.
_REGEX_CHARACTERS = frozenset("^$*+|()[]{}\\")


@dataclass(frozen=True)
class Scope:
    """A client that is `within` a scope applies it to every hop, and so does the browser.

    Its fields go to the browser's process as JSON.
    """

    inputs: Sequence[str] = ()  # The addresses that the user named.
    exclude: Sequence[str] = ()  # Each is tried as text, as a glob and as a regular expression.
    internal_only: bool = False
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    linear_time: bool = False  # Whether RE2 runs the regular expressions.

    @property
    def restricts(self) -> bool:
        return bool(self.exclude or self.internal_only or self.headers)

    def refuses_host(self, host: str, port: int) -> bool:
        """Whether every address there is refused, as far as two very different ones tell."""
        host = f"[{host}]" if ":" in host else host
        name = host if port in (80, 443) else f"{host}:{port}"
        return site_of(f"//{name}") not in self._sites and any(
            all(self.refusal(f"{scheme}{name}{path}") for path in ("/", "/0/z.z?0"))
            for scheme in urls.WEB_SCHEMES
        )

    def excludes(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self._patterns)

    def refusal(self, url: str) -> str | None:
        """Why `url` may not be requested, as a key of REASONS."""
        if self._patterns and self.excludes(url):
            return "excluded"
        outside = self.internal_only and urls.is_web(url) and site_of(url) not in self._sites
        return "external" if outside and urls.is_valid(url) else None

    def check(self, url: str) -> None:
        """Raise FetchError unless `url` may be requested. An input itself always may."""
        if (code := self.refusal(url)) and url not in self.inputs:
            raise FetchError(code, REASONS[code], detail=url)

    def headers_for(self, chain: Sequence[str]) -> Mapping[str, str]:
        """The headers for the last hop of a chain: none once it has left its first origin."""
        origins = set(map(urls.origin, chain))
        return self.headers if len(origins) == 1 and origins <= self._origins else {}

    @cached_property
    def _origins(self) -> set[str]:
        return set(map(urls.origin, self.inputs))

    @cached_property
    def _sites(self) -> set[str]:
        return set(map(site_of, self.inputs))

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        compile: linear_regex.Compile = linear_regex.compile if self.linear_time else re.compile
        return [each for text in self.exclude if text for each in _readings(text, compile)]


def site_of(url: str) -> str:
    """The host (`www.` aside) and port of a normalised web address."""
    return url.split("/", 3)[2].rpartition("@")[2].removeprefix("www.")


def _readings(pattern: str, compile: linear_regex.Compile) -> Iterator[re.Pattern[str]]:
    yield re.compile(re.escape(pattern))
    if "*" in pattern and len(pattern) <= urls.MAX_LENGTH:  # fnmatch is quadratic in open brackets.
        yield re.compile(fnmatch.translate(pattern))
    if not _REGEX_CHARACTERS.isdisjoint(pattern):
        with suppress(*linear_regex.ERRORS):
            yield compile(pattern)
