"""This instance's own URLs."""

from urllib.parse import urlsplit

from flask import request

import settings
from models import ImageCopy

_LONGEST_REQUEST_LINE = 8190

API_PREFIX = "/api/v1"
_API_PATHS = ("/api/", "/rest/", "/yourls-api.php")  # Ours, Shlink's and that of YOURLS.


def is_api() -> bool:
    return is_api_path(request.path)


def is_api_path(path: str) -> bool:
    """Whether the path is for programs, which send a key and no cookie."""
    return path.startswith(_API_PATHS)


def is_page_path(path: str) -> bool:
    """Whether the path is one of the app's pages, and not a short URL, a file or an API."""
    return path == "/" or path.startswith("/app/")


def current() -> str:
    """This request's path and query."""
    return request.full_path.removesuffix("?")


def base_url() -> str:
    return settings.get().base_url or request.host_url.rstrip("/")


def on_domain(origin: str, domain: str) -> str:
    """The origin of a short domain, which has the scheme and the port of the app's own."""
    if not domain:
        return origin
    own = urlsplit(origin)
    return f"{own.scheme}://{domain}{f':{own.port}' if own.port else ''}"


def image_url(image: ImageCopy) -> str:
    """Where anyone can fetch our copy of an image."""
    return f"{settings.get().image_base_url or base_url()}/images/{image.name}"


def image_src(image: ImageCopy) -> str:
    """The image's URL for our own pages, which may be open under another name than the base URL."""
    return f"{settings.get().image_base_url or ''}/images/{image.name}"


def local(path: str | None, otherwise: str = "/") -> str:
    """`path` if it stays on this site, so that it is safe to redirect to."""
    fits = path and len(path) <= _LONGEST_REQUEST_LINE and path.isprintable()
    if path and fits and path.startswith("/") and path[1:2] not in ("/", "\\"):
        return path
    return otherwise
