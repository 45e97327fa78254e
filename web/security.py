"""HTTP security: public routes, HTTPS, the content policy, cross-site requests, cookies, CORS."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Flask, Request, Response, redirect, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

import settings
from models import Refusal
from web import addresses

View = TypeVar("View", bound=Callable[..., Any])

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
SANDBOX_POLICY = "sandbox; default-src 'none'"  # For content that came from someone else's page.
CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Retry-After, Content-Disposition, ETag",
}
PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Headers": "Authorization, Content-Type, If-None-Match",
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Max-Age": "7200",
}


class Sessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if addresses.is_api_path(request.path) else super().open_session(app, request)

    def get_cookie_secure(self, app: Flask) -> bool:
        return cookies_are_secure()


def install(app: Flask) -> None:
    app.session_interface = Sessions()
    app.before_request(_require_https)
    app.before_request(_refuse_cross_site)
    app.after_request(_add_headers)


def public(view: View) -> View:
    """Mark a view as open to anyone. Put it directly under the route's decorator."""
    view.public = True  # type: ignore[attr-defined]
    return view


def cookies_are_secure() -> bool:
    return request.is_secure or _https_base_url() is not None


def _https_base_url() -> str | None:
    base_url = settings.get().base_url
    return base_url if base_url and base_url.startswith("https:") else None


def _require_https() -> ResponseReturnValue | None:
    """Keep passwords and sessions off plain HTTP, where the instance has an https address."""
    base_url = _https_base_url()
    if not (base_url and addresses.is_page_path(request.path) and _is_plain_http()):
        return None
    if request.method in SAFE_METHODS:
        return redirect(base_url + addresses.current(), 307)
    raise Refusal("https_needed", f"This page is not served over plain HTTP. Use {base_url}.", 403)


def _is_plain_http() -> bool:
    """Whether the request came without TLS.

    A proxy that ends TLS may not say so, and a redirect would then loop. So a page is redirected
    only on evidence, while a form needs evidence of HTTPS, which browsers always send.
    """
    headers = request.headers
    if "Sec-Fetch-Site" in headers:  # Browsers send it only over HTTPS, and to their own machine.
        return False
    scheme = headers.get("Origin") or headers.get("X-Forwarded-Proto", "")
    if scheme or request.is_secure:
        return scheme.startswith("http:") or scheme == "http"
    return request.method not in SAFE_METHODS and "Authorization" not in headers


def _refuse_cross_site() -> None:
    # The API reads no cookies, so another site gains nothing there.
    if addresses.is_api():
        return
    opens_socket = request.headers.get("Upgrade", "").lower() == "websocket"
    if (opens_socket or request.method not in SAFE_METHODS) and not is_same_origin():
        raise Refusal("cross_site", "This request came from another site, so it was refused.", 403)


def is_same_origin() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    # Browsers send that header neither over plain HTTP nor for a WebSocket, but do send Origin.
    origin = request.headers.get("Origin")
    return origin in (None, settings.get().base_url) or (
        str(origin).partition("://")[2] == request.host
    )


def _add_headers(response: Response) -> Response:
    headers = response.headers
    headers["X-Content-Type-Options"] = "nosniff"
    headers.setdefault("Cache-Control", "no-store")
    if addresses.is_api():
        headers.update(CORS_HEADERS)
        if request.method == "OPTIONS":
            headers.update(PREFLIGHT_HEADERS)
            if asked := request.headers.get("Access-Control-Request-Headers"):
                headers["Access-Control-Allow-Headers"] = asked
    else:
        headers.setdefault("Content-Security-Policy", _page_policy())
        headers.setdefault("Referrer-Policy", "same-origin")
    return response


def _page_policy() -> str:
    cdn = settings.get().image_base_url
    return (
        f"default-src 'self'; img-src 'self' data: blob:{f' {cdn}/' if cdn else ''}; "
        "frame-src https:; "  # A page's player, after a click.
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
