"""Running a long-lived command until it is told to stop."""

import asyncio
import ctypes
import gc
import logging
import os
import platform
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn

import uvloop

from streamrec.errors import InvalidArgument, StreamrecError
from streamrec.settings import Settings
from streamrec.store import Store

_STOP_SECONDS, _TIDY_SECONDS = 7, 120
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None

logger = logging.getLogger(__name__)


def run_service(
    settings: Settings,
    serve: Callable[[Store], Coroutine[Any, Any, None]],
    clock: Callable[[], float] | None = None,
) -> NoReturn:
    """Open the store and run until the coroutine ends or SIGINT or SIGTERM comes.

    It exits without joining threads: a model's fit may be under way, and nothing is lost with it.
    """
    loop, status = uvloop.new_event_loop(), 0
    asyncio.set_event_loop(loop)
    _tune_process()
    loop.call_later(_TIDY_SECONDS, _tidy_memory)
    with Store(settings, clock) as store:
        store.keeps_feeds = True
        task = loop.create_task(serve(store))

        def stop() -> None:
            if not task.cancelling():
                task.cancel()
                loop.call_later(_STOP_SECONDS, os._exit, 0)

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop)
        try:
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(task)
        except (StreamrecError, OSError) as error:
            print(f"streamrec: {error}", file=sys.stderr)
            status = 2
        except Exception:
            logger.exception("stopping on an unexpected error")
            status = 1
        logging.disable()  # threads that are still running lose Redis next
    sys.stdout.flush()
    os._exit(status)


def require_shared_store(settings: Settings) -> None:
    """Refuse Kafka without the site's Redis."""
    if settings.kafka and not settings.redis_url:
        raise InvalidArgument(
            "redis_url: with Kafka, every process must use the site's one Redis, or each would "
            "hold a part of the site. Pass --redis-url or set STREAMREC_REDIS_URL."
        )


def _tune_process() -> None:
    sys.setswitchinterval(0.0005)  # Redis idles while the thread that feeds it waits its turn
    gc.freeze()
    if _GLIBC:  # it would keep freed arrays, in a pool for each thread
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 4_000_000)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4_000_000)
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def _tidy_memory() -> None:
    """Under our thresholds Python hardly ever collects in full, and each outage leaves cycles."""
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    asyncio.get_running_loop().call_later(_TIDY_SECONDS, _tidy_memory)


def exit_quietly_on_sigterm() -> None:
    """For the time before `run_service`, when there is nothing to finish."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
