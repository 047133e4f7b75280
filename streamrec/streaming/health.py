"""A worker's own health: repeated tasks that survive failures, and a record of their successes."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable

import numpy as np
from prometheus_client import CollectorRegistry, Histogram

from streamrec.errors import StreamrecError
from streamrec.store.status import STALL_SECONDS, Heartbeat

_BUCKETS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)

logger = logging.getLogger(__name__)


class Health:
    """A task has stalled when it has not succeeded for longer than its patience."""

    def __init__(self, name: str, registry: CollectorRegistry) -> None:
        self.name = name
        self._deadlines: dict[str, float] = {}
        self._delays = deque[float](maxlen=2_000)
        meaning = "From an event's Kafka time to the publication of its user's feed"
        self._histogram = Histogram(
            "streamrec_vote_to_feed_seconds", meaning, buckets=_BUCKETS, registry=registry
        )

    def succeeded(self, task: str, patience_seconds: float = STALL_SECONDS) -> None:
        """Note that a task is alive."""
        self._deadlines[task] = time.monotonic() + patience_seconds

    def stalled(self) -> list[str]:
        """The tasks that have stalled."""
        return [task for task, end in list(self._deadlines.items()) if end < time.monotonic()]

    def observe_delays(self, seconds: list[float]) -> None:
        """Note times from vote to feed."""
        self._delays.extend(seconds)
        for delay in seconds:
            self._histogram.observe(delay)

    def heartbeat(self, lag: int) -> Heartbeat:
        """What other processes get to know of this one."""
        p50 = p99 = None
        if self._delays:
            p50, p99 = np.quantile(list(self._delays), [0.5, 0.99]).round(4).tolist()
        return Heartbeat(self.name, time.time(), lag, self.stalled(), p50, p99)

    async def repeat(
        self,
        task: str,
        step: Callable[[], Awaitable[float]],
        patience_seconds: float = STALL_SECONDS,
    ) -> None:
        """Run a step for ever, pausing for as many seconds as it returns. A failure is logged."""
        self.succeeded(task, patience_seconds)
        while True:
            try:
                pause = await step()
                self.succeeded(task, patience_seconds + pause)
            except Exception as error:
                is_expected = isinstance(error, StreamrecError)
                logger.warning(
                    "%s failed and will run again: %s", task, error, exc_info=not is_expected
                )
                pause = 1
            await asyncio.sleep(pause)
