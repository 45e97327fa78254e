"""Defaults for the command's options, from linkloupe.toml or pyproject.toml."""

from pathlib import Path
from typing import Any

import click

from probe.fragments import nearest

_MAX_BYTES = 1_000_000
_MAX_DOTS = 2000  # tomllib takes time and memory by the square of a dotted key's parts.


def load(ctx: click.Context, _: click.Parameter, named: Path | None) -> None:
    """Make the file's settings the defaults of this run. Its keys are the options' names."""
    usual = (Path("linkloupe.toml"), Path("pyproject.toml"))
    path = named or next((it for it in usual if it.is_file()), None)
    if path is None:
        return
    known = {str(it.name): it for it in ctx.command.params if it.expose_value}
    ctx.default_map = {}
    for key, value in _table(path).items():
        name = key.replace("-", "_")
        if name not in known:
            meant = nearest(name, known)
            hint = f" Did you mean {meant.replace('_', '-')}?" if meant else ""
            raise click.UsageError(f"{path} has the unknown setting “{key}”.{hint}")
        is_list = known[name].multiple or known[name].nargs == -1
        values = value if isinstance(value, list) and is_list else [value]
        if not all(isinstance(each, str | int) for each in values):
            wanted = "a list of strings" if is_list else "one string, number or boolean"
            raise click.UsageError(f"In {path}, “{key}” must be {wanted}.")
        ctx.default_map[name] = list(map(str, values)) if is_list else str(value)


def excluded(ctx: click.Context) -> list[str]:
    """The file's exclusions, which those of the command line add to."""
    return list((ctx.default_map or {}).get("exclude", ()))


def _table(path: Path) -> dict[str, Any]:
    import tomllib  # Late, as most runs have no such file.

    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it has more than {_MAX_BYTES:,} bytes")
        text = path.read_text("utf-8-sig")
        if any(line.count(".") > _MAX_DOTS for line in text.split("\n")):
            raise ValueError(f"a line has more than {_MAX_DOTS:,} dots")
        table = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        why = getattr(error, "strerror", None) or error
        raise click.UsageError(f"{path} cannot be read: {why}.") from None
    for name in ("tool", "linkloupe") if path.name == "pyproject.toml" or "tool" in table else ():
        if not isinstance(table := table.get(name, {}), dict):
            raise click.UsageError(f"In {path}, “{name}” must be a table.")
    return table
