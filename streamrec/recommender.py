"""The library's front door: a worker's job, done in-process."""

import time
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, Self

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import Event
from streamrec.events.validation import Ignored, Rejection, validate
from streamrec.feed.options import read_options, read_user
from streamrec.feed.ranker import FeedItem
from streamrec.feed.serving import Feed
from streamrec.pipeline.ingest import ingest
from streamrec.pipeline.jobs import Pipeline
from streamrec.pipeline.receipts import count_outcomes
from streamrec.settings import Settings, check_limit
from streamrec.store import Store
from streamrec.store.notices.rejections import Rejected
from streamrec.store.site.lookups import HotItem, read_hot
from streamrec.store.users.people import export


class _Outcome(NamedTuple):
    accepted: int
    rejected: list[Rejection]
    too_old: int
    """Valid events from before the history window, which change nothing."""


class IngestResult(_Outcome):
    """What became of a batch of events. It unpacks as `accepted`, `rejected` and `too_old`."""

    erased: int
    """Valid events from before their user's erasure, which change nothing."""
    ignored_fields: list[str]


class Recommender:
    """Takes events and gives feeds. It is safe to share between threads.

    Any setting can be passed by name; the environment is not read. With neither `redis_url` nor
    `data_dir`, the store is temporary.
    """

    def __init__(self, *, clock: Callable[[], float] = time.time, **settings: Any) -> None:
        if settings.get("kafka"):
            raise InvalidArgument("kafka: a Recommender uses none; send events with a Producer")
        self._store = Store(Settings(**settings), clock)
        try:
            self._pipeline = Pipeline(self._store)
        except BaseException:
            self._store.close()
            raise

    def ingest(self, events: Iterable[Event | dict[str, Any]]) -> IngestResult:
        """Apply the valid events, in any order and any number of times, and explain the others."""
        store, ignored = self._store, Ignored()
        valid, rejected = validate(events, now := store.clock.for_validating(), ignored)
        refused = [Rejected(each, "library", now) for each in rejected]
        ingest(store, [*valid, ignored] if ignored.names else valid, rejected=refused)
        counts = count_outcomes(store, valid)
        result = IngestResult(counts.accepted, rejected, counts.too_old)
        result.erased, result.ignored_fields = counts.erased, list(ignored.names)
        return result

    def maintain(self) -> None:
        """Do the periodic work that is due: expiry, training and stored feeds. Cheap if none is."""
        self._pipeline.maintain()

    def feed(
        self,
        user_id: str | int | None,
        limit: int = 25,
        strategy: str | None = None,
        **options: Any,
    ) -> Feed:
        """A user's best posts, or with None a visitor's, ranked now. The list has a `receipt`.

        The default strategy is the user's arm's, or else the site's. The options are `community`,
        `subscribed`, `exclude`, `include_seen` and `preferences`.
        """
        check_limit(limit, 0)
        return self._pipeline.feed(_reader(user_id), limit, strategy, "", read_options(options))[0]

    def rank(
        self,
        user_id: str | int | None,
        post_ids: Collection[str | int],
        strategy: str | None = None,
        **options: Any,
    ) -> list[FeedItem]:
        """Up to 1,000 candidates, best first, without any that the user may not see."""
        return self._pipeline.rank(_reader(user_id), post_ids, strategy, read_options(options))

    def export(self, user_id: str | int) -> dict[str, Any]:
        """All that is held on a user, ready for JSON."""
        return export(self._store, read_user(user_id))

    def hot(self, community: str | None = None, limit: int = 25) -> list[HotItem]:
        """The hottest live posts. They are for anyone, so none is private or adult."""
        check_limit(limit, 0, 2**62)
        community = community and read_options({"community": community}).community
        return read_hot(self._store, community, int(limit), self._store.clock.for_reading())

    def close(self) -> None:
        """Disconnect, and stop the embedded store if this object started one."""
        self._pipeline.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _reader(user_id: str | int | None) -> str:
    return "" if user_id is None else str(user_id)
