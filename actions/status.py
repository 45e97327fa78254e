"""How the instance is doing, for its admin."""

import time
from contextlib import suppress
from typing import Any

import jobs
from actions import admin
from clicks import recorder
from models import User
from probe import browser
from store import vitals
from workers import dispatch

_STARTED = time.monotonic()


def report(user: User) -> dict[str, Any]:
    admin.require(user)
    backlog, fetching = vitals.unfinished_fetches()
    runner = jobs.runner()
    return {
        "queue": {
            "depth": jobs.huey.pending_count() + backlog,
            "scheduled": jobs.huey.scheduled_count(),
            "backlog": backlog,
            "fetching": fetching,
        },
        "workers": {"total": runner.workers, "live": runner.live_workers},
        "remote_workers": dispatch.alive(),
        "memory_bytes": _memory(),
        "database_bytes": vitals.database_bytes(),
        "render": browser.status(),
        "click_trouble": recorder.trouble(),
        "uptime_seconds": round(time.monotonic() - _STARTED),
    }


def _memory() -> int:
    """Of this process and the browser's. PSS, where there is one, counts shared pages once."""
    import psutil

    total, server = 0, psutil.Process()
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):
            used = process.memory_full_info()
            total += getattr(used, "pss", used.rss)
    return total
