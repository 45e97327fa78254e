"""Clicks as a CSV download, for pages and the API alike."""

from flask import Response

from actions import statistics
from actions.statistics import Subject
from clicks.days import Days
from exchange import spreadsheet


def download(subject: Subject, within: Days) -> Response:
    whose = subject.short_url.code.replace("/", "-") if subject.short_url else "all"
    name = f"clicks-{whose}-{within.first}-to-{within.last}.csv"
    response = Response(statistics.export(subject, within), content_type=spreadsheet.CONTENT_TYPE)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
