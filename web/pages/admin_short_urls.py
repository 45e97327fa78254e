"""Administration: disabling anyone's short URLs, and handing them over."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from actions import admin, moderation
from web import auth, filters
from web.pages import navigation
from web.templating import counted

blueprint = Blueprint("admin_short_urls", __name__)

PAGE_SIZE = 25
HOME = "/app/admin/short-urls"


@blueprint.get(HOME)
def index() -> str:
    window, owner_id = navigation.window(PAGE_SIZE), request.args.get("user", type=int)
    owner = admin.person(auth.user(), owner_id) if owner_id else None
    words = filters.words(request.args.get("q", ""))
    found, total = moderation.find(auth.user(), window, words, owner_id)
    return render_template(
        "admin/short_urls.html", short_urls=found, total=total, window=window, owner=owner
    )


@blueprint.post(f"{HOME}/<any(disable, enable):change>")
def ban(change: str) -> ResponseReturnValue:
    short_url = moderation.ban(auth.user(), request.form.get("code", ""), change == "disable")
    return navigation.back(f"/{short_url.code} is {change}d.", HOME)


@blueprint.post("/app/admin/users/<int:user_id>/short-urls/<any(disable, enable):change>")
def ban_all(user_id: int, change: str) -> ResponseReturnValue:
    count = moderation.ban_all(auth.user(), user_id, change == "disable")
    return navigation.back(f"{change.capitalize()}d {counted(count, 'short URL')}.", HOME)


@blueprint.post("/app/admin/users/<int:user_id>/hand-over")
def hand_over(user_id: int) -> ResponseReturnValue:
    count = moderation.hand_over(auth.user(), user_id, request.form.get("to", ""))
    toast = f"Handed over {counted(count, 'short URL')}."
    return navigation.go(url_for("admin.person", user_id=user_id), toast)
