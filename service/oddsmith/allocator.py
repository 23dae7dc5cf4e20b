"""What glibc's allocator does with freed memory. Under another C library these do nothing."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def reuse_freed_memory() -> None:
    """Keeps blocks of up to 16 MiB for the next use, where each would be faulted in anew."""
    if glibc := _glibc():
        glibc.mallopt(_MMAP_THRESHOLD, 16 << 20)
        glibc.mallopt(_TRIM_THRESHOLD, 32 << 20)


def return_freed_memory() -> None:
    """Gives the system the freed blocks that lie between live ones, which the allocator would keep."""
    if glibc := _glibc():
        glibc.malloc_trim(0)
