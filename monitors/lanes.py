"""Work through ids on greenlets, with a queue for each key so that a slow key holds up no other."""

import logging
from collections import Counter, OrderedDict, deque
from collections.abc import Callable

import gevent
from gevent.event import Event

log = logging.getLogger(__name__)

PAUSE_AFTER_FAULT = 30


class Lanes:
    """Keys take turns. No id is worked on twice at once, nor queued twice."""

    def __init__(self, work: Callable[[int], None], *, for_each_key: int, in_all: int) -> None:
        self._work, self._for_each_key, self._in_all = work, for_each_key, in_all
        self._queues: OrderedDict[str, deque[int]] = OrderedDict()
        self._active: Counter[str] = Counter()
        self._queued: set[int] = set()
        self._running: set[int] = set()
        self._changed = Event()

    def add(self, key: str, item: int) -> None:
        """Never yields."""
        if item not in self._queued and item not in self._running:
            self._queued.add(item)
            self._queues.setdefault(key, deque()).append(item)
            self._changed.set()

    def start(self, key: str, item: int) -> None:
        """Begin at once, past every queue and limit. Never yields."""
        if item not in self._running:
            self._running.add(item)
            self._active[key] += 1
            gevent.spawn(self._run, key, item)

    def serve(self, pace: Callable[[], None]) -> None:
        """Start what is queued, for ever, calling `pace` after each."""
        while True:
            self._changed.clear()
            key = next(filter(self._has_room, self._queues), None)
            if key is None:
                self._changed.wait()
                continue
            queue = self._queues.pop(key)
            item = queue.popleft()
            self._queued.remove(item)
            if queue:
                self._queues[key] = queue
            self.start(key, item)
            pace()

    def _has_room(self, key: str) -> bool:
        if key not in self._active:
            return len(self._running) < self._in_all
        # Half of the lanes are kept for keys that have none, or slow keys would fill them all.
        return self._active[key] < self._for_each_key and len(self._running) < self._in_all // 2

    def _run(self, key: str, item: int) -> None:
        try:
            self._work(item)
        except Exception:
            log.exception("%s(%d) failed, and will be tried again", self._work.__name__, item)
            gevent.sleep(PAUSE_AFTER_FAULT)
        finally:
            self._running.remove(item)
            self._active[key] -= 1
            if not self._active[key]:
                del self._active[key]
            self._changed.set()
