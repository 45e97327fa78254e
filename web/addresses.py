"""Our own addresses, as others are to use them."""

from flask import request

import settings
from models import ImageCopy

API_PREFIX = "/api/v1"


def is_api() -> bool:
    return request.path.startswith("/api/")


def base_url() -> str:
    return settings.get().base_url or request.host_url.rstrip("/")


def image_url(image: ImageCopy) -> str:
    """Where anyone can fetch our copy of an image."""
    return f"{settings.get().image_base_url or base_url()}/images/{image.name}"


def image_src(image: ImageCopy) -> str:
    """The same for our own pages, which may be open under another name than the base URL."""
    return f"{settings.get().image_base_url or ''}/images/{image.name}"


def local(path: str | None, otherwise: str = "/") -> str:
    """A path that a visitor gave for going on to, unless it would lead away from us."""
    if path and path.startswith("/") and path.isprintable() and path[1:2] not in ("/", "\\"):
        return path
    return otherwise
