"""The WSGI layers in front of Flask."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import gevent
from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

import settings
from web.redirect import Redirect
from web.targets import Targets


def install(app: Flask) -> None:
    front = _dispatcher(app)
    if hops := settings.get().trusted_proxies:
        front = ProxyFix(front, x_for=hops, x_proto=1)
    app.wsgi_app = front  # type: ignore[method-assign,assignment]


def _dispatcher(app: Flask) -> WSGIApplication:
    flask_app, targets, redirect = app.wsgi_app, Targets(), Redirect(app)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] in ("GET", "HEAD", "POST"):
            target = targets.find(environ["PATH_INFO"])
            if target is not None:
                status, headers, body = redirect.answer(environ, target)
                start_response(status, headers)
                return [body] if body and environ["REQUEST_METHOD"] != "HEAD" else []
        gevent.sleep(0)  # Or a busy keep-alive client would never let the others in.
        return flask_app(environ, start_response)

    return application
