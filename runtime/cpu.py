"""The native thread for work that would stall every other request: parsing, images, hashes."""

from collections.abc import Callable
from functools import cache
from typing import ParamSpec, TypeVar

from gevent import monkey
from gevent.threadpool import ThreadPool

P = ParamSpec("P")
T = TypeVar("T")


@cache
def _pool() -> ThreadPool:
    return ThreadPool(1)


def run(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function` on the CPU thread, while other greenlets go on.

    It must not touch sockets, gevent's locks or the write connection.
    """
    if not monkey.is_module_patched("socket"):
        return function(*args, **kwargs)

    # gevent prints whatever a pool's task raises, and failures are ordinary here.
    def attempt() -> tuple[T] | Exception:
        try:
            return (function(*args, **kwargs),)
        except Exception as error:
            return error

    outcome: tuple[T] | Exception = _pool().apply(attempt)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome[0]
