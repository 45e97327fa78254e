"""The redirect: WSGI middleware that answers short URLs before Flask, which would be slower."""

import time
from collections.abc import Iterable
from functools import partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import gevent
from flask import Flask, Response, render_template
from werkzeug.middleware.proxy_fix import ProxyFix

import settings
import urls
from db import instance
from models import BOT, PERSON, Domain, Refusal
from runtime import fast_path
from shorturls import (
    button,
    classify,
    codes,
    crawlers,
    keyed_requests,
    passwords,
    recorder,
    routing,
)
from shorturls.crawlers import RawResponse
from shorturls.lookup import DomainCache, Target, TargetCache

# All that Flask serves on a short domain: cards' images, and the style of a visitor's page.
DOMAIN_FILES = ("/images/", "/static/", "/robots.txt", "/favicon.ico")
# Answers with a value that only this instance has, to show that a domain leads here.
PROOF_PATH = "/health/domain"
PROOF_NAME = "domain proof"

_DECLINED: Iterable[bytes] = iter(())
_NOT_CACHED = ("Cache-Control", "no-store")
# Not in robots.txt, which would publish the code and keep chat apps from its card.
_NOT_CRAWLABLE = ("X-Robots-Tag", "noindex, nofollow")
_EMPTY = ("Content-Length", "0")
# Without `form-action`, which browsers also apply to the redirect that answers the button.
_PAGE_HEADERS = [
    _NOT_CACHED,
    ("Content-Type", "text/html; charset=utf-8"),
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
]


class RedirectHandler:
    """Records a click, and answers with a redirect, a card or an explanation."""

    def __init__(self, app: Flask) -> None:
        self._app, self._flask_app = app, app.wsgi_app
        self._pages: dict[str, bytes] = {}

    def answer(self, environ: WSGIEnvironment, target: Target) -> RawResponse:
        now = time.time()
        if target.ended or target.expires_at <= now:
            return self._page(environ, "410 Gone", target.ended or "expired")
        if now < target.starts_at:
            return self._page(environ, "404 Not Found", "scheduled")
        kind = classify.kind_of(environ)
        crawler = crawlers.known(environ.get("HTTP_USER_AGENT", ""))
        if crawler and kind == PERSON:
            kind = BOT
        if target.rules and not crawler:
            index = routing.choose(target.rules, target.label, environ)
            target = target if index is None else target.routed[index]
            if target.ended:
                return self._page(environ, "410 Gone", target.ended)
        location = target.location(environ.get("QUERY_STRING", ""))
        if target.password_hash:
            if environ["REQUEST_METHOD"] == "POST" and "password" in button.form(environ):
                return self._unlock(environ, target, target.password_hash, location)
            if kind != PERSON:  # A person counts when they get through.
                recorder.record(classify.live(environ, target.id, target.url, kind, now))
            asking = crawler and environ["REQUEST_METHOD"] != "POST"
            card = crawlers.answer(environ, target.id, None) if asking else None
            return card or self._page(environ, "200 OK", "password")
        if target.limit and environ["REQUEST_METHOD"] == "POST":
            button.form(environ)
            return self._admit(environ, target, location, time.time())
        if target.limit and kind == PERSON:
            if classify.shows_signal(environ, target.id, target.url, now) or target.limit == 1:
                return self._page(environ, "200 OK", "interstitial")
            return self._admit(environ, target, location, now)
        recorder.record(classify.live(environ, target.id, target.url, kind, now))
        if crawler:
            card = crawlers.answer(environ, target.id, None if target.limit else location)
            if card:
                return card
        if kind == BOT and classify.is_prefetch(environ):
            # A browser would reuse a redirect at the real click. It throws an error away.
            return self._page(environ, "503 Service Unavailable", "prefetch")
        if target.limit:
            return self._page(environ, "200 OK", "interstitial")
        return _redirect(environ, location)

    def answer_unknown(self, environ: WSGIEnvironment, domain: Domain) -> RawResponse:
        """For a path on a short domain that is no short URL."""
        path = environ["PATH_INFO"]
        if path == PROOF_PATH:
            body = instance.secret(PROOF_NAME).encode()
            headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))]
            return "200 OK", [*headers, _NOT_CACHED], body
        if path.startswith(DOMAIN_FILES) and environ["REQUEST_METHOD"] in ("GET", "HEAD"):
            file = Response.from_app(self._flask_app, environ, buffered=True)
            if file.status_code < 400:  # Flask's error pages are the app's own.
                return file.status, file.headers.to_wsgi_list(), file.get_data()
        url = domain.root_url if path in ("", "/") else domain.not_found_url
        reserved = path[1:].partition("/")[0] in codes.RESERVED
        if url and not reserved and urls.permitted(url):
            return _redirect(environ, url)
        return self._page(environ, "404 Not Found", "unknown")

    def _unlock(
        self, environ: WSGIEnvironment, target: Target, password_hash: str, location: str
    ) -> RawResponse:
        try:
            with self._app.request_context(environ):
                passwords.check(target.id, password_hash, button.form(environ)["password"])
        except Refusal as refusal:
            if refusal.retry_after is None:
                return self._page(environ, "403 Forbidden", "wrong_password")
            status, headers, body = self._page(environ, "429 Too Many Requests", "too_many_tries")
            return status, [*headers, ("Retry-After", str(refusal.retry_after))], body
        now = time.time()
        if target.limit:
            return self._admit(environ, target, location, now)
        recorder.record(classify.live(environ, target.id, target.url, PERSON, now, judged=True))
        return _redirect(environ, location)

    def _admit(
        self, environ: WSGIEnvironment, target: Target, location: str, now: float
    ) -> RawResponse:
        click = partial(classify.live, environ, target.id, target.url, PERSON, now, judged=True)
        try:
            if recorder.admit(target.id, click):
                return _redirect(environ, location)
        except recorder.Unavailable:
            status, headers, body = self._page(environ, "503 Service Unavailable", "unavailable")
            return status, [*headers, ("Retry-After", "10")], body
        return self._page(environ, "410 Gone", "used_up")

    def _page(self, environ: WSGIEnvironment, status: str, reason: str) -> RawResponse:
        gevent.sleep(0)  # Or a busy keep-alive client would never let the others in.
        if reason not in self._pages:
            with self._app.request_context(environ):
                self._pages[reason] = render_template(
                    "shorturls/visitor.html", reason=reason
                ).encode()
        body = button.with_referrer(self._pages[reason], environ)
        return status, [*_PAGE_HEADERS, ("Content-Length", str(len(body)))], body


def _redirect(environ: WSGIEnvironment, location: str) -> RawResponse:
    status = "303 See Other" if environ["REQUEST_METHOD"] == "POST" else "302 Found"
    return status, [("Location", location), _NOT_CACHED, _EMPTY], b""


def install(app: Flask) -> None:
    """Put the redirect in front of Flask, and give it alone to the server's fast path."""
    flask_app, cache, hosts = app.wsgi_app, TargetCache(), DomainCache()
    redirect = RedirectHandler(app)

    def short_urls_only(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] not in ("GET", "HEAD", "POST"):
            return _DECLINED
        domain = hosts.find(environ.get("HTTP_HOST", ""))
        target = cache.find(environ["PATH_INFO"], domain.host if domain else "")
        if target is None or keyed_requests.is_for_api(environ):
            return _DECLINED
        status, headers, body = redirect.answer(environ, target)
        start_response(status, headers if target.crawlable else [*headers, _NOT_CRAWLABLE])
        return _body(environ, body)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (answer := short_urls_only(environ, start_response)) is not _DECLINED:
            return answer
        gevent.sleep(0)  # Or a busy keep-alive client would never let the others in.
        if (domain := hosts.find(environ.get("HTTP_HOST", ""))) is None:
            return flask_app(environ, start_response)
        status, headers, body = redirect.answer_unknown(environ, domain)
        start_response(status, headers)
        return _body(environ, body)

    app.wsgi_app = _behind_proxies(application)  # type: ignore[method-assign,assignment]
    app.extensions[fast_path.EXTENSION] = _behind_proxies(short_urls_only)


def _body(environ: WSGIEnvironment, body: bytes) -> list[bytes]:
    return [body] if body and environ["REQUEST_METHOD"] != "HEAD" else []


def _behind_proxies(application: WSGIApplication) -> WSGIApplication:
    hops = settings.get().trusted_proxies
    return ProxyFix(application, x_for=hops, x_proto=1) if hops else application
