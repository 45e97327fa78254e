"""Long work in short steps, so that redirects and other requests go on meanwhile."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import gevent

from runtime import priority

T = TypeVar("T")
R = TypeVar("R")

_PACE_SECONDS = 0.01


def pause() -> None:
    """Let other greenlets run. After `sleep(0)`, gevent may return without polling the sockets."""
    gevent.sleep(0.001)


def of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of at most `size` items, with a pause before each but the first.

    While other work keeps the process busy, the pause lasts up to twice as long as the list took.
    """
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        began = time.thread_time()
        yield chunk
        if len(chunk) == size:
            worked = time.thread_time() - began
            pause()
            priority.give_way(2 * worked)


def paced(function: Callable[[T], R]) -> Callable[[T], R]:
    """The function, with a pause whenever its calls have added up to some milliseconds.

    It is for a step that is mostly quick, but whose cost a stranger can raise.
    """
    spent = 0.0

    def call(argument: T) -> R:
        nonlocal spent
        if spent > _PACE_SECONDS:
            pause()
            priority.give_way(2 * spent)
            spent = 0
        began = time.perf_counter()
        result = function(argument)
        spent += time.perf_counter() - began
        return result

    return call
