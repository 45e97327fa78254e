"""An audit's problems as a file: CSV, or one HTML page that needs nothing else."""

import re
from datetime import UTC, datetime

from flask import Response, stream_template

from sites import reports, service
from sites.records import Audit, Site
from web.downloads import attachment

FORMATS = ("csv", "html")
HTML_PLACES = 100  # For each problem, so that the file can be sent by email.


def download(site: Site, audit: Audit, wanted: service.Filter, format: str) -> Response:
    day = datetime.fromtimestamp(audit.started_at, UTC)
    name = f"audit-{re.sub(r'[^a-z0-9.]+', '-', site.name.lower())[:60].strip('-')}-{day:%Y-%m-%d}"
    if format == "csv":
        return attachment(name, reports.as_csv(audit.id, wanted))
    groups = {
        group: reports.each_problem(
            audit.id,
            service.Filter(wanted.kind, wanted.state or "open", group, wanted.q),
            HTML_PLACES,
        )
        for group in service.GROUPS
        if wanted.group in (None, group)
    }
    page = stream_template("sites/export.html", site=site, audit=audit, groups=groups, day=day)
    return attachment(name, page, "html")
