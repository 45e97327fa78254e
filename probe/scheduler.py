"""Visit many addresses at once, with a queue for each host so that no host holds up another."""

import _thread
import heapq
import itertools
import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from gevent import getcurrent

import urls
from models import LinkKind, Verdict
from probe import addresses, hosts
from probe.checker import Checker, Need, pause_before_retry
from probe.client import Client
from probe.judgement import Judgement
from probe.visit import Visit
from runtime import priority

log = logging.getLogger(__name__)

# More fast requests than this would only queue for the CPU, and delay the host with the most links.
# Slow requests cost no CPU, so they do not count towards it.
FAST_WORKERS, MAX_WORKERS = 48, 320
_SLOW = 0.4  # Seconds.
_MARGIN = 3  # A host that is put off still finishes with the others when so many times slower.

_INTERNAL_ERROR = Judgement(
    Verdict.SKIPPED, "internal", "The checker failed on it; the log says why."
)


class Target(Protocol):
    @property
    def url(self) -> str: ...

    @property
    def kind(self) -> LinkKind: ...

    @property
    def text(self) -> str: ...


T = TypeVar("T", bound=Target)


@dataclass(slots=True)
class _Request(Generic[T]):
    """One address, and the links that lead to it."""

    url: str
    need: Need
    targets: list[T]
    tries: int = 0


@dataclass(slots=True)
class _HostQueue(Generic[T]):
    waiting: deque[_Request[T]] = field(default_factory=deque)
    active: int = 0
    ready: bool = False

    @property
    def urgency(self) -> float:
        """The links left for each of its workers, if it had one more."""
        return len(self.waiting) / (self.active + 1)


class Scheduler(Generic[T]):
    """Add links, at any time, and read `batches` until all are judged."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._lock = threading.Lock()
        self._order = itertools.count()
        self._hosts: dict[str, _HostQueue[T]] = {}
        self._ready: list[tuple[float, int, _HostQueue[T]]] = []
        self._retries: list[tuple[float, int, _Request[T]]] = []
        self._done: queue.SimpleQueue[tuple[_Request[T], Visit] | None] = queue.SimpleQueue()
        self._started_at: dict[object, float] = {}  # When each worker began its request.
        self._workers = self._waiting = self._unfinished = 0
        self._worker_limit, self._adjust_at = FAST_WORKERS, 0.0

    def add(self, targets: Iterable[T], need: Need = Need.STATUS) -> None:
        requests: dict[str, _Request[T]] = {}
        for target in targets:
            if judgement := addresses.judge(target.url, target.text):
                self._unfinished += 1
                self._done.put((_Request(target.url, need, [target]), Visit(judgement)))
                continue
            address, _, fragment = target.url.partition("#")
            request = requests.get(address) or requests.setdefault(
                address, _Request(address, need, [])
            )
            request.targets.append(target)
            if fragment:
                request.need = max(need, Need.ANCHORS)
        self._unfinished += len(requests)
        self._enqueue(requests.values())

    @property
    def in_flight(self) -> int:
        return self._workers

    def stop(self) -> None:
        """Send nothing more, and end `batches`. Responses still in flight are dropped."""
        self._checker.cancelled.set()
        self._done.put(None)

    def batches(
        self, gather: float = 0.0, timeout: float = math.inf
    ) -> Generator[list[tuple[T, Visit]], None, None]:
        """Outcomes as they arrive, those within `gather` seconds of each other together.

        A batch is empty if nothing arrived in `timeout` seconds.
        """
        try:
            while self._unfinished:
                batch = self._collect(gather, timeout)
                if self._checker.cancelled.is_set():
                    return
                yield batch
        finally:
            if self._unfinished:
                self.stop()

    def _collect(self, gather: float, timeout: float) -> list[tuple[T, Visit]]:
        batch: list[tuple[T, Visit]] = []
        ends = time.monotonic() + timeout
        while self._unfinished and not self._checker.cancelled.is_set():
            now = time.monotonic()
            while self._retries and self._retries[0][0] <= now:
                self._enqueue([heapq.heappop(self._retries)[2]])
            if now >= ends:
                break
            if now >= self._adjust_at:
                self._adjust_limit(now)
            wake = min(ends, self._adjust_at, self._retries[0][0] if self._retries else ends)
            with suppress(queue.Empty):
                if (done := self._done.get(timeout=wake - now)) and self._finish_or_retry(*done):
                    batch += ((target, done[1]) for target in done[0].targets)
                    ends = min(ends, time.monotonic() + gather)
        return batch

    def _finish_or_retry(self, request: _Request[T], visit: Visit) -> bool:
        """Whether an outcome is final. If it is not, the request is scheduled again."""
        request.tries += 1
        pause = pause_before_retry(visit.judgement, request.tries)
        if pause is None:
            self._unfinished -= 1
        else:
            heapq.heappush(self._retries, (time.monotonic() + pause, next(self._order), request))
        return pause is None

    def _enqueue(self, requests: Iterable[_Request[T]]) -> None:
        with self._lock:
            touched: dict[str, _HostQueue[T]] = {}
            for request in requests:
                name = urls.host(request.url) if urls.is_web(request.url) else ""
                host = touched[name] = self._hosts.get(name) or self._hosts.setdefault(
                    name, _HostQueue()
                )
                host.waiting.append(request)
                self._waiting += 1
            for host in touched.values():
                self._mark_ready(host)
        self._start_workers()

    def _adjust_limit(self, now: float) -> None:
        slow = sum(
            began < now - _SLOW and not priority.waits_for_cpu(worker)
            for worker, began in list(self._started_at.items())
        )
        self._worker_limit = min(FAST_WORKERS + slow, MAX_WORKERS)
        self._adjust_at = now + _SLOW / 4
        self._start_workers()

    def _start_workers(self) -> None:
        with self._lock:
            ready = (host for *_, host in self._ready[:MAX_WORKERS])
            startable = sum(min(len(host.waiting), hosts.CAP - host.active) for host in ready)
            count = max(0, min(startable, self._worker_limit - self._workers))
            self._workers += count
        for _ in range(count):
            # Thread.start would wait for each to begin, which takes a turn of gevent's loop.
            _thread.start_new_thread(self._work, ())

    def _mark_ready(self, host: _HostQueue[T]) -> None:
        """Mark a host as ready. The one with the most links left per worker goes first."""
        if host.waiting and host.active < hosts.CAP and not host.ready:
            host.ready = True
            heapq.heappush(self._ready, (-host.urgency, next(self._order), host))

    def _most_urgent(self) -> _HostQueue[T] | None:
        """The first ready host. One that was served since it was marked takes a new place."""
        while self._ready:
            urgency, _, host = self._ready[0]
            if host.urgency >= -urgency and host.active < hosts.CAP:
                return host
            heapq.heappop(self._ready)
            host.ready = False
            self._mark_ready(host)
        return None

    def _take(self, finished: _HostQueue[T] | None) -> tuple[_HostQueue[T], _Request[T]] | None:
        """A worker's next request. It stays with its host, where a connection is open.

        It moves if another host would otherwise be among the last to finish. Moving each time would
        need a connection to every host at once, and more of them than are kept.
        """
        with self._lock:
            if finished:
                finished.active -= 1
                self._mark_ready(finished)
            surplus = self._workers > self._worker_limit
            host = self._most_urgent()
            if surplus or not host or self._checker.cancelled.is_set():
                self._workers -= 1
                return None
            can_wait = host.urgency * _MARGIN < self._waiting / self._workers
            if finished and finished.waiting and can_wait:
                host = finished
            host.active += 1
            self._waiting -= 1
            return host, host.waiting.popleft()

    def _work(self) -> None:
        host = None
        while taken := self._take(host):
            host, request = taken
            self._started_at[getcurrent()] = time.monotonic()
            try:
                visit = self._checker.visit(request.url, request.targets[0].kind, request.need)
                if request.need is Need.ANCHORS:  # A crawl waits until it knows every fragment.
                    self._checker.settle(visit, (target.url for target in request.targets))
            except Exception:
                log.exception("Checking %s failed", request.url)
                visit = Visit(_INTERNAL_ERROR)
            del self._started_at[getcurrent()]
            self._done.put((request, visit))


def check_all(
    client: Client,
    targets: Iterable[T],
    page: str | None = None,
    may_render: Callable[[], bool] = lambda: True,
) -> Iterator[tuple[T, Judgement]]:
    """Judge links, in the order in which their verdicts arrive."""
    scheduler: Scheduler[T] = Scheduler(Checker(client, page=page, may_render=may_render))
    scheduler.add(targets)
    for batch in scheduler.batches():
        for target, visit in batch:
            yield target, visit.judgement_of(target.url)
