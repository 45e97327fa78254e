"""Tune glibc's allocator, and give freed memory back to the system."""

import ctypes

_M_MXFAST, _M_ARENA_MAX = 1, -8  # From malloc.h.


def tune() -> None:
    """Call it before threads start. Other C libraries lack this call."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # With fast bins, a freed tree's nodes are all read again at the next large allocation.
        mallopt(_M_MXFAST, 0)
        # `trim` does not shrink a thread's own arena, which keeps tens of MB after a photograph.
        mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    """glibc keeps what was freed below anything still in use. Other C libraries lack this call."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
