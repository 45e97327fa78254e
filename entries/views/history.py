"""The forms that change entries (bulk actions, undo and editing), and an entry's timeline."""

from collections.abc import Sequence

from flask import Blueprint, flash, render_template, request, session
from flask.typing import ResponseReturnValue

from accounts import auth, limits
from accounts.permissions import CHANGE, Action
from entries import bulk, changes, filters, schemas, service, tags
from entries.bulk import Result
from models import Entry, Refusal, counted
from web import forms, fragments, navigation

blueprint = Blueprint("history", __name__)
blueprint.record_once(
    lambda state: state.app.jinja_env.globals.update(max_lengths=schemas.MAX_LENGTHS)
)
blueprint.add_app_template_filter(tags.join, "join_tags")
fragments.register("toasts", "entries/history/undo.html")

MESSAGES = {
    "refresh": "Refreshing {}.",
    "delete": "Deleted {}.",
    "restore": "Restored {}.",
    "purge": "Purged {} for good.",
    "tag": "Tagged {}.",
    "untag": "Took tags off {}.",
}


@blueprint.post("/app/history/bulk")
def act() -> ResponseReturnValue:
    user, ids = auth.user(), selected_ids()
    action = request.form.get("action", "")
    if action == "refresh":
        limits.batch(len(ids))
    if action == "purge":
        result = bulk.purge(user, ids, skip_used=True)
    else:
        result = bulk.act(user, action, ids, tags.split_commas(request.form.get("tags", "")))
    _flash_result(action, result)
    return navigation.back()


@blueprint.post("/app/entries/<int:entry_id>/<any(delete, restore, purge):action>")
def act_on_one(entry_id: int, action: str) -> ResponseReturnValue:
    _flash_result(action, bulk.act(auth.user(), action, bulk.select(auth.user(), [entry_id])))
    return navigation.go("/") if action == "purge" else navigation.back()


@blueprint.post("/app/history/undo")
def undo() -> ResponseReturnValue:
    _flash_result("restore", bulk.undo(auth.user(), request.form.get("at", 0.0, type=float)))
    return navigation.back()


@blueprint.post("/app/history/shown")
def shown() -> ResponseReturnValue:
    """Fetch the imported entries that the page reports as scrolled into view."""
    ids = dict.fromkeys(request.form.getlist("ids", type=int)[:100])
    bulk.refresh(auth.user(), list(ids), only_new=True)
    return "", 204


@blueprint.post("/app/entries/<int:entry_id>/edit")
def edit(entry_id: int) -> ResponseReturnValue:
    names = {"tags": tags.split_commas(request.form["tags"])} if "tags" in request.form else {}
    changes = forms.load(schemas.EntryChangeSchema(exclude=["render"]), **names)
    service.change(auth.user(), entry_id, **changes)
    return navigation.back(otherwise=f"/app/entries/{entry_id}")


@blueprint.get("/app/entries/<int:entry_id>/timeline")
def show_timeline(entry_id: int) -> str:
    return _timeline("entries/history/timeline.html", service.show(auth.user(), entry_id))


@blueprint.get("/app/entries/<int:entry_id>/timeline/steps")
def timeline_fragment(entry_id: int) -> str:
    return _timeline("entries/history/steps.html", service.get(auth.user(), entry_id))


@blueprint.app_template_global()
def undoable() -> tuple[str, float] | None:
    """The message and time of the deletion that has just happened. It is returned only once."""
    found: tuple[str, float] | None = session.pop("undo", None)
    return found


def _timeline(template: str, entry: Entry) -> str:
    found, total, window = navigation.page(lambda window: service.timeline(entry, window), 20)
    steps = list(zip(found, changes.of(found), strict=True))
    return render_template(template, entry=entry, steps=steps, total=total, window=window)


def selected_ids(action: Action = CHANGE) -> Sequence[int]:
    """The ticked entries, or with `all`, those that match the filters in the URL."""
    if "all" in request.form:
        return bulk.select_matching(auth.user(), filters.from_query(request.args), action)
    if ids := request.form.getlist("ids", type=int):
        return bulk.select(auth.user(), ids, action)
    raise Refusal("nothing_selected", "Select some entries first.")


def _flash_result(action: str, result: Result) -> None:
    message = MESSAGES[action].format(counted(result.changed, "entry", "entries"))
    if result.live_short_urls:
        message += f" {'Its' if result.changed == 1 else 'Their'} short URLs keep working."
    for reason, count in result.left_out.most_common(3):
        message += f" Left out {count:,}: {reason}"
    if action == "delete" and result.changed:
        session["undo"] = message, result.at
    else:
        flash(message, "warn" if result.left_out else "good")
