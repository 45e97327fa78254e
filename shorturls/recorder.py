"""Stores each click before it is answered. Clicks that arrive together share one commit.

While the database cannot be written, clicks wait in memory and nobody waits for them.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import gevent
from gevent.event import Event

import db
from models import PERSON, Click
from runtime import priority
from shorturls.queries import clicks as click_queries
from shorturls.queries import short_urls

T = TypeVar("T")

log = logging.getLogger(__name__)

WRITE_LOCK_TIMEOUT = (
    1.0  # Seconds to wait for another process, such as a command, to finish writing.
)
RETRY_PAUSE = 1.0
MAX_BUFFERED = 20_000
CHUNK = 500
MAX_POLLS = 4
HOLD_PER_CLICK = 0.00025  # Seconds for which background work waits: a few times a click's cost.
MAX_DIRECT_TOTALS = 4  # More short URLs than this in one commit have their totals updated later.


class Unavailable(Exception):
    """The database cannot be written, so a click limit cannot be kept."""


@dataclass(frozen=True, slots=True)
class OutageStatus:
    """Why clicks cannot be stored, since when, and what has become of them."""

    cause: str
    since: float
    waiting: int
    lost: int


@dataclass(slots=True)
class _Batch:
    clicks: list[Click] = field(default_factory=list)
    done: Event = field(default_factory=Event)


@dataclass(slots=True)
class _Outage:
    cause: str
    since: float = field(default_factory=time.time)
    waiting: list[Click] = field(default_factory=list)
    lost: int = 0

    def keep(self, clicks: Sequence[Click]) -> None:
        kept = clicks[: MAX_BUFFERED - len(self.waiting)]
        self.waiting += kept
        self.lost += len(clicks) - len(kept)


class _State:
    batch: _Batch | None = None
    outage: _Outage | None = None


def record(click: Click) -> None:
    """Return once the click is committed, or once it is clear that it cannot be. Yields."""
    if _State.outage:
        _State.outage.keep([click])
        gevent.sleep(0)
        return
    batch = _State.batch or _open_batch()
    batch.clicks.append(click)
    batch.done.wait()


def set_apart(click: Click) -> None:
    """Count an earlier request as a scanner's, with the next commit. Never yields.

    The click has its `reason`. If its kind is PERSON, the one that was stored is corrected.
    """
    if _State.outage:
        _State.outage.keep([click])
    else:
        (_State.batch or _open_batch()).clicks.append(click)


def admit(short_url_id: int, make_click: Callable[[], Click]) -> bool:
    """Count a person against a click limit; False if the short URL has ended meanwhile."""

    def count_if_live() -> bool:
        if live := short_urls.is_live(short_url_id):
            _store([make_click()])
        return live

    gevent.sleep(0)
    try:
        return _write(count_if_live, 0 if _State.outage else WRITE_LOCK_TIMEOUT)
    except sqlite3.DatabaseError as error:
        _buffer([], error)
        raise Unavailable from error


def outage() -> OutageStatus | None:
    if (current := _State.outage) is None:
        return None
    return OutageStatus(current.cause, current.since, len(current.waiting), current.lost)


def fold(_: int) -> None:
    """The upkeep job that brings the totals up to date after a burst."""
    _write(click_queries.fold_totals, WRITE_LOCK_TIMEOUT)


def _open_batch() -> _Batch:
    batch = _State.batch = _Batch()
    gevent.spawn(_commit, batch)
    return batch


def _commit(batch: _Batch) -> None:
    try:
        _gather(batch)
        _State.batch = None
        _write(partial(_store, batch.clicks), WRITE_LOCK_TIMEOUT)
    except sqlite3.DatabaseError as error:
        _buffer(batch.clicks, error)
    finally:
        priority.expect_more(HOLD_PER_CLICK * len(batch.clicks))
        batch.done.set()


def _gather(batch: _Batch) -> None:
    """Poll the sockets again while that brings more clicks. A lone click waits for nothing."""
    hub: Any = gevent.get_hub()  # The stubs leave out half of its loop.
    for _ in range(MAX_POLLS):
        before = len(batch.clicks)
        with hub.loop.timer(0, priority=hub.loop.MINPRI) as after_one_poll:
            hub.wait(after_one_poll)
        if len(batch.clicks) == before:
            return


def _store(clicks: Sequence[Click]) -> None:
    people: dict[int, tuple[int, float]] = {}
    corrections = []
    for click in clicks:
        if click.kind == PERSON and click.reason:
            corrections.append(click)
        elif click.kind == PERSON:
            earlier = people.get(click.short_url_id)
            people[click.short_url_id] = (earlier[0] + 1 if earlier else 1, click.at)
    if corrections:
        click_queries.add_corrections(corrections)
        clicks = [click for click in clicks if not (click.kind == PERSON and click.reason)]
    click_queries.add(clicks)
    if len(people) <= MAX_DIRECT_TOTALS:
        click_queries.add_totals(people)
    else:
        click_queries.append_totals(people)


def _write(writes: Callable[[], T], timeout: float) -> T:
    deadline = time.monotonic() + timeout
    while True:
        try:
            with db.transaction_or_busy():
                return writes()
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() >= deadline:
                raise
        gevent.sleep(0.005)


def _buffer(clicks: Sequence[Click], error: sqlite3.DatabaseError) -> None:
    if _State.outage is None:
        log.error(
            "Clicks cannot be stored (%s). Visitors are still redirected, but short URLs with a "
            "click limit answer 503. Up to %d clicks wait in memory.",
            error,
            MAX_BUFFERED,
        )
        _State.outage = _Outage(str(error))
        gevent.spawn(_recover, _State.outage)
    _State.outage.keep(clicks)


def _recover(outage: _Outage) -> None:
    pause = RETRY_PAUSE
    while True:
        gevent.sleep(pause)
        try:
            _write(partial(_store, outage.waiting[:CHUNK]), timeout=0)
        except sqlite3.DatabaseError as error:
            outage.cause, pause = str(error), RETRY_PAUSE
            continue
        del outage.waiting[:CHUNK]
        if not outage.waiting:
            break
        pause = 0.001
    _State.outage = None
    log.warning("Clicks are being stored again; %d were lost.", outage.lost)
