"""`linkloupe serve`: check the settings, then run gunicorn with the project's configuration."""

import os
import socket
import sys
from pathlib import Path

import click

import db
import settings
from accounts import plans
from accounts.queries import users
from db import folder, replica
from models import Refusal
from runtime import heap

CONFIG = Path(__file__).parent.parent / "gunicorn.conf.py"
DEFAULT_PORT = 8000


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=lambda: settings.environment().get("PORT") or DEFAULT_PORT,
    help=f"The port to listen on.  [default: PORT, or {DEFAULT_PORT}]",
)
def command(host: str, port: int) -> None:
    """Run the web app, with its jobs. The first start prints a link that creates the admin.

    Settings are environment variables whose names begin with LINKLOUPE_.
    """
    config = settings.get()
    settings.refuse_unknown_names()
    plans.by_name()  # Like any wrong setting, wrong plans stop the start here.
    _refuse_ephemeral_disk(config)
    folder.lock()
    _refuse_busy_port(host, port)
    if config.replica_url:
        replica.restore()
    _prepare_database(config)
    if config.replica_url and "DYNO" in os.environ:  # Elsewhere the disk lasts: serve, and alert.
        replica.prove_upload()

    bind = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    server = [sys.executable, "-P", "-m", "gunicorn", "--config", str(CONFIG), "--bind", bind]
    if config.replica_url:
        server = replica.replicating(server)
    # Heroku's buildpack turns on the access log here, which would print one-time links.
    os.environ.pop("GUNICORN_CMD_ARGS", None)
    os.environ.setdefault("GLIBC_TUNABLES", heap.TUNABLES)
    os.execvp(server[0], server)


def _refuse_ephemeral_disk(config: settings.Settings) -> None:
    if "DYNO" in os.environ and not (config.replica_url or config.ephemeral):
        raise settings.SettingError(
            "A dyno's disk is wiped daily, and with it every short URL. Set LINKLOUPE_REPLICA_URL "
            "to keep the database, or LINKLOUPE_EPHEMERAL=true for a throwaway demo."
        )


def _refuse_busy_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        message = (
            f"Cannot listen there: {error.strerror}. Choose another --port (or PORT) or --host."
        )
        raise Refusal("cannot_listen", message) from None


def _prepare_database(config: settings.Settings) -> None:
    """Migrate here, where a failure is one clear line, and make the first admin if one is set."""
    if not users.active_admins() and config.admin_password:
        from accounts import schemas, service

        typed = {"name": config.admin_name, "password": config.admin_password}
        try:
            service.create(**schemas.SignUpSchema().load(typed), admin=True)
        except Refusal as refusal:
            message = f"LINKLOUPE_ADMIN_NAME or LINKLOUPE_ADMIN_PASSWORD will not do: {refusal}"
            raise settings.SettingError(message) from None
    db.close()
