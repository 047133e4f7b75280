"""The library's front door: a worker's job, done in-process."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import Event
from streamrec.events.validation import Rejection, validate
from streamrec.ranking.ranker import FeedItem
from streamrec.settings import Settings, check_limit
from streamrec.store import Store
from streamrec.store.lookups import HotItem, read_hot
from streamrec.store.mirror import Mirror
from streamrec.store.outbox import refresh_feeds, release
from streamrec.store.pending import screen_pending
from streamrec.store.reads import ReadListener
from streamrec.store.writer import write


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
        self._clock = clock
        self._store = Store(Settings(**settings))
        self._store.keeps_feeds = bool(settings.get("redis_url") or settings.get("data_dir"))
        self._mirror = Mirror(self._store)
        self._reads = ReadListener(self._store)

    def ingest(self, events: Iterable[Event | dict[str, Any]]) -> IngestResult:
        """Apply the valid events, in any order and any number of times, and explain the others."""
        now = self._clock()
        valid, rejected = validate(events, now)
        valid, rejected = screen_pending(self._store, valid, rejected)
        too_old = write(self._store, valid, now, rejected=len(rejected))
        return IngestResult(len(valid) - too_old, rejected, too_old)

    def maintain(self) -> None:
        """Do the periodic work that is due: expiry, training and stored feeds. Cheap if none is."""
        now, store, mirror = self._clock(), self._store, self._mirror
        mirror.catch_up(now)  # before expiry trims the log that it follows
        while store.tidy(now):
            pass
        mirror.train(now)
        if store.keeps_feeds:
            with mirror.lock:
                self._reads.poll(now)
            while (batch := refresh_feeds(mirror, now, 200)).feeds:
                release(mirror, batch, now)

    def feed(
        self, user_id: str | int, limit: int = 25, strategy: str | None = None
    ) -> list[FeedItem]:
        """A user's best posts, ranked now. The default strategy is the setting's: `blend`."""
        now, strategy = self._clock(), strategy or self._store.settings.strategy
        check_limit(limit, 0)
        with self._mirror.serving(now, str(user_id)) as (ranker, reader):
            return ranker.items(ranker.rank(reader, strategy, limit, now))

    def hot(self, community: str | None = None, limit: int = 25) -> list[HotItem]:
        """The hottest live posts. They are for anyone, so none is `subscribers_only`."""
        check_limit(limit, 0, 2**62)
        return read_hot(self._store, community, int(limit), self._clock())

    def close(self) -> None:
        """Disconnect, and stop the embedded store if this object started one."""
        self._reads.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
