"""Validation that needs no knowledge of a table: by a column's type, or a data class's."""

import base64
import json
import types
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

from extract import bounded_json
from models import MAX_TIME, Refusal
from transfer.archive.file import MAX_ROW_VALUES
from transfer.queries.archive import Column

MAX_NUMBER = 2**53  # Far more could overflow a sum.
MAX_COUNT = 10**12
EARLIEST_TIME = -30_610_224_000  # The year 1000.


def invalid(name: str, expected: str) -> Refusal:
    return Refusal("invalid_input", f"“{name}” must be {expected}.")


def reader(name: str, column: Column) -> Callable[[Any], Any]:
    """A function that gives a file's value as the column stores it, or refuses it."""
    is_time = name == "at" or name.endswith(("_at", "_since"))

    def text(value: Any) -> Any:
        if type(value) is not str:
            raise invalid(name, "text")
        if not value.isascii():
            value.encode()  # JSON can spell half a surrogate pair, which SQLite cannot store.
        return value

    def whole(value: Any) -> Any:
        if type(value) not in (int, bool) or not 0 <= value <= MAX_COUNT:
            raise invalid(name, f"a whole number from 0 to {MAX_COUNT:,}")
        return int(value)

    def real(value: Any) -> Any:
        low, high = (EARLIEST_TIME, MAX_TIME) if is_time else (-1e300, 1e300)
        if type(value) not in (int, float) or not low <= value <= high:
            raise invalid(name, "a time in seconds since 1970" if is_time else "a number")
        return float(value)

    readers: dict[str, Callable[[Any], Any]] = {
        "TEXT": text,
        "INTEGER": whole,
        "REAL": real,
        "BLOB": lambda value: base64.b64decode(text(value), validate=True),
        "JSON": lambda value: value,
    }
    read = readers[column.type]
    return read if column.required else lambda value: None if value is None else read(value)


def one_of(name: str, value: object, allowed: Iterable[Any] | type[Enum]) -> None:
    if value not in list(allowed):
        raise invalid(name, f"one of {', '.join(map(str, allowed))}")


def parse(name: str, text: str, shape: Any) -> Any:
    """The JSON in a column, which must fit a type."""
    value = bounded_json.loads(text, MAX_ROW_VALUES)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    require(name, value, shape)
    return value


def require(name: str, value: Any, shape: Any) -> None:
    if not _fits(value, shape):
        raise invalid(name, "as Linkloupe writes it")


def _fits(value: Any, shape: Any) -> bool:
    """Whether parsed JSON has a type. A data class or TypedDict is an object, a tuple a list."""
    if shape in (int, float):
        return type(value) in (int, shape) and (shape is float or abs(value) <= MAX_NUMBER)
    if shape in (str, bool, types.NoneType):
        return type(value) is shape
    origin, inner = get_origin(shape), get_args(shape)
    if origin in (Union, types.UnionType):
        return any(_fits(value, each) for each in inner)
    if origin is dict:
        return type(value) is dict and all(_fits(each, inner[1]) for each in value.values())
    if origin in (list, tuple):
        return type(value) is list and all(_fits(each, inner[0]) for each in value)
    if shape is Any:
        return True
    if issubclass(shape, Enum):
        return value in list(shape)
    hints, required = _members(shape)
    if issubclass(shape, tuple):
        return (
            type(value) is list
            and len(required) <= len(value) <= len(hints)
            and all(map(_fits, value, hints.values()))
        )
    others = Any if issubclass(shape, dict) else None
    return (
        type(value) is dict
        and required <= value.keys()
        and all(
            (hint := hints.get(key, others)) and _fits(each, hint) for key, each in value.items()
        )
    )


@cache
def _members(shape: Any) -> tuple[dict[str, Any], set[str]]:
    """The types of a class's members, and the names of those without a default."""
    hints = get_type_hints(shape)
    if is_dataclass(shape):
        return hints, {f.name for f in fields(shape) if f.default is f.default_factory is MISSING}
    if issubclass(shape, tuple):
        return hints, hints.keys() - shape._field_defaults
    return hints, set(shape.__required_keys__)
