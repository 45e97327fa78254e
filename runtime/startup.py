"""Makes gevent's patching, and the imports that follow it, cost less."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata


@contextmanager
def quickly() -> Iterator[None]:
    # gevent reads every installed package's entry points 25 times over; once will do.
    read = metadata.entry_points
    metadata.entry_points = read().select
    gc.disable()  # What is loaded now stays, so no collection needs to walk it, now or later.
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        metadata.entry_points = read
