"""Error responses: JSON for the API and for forms sent by script, and otherwise a page."""

import errno
import logging
import math
import sqlite3
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from flask import Flask, Response, jsonify, make_response, render_template, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from models import FetchError, Refusal
from web import addresses, form_refusals, form_state, navigation

log = logging.getLogger(__name__)

MAX_PROBLEMS = 10
MESSAGES = {
    404: "There is nothing at this address.",
    500: "Something went wrong on our side; the log has the cause.",
}

Format = Callable[[Refusal], Response]
_formats: dict[str, Format] = {}


def format_for(prefix: str) -> Callable[[Format], Format]:
    """Register how every error under a path is written, for another product's protocol."""
    return lambda write: _formats.setdefault(prefix, write)


def install(app: Flask) -> None:
    app.register_error_handler(Refusal, _respond)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(sqlite3.OperationalError, _database_error)
    for kind in (OSError, FetchError):
        app.register_error_handler(kind, _disk_full)
    app.register_error_handler(OverflowError, _number_too_large)
    app.register_error_handler(UnicodeEncodeError, _invalid_unicode)


def _respond(refusal: Refusal) -> Response:
    from_form = form_state.is_submission() and refusal.code != "damaged_form"
    if prefix := next(filter(request.path.startswith, _formats), None):
        response = _formats[prefix](refusal)
    elif addresses.is_api() or navigation.is_in_place():
        more = form_refusals.for_script(refusal) if from_form else {}
        response = jsonify(error=refusal.message, code=refusal.code, **more)
    elif from_form:
        response = make_response(form_refusals.page(refusal))
    else:
        response = make_response(render_template("error.html", refusal=refusal))
    if not prefix:
        response.status_code = refusal.status
    if refusal.retry_after is not None:
        response.headers["Retry-After"] = str(max(1, math.ceil(refusal.retry_after)))
    if refusal.status == 401 and addresses.is_api() and not prefix:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _http_error(error: HTTPException) -> Response:
    status = error.code or 500
    code, message = error.name.lower().replace(" ", "_"), MESSAGES.get(status, error.description)
    if problems := getattr(error, "data", {}).get("messages"):
        code, message = "invalid_input", summarize(problems)
    elif status == 413:
        code = "too_large"
        megabytes = (request.max_content_length or 0) / 10**6
        message = f"That is too large: the limit is {megabytes:.3g} MB."
    response = _respond(Refusal(code, message or error.name, status))
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response


def summarize(problems: Any) -> str:
    """The first few of marshmallow's messages: a body can have a thousand unknown fields."""
    first = [each[:500] for each in islice(_describe(problems), MAX_PROBLEMS + 1)]
    return " ".join(first[:MAX_PROBLEMS] + ["There is more."] * (len(first) > MAX_PROBLEMS))


def _describe(problems: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Flatten marshmallow's tree of messages, whose first level is where the input came from."""
    if isinstance(problems, dict):
        for name, inner in problems.items():
            yield from _describe(inner, path if name == "_schema" else (*path, str(name)))
    else:
        yield f"{'.'.join(path[1:] or path)}: {' '.join(map(str, problems))}"


def _database_error(error: sqlite3.OperationalError) -> Response:
    log.error("The database failed in %s: %s", request.endpoint, error)
    message = f"The database failed ({error}), so nothing was changed."
    return _respond(Refusal("database_unavailable", message, 503))


def _disk_full(error: Exception) -> Response:
    """Uploads and large bodies are kept in the temporary folder."""
    if getattr(error.__cause__ or error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return _respond(Refusal("disk_full", "This machine's temporary folder is full.", 503))


def _number_too_large(error: OverflowError) -> Response:
    return _respond(Refusal("invalid_input", "A number in the request is too large."))


def _invalid_unicode(error: UnicodeEncodeError) -> Response:
    return _respond(Refusal("invalid_input", "Some text in the request is not valid Unicode."))
