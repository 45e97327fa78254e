"""Reading the forms of short URLs. Times in them are the viewer's."""

import time
from datetime import datetime

from flask import request

from actions.short_urls import HIGHEST_LIMIT, LONGEST_EXTENSION, Options
from models import Refusal
from store.short_urls import ShortUrl
from web.pages import viewer


def for_new() -> Options:
    if (expires_at := _expiry()) is not None and expires_at <= time.time():
        raise Refusal("invalid_input", "That expiry has passed. Choose a time in the future.")
    return {
        "expires_at": expires_at,
        "max_clicks": _limit(),
        "fetch": "no_fetch" not in request.form,
    }


def for_change(short_url: ShortUrl) -> Options:
    options: Options = {
        "max_clicks": _limit(),
        "fetch": "no_fetch" not in request.form,
        "fallback_url": request.form.get("fallback_url", "").strip() or None,
    }
    # What the form shows as it was is left alone: its expiry, for one, has no seconds.
    if request.form.get("url", "") != short_url.url:
        options["url"] = request.form.get("url", "")
    if request.form.get("expires_at", "") != local_time(short_url.expires_at):
        options["expires_at"] = _expiry()
    if "watch_offered" in request.form:
        options["watch"] = "watch" in request.form
    return options


def extension() -> int | None:
    return _whole_number("days", "The number of days", LONGEST_EXTENSION)


def local_time(moment: float | None) -> str:
    """The value of a `datetime-local` field."""
    return (
        "" if moment is None else f"{datetime.fromtimestamp(moment, viewer.zone()):%Y-%m-%dT%H:%M}"
    )


def _expiry() -> float | None:
    if not (text := request.form.get("expires_at", "").strip()):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min
    if not 1970 <= moment.year <= 9998:
        raise Refusal(
            "invalid_input", "The expiry must be a date and time, such as 2030-01-31 18:00."
        )
    return moment.replace(tzinfo=moment.tzinfo or viewer.zone()).timestamp()


def _limit() -> int | None:
    return _whole_number("max_clicks", "The click limit", HIGHEST_LIMIT)


def _whole_number(name: str, what: str, most: int) -> int | None:
    if not request.form.get(name, "").strip():
        return None
    number = request.form.get(name, 0, type=int)
    if not 1 <= number <= most:
        raise Refusal("invalid_input", f"{what} must be a whole number from 1 to {most:,}.")
    return number
