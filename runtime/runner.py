"""Huey inside the web process: a queue that wakes its workers, and a consumer without signals.

The queue lives in memory. Our own rows say what is unfinished, and refill it at each start.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gevent
from gevent import monkey
from gevent.event import Event
from gevent.lock import Semaphore
from huey import Huey
from huey.consumer import Consumer
from huey.storage import MemoryStorage

WORKERS = 100  # Greenlets, which mostly wait for the network.


class WakingStorage(MemoryStorage):  # type: ignore[misc]
    """Hands a task to an idle worker at once, where Huey would poll for it."""

    blocking = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._waiting = Semaphore(0)

    def enqueue(self, data: bytes, priority: float | None = None) -> None:
        super().enqueue(data, priority)
        self._waiting.release()

    def dequeue(self) -> bytes | None:
        self._waiting.acquire()
        data: bytes | None = super().dequeue()
        return data


class Queue(Huey):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("linkloupe", storage_class=WakingStorage, results=False)

    if TYPE_CHECKING:  # Huey ships no types.

        def task(self, **options: Any) -> Callable[[Callable[..., None]], Any]: ...
        def periodic_task(
            self, when: Any, **options: Any
        ) -> Callable[[Callable[..., None]], Any]: ...


class Runner(Consumer):  # type: ignore[misc]
    def __init__(self, huey: Huey, workers: int = WORKERS, **options: Any) -> None:
        super().__init__(huey, workers=workers, worker_type="greenlet", **options)

    def _set_signal_handlers(self) -> None:
        """Signals are gunicorn's to handle."""

    @property
    def live_workers(self) -> int:
        if self.stop_flag.is_set() or not self.scheduler:
            return 0
        return sum(bool(greenlet) for _, greenlet in self.worker_threads)


def until_released(work: Callable[[Callable[[], None]], None]) -> None:
    """Run `work` until it ends or calls its argument; then it goes on without holding a worker."""
    released = Event()
    if monkey.is_module_patched("socket"):
        gevent.spawn(work, released.set).link(lambda _: released.set())
        released.wait()
    else:
        work(released.set)
