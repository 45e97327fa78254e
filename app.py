"""Builds the Flask app, and starts and stops what runs beside it."""

import gc
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask

import jobs
import settings
from accounts import auth
from accounts import service as account_service
from db import instance
from runtime import events, startup
from runtime.dispatcher import Dispatcher
from shorturls import redirect
from web import api as web_api
from web import errors, form_state, security, templating

ROOT = Path(__file__).parent
FEATURES = (
    "web",
    "accounts",
    "entries",
    "linkchecks",
    "shorturls",
    "stats",
    "monitors",
    "sites",
    "transfer",
    "workspaces",
    "admin",
    "adapters",
)


def _blueprints(role: str) -> list[Any]:
    """The blueprints in each feature's `views` or `api`, which is a file or a folder."""
    found = []
    for feature in FEATURES:
        for file in (
            *ROOT.glob(f"{feature}/{role}.py"),
            *sorted(ROOT.glob(f"{feature}/{role}/*.py")),
        ):
            module = import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
            found += [each for each in vars(module).values() if issubclass(type(each), Blueprint)]
    return found


# Importing the features also connects their signals and registers their fragments.
VIEWS, API = _blueprints("views"), _blueprints("api")


def create_app() -> Flask:
    startup.configure_logging()
    app = build_app()
    app.secret_key = instance.secret("sessions")
    redirect.install(app)
    return app


def build_app() -> Flask:
    """The routes and templates, which depend on no setting and no database."""
    app = Flask(__name__)
    app.config.update(
        MAX_CONTENT_LENGTH=1_000_000,  # Routes that take files raise it for themselves.
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        SESSION_COOKIE_NAME="linkloupe",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    # No view is async, and asking that of each hook and decorator costs 30 µs a request.
    app.ensure_sync = lambda func: func  # type: ignore[method-assign]
    for part in (security, form_state, auth, templating):
        part.install(app)
    for blueprint in VIEWS:
        app.register_blueprint(blueprint)
    web_api.install(app, API)
    errors.install(app)
    return app


def start(host: str, port: int) -> None:
    events.start()
    jobs.start()
    gc.freeze()  # What is loaded by now stays, so collections need not walk it.
    gc.set_threshold(10_000)  # A request's own objects are gone by then.
    shown = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, host)
    served = f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}"
    greeting = f"Linkloupe is running at {served}\nIts data is in {settings.get().data_dir}"
    if token := account_service.setup_token():
        link = f"{settings.get().base_url or served}/app/setup/{token}"
        greeting += f"\nCreate the admin with this one-time link: {link}"
    print(greeting, flush=True)


def stop() -> None:
    events.disconnect_all()
    Dispatcher.current.stop(seconds=8)  # gunicorn kills the worker after ten.
