"""One entry: its card, audit and links."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from actions import entries
from models import Render
from web import auth, limits
from web.pages import navigation

blueprint = Blueprint("entry", __name__)


@blueprint.get("/app/entries/<int:entry_id>")
def overview(entry_id: int) -> str:
    return render_template("entries/overview.html", entry=entries.show(auth.user(), entry_id))


@blueprint.get("/app/entries/<int:entry_id>/<any(card, audit):part>")
def fragment(entry_id: int, part: str) -> str:
    return render_template(f"entries/{part}.html", entry=entries.get(auth.user(), entry_id))


@blueprint.post("/app/entries/<int:entry_id>/refresh")
@limits.submissions
def refresh(entry_id: int) -> ResponseReturnValue:
    entries.refresh(auth.user(), entry_id, render=request.form.get("render", type=Render))
    return navigation.back(otherwise=f"/app/entries/{entry_id}")
