"""Whether the instance is working."""

import sqlite3
import time
from functools import lru_cache

import jobs
from clicks import recorder
from store import instance

SECONDS_BETWEEN_WRITES = 2  # Anyone may ask, so asking must not mean a write each time.


def problem() -> str | None:
    if trouble := recorder.trouble():
        return f"The database cannot be written: {trouble.cause}."
    if not jobs.working():
        return "The job runner has stopped."
    return _database_problem(time.monotonic() // SECONDS_BETWEEN_WRITES)


@lru_cache(maxsize=1)
def _database_problem(moment: float) -> str | None:
    try:
        instance.prove_writable()
    except sqlite3.Error as error:
        return f"The database cannot be written: {error}."
    except OSError:
        return "The database file is gone."
    return None
