"""Litestream: restoring the database at start, and replicating it while the server runs."""

import json
import shlex
import shutil
import subprocess

import settings
from models import Refusal
from store import folder

PATIENCE = 20  # Seconds for the replica to answer, well before a dyno is killed without a word.


def restore() -> None:
    """Make sure that the local database is the replica's, or that there is no replica yet."""
    if not shutil.which("litestream"):
        raise settings.SettingError(
            f"{settings.PREFIX}REPLICA_URL needs litestream on PATH: see bin/install-litestream."
        )
    url, database = str(settings.get().replica_url), folder.database()
    if database.exists() and folder.replica_state().exists():
        return
    shutil.rmtree(folder.replica_state(), ignore_errors=True)
    if json.loads(_litestream("ltx", "-level", "all", "-json", url, patience=PATIENCE)):
        if database.exists():
            raise Refusal(
                "replica_differs",
                f"The replica holds another database than {database}, and would be overwritten. "
                "Move that file away to restore the replica, or set an empty one.",
            )
        _litestream("restore", "-o", str(database), url)
        database.chmod(0o600)
    folder.replica_state().mkdir()


def replicating(server: list[str]) -> list[str]:
    """The command that runs `server`, passes signals on to it, and copies its last writes."""
    where = [str(folder.database()), str(settings.get().replica_url)]
    return ["litestream", "replicate", "-log-level", "warn", "-exec", shlex.join(server), *where]


def _litestream(*arguments: str, patience: float | None = None) -> str:
    try:
        done = subprocess.run(
            ["litestream", *arguments], capture_output=True, text=True, timeout=patience
        )
        if done.returncode == 0:
            return done.stdout
        reason = (done.stderr or done.stdout).strip()
    except subprocess.TimeoutExpired:
        reason = f"no answer in {PATIENCE} s"
    raise Refusal("replica_unreadable", f"The replica cannot be read, so nothing starts: {reason}")
