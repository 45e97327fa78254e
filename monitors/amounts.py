"""Read a number as people write it: `$1,299.00`, `1.299,00 €` and `1 299` are all 1299."""

import re

_NUMBER = re.compile(
    r"""(?P<minus> (?<![\w.,%])[-−–] (?:[$€£¥₹]\ ?)? )?
        (?P<digits> \d{1,3} (?:[ '’\u00a0\u202f\u2009]\d{3}(?!\d))+ (?:[.,]\d+)?
                  | \d+ (?:[.,]\d+)*
                  | (?<![\w.])\.\d+ )""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}")
_DECIMAL_COMMA = frozenset(
    {"bg", "ca", "cs", "da", "de", "el", "es", "et", "fi", "fr", "hr", "hu", "id", "it", "lt"}
    | {"lv", "nb", "nl", "no", "pl", "pt", "ro", "ru", "sk", "sl", "sr", "sv", "tr", "uk", "vi"}
)
_LONGEST = 40


def read(text: str, language: str | None = None) -> float | None:
    """The first price in `text`, or else its first number.

    The page's language settles `1.299`, which may be either.
    """
    numbers = list(_NUMBER.finditer(text))
    found = next(filter(_is_price, numbers), numbers[0] if numbers else None)
    if found is None or len(found["digits"]) > _LONGEST:
        return None
    digits = found["digits"]
    whole, fraction = digits, ""
    if marks := re.findall(r"[.,]", digits):
        if marks.count(marks[-1]) > 1:
            if not _GROUPED.fullmatch(digits):
                return None  # A version or a date.
        elif not (_is_ambiguous(digits) and _groups(marks[-1], text, language)):
            whole, _, fraction = digits.rpartition(marks[-1])
    number = float("".join(filter(str.isdecimal, "0" + whole)) + "." + fraction)
    return -number if found["minus"] else number


def show(number: float) -> str:
    return f"{number:,}".removesuffix(".0")


def _is_price(number: re.Match[str]) -> bool:
    before = number.string[: number.start("digits")].rstrip(" ")[-1:]
    signed = re.match(r" ?[$€£¥₹](?! ?\d)", number.string[number.end() :])
    return bool(signed or re.match("[$€£¥₹]", before))


def _is_ambiguous(digits: str) -> bool:
    return bool(re.fullmatch(r"(?!0)\d{1,3}[.,]\d{3}", digits))


def _groups(mark: str, text: str, language: str | None) -> bool:
    """Whether a lone mark before three digits separates thousands."""
    if re.search(r"(?<!R)\$|£", text):
        return mark == ","
    if (language or "").lower().partition("-")[0] in _DECIMAL_COMMA:
        return mark == "."
    return mark == "," or bool(re.search(r"€|R\$|\bEUR\b", text))
