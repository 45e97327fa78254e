"""A title or description that a user gives to an entry or a card."""

from extract.text import tidy
from models import Refusal


def check(name: str, value: object, longest: int) -> str | None:
    """One printable line, or None for the page's own."""
    text = " ".join(str(value or "").split())
    if len(text) > longest:
        message = f"The {name} has {len(text):,} characters; the limit is {longest:,}."
        raise Refusal("text_too_long", message)
    printable = tidy(text, longest)
    if text and not printable:
        raise Refusal("invalid_input", f"The {name} has no printable character.")
    return printable or None
