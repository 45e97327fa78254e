"""The WSGI layers in front of Flask."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import gevent
from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

import settings


def install(app: Flask) -> None:
    front = _taking_turns(app.wsgi_app)
    if hops := settings.get().trusted_proxies:
        front = ProxyFix(front, x_for=hops, x_proto=1)
    app.wsgi_app = front  # type: ignore[method-assign,assignment]


def _taking_turns(inner: WSGIApplication) -> WSGIApplication:
    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        gevent.sleep(0)  # Or a busy keep-alive client would never let the others in.
        return inner(environ, start_response)

    return application
