"""One gevent worker, with the job runner inside it.

The hooks import the app late: only the worker may load it, after gevent's patching. What they
assume of gunicorn's and Huey's internals is checked in tests/test_library_patches.py.
"""

import os
import resource
import signal
import sys
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

wsgi_app = "app:create_app()"
pythonpath = str(Path(__file__).parent)
worker_class = "runtime.gunicorn_worker.Worker"
workers = 1
worker_connections = 10_000  # Each open page holds one for its WebSocket.
keepalive = 95  # Longer than nginx (60 s) and Heroku's router (90 s) keep a connection.
graceful_timeout = 10
limit_request_line = 8190  # The most allowed: room for our longest URL as a parameter.
control_socket_disable = True
# gunicorn acts on no proxy's header: LINKLOUPE_TRUSTED_PROXIES decides. With nothing to trust a
# peer for, "*" spares parsing its address on every request.
secure_scheme_headers: dict[str, str] = {}
forwarder_headers = ""
forwarded_allow_ips = "*"
raw_env = ["SCRIPT_NAME="]  # gunicorn looks it up for each request, and a miss is slow.
loglevel = "warning"
errorlog = "-"

_parent = os.getppid()  # Litestream, if there is a replica.


def on_starting(server: Any) -> None:
    # Link checks and open pages need more sockets than the usual 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 16_384 if hard == resource.RLIM_INFINITY else min(hard, 16_384)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def post_fork(server: Any, worker: Any) -> None:
    import settings

    if not settings.get().redis_url:
        # Huey imports redis if it is installed, which takes 11 MB. This makes the import fail.
        sys.modules["redis"] = None  # type: ignore[assignment]


def post_worker_init(worker: Any) -> None:
    import gevent
    from gunicorn import util

    import app
    import settings
    from admin import replication

    def drain(number: int, frame: Any) -> None:
        worker.handle_exit(number, frame)
        worker.stopping = gevent.spawn(app.stop)

    sys.setswitchinterval(0.0002)  # CPU threads hand the interpreter back to requests sooner.
    # gunicorn reads dozens of settings for each request, each through a failed attribute look-up.
    # As plain attributes they cut a redirect's CPU time from 130 to 110 microseconds.
    vars(worker.cfg).update({name: getattr(worker.cfg, name) for name in worker.cfg.settings})
    # It also formats the Date header for each answer, which takes 5 microseconds.
    format_date = lru_cache(1)(util.http_date)
    util.http_date = lambda: format_date(int(time.time()))
    app.start(*worker.sockets[0].getsockname()[:2])
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, drain)
    if settings.get().replica_url:
        gevent.spawn(replication.Watcher().run)
        gevent.spawn(_stop_without_litestream, worker)


def worker_exit(server: Any, worker: Any) -> None:
    if hasattr(worker, "stopping"):
        worker.stopping.join()


def _stop_without_litestream(worker: Any) -> None:
    """Serving on would look healthy while nothing is replicated; a supervisor restarts both."""
    with suppress(ProcessLookupError):
        while True:
            os.kill(_parent, 0)
            time.sleep(1)
    worker.log.error("Litestream has gone, so the server stops")
    os.kill(worker.ppid, signal.SIGTERM)


def pre_request(worker: Any, request: Any) -> None:
    """Replaces gunicorn's default hook, which formats a debug line for each request."""


def post_request(worker: Any, request: Any, environ: dict[str, Any]) -> None:
    """Discard an unread body. gunicorn would do it a kilobyte at a time, without yielding."""
    if environ.get("CONTENT_LENGTH") or "HTTP_TRANSFER_ENCODING" in environ:
        # After one that stalled or was cut off, gunicorn closes the connection.
        if request.body.failed or getattr(request.body.reader, "length", None) == 0:
            return
        import gevent
        from werkzeug.exceptions import HTTPException

        from runtime import chunks

        # A pause lasts a millisecond, so one after each read would take 17 s for a gigabyte.
        read = chunks.paced(request.body.read)
        with suppress(OSError, HTTPException), gevent.Timeout(5, False):
            while read(65_536):
                pass
            return
        request.force_close()
