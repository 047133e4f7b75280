"""How a command's process gives memory back."""

import ctypes
import gc
import platform
import threading
import time
from functools import cache

_TIDY_SECONDS = 120
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def collect_by_the_clock() -> None:
    """Python would walk a backlog's events again and again, so it is told to collect rarely.

    It then hardly ever collects in full, although each outage leaves cycles. A thread does that.
    """
    gc.set_threshold(50_000, 20, 100)
    threading.Thread(target=_keep_tidying, name="collecting garbage", daemon=True).start()


def release_arrays_at_once() -> None:
    """glibc would keep freed ones, in a pool for each thread."""
    if _GLIBC:
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 4_000_000)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4_000_000)
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def _keep_tidying() -> None:
    while True:
        time.sleep(_TIDY_SECONDS)
        gc.collect()
        if _GLIBC:
            _GLIBC.malloc_trim(0)
