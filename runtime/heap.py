"""Tune glibc's allocator, and give freed memory back to the system."""

import ctypes

# For GLIBC_TUNABLES, which is read as a process starts. Other C libraries ignore it.
TUNABLES = ":".join(
    (
        # Without these two caches, a freed tree's nodes merge, and the next tree lies in one piece.
        "glibc.malloc.mxfast=0",
        "glibc.malloc.tcache_count=0",
        # `trim` does not shrink a thread's own arena, which keeps tens of MB after a photograph.
        "glibc.malloc.arena_max=1",
    )
)


def trim() -> None:
    """glibc keeps what was freed below anything still in use. Other C libraries lack this call."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
