"""The real server, forked from a process that has loaded the app already."""

import json
import os
import signal
import subprocess
import sys
import threading
from functools import cache
from unittest.mock import patch

import pytest
from flask import Flask

import db
import settings
from accounts import service as account_service
from tests.support.fork_server import cheap_hash
from tests.support.server import COMMAND, PASSWORD, ROOT, Api, Server, eventually

_asking = threading.Lock()


def _beside_settings(env):
    """The part of an environment that Python or a library may read as it loads."""
    late = (settings.PREFIX, "PYTEST_", "PYTHONDONTWRITEBYTECODE", "SSL_CERT_FILE")
    return {name: value for name, value in env.items() if not name.startswith(late)}


_ENVIRONMENT = _beside_settings(os.environ)


@cache
def _fork_server():
    """It ends when its input closes, which is when this process ends."""
    templates = Flask.jinja_options["bytecode_cache"].directory
    command = [sys.executable, "-m", "tests.support.fork_server", templates]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, env=_ENVIRONMENT, text=True, **pipes)


def _ask(**request):
    with _asking:
        print(json.dumps(request, default=str), file=_fork_server().stdin, flush=True)
        answer = _fork_server().stdout.readline()
        assert answer, "The fork server has ended, and its standard error says why"
        return json.loads(answer)


# For a test of how the server starts or stops, or of what it loads.
in_new_process = pytest.mark.parametrize("server_class", [Server], ids=["new process"])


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

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class ForkedServer(Server):
    """A `Server` that starts in a tenth of the time. Tests of starting use `Server` itself."""

    @property
    def needs_new_process(self):
        other_program = self.command != COMMAND or "LINKLOUPE_REPLICA_URL" in self.env
        return other_program or _beside_settings(self.env) != _ENVIRONMENT

    def spawn(self, command, cwd):
        if command or self.needs_new_process:
            return super().spawn(command, cwd)
        (self.folder / "log").write_text("")
        return Fork(arguments=self.arguments, env=self.env, cwd=cwd, log=self.folder / "log")

    def start_worker(self, env):
        if self.needs_new_process:
            return super().start_worker(env)
        return Fork(arguments=["worker"], env=env, cwd=self.folder, log=os.devnull)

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
