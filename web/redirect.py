"""The answer to a request for a short URL. Flask is used only for the rare page."""

import time
from functools import partial
from wsgiref.types import WSGIEnvironment

import gevent
from flask import Flask, render_template

from clicks import classify, recorder
from store.clicks import BOT, PERSON
from web import crawlers
from web.crawlers import Answer
from web.targets import Target

_NOT_CACHED = ("Cache-Control", "no-store")
_EMPTY = ("Content-Length", "0")

# Without `form-action`, which browsers also apply to the redirect that answers the button.
_PAGE_HEADERS = [
    _NOT_CACHED,
    ("Content-Type", "text/html; charset=utf-8"),
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
]


class Redirect:
    def __init__(self, app: Flask) -> None:
        self._app = app
        self._pages: dict[str, bytes] = {}

    def answer(self, environ: WSGIEnvironment, target: Target) -> Answer:
        now = time.time()
        if target.ended or target.expires_at <= now:
            return self._page(environ, "410 Gone", target.ended or "expired")
        kind = classify.kind_of(environ)
        crawler = crawlers.known(environ.get("HTTP_USER_AGENT", ""))
        if crawler and kind == PERSON:
            kind = BOT
        location = target.location(environ.get("QUERY_STRING", ""))
        if target.limited and (kind == PERSON or environ["REQUEST_METHOD"] == "POST"):
            return self._admit(environ, target, location, now)
        recorder.record(classify.live(environ, target.id, kind, now))
        if crawler:
            card = crawlers.answer(environ, target.id, None if target.limited else location)
            if card:
                return card
        if target.limited:
            return self._page(environ, "200 OK", "veiled")
        return _onward(environ, location)

    def _admit(self, environ: WSGIEnvironment, target: Target, location: str, now: float) -> Answer:
        try:
            if recorder.admit(target.id, partial(classify.live, environ, target.id, PERSON, now)):
                return _onward(environ, location)
        except recorder.Unavailable:
            status, headers, body = self._page(environ, "503 Service Unavailable", "unavailable")
            return status, [*headers, ("Retry-After", "10")], body
        return self._page(environ, "410 Gone", "used_up")

    def _page(self, environ: WSGIEnvironment, status: str, reason: str) -> Answer:
        gevent.sleep(0)  # Or a busy keep-alive client would never let the others in.
        if reason not in self._pages:
            with self._app.request_context(environ):
                self._pages[reason] = render_template(
                    "short_urls/visitor.html", reason=reason
                ).encode()
        body = self._pages[reason]
        return status, [*_PAGE_HEADERS, ("Content-Length", str(len(body)))], body


def _onward(environ: WSGIEnvironment, location: str) -> Answer:
    status = "303 See Other" if environ["REQUEST_METHOD"] == "POST" else "302 Found"
    return status, [("Location", location), _NOT_CACHED, _EMPTY], b""
