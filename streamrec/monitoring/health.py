"""A process's own health: which of its tasks fail or have stalled, and how long its work takes."""

import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram

from streamrec.errors import StoreUnavailable, StreamrecError
from streamrec.monitoring.status import Heartbeat

STALL_SECONDS = 30
_BUCKETS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)
_REST_SECONDS = 1  # after a failure, in which time a heartbeat carries it

logger = logging.getLogger(__name__)


class Health:
    """A task has stalled when it has not succeeded for longer than its patience."""

    def __init__(self, name: str, registry: CollectorRegistry) -> None:
        self.name = name
        self.problem: str | None = None
        self._deadlines: dict[str, float] = {}
        self._failures: dict[str, tuple[float, type[Exception], str]] = {}
        """Not the errors themselves, whose frames would keep a replaced site in memory."""
        self._loading: float | None = None
        self._delays = deque[float](maxlen=2_000)
        meaning = "From an event's Kafka time to the publication of its user's feed"
        self._delay_histogram = Histogram(
            "streamrec_vote_to_feed_seconds", meaning, buckets=_BUCKETS, registry=registry
        )
        self._agent_histogram = Histogram(
            "streamrec_agent_seconds", "An agent's time for one batch", ["agent"], registry=registry
        )
        self._failure_counter = Counter(
            "streamrec_task_failures", "Runs of a task that failed", ["task"], registry=registry
        )

    def expect(self, task: str, patience_seconds: float = STALL_SECONDS) -> None:
        """Note that a task is alive, and by when it must be heard from again."""
        self._deadlines[task] = time.monotonic() + patience_seconds

    async def attempt[Result](
        self, task: str, step: Callable[[], Awaitable[Result]], patience_seconds: float
    ) -> Result | None:
        """Run a step, unless it has only just failed. A failure is logged and shown, not raised."""
        if task in self._failures and time.monotonic() < self._failures[task][0] + _REST_SECONDS:
            return None
        try:
            result = await step()
        except Exception as error:
            is_expected = isinstance(error, StreamrecError)
            logger.warning(
                "%s failed and will run again: %s", task, error, exc_info=not is_expected
            )
            words = str(error) if is_expected else type(error).__name__
            self._failures[task] = time.monotonic(), type(error), words
            self._failure_counter.labels(task).inc()
            return None
        self._failures.pop(task, None)
        self.expect(task, patience_seconds)
        return result

    def note_loading(self, share: float | None) -> None:
        """Tasks that wait for a load have not stalled for as long as it makes progress."""
        self._loading, soonest = share, time.monotonic() + STALL_SECONDS
        for task, deadline in list(self._deadlines.items()):
            self._deadlines[task] = max(deadline, soonest)

    def stalled(self) -> list[str]:
        """The tasks that have stalled."""
        return [task for task, end in list(self._deadlines.items()) if end < time.monotonic()]

    def problems(self, ignoring: type[Exception] | tuple[()] = ()) -> list[str]:
        """The tasks whose last run failed, and any lasting problem."""
        failed = [
            f"{task} failed: {words}"
            for task, (_, kind, words) in list(self._failures.items())
            if not issubclass(kind, ignoring)
        ]
        return failed + ([self.problem] if self.problem else [])

    def observe_delays(self, seconds: list[float]) -> None:
        """Note times from vote to feed."""
        self._delays.extend(seconds)
        for delay in seconds:
            self._delay_histogram.observe(delay)

    def observe_agent(self, agent: str, seconds: float) -> None:
        """Note the time that an agent took for one batch."""
        self._agent_histogram.labels(agent).observe(seconds)

    def heartbeat(self, lag: int) -> Heartbeat:
        """What other processes get to know of this one. If it reaches them, Redis is back."""
        p50 = p99 = None
        if self._delays:
            p50, p99 = np.quantile(list(self._delays), [0.5, 0.99]).round(4).tolist()
        return Heartbeat(
            self.name,
            time.time(),
            lag,
            self.stalled(),
            p50,
            p99,
            self.problems(StoreUnavailable),
            self._loading,
        )
