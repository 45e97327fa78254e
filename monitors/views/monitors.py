"""Pages for monitors: the list, an entry's tab, the form and a monitor's own page."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from accounts import auth, limits, plans, quotas
from accounts.permissions import CHANGE
from entries import service as entry_service
from models import DAY, HOUR, MINUTE, Entry, Refusal, Window, counted
from monitors import alerts, prices, rules, runs, schemas, service
from monitors.records import Monitor, MonitorState, RuleKind, RuleTest
from monitors.views import rule_rows
from monitors.views.alerts import report_test, submitted_email
from web import days, forms, navigation
from web.downloads import attachment

blueprint = Blueprint("monitors", __name__)

PAGE_SIZE = 25
RUNS_IN_LIST = 20
RUNS_SHOWN = 60
VALUES_CHARTED = 150
ALERTS_SHOWN = 10

Draft = dict[str, Any]

INTERVALS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY)
TEST_LABELS = {
    RuleTest.CHANGED: "changes",
    RuleTest.CONTAINS: "contains",
    RuleTest.MISSING: "is missing",
    RuleTest.ABOVE: "is above",
    RuleTest.BELOW: "is below",
}
_UNITS = {"month": 30 * DAY, "week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE}

blueprint.add_app_template_filter(prices.format_number, "amount")
blueprint.add_app_template_global(service.is_running)
blueprint.add_app_template_global(rules.is_failing)
blueprint.add_app_template_global(rules.untested)


@blueprint.get("/app/monitors")
def index() -> str:
    return render_template("monitors/index.html", **_listing())


@blueprint.get("/app/monitors/list")
def index_fragment() -> str:
    entry_id = request.args.get("entry", type=int)
    entry = entry_service.get(auth.user(), entry_id) if entry_id else None
    return render_template("monitors/list.html", **_listing(entry))


@blueprint.get("/app/entries/<int:entry_id>/monitors")
def tab(entry_id: int) -> str:
    return render_template(
        "monitors/tab.html", **_listing(entry_service.get(auth.user(), entry_id))
    )


@blueprint.get("/app/monitors/new")
def new() -> str:
    quotas.require(auth.user(), "monitor")
    return _form(_new_draft(request.args.get("url", "")))


@blueprint.get("/app/monitors/<int:monitor_id>/edit")
def edit(monitor_id: int) -> str:
    monitor = service.get(auth.user(), monitor_id)
    return _form(_draft_of(monitor), monitor)


@blueprint.post("/app/monitors/new")
@blueprint.post("/app/monitors/<int:monitor_id>/edit")
def save(monitor_id: int | None = None) -> ResponseReturnValue:
    monitor = None if monitor_id is None else service.get(auth.user(), monitor_id)
    draft = _submitted_draft()
    if rule_rows.is_editing():
        return _form(rule_rows.edited(draft), monitor)
    try:
        saved = _save(monitor, draft)
    except Refusal as refusal:
        return _form(draft, monitor, refusal), refusal.status
    return navigation.go(f"/app/monitors/{saved.id}", "Saved" if monitor else "Monitoring started")


@blueprint.post("/app/monitors/pick")
def pick() -> str:
    return render_template("monitors/selection.html", row=rule_rows.tried(request.form.to_dict()))


@blueprint.post("/app/monitors/offers")
def offers() -> str:
    return render_template("monitors/offers.html", offers=rule_rows.offers())


def _save(monitor: Monitor | None, draft: Draft) -> Monitor:
    schema = schemas.MonitorChangeSchema() if monitor else schemas.NewMonitorSchema()
    wanted = draft["rules"] + [rule_rows.as_rule(row) for row in draft["rows"]]
    values = forms.load(schema, rules=wanted, **submitted_email())
    if monitor:
        return service.change(auth.user(), monitor.id, request.host_url, **values)
    limits.count_submission()
    return service.create(auth.user(), values.pop("url"), request.host_url, **values)


def _form(draft: Draft, monitor: Monitor | None = None, refusal: Refusal | None = None) -> str:
    user = auth.user()
    shortest = plans.for_user(user).monitor_interval or 0
    offered = {*INTERVALS, draft["every"], shortest}
    return render_template(
        "monitors/form.html",
        draft=draft,
        monitor=monitor,
        refusal=refusal,
        intervals=sorted(every for every in offered if every >= max(shortest, MINUTE)),
        tests=TEST_LABELS,
        one_time=service.is_one_time(user, draft["url"]),
    )


def _listing(entry: Entry | None = None) -> dict[str, Any]:
    user, entry_id = auth.user(), entry.id if entry else None
    state = request.args.get("state", type=MonitorState)
    found, total, window = navigation.page(
        lambda window: service.page(user, window, entry_id=entry_id, state=state), PAGE_SIZE
    )
    return {
        "monitors": found,
        "total": total,
        "window": window,
        "state": state,
        "entry": entry,
        "counts": {} if entry else service.count_by_state(user),
        "runs": service.latest_runs(found, RUNS_IN_LIST),
    }


@blueprint.get("/app/monitors/<int:monitor_id>")
def detail(monitor_id: int) -> str:
    return render_template("monitors/detail.html", **_status(monitor_id))


@blueprint.get("/app/monitors/<int:monitor_id>/status")
def fragment(monitor_id: int) -> str:
    return render_template("monitors/status.html", **_status(monitor_id))


@blueprint.get("/app/monitors/<int:monitor_id>/values.csv")
def values(monitor_id: int) -> Response:
    monitor = service.get(auth.user(), monitor_id)
    return attachment(f"monitor-{monitor.id}-values", service.values_csv(monitor.id))


@blueprint.post("/app/monitors/<int:monitor_id>/run")
@limits.submissions
def run(monitor_id: int) -> ResponseReturnValue:
    service.run_now(auth.user(), monitor_id)
    return navigation.back(otherwise=f"/app/monitors/{monitor_id}")


@blueprint.post("/app/monitors/<int:monitor_id>/<any(pause, resume):verb>")
def switch(monitor_id: int, verb: str) -> ResponseReturnValue:
    service.change(auth.user(), monitor_id, request.host_url, paused=verb == "pause")
    return navigation.back(otherwise=f"/app/monitors/{monitor_id}")


@blueprint.post("/app/monitors/<int:monitor_id>/test")
@limits.submissions
def send_test(monitor_id: int) -> ResponseReturnValue:
    report_test(service.get(auth.user(), monitor_id, CHANGE))
    return navigation.back(otherwise=f"/app/monitors/{monitor_id}")


@blueprint.post("/app/monitors/<int:monitor_id>/delete")
def delete(monitor_id: int) -> ResponseReturnValue:
    service.delete(auth.user(), monitor_id)
    return navigation.go("/app/monitors", "The monitor is deleted.")


def _status(monitor_id: int) -> dict[str, Any]:
    user = auth.user()
    monitor = service.get(user, monitor_id)
    raised, total = alerts.page(user, Window(0, ALERTS_SHOWN), monitor_id=monitor.id)
    sources = dict.fromkeys(rule.source for rule in monitor.rules if rule.source)
    return {
        "monitor": monitor,
        "every": runs.interval_of(monitor, user),
        "runs": service.latest_runs([monitor], RUNS_SHOWN)[monitor.id],
        "series": [_series(monitor, source) for source in sources],
        "ignored": service.ignored_links(monitor),
        "alerts": raised,
        "alert_count": total,
        "secret": alerts.webhook_secret(user),
        "tests": TEST_LABELS,
    }


def _series(monitor: Monitor, source: str) -> dict[str, Any]:
    """Return a selector's latest values, with a chart if most are numbers and not prose."""
    found, total = service.latest_values(monitor, Window(0, VALUES_CHARTED), source)
    series = {"source": source, "latest": found, "total": total}
    numeric = [v for v in found if v.number is not None and len(v.text or "") <= 100]
    points = {at: v.number for v in reversed(numeric) for at in (v.first_at, v.last_at)}
    if len(points) < 2 or 2 * len(numeric) < len(found):
        return series
    times, zone = sorted(points), days.viewer_zone()
    labels = [f"{datetime.fromtimestamp(at, zone):%-d %b %H:%M}" for at in times]
    chart = {"times": times, "numbers": [points[at] for at in times], "labels": labels}
    return series | {"chart": chart}


@blueprint.app_template_filter()
def interval(seconds: int) -> str:
    """Format an interval as "every hour" or "every 5 minutes"."""
    unit, size = next((u for u in _UNITS.items() if seconds % u[1] == 0), ("second", 1))
    return f"every {unit if seconds == size else counted(seconds // size, unit)}"


def _new_draft(url: str) -> Draft:
    return {"url": url, "every": HOUR, "rules": [{"kind": RuleKind.DOWN}], "rows": []}


def _draft_of(monitor: Monitor) -> Draft:
    given = {"url": monitor.url, "every": monitor.every, "rules": monitor.rules_json}
    return given | {"rows": rule_rows.of(monitor.rules)} | asdict(monitor.channels)


def _submitted_draft() -> Draft:
    """Return the form as it was filled in, with its rules in the API's shape."""
    form = request.form
    chosen: list[dict[str, Any]] = [{"kind": kind} for kind in form.getlist("kind")]
    for rule in chosen:
        if rule["kind"] == RuleKind.DOWN:
            typed = form.get("failures") or rules.DEFAULT_FAILURES
            rule["failures"] = form.get("failures", typed, type=int)
    texts = {name: form.get(name, "") for name in ("url", "webhook_url", "apprise_url")}
    every = form.get("every", HOUR, type=int)
    return {
        **texts,
        "every": every,
        "rules": chosen,
        "rows": rule_rows.submitted(),
        **submitted_email(),
    }
