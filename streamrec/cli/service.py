"""Running a long-lived command until it is told to stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn

import uvloop

from streamrec.cli.memory import release_arrays_at_once
from streamrec.errors import InvalidArgument, StreamrecError
from streamrec.settings import Settings
from streamrec.store import Store

_STOP_SECONDS = 7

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
    sys.setswitchinterval(0.0005)  # Redis idles while the thread that feeds it waits its turn
    gc.freeze()
    release_arrays_at_once()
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


def exit_quietly_on_sigterm() -> None:
    """For the time before `run_service`, when there is nothing to finish."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
