"""In-process publish and subscribe, for open pages and for requests that wait for a job.

An event names a topic, such as `entry:12`, on a channel, which is usually a user's id. A listener
keeps only the latest event of each topic, so a slow one costs little memory and stalls nobody.
"""

import time
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from gevent.event import Event

MAX_PENDING = 500
EVERYTHING = "*"  # The topic that replaces the pending events when there are too many.


class Listener:
    """A subscription to some topics of one channel, or to all of them."""

    def __init__(self, topics: Collection[str] | None) -> None:
        self.closed = False
        self._topics = topics
        self._pending: dict[str, dict[str, Any]] = {}
        self._arrived = Event()

    def offer(self, topic: str, event: dict[str, Any]) -> None:
        if self._topics is not None and topic not in self._topics:
            return
        if len(self._pending) >= MAX_PENDING:
            self._pending = {EVERYTHING: {"topic": EVERYTHING}}
        self._pending[topic] = event
        self._arrived.set()

    def take(self, timeout: float | None = None) -> list[dict[str, Any]]:
        """The events since the last call, waiting for one if there is none."""
        self._arrived.wait(timeout)
        self._arrived.clear()
        events, self._pending = list(self._pending.values()), {}
        return events

    def close(self) -> None:
        self.closed = True
        self._arrived.set()


_listeners: dict[Hashable, set[Listener]] = {}
# When each channel last had an event. Channels share these places, as their number has no limit.
_published_at = [0.0] * 1024


def start() -> None:
    """The server's start counts as an event on every channel, as earlier ones are not known."""
    _published_at[:] = [time.time()] * len(_published_at)


@contextmanager
def listen(
    channel: Hashable, topics: Collection[str] | None = None, *, closed_with: Hashable = None
) -> Iterator[Listener]:
    """Disconnecting the channel `closed_with` ends the listener too; its events are not heard."""
    listener = Listener(topics)
    with _added(listener, channel), _added(listener, ("closed with", closed_with)):
        yield listener


@contextmanager
def _added(listener: Listener, channel: Hashable) -> Iterator[None]:
    _listeners.setdefault(channel, set()).add(listener)
    try:
        yield
    finally:
        _listeners[channel].discard(listener)
        if not _listeners[channel]:
            del _listeners[channel]


def publish(channel: Hashable, topic: str, **details: Any) -> None:
    """Never yields. Pages show a `toast` detail, in the `tone` good, warn or bad."""
    event = {"topic": topic, **details}
    _published_at[hash(channel) % len(_published_at)] = time.time()
    for listener in _listeners.get(channel, ()):
        listener.offer(topic, event)


def is_quiet_since(channel: Hashable, moment: float) -> bool:
    """Whether the channel has certainly had no event from that Unix time until now."""
    return _published_at[hash(channel) % len(_published_at)] < moment <= time.time()


def wait(
    channel: Hashable, topics: Collection[str], done: Callable[[], bool], seconds: float
) -> bool:
    """Wait until `done()`, which is asked again after each event on `topics`."""
    deadline = time.monotonic() + seconds
    with listen(channel, topics) as listener:
        while not done():
            left = deadline - time.monotonic()
            if left <= 0 or listener.closed:
                return False
            listener.take(left)
    return True


def disconnect(channel: Hashable) -> None:
    """End a channel's listeners; a page that may still listen connects again."""
    for listener in (*_listeners.get(channel, ()), *_listeners.get(("closed with", channel), ())):
        listener.close()


def disconnect_all() -> None:
    for channel in _listeners:
        disconnect(channel)
