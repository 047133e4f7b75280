"""The pipeline of one process. A worker runs its jobs on timers, and the library when asked."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from streamrec.events.serving import SITE
from streamrec.feed.options import NO_OPTIONS, Options, read_ids
from streamrec.feed.ranker import FeedItem
from streamrec.feed.serving import Feed
from streamrec.learning.models import no_pause
from streamrec.pipeline import lists
from streamrec.pipeline.expire import expire
from streamrec.pipeline.fitting.embed import Embedder
from streamrec.pipeline.fitting.groups import GroupKeeper
from streamrec.pipeline.fitting.pacing import Pacer
from streamrec.pipeline.fitting.train import Trainer
from streamrec.pipeline.follow import Mirror
from streamrec.pipeline.refresh import refresh
from streamrec.pipeline.share import Sharer
from streamrec.store import Store
from streamrec.store.serving import spread_records
from streamrec.store.users.reads import ReadListener

_TRAINING_PATIENCE_SECONDS = 600
_SUM_SECONDS, _LONGEST_SUM_SECONDS = 0.4, 30


class Job(NamedTuple):
    """Periodic work. A step returns whether more is left to do at once."""

    name: str
    step: Callable[[], bool | None]
    every_seconds: float
    patience_seconds: float = 120


class Pipeline:
    """Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self.store, self.mirror, self.reads = store, Mirror(store), ReadListener(store)
        self._trainer, self._groups = Trainer(self.mirror), GroupKeeper(self.mirror)
        self._sharer, name = Sharer(self.mirror), store.settings.title_model
        self._embedder = Embedder(self.mirror, name) if name else None
        self._hearing = threading.Lock()
        self._trained_at = self._rests_until = self._summed_at = time.monotonic()
        self.lateness_seconds = 0.0
        """How old the votes are that this process is applying. Totals may trail them as long."""

    def jobs(self, is_behind: Callable[[], bool] | None = None) -> list[Job]:
        """With `is_behind`, they share a process with feeds, so training is paced and can wait."""
        store = self.store

        def unless_behind(step: Callable[[], bool | None]) -> Callable[[], bool | None]:
            return lambda: (
                None if is_behind and is_behind() else step()
            )  # it would soon be outdated

        follow = unless_behind(lambda: self.mirror.renew(store.clock.for_writing()))
        train = (lambda: self._train_gently(is_behind())) if is_behind else self.train
        jobs = [
            Job("expiry", lambda: expire(store), 1),
            Job("following the store", follow, 1),
            Job("embedding titles", unless_behind(self.embed), 0.5),
            Job("training", train, 1, _TRAINING_PATIENCE_SECONDS),
        ]
        if len(store.shards) > 1:
            jobs.append(Job("summing the shards' tallies", self._sum, _SUM_SECONDS))
            jobs.append(Job("spreading the plan", lambda: spread_records(store), 1))
        if store.keeps_feeds:
            jobs.append(Job("hearing reads", self._hear_reads, 0.05, 30))
            share = self._sharer.share_gently if is_behind else self._sharer.share
            jobs.append(Job("sharing lists", unless_behind(share), 1))
        return jobs

    def settle(self) -> None:
        """Do all the periodic work that is due, now rather than at its own pace."""
        self.store.totals.settle()
        for job in self.jobs():
            while job.step():
                pass

    def maintain(self) -> None:
        """Settle, and refresh the stored feeds that are due."""
        self.settle()
        while self.store.keeps_feeds and refresh(self.mirror, 200, lambda _: None):
            pass

    def embed(self) -> bool:
        """Give some more titles their vectors. Return whether any are left."""
        return bool(self._embedder and self._embedder.step())

    def train(self, pause: Callable[[], None] = no_pause) -> None:
        """Refit the models that are due."""
        store = self.store
        now = store.clock.for_reading() if store.reads_only else store.clock.for_writing()
        self._trainer.train(now, pause)
        self._update_groups(None, now)

    def feed(
        self,
        user_id: str,
        limit: int,
        strategy: str | None = None,
        cursor: str = "",
        options: Options = NO_OPTIONS,
    ) -> tuple[Feed, str | None]:
        """A page of a user's feed, ranked now by their arm or a strategy, and the next cursor."""
        page = partial(lists.feed, self.mirror, user_id, limit, strategy, cursor, options)
        return self._ranking(strategy, page)

    def rank(
        self, user_id: str, post_ids: object, strategy: str | None, options: Options
    ) -> list[FeedItem]:
        """The caller's own candidates, ranked now."""
        ids = read_ids("post_ids", post_ids, lists.MOST_CANDIDATES)
        return self._ranking(
            strategy, partial(lists.rank, self.mirror, user_id, ids, strategy, options)
        )

    def why(self, user_id: str, post_id: str, strategy: str | None, options: Options) -> lists.Why:
        """What sets a post apart in a user's feed, now."""
        return self._ranking(
            strategy, partial(lists.why, self.mirror, user_id, post_id, strategy, options)
        )

    def close(self) -> None:
        """Stop listening for reads. The store stays open."""
        self.reads.close()

    def _ranking[Result](self, strategy: str | None, rank: Callable[[float], Result]) -> Result:
        """A change of plan shows only in ranking, and may call for groups that are not fitted."""
        while True:
            plan, now = self.store.plan, self.store.clock.for_reading()
            self._update_groups(strategy, now)
            result = rank(now)
            if strategy or self.store.plan == plan:
                return result

    def _update_groups(self, strategy: str | None, now: float) -> None:
        for name in [strategy] if strategy else self.store.own_plan.strategies - {SITE}:
            self._groups.update(name, now)

    def _sum(self) -> bool:
        """In a backlog the same posts would change again, so it waits."""
        if time.monotonic() < self._summed_at + min(self.lateness_seconds, _LONGEST_SUM_SECONDS):
            return False
        if not (has_more := self.store.totals.tick(1.25 * _SUM_SECONDS)):
            self._summed_at = time.monotonic()
        return has_more

    def _hear_reads(self) -> bool:
        with self._hearing:
            return self.reads.poll(self.store.clock.for_writing())

    def _train_gently(self, is_behind: bool) -> None:
        started = time.monotonic()
        can_wait = is_behind and started < self._trained_at + _TRAINING_PATIENCE_SECONDS / 2
        if started >= self._rests_until and not can_wait:
            self._trained_at = started
            self.train(pacer := Pacer())
            self._rests_until = time.monotonic() + pacer.rest_left_seconds
