"""Where a command puts events: in Kafka if there is one, and else straight into the store."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import cached_property

from streamrec.errors import InvalidArgument, StoreUnavailable
from streamrec.events.kinds import DAY_SECONDS, Event
from streamrec.events.validation import Rejection
from streamrec.settings import Settings
from streamrec.store import Store
from streamrec.store.pending import screen_pending
from streamrec.store.writer import write
from streamrec.streaming.producer import Producer


class Inlet:
    """Writes validated events durably."""

    def __init__(self, settings: Settings, closing: ExitStack, store: Store | None) -> None:
        self._settings, self._closing, self._store = settings, closing, store

    @cached_property
    def store(self) -> Store:
        """The store, opened on first use."""
        settings = self._settings
        if not settings.redis_url:  # it only keeps notes here, and need not wait for a worker
            settings = replace(settings, kafka=None)
        return self._store or self._closing.enter_context(Store(settings))

    @cached_property
    def producer(self) -> Producer:
        """Kafka's producer, started on first use."""
        settings = asdict(self._settings)
        if self._settings.redis_url or self._store:
            live_days, history_days = (seconds / DAY_SECONDS for seconds in self.store.windows)
            settings |= {"live_days": live_days, "history_days": history_days}
        return self._closing.enter_context(Producer(**settings))

    def write(self, events: list[Event]) -> None:
        """Return once all the events are safe."""
        if refused := self.offer(events, time.time()):
            raise StoreUnavailable(f"{len(refused):,} votes were not kept: {refused[0].reason}")
        while not self._settings.kafka and self.store.tidy(time.time()):  # no worker may do it
            pass

    def offer(
        self, events: list[Event], now: float, rejected: Sequence[Rejection] = ()
    ) -> list[Rejection]:
        """Make safe what there is room for, and add the rest to the batch's rejections."""
        if self._settings.kafka:
            self.producer.write(events)
            return list(rejected)
        if self.store.is_fed_by_kafka():
            raise InvalidArgument(
                "this Redis is filled from Kafka, and a rebuild would lose events that went around "
                "the log. Pass --kafka or set STREAMREC_KAFKA."
            )
        events, refused = screen_pending(self.store, events, rejected)
        write(self.store, events, now, rejected=len(refused))
        return refused


@contextmanager
def open_inlet(settings: Settings, store: Store | None = None) -> Iterator[Inlet]:
    """An inlet that closes what it opened."""
    with ExitStack() as closing:
        yield Inlet(settings, closing, store)
