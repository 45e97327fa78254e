"""Reads the rows that are due, decides whose turn it is, and hands each job to Huey.

Rows are the truth: a row is due until a job changes it, so work that a stop cuts off is simply read
again. A feature writes its row and calls `wake`. The classes and the jobs are listed in `jobs.py`.
"""

import logging
import math
import time
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

import gevent
from gevent.event import Event
from huey import Huey, crontab

from runtime import priority
from runtime.runner import SpawningRunner

log = logging.getLogger(__name__)

POLL_INTERVAL = 0.5  # For rows that fall due by time, or that another process writes.
CHEAP_READ = 0.001  # Seconds of CPU. A job's due rows are read at every wake if it costs no more.
PAUSE_FACTOR = 20  # Each second of CPU beyond that puts off the next read by so many.
PAUSE_AFTER_ERROR = 30
STALLED_AFTER = 300

_woken = Event()
_worker: ContextVar[ExitStack] = ContextVar("worker")


def wake() -> None:
    """Have the due rows read now. Never yields, so it may be called inside a transaction."""
    _woken.set()


def release_worker() -> None:
    """Let the current job go on without counting towards any limit."""
    _worker.get().close()


@dataclass(frozen=True, eq=False)
class JobClass:
    name: str
    workers: int
    background: bool = True
    finishes_on_stop: bool = False


@dataclass(frozen=True, eq=False)
class Job:
    """A kind of work. `run` gets a row's id, and must do nothing if the row is no longer due.

    `due` gets the time, gives the id, owner and host of each due row, and never yields. Jobs with
    the same `run` never work on one row at once, so a row may move from one class to another.
    """

    name: str
    job_class: JobClass
    run: Callable[[int], object]
    due: Callable[[float], Sequence[Iterable[Any]]] = lambda now: ()
    per_host: int = 1  # How many of one owner's may run on one host at a time.
    interval: float = 0  # The least time between two runs on one row.
    schedule: Callable[[datetime], bool] | None = None  # A Huey crontab, for work without rows.


@dataclass(slots=True)
class _Share:
    """One owner's jobs of one kind, by host: the ids that wait, and how many run."""

    waiting: OrderedDict[str, deque[int]] = field(default_factory=OrderedDict)
    running: Counter[str] = field(default_factory=Counter)


class FairQueue:
    """The waiting jobs of one class. Owners take turns, then hosts.

    An owner gets a worker for a kind of job only while more are free than that kind holds for
    them. So however many of their jobs hang, half of the workers are left for the next owner.
    """

    def __init__(self, workers: int) -> None:
        self.free = workers
        self._ids: defaultdict[Job, set[int]] = defaultdict(set)
        self._shares: OrderedDict[tuple[Job, Hashable], _Share] = OrderedDict()

    @property
    def idle(self) -> bool:
        return not self._shares

    def add(self, job: Job, row_id: int, owner: Hashable, host: str) -> None:
        if row_id not in self._ids[job]:
            self._ids[job].add(row_id)
            share = self._shares.setdefault((job, owner), _Share())
            share.waiting.setdefault(host, deque()).append(row_id)

    def take(self) -> tuple[Job, int, Hashable, str] | None:
        """The job whose turn it is, if one may start. It holds a worker until `release`."""
        if not self.free:
            return None
        for (job, owner), share in self._shares.items():
            if share.running.total() >= self.free:
                continue
            for host, ids in share.waiting.items():
                if share.running[host] < job.per_host:
                    row_id = ids.popleft()
                    self._ids[job].remove(row_id)
                    self._shares.move_to_end((job, owner))
                    share.waiting.move_to_end(host)
                    if not ids:
                        del share.waiting[host]
                    share.running[host] += 1
                    self.free -= 1
                    return job, row_id, owner, host
        return None

    def release(self, job: Job, owner: Hashable, host: str) -> None:
        share = self._shares[job, owner]
        share.running -= Counter([host])
        self.free += 1
        if not share.running and not share.waiting:
            del self._shares[job, owner]
        if any(self._ids.values()):  # A wake reads every job's due rows.
            wake()


class Dispatcher:
    current: ClassVar["Dispatcher"]  # The latest one made, for status reports.

    def __init__(self, huey: Huey, jobs: Sequence[Job]) -> None:
        Dispatcher.current = self
        self.huey, self.jobs = huey, jobs
        self._queues = {job.job_class: FairQueue(job.job_class.workers) for job in jobs}
        self._held: dict[tuple[object, int], float] = {}  # Until when a row is not run again.
        self._read_after = dict.fromkeys(jobs, 0.0)
        self._read_cost = dict.fromkeys(jobs, 0.0)
        self._heartbeat_at = -math.inf
        self._stopping = False
        self._start_until = math.inf
        self._tasks = {job: self._register(job) for job in jobs}
        self.workers = sum(job_class.workers for job_class in self._queues)

    @property
    def working(self) -> bool:
        return not self._stopping and time.monotonic() - self._heartbeat_at < STALLED_AFTER

    def running(self) -> dict[str, int]:
        """How many jobs of each class hold a worker."""
        return {each.name: each.workers - queue.free for each, queue in self._queues.items()}

    def waiting(self) -> int:
        """How many due rows wait for a worker."""
        due = {(job.run, row_id) for job in self.jobs for row_id, _, _ in job.due(time.time())}
        return sum(not self._is_held(*row) for row in due)

    def start(self) -> None:
        def heartbeat() -> None:
            """Shows that Huey still schedules, stores and runs tasks."""
            if not loop.dead:
                self._heartbeat_at = time.monotonic()

        loop = gevent.spawn(self._serve)
        heartbeat()
        self.huey.periodic_task(crontab())(heartbeat)
        SpawningRunner(self.huey, scheduler_interval=10).start()

    def stop(self, seconds: float) -> None:
        """Start only the jobs that finish during a stop, and wait until none of them is left.

        None starts in the second half of the time, as one that is cut off would be done twice.
        """
        self._stopping = True
        self._start_until = time.monotonic() + seconds / 2
        queues = [(c.name, queue) for c, queue in self._queues.items() if c.finishes_on_stop]
        with gevent.Timeout(seconds, False):
            while True:
                self.dispatch([job for job in self.jobs if job.job_class.finishes_on_stop])
                late = time.monotonic() > self._start_until
                if all(queue.idle or (late and not self.running()[n]) for n, queue in queues):
                    return
                gevent.sleep(0.02)

    def dispatch(self, jobs: Iterable[Job]) -> None:
        """Read these jobs' due rows, and hand Huey all that there is a worker for."""
        for job in jobs:
            began = time.thread_time()
            try:
                rows = job.due(time.time())
            except Exception:
                log.exception("What is due for %s could not be read", job.name)
                self._read_after[job] = time.monotonic() + POLL_INTERVAL
                continue
            for row_id, owner, host in rows:
                if not self._is_held(job.run, row_id):
                    self._queues[job.job_class].add(job, row_id, owner, host)
            self._pause_reading(job, time.thread_time() - began)
        if time.monotonic() > self._start_until:
            return
        for job_class, queue in self._queues.items():
            while (job_class.finishes_on_stop or not self._stopping) and (taken := queue.take()):
                self._enqueue(*taken)

    def _pause_reading(self, job: Job, cost: float) -> None:
        """Read a costly query less often. One slow read may be a garbage collection; two count."""
        excess = min(cost, self._read_cost[job]) - CHEAP_READ
        self._read_cost[job] = cost
        self._read_after[job] = time.monotonic() + max(0, excess) * PAUSE_FACTOR

    def _serve(self) -> None:
        while True:
            _woken.clear()
            now = time.monotonic()
            pauses = [after - now for after in self._read_after.values() if after > now]
            try:
                self.dispatch([job for job in self.jobs if self._read_after[job] <= now])
            except Exception:
                log.exception("The job queue cannot be written")
                self._heartbeat_at = -math.inf  # Unhealthy until a heartbeat passes through it.
                gevent.sleep(POLL_INTERVAL)
            _woken.wait(min([POLL_INTERVAL, *pauses]))

    def _register(self, job: Job) -> Any:
        def execute(row_id: int, owner: Hashable, host: str) -> None:
            self._execute(job, row_id, owner, host)

        def fall_due() -> None:
            self._queues[job.job_class].add(job, 0, None, "")
            wake()

        if job.schedule:
            self.huey.periodic_task(job.schedule, name=f"schedule {job.name}")(fall_due)
        return self.huey.task(name=job.name, priority=int(not job.job_class.background))(execute)

    def _is_held(self, run: object, row_id: int) -> bool:
        return (run, row_id) in self._held and self._held[run, row_id] > time.monotonic()

    def _enqueue(self, job: Job, row_id: int, owner: Hashable, host: str) -> None:
        with ExitStack() as unless_enqueued:
            unless_enqueued.callback(self._queues[job.job_class].release, job, owner, host)
            if not self._is_held(job.run, row_id):
                self._tasks[job](row_id, owner, host)
                self._held[job.run, row_id] = math.inf
                unless_enqueued.pop_all()

    def _execute(self, job: Job, row_id: int, owner: Hashable, host: str) -> None:
        pause = job.interval
        # Each kind takes its own turns at the CPU, so that an owner's cards never hold up a paste.
        with ExitStack() as context, ExitStack() as worker:
            context.enter_context(priority.owned_by((job.name, owner)))
            _worker.set(worker)
            worker.callback(self._queues[job.job_class].release, job, owner, host)
            try:
                if job.job_class.background:
                    context.enter_context(priority.background())
                    priority.wait_for_idle()
                job.run(row_id)
            except Exception:
                log.exception("Job %s %d failed, and will be tried again", job.name, row_id)
                pause = PAUSE_AFTER_ERROR
        self._held[job.run, row_id] = time.monotonic() + pause
        if not pause:
            del self._held[job.run, row_id]
        wake()
