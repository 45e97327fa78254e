"""The home page: the paste box, the entry just pasted, and the history."""

from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from actions import entries
from models import Refusal
from store import history
from web import auth
from web.pages import navigation

blueprint = Blueprint("home", __name__)

PAGE_SIZE = 20


@blueprint.get("/")
def index(refusal: Refusal | None = None) -> str:
    entry_id = request.args.get("entry", type=int)
    entry = entries.get(auth.user(), entry_id) if entry_id else None
    return render_template("home.html", entry=entry, refusal=refusal, **_history())


@blueprint.post("/app/entries")
def submit() -> ResponseReturnValue:
    try:
        entry = entries.submit(auth.user(), request.form.get("url", ""))
    except Refusal as refusal:
        return index(refusal), refusal.status
    return navigation.go(url_for("home.index", entry=entry.id))


@blueprint.get("/app/history")
def history_fragment() -> str:
    return render_template("history/list.html", **_history())


def _history() -> dict[str, Any]:
    window = navigation.window(PAGE_SIZE)
    found, total = history.page(auth.user().id, window)
    return {"entries": found, "total": total, "window": window}
