"""What the endpoints work with."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry

from streamrec.inlet import Inlet
from streamrec.ranking.warm_up import warm_up
from streamrec.store.mirror import Mirror
from streamrec.store.reads import note_reads
from streamrec.streaming.health import Health


@dataclass(frozen=True)
class Backend:
    """The copy to rank from, the way in for events, and a notice for the top of the page."""

    mirror: Mirror
    inlet: Inlet
    registry: CollectorRegistry
    health: Health
    clock: Callable[[], float] = time.time
    notice: str | None = None
    readers: deque[str] = field(default_factory=lambda: deque(maxlen=2_000))

    async def follow(self) -> None:
        """Keep the copy current, so that a request finds little left to do."""

        async def step() -> float:
            await asyncio.to_thread(self._catch_up)
            return 0.05

        await asyncio.to_thread(warm_up)
        await self.health.repeat("following the store", step, 120)

    def _catch_up(self) -> None:
        mirror, now = self.mirror, self.clock()
        with mirror.lock:
            mirror.catch_up(now)
            mirror.ranker.strategies[mirror.store.settings.strategy].shortlist(now)
        if readers := {self.readers.popleft() for _ in range(len(self.readers))}:
            # They were given a fresh ranking, so their stored feeds can keep the usual pace.
            note_reads(mirror.store, readers, now, mirror.store.settings.refresh_seconds)
