"""Background work that gives way to the rest of its process."""

import time

_REST = 15  # times the work: between its slices if the process is busy, and else after it
_MOST_REST_SECONDS = 300  # in all, or a large site's training would look stalled


class Pacer:
    """Call it between slices of work, on the thread that made it.

    It rests in step with the processor time that other threads have used, so not at all on an idle
    worker. A slice's wait for Redis counts as work, as feeds wait for Redis too.
    A lower thread priority cannot do this: such a thread would be slow to give up the GIL.
    """

    def __init__(self) -> None:
        self._own = self._started = time.thread_time()
        self._all, self._rested = time.process_time(), 0.0
        self._resumed_at = time.monotonic()

    def __call__(self) -> None:
        own, everyone = time.thread_time(), time.process_time()
        worked = time.monotonic() - self._resumed_at
        others = (everyone - self._all) - (own - self._own)
        self._own, self._all = own, everyone
        rest = max(min(2 * others, _REST * worked, _MOST_REST_SECONDS - self._rested), 0)
        self._rested += rest
        time.sleep(rest)
        self._resumed_at = time.monotonic()

    @property
    def rest_left_seconds(self) -> float:
        """How long to wait before the next such work."""
        worked = time.thread_time() - self._started
        return min(_REST * worked, _MOST_REST_SECONDS) - self._rested
