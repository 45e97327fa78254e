"""Room in memory for large pages, whose trees take over ten times their bytes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SMALL = 300_000  # Bytes. A page up to this size never waits.
HUGE = 2_000_000  # Larger ones have a room of their own, so that they keep no usual page waiting.
SHARED = 12_000_000  # The bytes that are open at one time in each room.

Take = Callable[[int], None]

_usual: dict[object, int] = {}
_huge: dict[object, int] = {}
_changed = threading.Condition()


@contextmanager
def claim() -> Iterator[Take]:
    """Gives a function that waits for room for so many bytes, in place of those before."""
    holder = object()

    def take(size: int) -> None:
        with _changed:
            if _usual.pop(holder, 0) or _huge.pop(holder, 0):
                _changed.notify_all()
            if size > SMALL:
                held = _huge if size > HUGE else _usual
                _changed.wait_for(lambda: not held or sum(held.values()) + size <= SHARED)
                held[holder] = size

    try:
        yield take
    finally:
        take(0)
