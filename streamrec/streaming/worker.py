"""A worker: the agents, the outbox and the periodic tasks, with or without a broker."""

import asyncio
import logging
import os
import socket
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry

from streamrec.errors import StoreError, StoreUnavailable
from streamrec.ranking.warm_up import warm_up
from streamrec.store.mirror import Mirror
from streamrec.store.outbox import refresh_feeds, release
from streamrec.store.pending import screen_pending
from streamrec.store.reads import ReadListener
from streamrec.store.status import beat, sign_off
from streamrec.store.writer import write
from streamrec.streaming.agents import running_agents
from streamrec.streaming.batches import Batch, Decoded, dead_letter, decode
from streamrec.streaming.health import Health
from streamrec.streaming.pacing import Pacer
from streamrec.streaming.producer import Record, publish
from streamrec.streaming.source import KafkaSource, open_source

Result = TypeVar("Result")

_REFRESHERS = 3  # one ranks while the others wait for Redis and Kafka
_FEEDS_PER_LEASE = 50
_FEEDS_PER_LATE_LEASE = 200  # cheaper for each feed, which matters more once they are late
_LATE_SECONDS = 0.5
_IDLE_SECONDS = 0.05
_SLOW_TASK_SECONDS = 600

logger = logging.getLogger(__name__)


class Worker:
    """Redis and NumPy work runs in threads, so that the loop keeps Kafka's heartbeats on time."""

    def __init__(
        self, mirror: Mirror, registry: CollectorRegistry, clock: Callable[[], float] = time.time
    ) -> None:
        self.health = Health(f"{socket.gethostname()}-{os.getpid()}", registry)
        self.is_behind = False
        """Set this while submitting a backlog, and feeds and training give way to it."""
        self._mirror, self._store, self._clock = mirror, mirror.store, clock
        self._source: KafkaSource | None = None
        self._threads = ThreadPoolExecutor(12, "streamrec")
        self._reads = ReadListener(self._store)
        self._applied = asyncio.Event()
        self._trained_at = time.monotonic()
        self._lease_size = _FEEDS_PER_LEASE
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    @asynccontextmanager
    async def running(self, *, accept_gaps: bool = False) -> AsyncIterator[None]:
        """Work for as long as the block lasts. A fatal error cancels the block and is raised."""
        health, settings = self.health, self._store.settings
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self._finish)
            self.submit = await closing.enter_async_context(
                running_agents(settings.prefix, self._apply)
            )
            if settings.kafka:
                opening = open_source(self._store, accept_gaps=accept_gaps)
                self._source = await closing.enter_async_context(opening)
            work = [health.repeat("heartbeat", self._beat), self._use_mirror()]
            if self._source:
                health.succeeded("consuming")
                work.append(self._source.run(self.submit, partial(health.succeeded, "consuming")))
                work.append(health.repeat("measuring lag", self._measure))
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(coroutine) for coroutine in work]
                    yield
                    for task in tasks:
                        task.cancel()
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    async def settle(self) -> None:
        """Do the expiry and training that are due now, rather than at their own pace."""
        while await self._tidy() < 1:
            pass
        await self._train()

    async def _use_mirror(self) -> None:
        await self._in_thread(warm_up)
        repeat = self.health.repeat
        refreshers = [partial(self._refresh, takes_aged=i == 0) for i in range(_REFRESHERS)]
        await asyncio.gather(
            *(repeat("refreshing feeds", refresh, 120) for refresh in refreshers),
            repeat("hearing reads", self._hear_reads),
            repeat("expiry", self._tidy, 120),
            repeat("training", self._train, _SLOW_TASK_SECONDS),
        )

    async def _apply(self, batch: Batch) -> None:
        now = self._clock()
        decoded = decode(batch, now)
        async with self._turns[batch.topic]:
            await self._commit(batch, decoded, now)

    async def _commit(self, batch: Batch, decoded: Decoded, now: float) -> None:
        """The order of a commit: dead letters first, then events, with the offsets last."""
        store, (events, origins, rejected) = self._store, decoded
        if batch.topic == "votes" and events:
            events, refused = await self._in_thread(screen_pending, store, events)
            if refused and self._source and self._source.posts_lag:
                raise StoreUnavailable("too many votes have outrun their posts")
            rejected += [(origins[rejection.position], rejection) for rejection in refused]
        if rejected:
            letters, topic = store.settings.topic("dead-letters"), store.settings.topic(batch.topic)
            logger.warning(
                "%s: %d rejected, the first: %s", topic, len(rejected), rejected[0][1].reason
            )
            await self._publish([(letters, None, dead_letter(topic, *each)) for each in rejected])
        sent_at = min([time.time(), *(message.timestamp / 1_000 for message in batch.messages[:1])])
        applying = partial(write, offsets=batch.offsets, sent_at=sent_at, rejected=len(rejected))
        await self._in_thread(applying, store, events, now)
        if events:
            self._applied.set()

    async def _refresh(self, *, takes_aged: bool) -> float:
        if not self._mirror.is_loaded:  # a lease would lapse meanwhile
            await self._in_thread(self._mirror.catch_up, self._clock())
        mirror, started, is_behind = self._mirror, time.monotonic(), self._is_behind()
        self._applied.clear()
        refreshing = partial(refresh_feeds, spare=takes_aged and not is_behind)
        batch = await self._in_thread(refreshing, mirror, self._clock(), self._lease_size)
        is_late = any(at < time.time() - _LATE_SECONDS for at in batch.marked_at)
        self._lease_size = _FEEDS_PER_LATE_LEASE if is_late else _FEEDS_PER_LEASE
        if not batch.feeds:
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_SECONDS):
                    await self._applied.wait()
            return 0
        if self._source:
            self._source.refresh_seconds = time.monotonic() - started
        topic, published = self._store.settings.topic("recommendations"), False
        try:
            await self._publish([(topic, key, value) for key, value in batch.messages()])
            published = True
            self.health.observe_delays([max(time.time() - at, 0) for at in batch.marked_at])
        finally:
            await self._in_thread(
                partial(release, published=published), mirror, batch, self._clock()
            )
        resume_at = time.monotonic() + min(30 * (time.monotonic() - started), 5)
        while is_behind and self._is_behind() and time.monotonic() < resume_at:
            await asyncio.sleep(_IDLE_SECONDS)
        return 0

    async def _hear_reads(self) -> float:
        await self._in_thread(self._reads.poll, self._clock())
        return _IDLE_SECONDS

    async def _tidy(self) -> float:
        now = self._clock()
        await self._in_thread(self._mirror.catch_up, now)  # before expiry trims the log it follows
        return 0.002 if await self._in_thread(self._store.tidy, now) else 1

    async def _train(self) -> float:
        started = time.monotonic()
        if self._is_behind() and started < self._trained_at + _SLOW_TASK_SECONDS / 2:
            return 1
        self._trained_at = started

        def train() -> float:
            self._mirror.train(self._clock(), pacer := Pacer())
            return pacer.rest_left_seconds

        return max(await self._in_thread(train), 1)

    async def _measure(self) -> float:
        assert self._source
        await self._source.measure()
        return 1

    async def _beat(self) -> float:
        await self._in_thread(self._store.prepare)  # brings the read function back, among the rest
        heartbeat = self.health.heartbeat(self._source.lag if self._source else 0)
        await self._in_thread(beat, self._store, heartbeat)
        return 1

    async def _finish(self) -> None:
        with suppress(StoreError, TimeoutError):
            await asyncio.wait_for(self._in_thread(sign_off, self._store, self.health.name), 1)
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _is_behind(self) -> bool:
        return self._source.is_behind if self._source else self.is_behind

    async def _publish(self, records: list[Record]) -> None:
        if self._source:
            await publish(self._source.producer, records)

    async def _in_thread(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
