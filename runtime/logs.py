"""Logs go to standard output."""

import logging
import sys

import settings

FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"


def configure() -> None:
    logging.basicConfig(stream=sys.stdout, level=settings.get().log_level, format=FORMAT)
    # These narrate every task, request and image chunk, and would print addresses that are secret.
    for name in ("huey", "urllib3", "PIL", "pypdf", "apprise", "redis"):
        logging.getLogger(name).setLevel(logging.ERROR)
