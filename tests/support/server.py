"""The real server, as a child process."""

import atexit
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests

ROOT = Path(__file__).parents[2]
COMMAND = (sys.executable, str(ROOT))
# A port that we hold and never listen on, so that no test reaches DB-IP's real host.
_CLOSED = socket.socket()
_CLOSED.bind(("127.0.0.1", 0))
atexit.register(_CLOSED.close)
NO_DBIP = f"http://127.0.0.1:{_CLOSED.getsockname()[1]}"
PASSWORD = "correct horse battery"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(look, seconds=30):
    """The first true result of `look()`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


class Api(requests.Session):
    """A session whose paths are under /api/v1/."""

    def __init__(self, origin, key):
        super().__init__()
        self.trust_env = False
        self.origin, self.key = origin, key
        self.headers["Authorization"] = f"Bearer {key}"

    def request(self, method, path, **options):
        options.setdefault("timeout", 60)
        return super().request(method, f"{self.origin}/api/v1/{path}", **options)


class Server:
    """Settings are keywords in lower case, without the prefix. Loopback may be fetched."""

    def __init__(self, folder, command=COMMAND, **settings):
        self.folder, self.command = Path(folder), command
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = {"data_dir": self.folder / "data", "allow_networks": "127.0.0.0/8", **settings}
        settings.setdefault("dbip_url", NO_DBIP)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("LINKLOUPE_")}
        self.env |= {f"LINKLOUPE_{name.upper()}": str(value) for name, value in settings.items()}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every start would compile the source.
        self.port, self.process = 0, None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, command=None, cwd=None):
        """Start it, or start it again on the same port and data."""
        self.process = self.spawn(command, cwd or self.folder)

        def announced():
            assert self.process.poll() is None, self.log
            return re.search(r"running at .*:(\d+)", self.log)

        self.port = int(eventually(announced, 90)[1])
        self.origin = f"http://127.0.0.1:{self.port}"
        return self

    @property
    def arguments(self):
        return ["serve", "--port", str(self.port)]

    def spawn(self, command, cwd):
        with open(self.folder / "log", "w") as log:
            return subprocess.Popen(
                command or [*self.command, *self.arguments],
                env=self.env,
                cwd=cwd,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start_worker(self, env):
        command = [*self.command, "worker"]
        return subprocess.Popen(command, env=env, cwd=self.folder, stdout=subprocess.DEVNULL)

    def kill(self):
        """`kill -9` of gunicorn and its worker."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def url(self, path="/"):
        return self.origin + path

    def run(self, *arguments, input=None):
        """Run a `linkloupe` command with this server's settings."""
        return subprocess.run(
            [*self.command, *arguments],
            env=self.env,
            cwd=self.folder,
            input=input,
            capture_output=True,
            text=True,
        )

    def add_user(self, name="admin", admin=True):
        """Create an account, and give an API session for it."""
        flags = ["--admin"] * admin
        made = self.run("user", "add", name, *flags, "--password-stdin", input=PASSWORD)
        assert made.returncode == 0, made.stderr
        return Api(self.origin, self.run("key", "add", name).stdout.strip())

    def ask_for_key(self, name="admin"):
        """An API session of an account that exists."""
        made = requests.post(self.url("/api/v1/keys"), json={"name": name, "password": PASSWORD})
        return Api(self.origin, made.json()["key"])

    def add_session(self, page, name="admin"):
        """Sign a Playwright page in without loading anything in it."""
        form = {"name": name, "password": PASSWORD}
        answer = page.request.post(self.url("/app/sign-in"), form=form, max_redirects=0)
        assert answer.status == 303, answer.text()

    def sign_in(self, page, name="admin"):
        """Sign a Playwright page in, and leave it on the home page."""
        self.add_session(page, name)
        page.goto(self.url())
        page.wait_for_selector("html[data-connected]")
