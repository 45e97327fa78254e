"""What a page knows of where its viewer is."""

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
