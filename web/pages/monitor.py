"""One monitor: how it stands, its runs, values and alerts, and its buttons."""

from datetime import datetime
from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from actions import monitors
from models import Window
from monitors import amounts, runs
from store import alerts, deliveries, links, monitor_history
from store.monitor_history import Value
from store.monitors import Monitor
from web import auth, downloads, limits
from web.pages import monitor_form, navigation, viewer
from web.pages.alerts import report_test

blueprint = Blueprint("monitor", __name__)
blueprint.add_app_template_filter(amounts.show, "amount")

RUNS_SHOWN = 60
VALUES_CHARTED = 150
ALERTS_SHOWN = 10


@blueprint.get("/app/monitors/<int:monitor_id>")
def detail(monitor_id: int) -> str:
    return render_template("monitors/detail.html", **_standing(monitor_id))


@blueprint.get("/app/monitors/<int:monitor_id>/standing")
def fragment(monitor_id: int) -> str:
    return render_template("monitors/standing.html", **_standing(monitor_id))


@blueprint.get("/app/monitors/<int:monitor_id>/values.csv")
def values(monitor_id: int) -> Response:
    return downloads.of_values(monitors.get(auth.user(), monitor_id))


@blueprint.post("/app/monitors/<int:monitor_id>/run")
@limits.submissions
def run(monitor_id: int) -> ResponseReturnValue:
    monitors.run_now(auth.user(), monitor_id)
    return navigation.back(otherwise=f"/app/monitors/{monitor_id}")


@blueprint.post("/app/monitors/<int:monitor_id>/<any(pause, resume):verb>")
def switch(monitor_id: int, verb: str) -> ResponseReturnValue:
    monitors.change(auth.user(), monitor_id, request.host_url, paused=verb == "pause")
    return navigation.back(otherwise=f"/app/monitors/{monitor_id}")


@blueprint.post("/app/monitors/<int:monitor_id>/test")
@limits.submissions
def send_test(monitor_id: int) -> ResponseReturnValue:
    report_test(monitors.get(auth.user(), monitor_id))
    return navigation.back(otherwise=f"/app/monitors/{monitor_id}")


@blueprint.post("/app/monitors/<int:monitor_id>/delete")
def delete(monitor_id: int) -> ResponseReturnValue:
    monitors.delete(auth.user(), monitor_id)
    return navigation.go("/app/monitors", "The monitor is deleted.")


def _standing(monitor_id: int) -> dict[str, Any]:
    user = auth.user()
    monitor = monitors.get(user, monitor_id)
    raised, total = alerts.page(user.id, Window(0, ALERTS_SHOWN), monitor_id=monitor.id)
    sources = dict.fromkeys(rule.source for rule in monitor.rules if rule.css)
    return {
        "monitor": monitor,
        "hindrance": runs.hindrance(monitor, user),
        "runs": monitor_history.runs([monitor.id], RUNS_SHOWN)[monitor.id],
        "series": [_series(monitor, source) for source in sources],
        "ignored": links.ignored(monitor.entry_id),
        "alerts": raised,
        "alert_count": total,
        "last_error": deliveries.last_error(monitor.id),
        "secret": alerts.settings(user.id).secret,
        "tests": monitor_form.TESTS,
    }


def _series(monitor: Monitor, source: str) -> dict[str, Any]:
    found, total = monitor_history.values(monitor.id, Window(0, VALUES_CHARTED), source)
    return {"source": source, "latest": found, "total": total, "chart": _chart(found)}


def _chart(found: list[Value]) -> dict[str, Any] | None:
    """Only for a selector that picks a number as a rule, and not prose with a figure in it."""
    numeric = [v for v in found if v.number is not None and len(v.text or "") <= 100]
    points = {at: v.number for v in reversed(numeric) for at in (v.first_at, v.last_at)}
    if len(points) < 2 or 2 * len(numeric) < len(found):
        return None
    times, zone = sorted(points), viewer.zone()
    return {
        "times": times,
        "numbers": [points[at] for at in times],
        "labels": [f"{datetime.fromtimestamp(at, zone):%-d %b %H:%M}" for at in times],
    }
