"""The time that a request may take. Waits in our own queues are not the host's fault."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import gevent

MAX_PAUSED = 30.0  # Seconds in all, or a server could stretch a handshake for ever.

# The last one entered. requests and urllib3 cannot hand it to a new connection.
current: ContextVar["Deadline"] = ContextVar("deadline")


class DeadlineExceeded(BaseException):
    """Not an Exception, so that requests and urllib3 do not catch and wrap it."""


class Deadline:
    """Inside its `with` block, raises DeadlineExceeded from whatever is waiting when time is up."""

    def __init__(self, seconds: float) -> None:
        self._ends = time.monotonic() + seconds
        self._pause_left = MAX_PAUSED
        self._timer = gevent.Timeout()

    def __enter__(self) -> None:
        current.set(self)
        self._set_timer(self.remaining)

    def __exit__(self, *_: object) -> None:
        self._timer.close()

    @property
    def remaining(self) -> float:
        return self._ends - time.monotonic()

    @property
    def socket_timeout(self) -> float:
        """A little longer than what remains, so that the deadline comes first."""
        return max(self.remaining, 0) + 0.1

    def extend(self, seconds: float) -> None:
        """Call this outside the `with` block."""
        self._ends += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock for a part of the `with` block."""
        began = time.monotonic()
        self._set_timer(self.remaining + self._pause_left)
        yield
        pause = min(time.monotonic() - began, self._pause_left)
        self._pause_left -= pause
        self._ends += pause
        self._set_timer(self.remaining)

    def _set_timer(self, seconds: float) -> None:
        self._timer.close()
        if seconds <= 0:
            raise DeadlineExceeded
        self._timer = gevent.Timeout.start_new(seconds, DeadlineExceeded)
