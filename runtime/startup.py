"""Setting up a process: fast imports, and logging."""

import gc
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"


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
