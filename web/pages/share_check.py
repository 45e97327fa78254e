"""An entry's share tab."""

from flask import Blueprint, render_template

from actions import entries, share_check
from models import Entry
from web import auth

blueprint = Blueprint("share_check", __name__)


@blueprint.get("/app/entries/<int:entry_id>/share")
def tab(entry_id: int) -> str:
    return _render("share_check/tab.html", entries.show(auth.user(), entry_id))


@blueprint.get("/app/entries/<int:entry_id>/share/report")
def fragment(entry_id: int) -> str:
    return _render("share_check/report.html", entries.get(auth.user(), entry_id))


def _render(template: str, entry: Entry) -> str:
    check = share_check.of(entry) if entry.snapshot else None
    return render_template(template, entry=entry, check=check)
