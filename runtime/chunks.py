"""Long work in short steps, so that redirects and other requests go on meanwhile."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import gevent

T = TypeVar("T")


def give_way() -> None:
    """A real sleep, because after `sleep(0)` gevent may come back without polling the sockets."""
    gevent.sleep(0.001)


def of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of at most `size` items, giving way before each but the first."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
        if len(chunk) == size:
            give_way()
