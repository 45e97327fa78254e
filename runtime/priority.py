"""Whether the current work is live or background, and whose it is, for queues that order it.

A gevent greenlet starts with empty context variables, so these values live in
`spawn_tree_locals`, which a greenlet takes from the one that creates it.
"""

import time
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import gevent
from gevent import getcurrent
from gevent.lock import Semaphore

# Under live work that never ends, 50 background steps still start in a second. With a handshake
# each, they take a third of a core.
STEPS_AT_ONCE, MAX_IDLE_WAIT = 3, 0.06
MAX_COMPUTING = 4  # More calls than this at the CPU threads would only hold their pages in memory.
URGENT_SECONDS = 0.25  # Live work that takes longer is waiting for the network, not the CPU.

_idle_waiters = Semaphore(STEPS_AT_ONCE)
_urgent_until: dict[object, float] = {}
_computing: set[object] = set()  # Greenlets.
_giving_way: set[object] = set()


def background() -> AbstractContextManager[None]:
    """Mark a block, and the greenlets that it spawns, as work that nobody is waiting for."""
    return _inherited(background=True)


def owned_by(owner_id: Hashable) -> AbstractContextManager[None]:
    """Mark a block, and the greenlets that it spawns, as one owner's. Owners take turns."""
    return _inherited(owner=owner_id)


def is_background() -> bool:
    return bool(_values().get("background"))


def owner() -> Hashable:
    """The id given to `owned_by`, or None."""
    return _values().get("owner")


@contextmanager
def urgent() -> Iterator[None]:
    """Keep `wait_for_idle` waiting during the first moments of a block, if that is live work."""
    token = object()
    _urgent_until[token] = 0 if is_background() else time.monotonic() + URGENT_SECONDS
    try:
        yield
    finally:
        del _urgent_until[token]


def expect_more(seconds: float) -> None:
    """Keep `wait_for_idle` waiting after a burst of live requests.

    The loop is idle between two bursts, but for less time than a background step takes.
    """
    _urgent_until[expect_more] = time.monotonic() + seconds


def computing() -> AbstractContextManager[None]:
    """Count a block as a call that waits for a CPU thread, or runs on one."""
    return _among(_computing)


def waits_for_cpu(greenlet: object) -> bool:
    """Whether a greenlet is held up by this process's other work, and not by the network."""
    return greenlet in _computing or greenlet in _giving_way


def wait_for_idle() -> None:
    """Give way to other work, and then go on a few at a time.

    Background work calls this before each step. It then never piles up on the loop, where a live
    request would wait for the whole pile at each of its own steps.
    """
    with _among(_giving_way), _idle_waiters:
        give_way(MAX_IDLE_WAIT, MAX_COMPUTING)


def give_way(seconds: float, max_computing: int = 0) -> None:
    """Wait for up to `seconds` while work is urgent, or the loop or the CPU threads are busy."""
    with gevent.Timeout(seconds, False):
        while len(_computing) > max_computing or any(
            until > time.monotonic() for until in _urgent_until.values()
        ):
            gevent.sleep(0.002)
        gevent.idle()


@contextmanager
def _among(greenlets: set[object]) -> Iterator[None]:
    greenlets.add(current := getcurrent())
    try:
        yield
    finally:
        greenlets.discard(current)


def _values() -> dict[str, Any]:
    return getattr(getcurrent(), "spawn_tree_locals", None) or {}


@contextmanager
def _inherited(**values: Hashable) -> Iterator[None]:
    current: Any = getcurrent()
    before = _values()
    current.spawn_tree_locals = before | values  # A copy: parents and siblings share the original.
    try:
        yield
    finally:
        current.spawn_tree_locals = before
