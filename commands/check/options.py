"""The options of `linkloupe check`, validated."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

import urls
from models import Render
from probe.scope import HEADER_NAME

_HEADER = re.compile(rf"({HEADER_NAME.pattern}):[ \t]*([\x20-\x7e\t]*)", re.ASCII)


@dataclass(frozen=True)
class Options:
    inputs: Sequence[str]
    format: str
    exclude: Sequence[str]
    depth: int
    max_pages: int
    path: str
    internal_only: bool
    root: Path | None
    base_url: str | None  # It ends in a slash.
    header: dict[str, str] = field(repr=False)
    ignore_robots: bool
    render: Render
    cache: Path | None
    baseline: Path | None
    strict: bool
    fix: bool


def read(given: dict[str, Any], always_excluded: Sequence[str]) -> Options:
    if not given["inputs"]:
        raise click.UsageError("Name a URL, a file, a folder or a glob, or - for standard input.")
    base_url = given["base_url"] and re.split("[?#]", urls.normalise(given["base_url"]))[0]
    converted = {
        "exclude": list(dict.fromkeys([*always_excluded, *given["exclude"]])),
        "path": "/" + given["path"].lstrip("/"),
        "base_url": base_url and base_url.rstrip("/") + "/",
        "header": dict(map(_header, given["header"])),
        "render": Render(given["render"]),
    }
    return Options(**given | converted)


def depth(value: object) -> int:
    if value != "all" and not str(value).isdecimal():
        raise ValueError(f"{value!r} is neither a number from 0 up nor 'all'.")
    return sys.maxsize - 1 if value == "all" else int(str(value))


def _header(text: str) -> tuple[str, str]:
    """The message never repeats the text, which is a secret."""
    if not (match := _HEADER.fullmatch(text.strip())):
        raise click.UsageError("A --header is written as 'Name: value', in ASCII and on one line.")
    return match[1], match[2]
