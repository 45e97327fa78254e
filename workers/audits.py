"""Run a site's audit on a worker if one is alive, and here if not.

A worker takes a whole audit and sends its updates back. If it falls silent, the audit is ordered
again, and goes on from what was stored. Sign-in headers never leave the server.
"""

import gc
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing

from gevent.lock import Semaphore

from probe import client
from probe.audit.records import Memory, Options, Update
from probe.audit.run import Audit
from probe.scope import site_of
from runtime import chunks
from workers import dispatch

_PART_ROWS = 200

_hosts: defaultdict[str, Semaphore] = defaultdict(Semaphore)


class Assignment:
    def __init__(
        self, options: Options, recall: Callable[[], Memory], store: Callable[[Update], None]
    ) -> None:
        self._options, self._recall, self._store = options, recall, store
        self._stopped = self._ended = False
        self._here: Audit | None = None

    def run(self) -> None:
        for _ in range(dispatch.MAX_ORDERS):
            if dispatch.alive() and not self._options["headers"] and not self._over:
                # Each process has its own cap for a host, so two audits would double it.
                with _hosts[site_of(self._options["url"])]:
                    self._order()
        if not self._over:
            self._here = Audit(client.shared(), self._options, self._recall(), self._store)
            try:
                if not self._stopped:
                    self._here.run()
            finally:
                # A crawl is one large reference cycle, which would stay all through the next audit.
                self._here = None
                gc.collect()

    def stop(self) -> None:
        self._stopped = True
        if self._here:
            self._here.stop()

    @property
    def _over(self) -> bool:
        return self._stopped or self._ended

    def _attach_memory(self, ticket: str) -> Memory:
        """Send copies and verdicts in parts, and return the rest. What is lost is refetched."""
        memory = self._recall()
        for name in ("done", "verdicts", "copies"):
            parts = chunks.of(memory[name].items(), _PART_ROWS)
            dispatch.attach(ticket, ((name, dict(rows)) for rows in parts))
            memory[name] = {}
        return memory

    def _order(self) -> None:
        if self._stopped:
            return
        ticket = dispatch.new_ticket()
        order: dict[str, object] = {"job": "audit", "options": self._options}
        order["memory"] = self._attach_memory(ticket)
        expected = 0
        dispatch.set_wanted(ticket, True)
        with closing(dispatch.reports_on(ticket, order)) as reports, ExitStack() as leaving:
            leaving.callback(dispatch.set_wanted, ticket, False)
            for report in reports:
                dispatch.set_wanted(ticket, not self._stopped)
                if update := report.get("update"):
                    if report["sequence"] != expected:  # Redis lost one, which later ones build on.
                        return
                    expected += 1
                    self._store(update)
                    self._ended = "ending" in update or "failure" in update
                if self._ended or "outcome" in report:
                    return
