"""Background work that gives way to the rest of its process."""

import time

_MOST_REST = 5  # times the work, so that it always ends


class Pacer:
    """Call it between slices of work, on the thread that made it.

    It rests in step with the processor time that other threads have used, so not at all on an idle
    worker. A lower thread priority cannot do this: such a thread would be slow to give up the GIL.
    """

    def __init__(self) -> None:
        self._own = self._started = time.thread_time()
        self._all = time.process_time()

    def __call__(self) -> None:
        own, everyone = time.thread_time(), time.process_time()
        worked = own - self._own
        others = everyone - self._all - worked
        self._own, self._all = own, everyone
        time.sleep(max(min(2 * others, _MOST_REST * worked), 0))

    @property
    def worked_seconds(self) -> float:
        """The processor time of this thread's work so far."""
        return time.thread_time() - self._started
