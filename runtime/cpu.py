"""Native threads for work that would stall the event loop.

Each kind of work has one thread: it never queues behind another kind, and only one image or
password hash takes memory at a time. At each thread live work goes before background work, and
owners share the time equally (`runtime.priority` says which is which).
"""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, ParamSpec, TypeVar

import gevent
from gevent.event import Event
from gevent.threadpool import ThreadPool

from runtime import priority

P = ParamSpec("P")
T = TypeVar("T")

STEP_SECONDS = 0.02


class _Caller(NamedTuple):
    background: bool
    owner: Hashable


class FairLock:
    """A lock that goes to live work first, and then to the owner who has lately held it least.

    This is start-time fair queuing. Simple turns would make each of a small page's five short
    steps wait for one long step of every other owner.
    """

    def __init__(self) -> None:
        self._busy = False
        self._waiting: dict[_Caller, deque[Event]] = {}
        self._lead: dict[_Caller, float] = {}  # Seconds that a caller has had beyond its share.

    @contextmanager
    def held(self) -> Iterator[None]:
        caller, granted = _Caller(priority.is_background(), priority.owner()), Event()
        self._waiting.setdefault(caller, deque()).append(granted)
        if not self._busy:
            self._grant_next()
        began = None
        try:
            granted.wait()
            began = time.monotonic()
            yield
        finally:
            if began is not None:
                self._lead[caller] = self._lead.get(caller, 0) + time.monotonic() - began
            if granted.is_set():
                # Not at once, so that this caller's next step is in the queue when we choose.
                hub: Any = gevent.get_hub()
                hub.loop.run_callback(self._grant_next)
            else:
                self._dequeue(caller, granted)

    def _grant_next(self) -> None:
        self._busy = bool(self._waiting)
        if not self._busy:
            self._lead.clear()
            return
        caller = min(self._waiting, key=lambda each: (each.background, self._lead.get(each, 0)))
        if least := self._lead.get(caller):
            for each in [each for each in self._lead if each.background == caller.background]:
                self._lead[each] -= least
                if self._lead[each] <= 0:
                    del self._lead[each]
        granted = self._waiting[caller][0]
        self._dequeue(caller, granted)
        granted.set()

    def _dequeue(self, caller: _Caller, granted: Event) -> None:
        self._waiting[caller].remove(granted)
        if not self._waiting[caller]:
            del self._waiting[caller]


class Thread:
    """One native thread, started on first use."""

    def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `function` on this thread, while other greenlets go on.

        It must not touch sockets, gevent's locks or the write connection.
        """

        # gevent prints whatever a pool's task raises, and failures are ordinary here.
        def attempt() -> tuple[T] | Exception:
            try:
                return (function(*args, **kwargs),)
            except Exception as error:
                return error

        lock, pool = _lock_and_pool(self, gevent.get_hub())
        with priority.computing(), lock.held():
            outcome: tuple[T] | Exception = pool.apply(attempt)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[0]


@cache
def _lock_and_pool(thread: Thread, hub: Any) -> tuple[FairLock, ThreadPool]:
    """gevent's pools and events serve only the event loop that made them."""
    return FairLock(), ThreadPool(1, hub)


images = Thread()
passwords = Thread()
queries = Thread()
run = Thread().run  # For parsing, and any other computation.


def in_steps(items: Iterable[T]) -> Iterator[T]:
    """The items of a costly iterator, made on the parsing thread with turns for others between."""
    remaining, made = iter(items), deque[T]()

    def step() -> bool:
        end = time.monotonic() + STEP_SECONDS
        for item in remaining:
            made.append(item)
            if time.monotonic() > end:
                return True
        return False

    has_more = True
    while has_more:
        try:
            has_more = run(step)
        except Exception:
            yield from made  # What came before the failure.
            raise
        yield from made
        made.clear()
