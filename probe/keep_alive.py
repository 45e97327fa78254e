"""The connections that wait for another request, over all hosts.

urllib3's pools limit the hosts but not the connections in all, and never close one for being idle.
"""

import _thread
import resource
import threading
import time
from typing import Generic, Protocol, TypeVar

from runtime import heap

MAX_IDLE = 256  # One with TLS takes about 50 KB.
IDLE_SECONDS = 15.0
_MIN_SWEEP_GAP = 0.1  # Seconds.


class Connection(Protocol):
    @property
    def origin(self) -> str: ...

    def close(self) -> None: ...


C = TypeVar("C", bound=Connection)


class IdleConnections(Generic[C]):
    """Closes a connection after IDLE_SECONDS, or the oldest when there are too many."""

    def __init__(self) -> None:
        self._most = min(MAX_IDLE, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)
        self._lock = threading.Lock()
        self._expiry: dict[C, float] = {}  # The oldest first.
        self._by_origin: dict[str, list[C]] = {}
        self._sweeping = False

    def take(self, origin: str) -> C | None:
        """The one that was used last, so that those that are not needed expire."""
        with self._lock:
            kept = self._by_origin.get(origin)
            return self._remove(kept[-1]) if kept else None

    def put(self, connection: C) -> None:
        with self._lock:
            self._expiry[connection] = time.monotonic() + IDLE_SECONDS
            self._by_origin.setdefault(connection.origin, []).append(connection)
            if len(self._expiry) > self._most:
                self._remove(next(iter(self._expiry))).close()
            if not self._sweeping:
                _thread.start_new_thread(self._sweep, ())
                self._sweeping = True

    def _remove(self, connection: C) -> C:
        del self._expiry[connection]
        self._by_origin[connection.origin].remove(connection)
        if not self._by_origin[connection.origin]:
            del self._by_origin[connection.origin]
        return connection

    def _sweep(self) -> None:
        while (wait := self._close_expired()) is not None:
            time.sleep(max(wait, _MIN_SWEEP_GAP))
        heap.trim()  # Nothing has been fetched for a while.

    def _close_expired(self) -> float | None:
        """Gives the seconds until the next one expires, if any is left."""
        with self._lock:
            for connection, expiry in list(self._expiry.items()):
                if (wait := expiry - time.monotonic()) > 0:
                    return wait
                self._remove(connection).close()
            self._sweeping = False
            return None
