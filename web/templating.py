"""Filters and globals that every template can use."""

import time
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import Flask, current_app, request, url_for
from markupsafe import Markup
from werkzeug.local import LocalProxy

import urls
from models import DAY, HOUR, MINUTE, counted
from web import addresses, charts, fragments

YEAR = 365 * DAY
UNITS = (("year", YEAR), ("month", 30 * DAY), ("day", DAY), ("hour", HOUR), ("minute", MINUTE))


def install(app: Flask) -> None:
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = YEAR
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for function in (asset, css, js, icon, with_args, addresses.image_src, addresses.base_url):
        app.add_template_global(function)
    # Loaded on first use, once every global that its macros call is in place.
    parts = LocalProxy(lambda: app.jinja_env.get_template("parts.html").module)
    app.jinja_env.globals.update(parts=parts, chart_layout=charts, slot=fragments.slot)
    for formatter in (ago, day, number, counted, urls.bare, urls.site):
        app.add_template_filter(formatter)


def asset(name: str) -> str:
    """The address of a static file, which changes with the file."""
    changed = (Path(str(current_app.static_folder)) / name).stat().st_mtime
    return url_for("static", filename=name, v=int(changed))


def css(*names: str) -> Markup:
    tag = Markup('<link rel="stylesheet" href="{}">')
    return Markup("\n").join(tag.format(asset(f"css/{name}.css")) for name in names)


def js(*names: str) -> Markup:
    tag = Markup('<script defer src="{}"></script>')
    return Markup("\n").join(tag.format(asset(f"js/{name}.js")) for name in names)


def icon(name: str) -> Markup:
    """One of the symbols in `templates/icons.html`."""
    return Markup('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>').format(name)


def with_args(path: str | None = None, **changes: Any) -> str:
    """A path with this request's query, some parameters changed; None removes one."""
    merged = {**request.args.to_dict(flat=False), **changes}
    query = urlencode({k: v for k, v in merged.items() if v not in (None, "", [""])}, doseq=True)
    return (path or request.path) + (f"?{query}" if query else "")


def ago(moment: float, precise: bool = False) -> Markup:
    """A time as "3 hours ago" or "in 2 days"; the script adds the viewer's own clock time.

    The last minute is "just now", or if `precise`, a number of seconds.
    """
    seconds = time.time() - moment
    recently = f"{counted(max(round(seconds), 1), 'second')} ago" if precise else "just now"
    words = recently if seconds > -1 else "in a moment"
    for unit, size in UNITS:
        if abs(seconds) >= size * 0.95:
            span = counted(round(abs(seconds) / size), unit)
            words = f"{span} ago" if seconds > 0 else f"in {span}"
            break
    when = datetime.fromtimestamp(moment, UTC)
    exact, shown = when.isoformat(timespec="milliseconds"), when.isoformat(timespec="seconds")
    return Markup('<time datetime="{}" title="{}">{}</time>').format(exact, shown, words)


def day(stamp: str) -> str:
    """The date of an ISO 8601 stamp as "4 Dec 2026". What is no such stamp stays as it is."""
    try:
        found = date.fromisoformat(stamp[:10])
    except ValueError:
        return stamp
    return f"{found.day} {found:%b %Y}"


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:,}"
