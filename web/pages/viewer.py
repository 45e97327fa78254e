"""Where a page's viewer is, and which days they ask for."""

from datetime import date
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from flask import request

from clicks import days
from models import Refusal


def zone() -> ZoneInfo:
    """The time zone that the browser has told us, or else UTC."""
    try:
        return days.zone(unquote(request.cookies.get("tz", "UTC")))
    except Refusal:
        return days.zone("UTC")


def period() -> days.Days:
    """The dates `from` and `to` of the address, or else its number of `days` up to today."""
    count = min(max(request.args.get("days", days.USUAL_DAYS, type=int), 1), days.MOST_DAYS // 4)
    return days.between(_date("from"), _date("to"), zone(), count)


def _date(name: str) -> date | None:
    text = request.args.get(name)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise Refusal("invalid_range", f"“{name}” must be a date such as 2030-12-31.") from None
