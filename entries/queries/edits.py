"""A text as its differences from another, for what a snapshot stores beside its base.

Edits are JSON: an object of the words that differ, by their position, or else the whole new value.
That covers a timestamp or a token, and takes linear time whatever the texts are.
"""

import json


def between(base: str | None, text: str | None) -> str:
    if base == text:
        return "{}"
    if base and text and len(old := base.split(" ")) == len(new := text.split(" ")):
        changed = {at: word for at, word in enumerate(new) if word != old[at]}
        return json.dumps(changed, separators=(",", ":"))
    return json.dumps(text)


def apply(base: str | None, edits: str | None) -> str | None:
    changed: dict[str, str] | str | None = json.loads(edits or "null")
    if not isinstance(changed, dict):
        return changed
    if not (base and changed):
        return base
    words = base.split(" ")
    for at, word in changed.items():
        words[int(at)] = word
    return " ".join(words)
