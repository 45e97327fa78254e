"""Pagination, and the redirect after a form."""

from collections.abc import Callable
from typing import TypeVar

from flask import flash, g, redirect, request
from werkzeug import Response

from models import Window
from web import addresses

T = TypeVar("T")


def page(
    read: Callable[[Window], tuple[T, int]], size: int, parameter: str = "page"
) -> tuple[T, int, Window]:
    """The rows, total and window of the page that the address asks for; pages count from 1.

    Past the end, as when the last row of a page has just gone, it is the last page.
    """
    number = min(max(request.args.get(parameter, 1, type=int), 1), 10**7)
    window = Window((number - 1) * size, size)
    rows, total = read(window)
    last = Window(max(total - 1, 0) // size * size, size)
    return (*read(last), last) if window.offset > last.offset else (rows, total, window)


def go(path: str, toast: str | None = None) -> Response:
    """Redirect after a form, with an optional message."""
    if toast:
        flash(toast, "good")
    return redirect(path, 303)


def is_in_place() -> bool:
    """Whether script sent a form or followed a link, and will merge the answer into its page."""
    return "X-In-Place" in request.headers


def origin(otherwise: str = "/") -> str:
    """The page that sent this request.

    Without script, a page that answers a form has the form's address, so forms name their page.
    """
    if "is_submission" in g and not is_in_place():
        return addresses.local(request.form.get("_page"), otherwise)
    _, _, rest = (request.referrer or "").partition("://")
    return addresses.local("/" + rest.partition("/")[2] if rest else None, otherwise)


def back(toast: str | None = None, otherwise: str = "/") -> Response:
    """Redirect to the page that held the form."""
    return go(origin(otherwise), toast)
