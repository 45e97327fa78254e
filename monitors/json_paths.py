"""Reading values from a JSON answer by a JSONPath (RFC 9535), and finding the path to a value."""

import json
import re
from collections import deque
from itertools import islice
from typing import Any

from extract.text import tidy
from monitors import prices
from monitors.selectors import MAX_LENGTH, MAX_TEXT, Selection, invalid

_MAX_MATCHES = 10_000
_MAX_SEARCHED = 200_000
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
# Each of these can multiply the work, which could not be interrupted.
_COSTLY = re.compile(r",|.\$|\.\..*\.\.", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def validate(path: str) -> str:
    """Return the path as it is stored, or raise a Refusal. The leading `$.` may be left out."""
    import jsonpath_rfc9535

    path = path.strip()
    if not path.startswith("$"):
        path = ("$" if path.startswith(("[", ".")) else "$.") + path
    if len(path) > MAX_LENGTH or not path.isprintable():
        raise invalid(f"A JSON path is one line of at most {MAX_LENGTH} characters.")
    if _COSTLY.search(_STRING.sub("", path)):
        raise invalid("A JSON path may hold no comma, no second $ and no second “..”.")
    try:
        jsonpath_rfc9535.compile(path)
    except (jsonpath_rfc9535.JSONPathError, ValueError, OverflowError, RecursionError) as error:
        reason = tidy(str(error).partition("\n")[0], 120).rstrip(".")
        raise invalid(f"The JSON path “{tidy(path, 80)}” cannot be used: {reason}.") from None
    return path


def select(data: Any, path: str) -> Selection:
    import jsonpath_rfc9535

    values, lines, remaining = [], [], MAX_TEXT
    try:
        for node in islice(jsonpath_rfc9535.finditer(path, data), _MAX_MATCHES):
            values.append(node.value)
            lines.append(tidy(_text(node.value), remaining))
            if (remaining := remaining - len(lines[-1]) - 1) <= 1:
                break
    except (jsonpath_rfc9535.JSONPathError, RecursionError):
        raise invalid("The JSON is nested too deeply to search.") from None
    return Selection(len(values), "\n".join(lines), _number(values[0]) if values else None)


def propose(data: Any, text: str) -> str | None:
    """Return the path to the shallowest value that is `text`, or else that contains it."""
    wanted, number, partial = text.strip('"').casefold(), prices.parse_value(text), None
    pending = deque([("$", data)])
    for _ in range(_MAX_SEARCHED):
        if not pending:
            break
        path, value = pending.popleft()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            steps = ((path + _step(key), item) for key, item in islice(items, _MAX_MATCHES))
            if len(pending) < _MAX_SEARCHED:
                pending.extend(step for step in steps if len(step[0]) <= MAX_LENGTH)
        elif (shown := _text(value).casefold()) == wanted or (
            type(value) in (int, float) and value == number
        ):
            return path
        elif partial is None and wanted in shown:
            partial = path
    return partial


def _step(key: str | int) -> str:
    return f".{key}" if _NAME.fullmatch(str(key)) else f"[{json.dumps(key)}]"


def _text(value: Any) -> str:
    """Keys are sorted, since their order is no change."""
    if isinstance(value, float):
        return prices.format_number(value, grouped=False)
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


def _number(value: Any) -> float | None:
    return prices.parse_value(_text(value)) if type(value) in (str, int, float) else None
