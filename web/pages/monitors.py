"""The list of monitors, an entry's Monitors tab, and making or editing one."""

from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from actions import entries, monitor_rules, monitors, plans
from models import MINUTE, Entry, Refusal
from store import entries as stored_entries
from store import monitor_history, short_urls
from store import monitors as stored
from store.monitors import Monitor, State
from web import auth, limits
from web.pages import monitor_form, navigation
from web.pages.monitor_form import Draft

blueprint = Blueprint("monitors", __name__)
blueprint.add_app_template_filter(monitor_form.interval)
blueprint.add_app_template_global(monitors.is_running)

PAGE_SIZE = 25
RUNS_IN_A_ROW = 20


@blueprint.get("/app/monitors")
def index() -> str:
    return render_template("monitors/index.html", **_listing())


@blueprint.get("/app/monitors/list")
def index_fragment() -> str:
    entry_id = request.args.get("entry", type=int)
    entry = entries.get(auth.user(), entry_id) if entry_id else None
    return render_template("monitors/list.html", **_listing(entry))


@blueprint.get("/app/entries/<int:entry_id>/monitors")
def tab(entry_id: int) -> str:
    return render_template("monitors/tab.html", **_listing(entries.get(auth.user(), entry_id)))


@blueprint.get("/app/monitors/new")
def new() -> str:
    plans.require(auth.user(), "monitor")
    return _form(monitor_form.blank(request.args.get("url", "")))


@blueprint.get("/app/monitors/<int:monitor_id>/edit")
def edit(monitor_id: int) -> str:
    monitor = monitors.get(auth.user(), monitor_id)
    return _form(monitor_form.of(monitor), monitor)


@blueprint.post("/app/monitors/new")
@blueprint.post("/app/monitors/<int:monitor_id>/edit")
def save(monitor_id: int | None = None) -> ResponseReturnValue:
    monitor = None if monitor_id is None else monitors.get(auth.user(), monitor_id)
    draft = monitor_form.sent()
    if "try" in request.form:
        for rule in draft["rules"][: monitor_rules.MOST_RULES]:
            if "css" in rule:
                rule["picked"] = monitor_form.picked(draft["url"], rule["css"], rule["attribute"])
        return _form(draft, monitor)
    try:
        saved = _save(monitor, **draft)
    except Refusal as refusal:
        return _form(draft, monitor, refusal), refusal.status
    return navigation.go(f"/app/monitors/{saved.id}", "Saved" if monitor else "Monitoring started")


@blueprint.post("/app/monitors/pick")
def pick() -> str:
    form = request.form
    picked = monitor_form.picked(form["url"], form["css"], form.get("attribute"))
    return render_template("monitors/picked.html", picked=picked)


def _save(monitor: Monitor | None, url: str, **wanted: Any) -> Monitor:
    if monitor:
        return monitors.change(auth.user(), monitor.id, request.host_url, **wanted)
    return limits.submissions(monitors.create)(auth.user(), url, request.host_url, **wanted)


def _form(draft: Draft, monitor: Monitor | None = None, refusal: Refusal | None = None) -> str:
    user = auth.user()
    shortest = plans.of(user).monitor_interval or 0
    offered = {*monitor_form.INTERVALS, draft["every"], shortest}
    entry_id = stored_entries.id_of(user.id, draft["url"]) or 0
    return render_template(
        "monitors/form.html",
        draft=draft,
        monitor=monitor,
        refusal=refusal,
        intervals=sorted(every for every in offered if every >= max(shortest, MINUTE)),
        tests=monitor_form.TESTS,
        one_time=bool(short_urls.one_time_entries([entry_id])),
    )


def _listing(entry: Entry | None = None) -> dict[str, Any]:
    user_id, window = auth.user().id, navigation.window(PAGE_SIZE)
    state = request.args.get("state", type=State)
    found, total = stored.page(user_id, window, entry_id=entry.id if entry else None, state=state)
    return {
        "monitors": found,
        "total": total,
        "window": window,
        "state": state,
        "entry": entry,
        "counts": {} if entry else stored.count_by_state(user_id),
        "runs": monitor_history.runs((monitor.id for monitor in found), RUNS_IN_A_ROW),
    }
