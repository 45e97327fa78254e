"""The real server, forked from a process that has loaded the app already."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, partial
from unittest.mock import patch

from werkzeug.security import generate_password_hash

import db
import settings
from accounts import service as account_service
from tests.support.server import COMMAND, PASSWORD, ROOT, Api, Server, eventually

cheap_hash = partial(generate_password_hash, method="pbkdf2:sha256:1")
_asking = threading.Lock()


def _beside_settings(env):
    ours = (settings.PREFIX, "PYTEST_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in env.items() if not name.startswith(ours)}


_ENVIRONMENT = _beside_settings(os.environ)


@cache
def _fork_server():
    """It ends when its input closes, which is when this process ends."""
    command = [sys.executable, "-m", "tests.support.fork_server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, env=_ENVIRONMENT, text=True, **pipes)


def _ask(**request):
    with _asking:
        print(json.dumps(request, default=str), file=_fork_server().stdin, flush=True)
        return json.loads(_fork_server().stdout.readline())


class Fork:
    """What tests use of a `subprocess.Popen`."""

    def __init__(self, **request):
        self.pid, self.returncode = _ask(**request), None

    def poll(self):
        if self.returncode is None:
            self.returncode = _ask(pid=self.pid)
        return self.returncode

    def wait(self, timeout=30):
        eventually(lambda: self.poll() is not None, timeout)
        return self.returncode

    def terminate(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGTERM)


class ForkedServer(Server):
    """A `Server` that starts in a tenth of the time. Tests of starting use `Server` itself."""

    def spawn(self, command, cwd):
        other_environment = _beside_settings(self.env) != _ENVIRONMENT  # Python may read it early.
        other_program = command or self.command != COMMAND or "LINKLOUPE_REPLICA_URL" in self.env
        if other_program or other_environment:
            return super().spawn(command, cwd)
        (self.folder / "log").write_text("")
        return Fork(arguments=self.arguments, env=self.env, cwd=cwd, log=self.folder / "log")

    def add_user(self, name="admin", admin=True):
        """In this process, without the start of two commands and the slow hash."""
        db.close()
        try:
            with (
                patch.dict(os.environ, self.env),
                patch.object(account_service, "generate_password_hash", cheap_hash),
            ):
                settings.get.cache_clear()
                user = account_service.create(name, PASSWORD, admin=admin)
                return Api(self.origin, account_service.add_key(user)[1])
        finally:
            db.close()
            settings.get.cache_clear()
