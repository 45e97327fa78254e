"""Setting up a process: fast imports, the allocator, and logging."""

import gc
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata

LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
_M_MXFAST = 1  # From glibc's malloc.h.


@contextmanager
def fast_imports() -> Iterator[None]:
    """Wrap gevent's monkey-patching and the imports that follow it."""
    # gevent reads every installed package's entry points for each module that it patches. Reading
    # them once cuts patch_all() from 140 to 35 ms. See tests/test_library_patches.py.
    read = metadata.entry_points
    metadata.entry_points = read().select
    gc.disable()  # What is loaded now stays, so no collection needs to walk it, now or later.
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        metadata.entry_points = read


def tune_allocator() -> None:
    """Turn glibc's fast bins off, which saves a tenth of the time that a page's tree costs.

    A tree's thousands of freed nodes would all be read again at the next large allocation.
    """
    import ctypes  # Late, as gunicorn's master imports this module.

    with suppress(AttributeError):  # Other C libraries lack the function.
        ctypes.CDLL(None).mallopt(_M_MXFAST, 0)


def configure_logging() -> None:
    """Log to standard output."""
    import settings  # Late, as gunicorn's master imports this module and needs no settings.

    logging.basicConfig(stream=sys.stdout, level=settings.get().log_level, format=LOG_FORMAT)
    # These log every task, request and image chunk, and would print addresses that are secret.
    for name in ("huey", "urllib3", "PIL", "pypdf", "apprise", "redis"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("gunicorn.error").addFilter(_hide_keys)


def _hide_keys(record: logging.LogRecord) -> bool:
    """gunicorn quotes a request that is malformed or fails, and a client's key may be in it."""
    secret = r"(?i)(\?|x-api-key|authorization).*"
    record.msg, record.args = re.sub(secret, r"\1...", record.getMessage()), ()
    return True
