"""`linkloupe serve`: become gunicorn, with the project's configuration."""

import os
import sys
from pathlib import Path

import click

import settings
from store import plans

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
    """Run the whole app."""
    plans.named()  # A wrong setting stops the start here, with its name.
    bind = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    arguments = ["-P", "-m", "gunicorn", "--config", str(CONFIG), "--bind", bind]
    os.execv(sys.executable, [sys.executable, *arguments])
