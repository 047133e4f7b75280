"""What the endpoints work with."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from prometheus_client import CollectorRegistry

from streamrec.monitoring.health import Health
from streamrec.pipeline.jobs import Pipeline
from streamrec.pipeline.warm_up import warm_up
from streamrec.store import Store
from streamrec.store.users.reads import note_reads
from streamrec.streaming.inlet import Inlet
from streamrec.streaming.watch import keep_watching

_FOLLOWING, _PATIENCE_SECONDS = "following the store", 120


@dataclass(frozen=True)
class Backend:
    """The pipeline to rank by, the way in for events, and a notice for the top of the page."""

    pipeline: Pipeline
    inlet: Inlet
    registry: CollectorRegistry
    health: Health
    notice: str | None = None
    readers: deque[str] = field(default_factory=lambda: deque(maxlen=2_000))

    @property
    def store(self) -> Store:
        """The site's store."""
        return self.pipeline.store

    async def follow(self) -> None:
        """Keep the copy current, so that a request finds little left to do."""
        self.pipeline.mirror.on_progress = self.health.note_loading
        await asyncio.to_thread(warm_up)
        self.health.expect(_FOLLOWING, _PATIENCE_SECONDS)
        step = partial(asyncio.to_thread, self._catch_up)
        while True:
            await self.health.attempt(_FOLLOWING, step, _PATIENCE_SECONDS)
            await asyncio.sleep(0.05)

    async def watch(self) -> None:
        """Keep an eye on any Kafka, so that its lag shows while no worker runs."""
        if self.store.settings.kafka:
            await keep_watching(self.store)

    def _catch_up(self) -> None:
        mirror, settings, now = (
            self.pipeline.mirror,
            self.store.settings,
            self.store.clock.for_reading(),
        )
        mirror.renew(now)
        with mirror.lock:
            mirror.catch_up(now)
            mirror.copy.ranker.strategies[mirror.copy.plan.default.strategy].shortlist(now)
        self.pipeline.embed()
        if readers := {self.readers.popleft() for _ in range(len(self.readers))}:
            # They were given a fresh ranking, so their stored feeds can keep the usual pace.
            note_reads(self.store, readers, now, settings.refresh_seconds)
