"""Damaged versions of a parser's sample."""

import json
import re

from hypothesis import strategies as st

DEEP = 1500  # Past Python's limit on recursion.
TOKEN = re.compile(rb"\w+|\W", re.DOTALL)
AWKWARD = [
    *(bytes([byte]) for byte in b"\0\t\n\r\x0b\x7f\x80\xff \"#$%&'()*,-./:;<=>?@[\\]^`{|}0"),
    *(text.encode() for text in ("²", "٣", "İ", "\u2028", "\ufeff", "\uffff", "😀", "\\ud800")),
    *(b"-1", b"1e999", b"nan", b"9" * 20, b"9" * 5000, b"&#0;", b"%ff", b"<![", b"//[", b"http://"),
    *(opening * DEEP for opening in (b"[", b"(", b'{"a":', b"<a>", b"> ")),
]
VALUES = [
    *("null", "true", "0", "-1", "1.5", "1e999", "NaN", "9" * 400),
    *("[]", "[[]]", "[null]", "[1]", "[{}]", "{}", '{"a": []}', "[" * DEEP + "]" * DEEP),
    *('""', '"a"', '"\\ud800"', '"\\u0000"', '"http://"', '"http://["', '"²"'),
]


def edited(sample):
    """A strategy for the sample with a few runs of its tokens replaced."""
    tokens = TOKEN.findall(sample)

    def apply(edits):
        result = list(tokens)
        for start, length, new in edits:
            result[start : start + length] = [new]
        return b"".join(result)

    new = st.sampled_from([b"", *AWKWARD, *dict.fromkeys(tokens)])
    edit = st.tuples(st.integers(0, len(tokens)), st.integers(0, 3), new)
    return st.lists(edit, min_size=1, max_size=4).map(apply)


def retyped(sample):
    """A JSON sample with each of its values in turn replaced by each of another type."""

    def marked(value):
        yield "\0"
        if isinstance(value, dict):
            yield from (value | {key: it} for key in value for it in marked(value[key]))
        elif isinstance(value, list) and value:
            yield from ([it, *value[1:]] for it in marked(value[0]))

    for each in map(json.dumps, marked(json.loads(sample))):
        yield from (each.replace('"\\u0000"', value).encode() for value in VALUES)
