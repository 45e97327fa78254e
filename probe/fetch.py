"""One request and its redirects, under one deadline and with cookies of their own."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from http.client import HTTPException
from http.cookiejar import CookieJar
from threading import Event

import ada_url
import requests
import urllib3
from requests.cookies import extract_cookies_to_jar

import urls
from extract.text import tidy
from models import FetchError
from probe import errors, hosts
from probe.deadline import Deadline, DeadlineExceeded
from probe.response import Certificate, Content, Response, as_reference
from probe.scope import Scope

Limit = int | Callable[[Mapping[str, str]], int]

MAX_REDIRECTS = 20  # As in browsers.
_REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK = 64 * 1024
_DRAIN_SECONDS = 0.2
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


_NETWORK_ERRORS = (OSError, ValueError, HTTPException, urllib3.exceptions.HTTPError)


@dataclass(slots=True)
class Fetch:
    session: requests.Session
    headers: Mapping[str, str]
    timeout: float
    limit: Limit
    cookies: CookieJar | None = None
    background: bool = False
    body_timeout: float | None = None
    cancelled: Event | None = None
    secondary: bool = False
    started: Event | None = None
    on_redirect: Callable[[str], None] | None = None
    scope: Scope | None = None
    _deadline: Deadline = field(init=False)
    _certificate: Certificate | None = None

    def follow(self, url: str) -> Response:
        self._deadline = Deadline(self.timeout)
        visited: list[str] = []
        common, statuses = self.headers, set[int]()
        while True:
            if self.scope:
                url = _check_url(url)[0]
                self.scope.check(url)
                self.headers = {**common, **self.scope.headers_for([*visited, url])}
            response = self._request("GET", url)
            if not _is_redirect(response.status, response.headers):
                seconds = self.timeout - self._deadline.remaining
                permanent = bool(statuses) and statuses <= {301, 308}
                return replace(
                    response, redirects=tuple(visited), permanent=permanent, seconds=seconds
                )
            statuses.add(response.status)
            visited.append(response.url)
            url = _redirect_target(response)
            if self.on_redirect:
                self.on_redirect(url)
            # Coming back once or twice is how some sites hand out cookies.
            if len(visited) > MAX_REDIRECTS or visited.count(url) > 4:
                raise FetchError(
                    "redirect_loop",
                    "The address redirects in a loop and never arrives at a page.",
                    http_status=response.status,
                    detail=f"gave up after {len(visited)} redirects",
                )

    def post(self, url: str, body: bytes) -> Response:
        self._deadline = Deadline(self.timeout)
        return self._request("POST", url, body)

    def _request(self, method: str, address: str, body: bytes | None = None) -> Response:
        url, name = _check_url(address)
        file = not (body or self.background or "Sec-Fetch-Dest" in self.headers)
        queued_at = time.monotonic()
        try:
            with hosts.turn(
                name, background=self.background, secondary=self.secondary, file=file
            ) as host:
                if self.cancelled and self.cancelled.is_set():
                    raise FetchError("cancelled", "The request was called off.")
                sent_at = time.monotonic()
                self._deadline.extend(sent_at - queued_at)
                if self.started:
                    self.started.set()
                response = self._send(self._prepare(method, url, body), url)
                if response.status == 429:
                    host.slow_down(sent_at, response.retry_after)
                else:
                    host.speed_up(sent_at)
                return response
        except DeadlineExceeded:
            raise errors.timed_out(name, self.timeout) from None
        except _NETWORK_ERRORS as error:
            raise errors.explain(error, name) from error

    def _prepare(self, method: str, url: str, body: bytes | None) -> requests.PreparedRequest:
        """Built by hand, as requests would parse and quote the address again in its own way."""
        request = requests.PreparedRequest()
        request.method = method
        # Strict servers refuse a percent sign that starts no escape.
        request.url = _STRAY_PERCENT.sub("%25", urls.without_fragment(url))
        request.headers = requests.structures.CaseInsensitiveDict(self.headers)
        if body is not None:
            request.prepare_body(body, None)
        if self.cookies:
            request.prepare_cookies(self.cookies)
        return request

    def _send(self, request: requests.PreparedRequest, url: str) -> Response:
        timeout = self._deadline.socket_timeout
        with self._deadline:
            received = self.session.send(
                request, stream=True, allow_redirects=False, timeout=timeout, proxies={}
            )
        if expires_at := getattr(received.raw, "certificate_expires_at", None):
            seen = Certificate(expires_at, urls.host(url))
            self._certificate = min(seen, self._certificate or seen)
        try:
            if "set-cookie" in received.headers:
                self.cookies = CookieJar() if self.cookies is None else self.cookies
                extract_cookies_to_jar(self.cookies, request, received.raw)  # type: ignore[no-untyped-call]
            body_timeout = self.body_timeout
            if _is_redirect(received.status_code, received.headers):
                limit, body_timeout = _CHUNK, _DRAIN_SECONDS
            else:
                limit = self.limit if isinstance(self.limit, int) else self.limit(received.headers)
            return self._read(received, url, limit, body_timeout)
        finally:
            received.close()

    def _read(
        self, received: requests.Response, url: str, limit: int, body_timeout: float | None
    ) -> Response:
        seconds = self._deadline.remaining
        deadline = Deadline(seconds if body_timeout is None else min(seconds, body_timeout))
        content = Content()
        remaining, interruption = limit, None
        try:
            with deadline:
                while chunk := received.raw.read1(min(_CHUNK, remaining + 1), decode_content=True):
                    content.add(chunk[:remaining])
                    if (remaining := remaining - len(chunk)) < 0:
                        break
                    if deadline.remaining < 0:
                        raise DeadlineExceeded
        except (DeadlineExceeded, *_NETWORK_ERRORS) as error:
            # A browser shows as much of a page as arrives, but none of one that is corrupt.
            corrupt = isinstance(error, urllib3.exceptions.DecodeError) and not content.size
            is_page = received.status_code == 200 and received.request.method == "GET"
            if body_timeout is None or (corrupt and is_page):
                raise
            if isinstance(error, DeadlineExceeded):
                interruption = errors.timed_out(urls.host(url), self.timeout)
            else:
                interruption = errors.explain(error, urls.host(url))
        return Response(
            url,
            received.status_code,
            tidy(received.reason or "", 100),
            received.headers,
            content,
            truncated=remaining < 0 or interruption is not None,
            interruption=interruption,
            certificate=self._certificate,
        )


def _check_url(address: str) -> tuple[str, str]:
    """The address as a browser spells it, and its host, if it may be fetched."""
    try:
        parts = ada_url.parse_url(address, attributes=("href", "hostname"))
    except ValueError:
        raise FetchError("url_invalid", "That is not a valid web address.") from None
    url, name = parts["href"], parts["hostname"].removesuffix(".")
    if not urls.is_web(url):
        scheme = url.partition(":")[0][:20]
        raise FetchError("url_scheme", f"It leads to a {scheme}: address, which is not fetched.")
    if not urls.permitted(url):
        raise FetchError("domain_not_allowed", f"This server does not fetch from {name}.")
    return url, name


def _is_redirect(status: int, headers: Mapping[str, str]) -> bool:
    return status in _REDIRECTS and bool(headers.get("location"))


def _redirect_target(response: Response) -> str:
    location = as_reference(response.headers["location"])
    target = urls.resolve(response.url, location)
    if target is None:
        raise FetchError(
            "redirect_invalid",
            "The server redirects to something that is not a valid address.",
            http_status=response.status,
            detail=f"Location: {location[:200]}",
        )
    _, mark, fragment = response.url.partition("#")
    return target if "#" in target else target + mark + fragment
