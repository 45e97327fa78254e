"""JSON from outside, with a limit on its values: `[],` is 3 bytes in a file, and 64 in memory."""

import json
from typing import Any

from models import Refusal

MAX_VALUES = 500_000


def loads(document: bytes | str, most: int = MAX_VALUES, **options: Any) -> Any:
    """Raises ValueError if it is not JSON or is nested too deeply, and Refusal past the limit."""
    if len(document) > most:
        data = document.encode(errors="replace") if isinstance(document, str) else document
        if _exceeds(data, most):
            raise Refusal("too_large", f"The JSON has more than {most:,} values.", 413)
    try:
        return json.loads(document, **options)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _exceeds(data: bytes, most: int) -> bool:
    """Counts what comes before a value, outside strings."""
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * most:  # A key and a value have four.
        return True
    structure = b"".join(unescaped.split(b'"')[::2])
    return sum(map(structure.count, (b",", b"[", b"{"))) > most
