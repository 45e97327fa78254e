"""Loading a page's form through the schema that the API uses.

Only the fields that the form sends are loaded. Of several values under one name the last counts,
so a checkbox is written after a hidden input that holds its unticked value. A field's `title` in
its metadata names it in messages.
"""

import hashlib
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest
from typing import Any

from flask import request
from marshmallow import Schema, ValidationError, fields

from models import Refusal
from web import days, form_state
from web.schemas import Time

MAX_ROWS = 100


class Question(Refusal):
    """What a form is about to do, for the person to confirm."""

    def __init__(self, message: str, button: str, digest: str) -> None:
        super().__init__("confirmation_needed", message, 409)
        self.button = button
        self.digest = digest


def confirm(consequence: str, button: str) -> None:
    """Return only once the person has read the consequence of this input and pressed the button."""
    typed = sorted(each for each in request.form.lists() if not each[0].startswith("_"))
    digest = hashlib.sha256(repr(typed).encode()).hexdigest()[:16]
    confirmed = request.form.get("_confirmed", "").startswith(digest)
    if form_state.is_submission() and not confirmed:
        raise Question(consequence, button, digest)


def load(schema: Schema, current: object = None, **extra: Any) -> dict[str, Any]:
    """The form's valid values. `extra` adds those that the view has read itself, as JSON.

    A field that still shows its value in `current` is left out, so what is stored never hinders
    a save. A newly typed time must be in the future.
    """
    data = {}
    for name, field in schema.load_fields.items():
        if name in extra or name not in request.form:
            continue
        text = request.form.getlist(name)[-1]
        if not (hasattr(current, name) and text == _as_text(field, getattr(current, name))):
            data[name] = _as_json(field, text)
    try:
        values: dict[str, Any] = schema.load(data | extra)
    except ValidationError as error:
        raise _refusal(schema, error.messages_dict) from None
    for name, field in schema.load_fields.items():
        if isinstance(field, Time) and values.get(name) is not None and values[name] <= time.time():
            raise _refusal(schema, {name: ["That time has passed. Choose one in the future."]})
    return values


def rows(names: Sequence[str], prefix: str = "") -> list[dict[str, str]]:
    """The fields that repeat, as a row for each time. One that a row lacks is empty."""
    columns = [request.form.getlist(prefix + name) for name in names]
    if max(map(len, columns)) > MAX_ROWS:
        raise Refusal("damaged_form", f"The form has over {MAX_ROWS} rows. Load its page again.")
    return [dict(zip(names, row, strict=True)) for row in zip_longest(*columns, fillvalue="")]


def local_time(moment: float | None) -> str:
    """The value of a `datetime-local` input, in the viewer's zone."""
    if moment is None:
        return ""
    return f"{datetime.fromtimestamp(moment, days.viewer_zone()):%Y-%m-%dT%H:%M}"


def _as_text(field: fields.Field[Any], value: Any) -> str:
    if isinstance(field, Time):
        return local_time(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _as_json(field: fields.Field[Any], text: str) -> Any:
    """Text that cannot be converted is passed on, for the field to refuse."""
    if field.allow_none and not text.strip():
        return None
    with suppress(ValueError):
        if isinstance(field, fields.Integer):
            return int(text)
        if isinstance(field, Time):
            moment = datetime.fromisoformat(text.strip())
            return moment.replace(tzinfo=moment.tzinfo or days.viewer_zone()).isoformat()
    return text


def _refusal(schema: Schema, problems: Mapping[str, Any]) -> Refusal:
    sentences = []
    for name, messages in problems.items():
        label = ""
        if field := schema.fields.get(name):
            label = f"{field.metadata.get('title', name.replace('_', ' ').capitalize())}: "
        sentences.append(label + _flatten(messages))
    return Refusal("invalid_input", " ".join(sentences))


def _flatten(messages: Any) -> str:
    if isinstance(messages, str):
        return messages
    return " ".join(map(_flatten, messages.values() if isinstance(messages, dict) else messages))
