"""Give freed memory back to the system."""

import ctypes


def trim() -> None:
    """glibc keeps what was freed below anything still in use. Other C libraries lack this call."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
