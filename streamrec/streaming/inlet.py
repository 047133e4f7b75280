"""Where a command puts events: in Kafka if there is one, and else straight into the store."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import cached_property

from streamrec.events.kinds import DAY_SECONDS, Event
from streamrec.events.validation import Ignored
from streamrec.pipeline.expire import expire
from streamrec.pipeline.fitting.recount import finish_recount
from streamrec.pipeline.ingest import ingest, note_ignored
from streamrec.settings import Settings
from streamrec.store import Store
from streamrec.streaming.producer import Producer

_WORTH_TRAINING = 10_000  # events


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

    def write(self, events: list[Event], ignored: Ignored | None = None) -> None:
        """Return once all the events are safe.

        The store learns of the fields that were `ignored`, which a producer's events have lost.
        """
        if self._settings.kafka:
            self.producer.write(events)
            if ignored and ignored.names and self._store:
                note_ignored(self._store, ignored)
            return
        ingest(self.store, [*events, ignored] if ignored else events)
        if not self._store:  # there may be no worker
            while expire(self.store):
                pass
            finish_recount(self.store)

    def train_after(self, events: int) -> None:
        """Train the models on many new events, if there is no Kafka and so may be no worker."""
        if events >= _WORTH_TRAINING and not self._settings.kafka:
            from streamrec.pipeline.jobs import Pipeline

            Pipeline(self.store).train()


@contextmanager
def open_inlet(settings: Settings, store: Store | None = None) -> Iterator[Inlet]:
    """An inlet that closes what it opened."""
    with ExitStack() as closing:
        yield Inlet(settings, closing, store)
