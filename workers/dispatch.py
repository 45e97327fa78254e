"""The web process's side: examine a page on a worker if one is alive, and here if not.

An order is a lease. Its worker renews it with every heartbeat, and one that is not renewed is
given again, whether the worker died or Redis lost the order or the report.
"""

import logging
import secrets
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from functools import cache
from typing import Any

from gevent.queue import Empty, Queue

import settings
from models import FetchOptions, Findings, Status
from probe import client, page, rendering
from probe.browser.protocol import Rendered
from workers import HEARTBEAT_TIMEOUT

log = logging.getLogger(__name__)

MAX_ORDERS = 2  # For one fetch; after that it is done here.

_last_heartbeat: dict[str, float] = {}  # When each worker's last heartbeat came.
_open: dict[str, Queue[dict[str, Any]]] = {}  # The reports on each order that is out.


@cache
def _orders() -> Any:
    from workers import wire

    return wire.orders()


def start() -> None:
    if settings.get().redis_url:
        from workers import wire  # Late, as it brings the Redis client.

        wire.reports(_receive).listen()


def alive() -> int:
    """How many workers there are. Asks nothing of Redis."""
    for name in [
        name for name, at in _last_heartbeat.items() if time.monotonic() - at > HEARTBEAT_TIMEOUT
    ]:
        del _last_heartbeat[name]
    return len(_last_heartbeat)


def examine(
    url: str, options: FetchOptions, on_status: Callable[[Status], None], on_text: page.OnText
) -> Findings:
    given = options._asdict()
    findings: Findings | None = _run_on_worker(on_status, on_text, job="examine", url=url, **given)
    return findings or page.examine(
        client.shared(), url, on_status=on_status, on_text=on_text, **given
    )


def render(own: client.Client, url: str, on_status: Callable[[Status], None]) -> Rendered:
    """Only the browser's part, for monitors, which fetch as the link checker does."""
    result: Rendered | None = _run_on_worker(on_status, job="render", url=url)
    return result or rendering.render(own, url, on_status)


def _run_on_worker(
    on_status: Callable[[Status], None], on_text: page.OnText | None = None, **order: object
) -> Any:
    """The order's result; None if no worker would give one."""
    for _ in range(MAX_ORDERS):
        if alive() and (result := _order(on_status, on_text, order)):
            return result
    return None


def _order(
    on_status: Callable[[Status], None], on_text: page.OnText | None, order: dict[str, object]
) -> Any:
    from workers import wire

    with closing(reports_on(new_ticket(), order)) as reports:
        for report in reports:
            if "outcome" in report:
                return wire.unpack(report["outcome"])
            if "status" in report:
                on_status(Status(report["status"]))
            if on_text and "text" in report:
                on_text(wire.unpack_findings(report["text"]["findings"]), report["final"])
    return None


def new_ticket() -> str:
    return secrets.token_urlsafe(12)


def set_wanted(ticket: str, wanted: bool) -> None:
    """A long order goes on only while this says, every few seconds, that it is wanted."""
    _orders().set_wanted(ticket, wanted)


def attach(ticket: str, parts: Iterable[object]) -> None:
    """Leave data in Redis for the worker that takes this ticket's order."""
    _orders().attach(ticket, parts)


def reports_on(ticket: str, order: dict[str, object]) -> Generator[dict[str, Any], None, None]:
    """Send an order, and give its reports until the workers fall silent. A heartbeat's is empty."""
    _open[ticket] = Queue()
    try:
        if not _orders().send(ticket=ticket, **order):
            log.warning("Redis cannot be reached, so pages are fetched here")
            _last_heartbeat.clear()
            return
        with suppress(Empty):
            while True:
                yield _open[ticket].get(timeout=HEARTBEAT_TIMEOUT)
        log.warning("No worker answered for an order in %d s", HEARTBEAT_TIMEOUT)
    finally:
        del _open[ticket]


def _receive(
    worker: str,
    holding: Iterable[str] | None = None,
    leaving: bool = False,
    ticket: str = "",
    **report: Any,
) -> None:
    if leaving:
        _last_heartbeat.pop(worker, None)
    elif holding is not None:
        if worker not in _last_heartbeat:
            log.info("Worker %s has joined", worker)
        _last_heartbeat[worker] = time.monotonic()
    for each in holding or [ticket]:
        if each in _open:
            _open[each].put(report)
