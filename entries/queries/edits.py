"""A text as its differences from another, for what a snapshot stores beside its base.

Edits are JSON: an object of the words that differ, by their position, or else the whole new value.
In one place, a word may become several, or words may be null for gone. That covers timestamps,
tokens and one reworded passage, and takes linear time whatever the texts are.
"""

import json
from itertools import accumulate, compress, count, islice
from operator import ne, sub

_MAX_WORDS = 500  # That may differ.


def between(base: str | None, text: str | None) -> str:
    if base == text:
        return "{}"
    if base and text:
        old = base.split(" ")
        new = _aligned(old, text.split(" "))
        differing = list(islice(compress(count(), map(ne, old, new)), _MAX_WORDS + 1))
        if len(differing) <= _MAX_WORDS:
            return json.dumps({at: new[at] for at in differing}, separators=(",", ":"))
    return json.dumps(text)


def apply(base: str | None, edits: str | None) -> str | None:
    changed: dict[str, str | None] | str | None = json.loads(edits or "null")
    if not isinstance(changed, dict):
        return changed
    if not (base and changed):
        return base
    words: list[str | None] = [*base.split(" ")]
    for at, word in changed.items():
        words[int(at)] = word
    return " ".join([word for word in words if word is not None])


def _aligned(old: list[str], new: list[str]) -> list[str | None]:
    """One item for each old word, with the surplus or the gap where the fewest then differ."""
    if len(old) == len(new):
        return [*new]
    short, long = sorted((old, new), key=len)
    extra = len(long) - len(short)
    from_start, from_end = map(ne, short, long), map(ne, short, islice(long, extra, None))
    costs = list(accumulate(map(sub, from_start, from_end), initial=0))
    at = costs.index(min(costs))
    if short is new:
        return [*new[:at], *[None] * extra, *new[at:]]
    at = min(at, len(old) - 1)
    return [*new[:at], " ".join(new[at : at + extra + 1]), *new[at + extra + 1 :]]
