"""Routes that are open to anyone: image copies, the root's files, the theme and the API's docs."""

from importlib.resources import files

from flask import Blueprint, Response, current_app, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue

from models import DAY, NotFound
from store import images
from web import auth, security
from web.pages import navigation
from web.templating import YEAR

blueprint = Blueprint("service", __name__)


@blueprint.get("/<any('favicon.ico', 'robots.txt'):name>")
@auth.public
def root_file(name: str) -> ResponseReturnValue:
    """These addresses cannot change with their files, so they are cached for only a day."""
    return send_from_directory(str(current_app.static_folder), name, max_age=DAY)


@blueprint.get("/images/<name>")
@auth.public
def image(name: str) -> ResponseReturnValue:
    found = images.read(name)
    if found is None:
        raise NotFound("image")
    headers = {
        "Cache-Control": f"public, max-age={YEAR}, immutable",
        "Content-Security-Policy": f"{security.INERT_POLICY}; style-src 'unsafe-inline'",
        "Access-Control-Allow-Origin": "*",
    }
    response = Response(found[1], content_type=found[0], headers=headers)
    response.set_etag(name)
    return response.make_conditional(request)


@blueprint.post("/app/theme")
@auth.public
def switch_theme() -> ResponseReturnValue:
    """The switch for browsers without script, whose system theme we cannot know."""
    response = navigation.back()
    theme = "light" if request.cookies.get("theme") == "dark" else "dark"
    response.set_cookie("theme", theme, max_age=YEAR, samesite="Lax")
    return response


@blueprint.get("/app/docs")
@auth.public
def api_docs() -> ResponseReturnValue:
    return render_template("api_docs.html")


@blueprint.get("/app/docs/<any('swagger-ui-bundle.js', 'swagger-ui.css'):name>")
@auth.public
def api_docs_file(name: str) -> ResponseReturnValue:
    return send_from_directory(str(files("flask_swagger_ui") / "dist"), name, max_age=DAY)
