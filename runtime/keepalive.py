"""gunicorn's gevent worker, with idle connections that last long and still end with the server.

A connection that we close just as a client or a proxy reuses it loses that request, so we keep
them for longer than proxies do. gunicorn would then wait for the idle ones at shutdown. One sweep
a second also costs less than its timer for each request.
"""

import time
from typing import Any

import gevent
from greenlet import getcurrent, greenlet
from gunicorn.workers.ggevent import GeventWorker

from runtime import startup

LAST_CHANCE = 0.5  # Seconds that a request may still take to arrive once the server is stopping.


class _Expired(BaseException):
    pass


class _Waiting:
    """The connections that wait for a request, and since when."""

    def __init__(self) -> None:
        self._since: dict[greenlet, float] = {}

    def __enter__(self) -> None:
        self._since[getcurrent()] = time.monotonic()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        del self._since[getcurrent()]
        return kind is _Expired

    def end_after(self, seconds: float) -> None:
        """Runs in the hub, so no connection can move on between the look and the throw."""
        cutoff = time.monotonic() - seconds
        for connection in [each for each, since in self._since.items() if since < cutoff]:
            connection.throw(_Expired)


class Worker(GeventWorker):  # type: ignore[misc]
    _waiting = _Waiting()

    def patch(self) -> None:
        with startup.quickly():
            super().patch()

    def timeout_ctx(self) -> _Waiting:
        return self._waiting

    def notify(self) -> None:
        """gunicorn calls this each second, also while it drains."""
        super().notify()
        hub: Any = gevent.get_hub()
        patience = self.cfg.keepalive if self.alive else LAST_CHANCE
        hub.loop.run_callback(self._waiting.end_after, patience)
