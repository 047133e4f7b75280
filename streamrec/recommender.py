"""The library's front door: a worker's job, done in-process."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import Event
from streamrec.events.validation import Rejection, validate
from streamrec.feed.ranker import FeedItem
from streamrec.pipeline.ingest import ingest
from streamrec.pipeline.jobs import Pipeline
from streamrec.settings import Settings, check_limit
from streamrec.store import Store
from streamrec.store.lookups import HotItem, read_hot


class IngestResult(NamedTuple):
    """What became of a batch of events."""

    accepted: int
    rejected: list[Rejection]
    too_old: int
    """Valid events from before the history window, which change nothing."""


class Recommender:
    """Takes events and gives feeds. It is safe to share between threads.

    Any setting can be passed by name; the environment is not read. With neither `redis_url` nor
    `data_dir`, the store is temporary.
    """

    def __init__(self, *, clock: Callable[[], float] = time.time, **settings: Any) -> None:
        if settings.get("kafka"):
            raise InvalidArgument("kafka: a Recommender uses none; send events with a Producer")
        self._store = Store(Settings(**settings), clock)
        self._pipeline = Pipeline(self._store)

    def ingest(self, events: Iterable[Event | dict[str, Any]]) -> IngestResult:
        """Apply the valid events, in any order and any number of times, and explain the others."""
        valid, rejected = validate(events, self._store.clock.for_validating())
        too_old = ingest(self._store, valid, rejected=len(rejected))
        return IngestResult(len(valid) - too_old, rejected, too_old)

    def maintain(self) -> None:
        """Do the periodic work that is due: expiry, training and stored feeds. Cheap if none is."""
        self._pipeline.maintain()

    def feed(
        self, user_id: str | int, limit: int = 25, strategy: str | None = None
    ) -> list[FeedItem]:
        """A user's best posts, ranked now. The default strategy is the setting's: `blend`."""
        check_limit(limit, 0)
        return self._pipeline.feed(str(user_id), limit, strategy or self._store.settings.strategy)[
            0
        ]

    def hot(self, community: str | None = None, limit: int = 25) -> list[HotItem]:
        """The hottest live posts. They are for anyone, so none is `subscribers_only`."""
        check_limit(limit, 0, 2**62)
        return read_hot(self._store, community, int(limit), self._store.clock.for_reading())

    def close(self) -> None:
        """Disconnect, and stop the embedded store if this object started one."""
        self._pipeline.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
