"""Builds the Flask app, and starts and stops what runs beside it."""

import gc
from datetime import timedelta

from flask import Flask

import jobs
import settings
from actions import accounts
from runtime import events, logs
from store import instance
from web import api, auth, errors, front, live, pages, security, templating


def create_app() -> Flask:
    logs.configure()
    app = Flask(__name__)
    app.config.update(
        SECRET_KEY=instance.secret("sessions"),
        MAX_CONTENT_LENGTH=1_000_000,  # Routes that take files raise it for themselves.
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        SESSION_COOKIE_NAME="linkloupe",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    for part in (security, auth, templating, pages, live, api, errors, front):
        part.install(app)
    return app


def start(host: str, port: int) -> None:
    jobs.start()
    gc.freeze()  # What is loaded by now stays, so collections need not walk it.
    gc.set_threshold(10_000)  # A request's own objects are gone by then.
    shown = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, host)
    served = f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}"
    greeting = f"Linkloupe is running at {served}\nIts data is in {settings.get().data_dir}"
    if token := accounts.setup_token():
        link = f"{settings.get().base_url or served}/app/setup/{token}"
        greeting += f"\nCreate the admin with this one-time link: {link}"
    print(greeting, flush=True)


def stop() -> None:
    jobs.stop()
    events.disconnect_all()
