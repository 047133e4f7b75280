"""Fills the agents' channels from Kafka. Redis's offsets are the true ones."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError

from streamrec.errors import LogError, StoreUnavailable
from streamrec.events.kinds import KINDS_BY_TOPIC
from streamrec.pipeline.expire import make_room
from streamrec.pipeline.ingest import NO_OFFSET, Rewound
from streamrec.store import Store, progress
from streamrec.streaming.audit import Audit, MissingRecords, offset_name
from streamrec.streaming.batches import Batch, Submit
from streamrec.streaming.cluster.connection import METADATA_AGE_MS, client_options
from streamrec.streaming.cluster.topics import ensure_topics
from streamrec.streaming.producer import start_producer

_FETCH_MESSAGES = 160_000  # the more, the fewer times Redis touches each post and user
_FIRST_FETCH_MESSAGES = 10_000  # of a backlog: Redis idles while these are decoded
_BEHIND_MESSAGES = 2_000
_ROUND_SECONDS = (0.015, 0.06)  # a trickle of votes shares the fixed cost of a round
_CLOSE_SECONDS = 1.5

logger = logging.getLogger(__name__)


class KafkaSource(ConsumerRebalanceListener):  # type: ignore[misc]
    """One member of the workers' consumer group."""

    def __init__(
        self, store: Store, consumer: AIOKafkaConsumer, producer: AIOKafkaProducer, audit: Audit
    ) -> None:
        self.producer = producer
        self.lag = 0
        self.lease_seconds = 0.0
        """How long the last lease of feeds took. Votes need not be applied more often."""
        self._in_flight = 0
        self._posts_due: tuple[dict[TopicPartition, int], str] | None = None
        """The ends of the posts topic a moment ago, and the last pending vote's arrival by then."""
        self._votes_must_wait = False
        self._store, self._consumer, self._audit = store, consumer, audit
        self._topics = {store.settings.topic(name): name for name in KINDS_BY_TOPIC}
        self._reached: dict[TopicPartition, int] = {}
        self._must_seek = self._is_rebalancing = True
        consumer.subscribe(list(self._topics), listener=self)

    @property
    def is_behind(self) -> bool:
        """Whether a backlog is being applied."""
        return self._in_flight >= _BEHIND_MESSAGES

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """A batch in flight may finish or fail: the store's offsets fence it either way."""
        self._must_seek = self._is_rebalancing = True

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._must_seek, self._is_rebalancing = True, False

    async def run(self, submit: Submit, alive: Callable[[], None]) -> None:
        """Apply the log until cancelled. After any passing failure, start again from Redis."""
        while True:
            try:
                await self._seek()
                await self._pump(submit, alive)
            except MissingRecords:
                raise
            except (NoOffsetForPartitionError, Rewound) as error:
                logger.debug("seeking to the store's offsets: %s", error)
            except (StoreUnavailable, LogError, KafkaError) as error:
                logger.warning("%s; trying again from the store's offsets", error or repr(error))
                await asyncio.sleep(0.5)

    async def measure(self) -> None:
        """Update the lag, and commit the store's offsets to Kafka for the usual lag tools."""
        if await self._audit.find_new_topics():
            self._must_seek = True
        pending, arrival = await asyncio.to_thread(progress.read_pending, self._store)
        ends = await self._audit.ends()
        stored = await asyncio.to_thread(progress.read_offsets, self._store)
        self.lag = sum(max(end - stored.get(offset_name(p), 0), 0) for p, end in ends.items())
        await self._limit_pending(pending, arrival, ends, stored)
        mine = {p: stored.get(offset_name(p), 0) for p in self._consumer.assignment()}
        # A commit during a rebalance fails once that has ended, and so starts the next, for ever.
        if mine and not self._is_rebalancing:
            with suppress(KafkaError):  # the next commit will do
                await self._consumer.commit(mine)
        if await asyncio.to_thread(progress.finish_rebuild, self._store, time.time()):
            logger.info("Redis has been rebuilt from Kafka")

    async def _limit_pending(
        self, pending: int, arrival: str, ends: dict[TopicPartition, int], stored: dict[str, int]
    ) -> None:
        """A vote gives way only once the posts sent before it are in. Until then, votes wait."""
        now_due = {p: end for p, end in ends.items() if self._topics[p.topic] == "posts"}, arrival
        is_over, self._votes_must_wait = pending > self._store.settings.max_pending_votes, False
        for post_ends, arrived_by in filter(None, (now_due, self._posts_due)):
            if all(stored.get(offset_name(p), 0) >= end for p, end in post_ends.items()):
                if is_over:
                    await asyncio.to_thread(make_room, self._store, 0, arrived_by)
                break
        else:
            self._votes_must_wait = is_over
        self._posts_due = now_due

    async def _seek(self) -> None:
        await asyncio.to_thread(self._store.prepare)
        await self._audit.reconcile(accept_gaps=False)
        stored = await asyncio.to_thread(progress.read_offsets, self._store)
        self._must_seek = False
        self._reached = {
            p: stored.get(offset_name(p), NO_OFFSET) for p in self._consumer.assignment()
        }
        for partition, offset in self._reached.items():
            self._consumer.seek(partition, max(offset, 0))

    async def _pump(self, submit: Submit, alive: Callable[[], None]) -> None:
        """Fetch the next round while the last is applied. Return when a seek is needed."""
        rounds = deque[asyncio.Future[Any]]()
        checked_at = time.monotonic()
        try:
            while not self._must_seek:
                started = time.monotonic()
                fetched, round_seconds = await self._fetch()
                while rounds and (len(rounds) > 1 or rounds[0].done()):
                    await _settled(rounds[0])
                    rounds.popleft()
                    alive()
                if self._must_seek:
                    return
                if started > checked_at + 1:
                    checked_at = started
                    for partition in self._reached.keys() - fetched.keys():
                        fetched[partition] = []
                batches = await self._batches(fetched)
                fetched.clear()
                self._in_flight += sum(len(batch.messages) for batch in batches)
                applying = (self._apply(submit, batch) for batch in batches)
                rounds.append(asyncio.gather(*applying, return_exceptions=True))
                await asyncio.sleep(max(started + round_seconds - time.monotonic(), 0))
        finally:
            if rounds:
                await asyncio.wait(rounds)

    async def _fetch(self) -> tuple[dict[TopicPartition, list[Any]], float]:
        """The next records, and the least time that their round should take."""
        consumer, (shortest, longest) = self._consumer, _ROUND_SECONDS
        consumer.resume(*consumer.paused())
        if self._votes_must_wait:
            consumer.pause(*(p for p in consumer.assignment() if self._topics[p.topic] == "votes"))
        most = min(_FIRST_FETCH_MESSAGES + 2 * self._in_flight, _FETCH_MESSAGES)
        fetched = await consumer.getmany(timeout_ms=200, max_records=most)
        if self.is_behind or not 0 < sum(map(len, fetched.values())) < _BEHIND_MESSAGES:
            return fetched, 0
        consumer.pause(*consumer.assignment())  # what it fetched ahead would be a round old
        return fetched, min(max(self.lease_seconds, shortest), longest)

    async def _apply(self, submit: Submit, batch: Batch) -> None:
        count = len(batch.messages)
        try:
            await submit(batch)
        finally:
            self._in_flight -= count

    async def _batches(self, fetched: dict[TopicPartition, list[Any]]) -> list[Batch]:
        """An idle partition's empty batch notices a rewind, and steps over transaction markers."""
        messages: dict[str, list[Any]] = {}
        offsets: dict[str, dict[str, tuple[int, int]]] = {}
        for partition, records in fetched.items():
            if self._must_seek:
                break
            reached = (
                records[-1].offset + 1 if records else await self._consumer.position(partition)
            )
            topic = self._topics[partition.topic]
            messages.setdefault(topic, []).extend(records)
            offsets.setdefault(topic, {})[offset_name(partition)] = (
                self._reached[partition],
                reached,
            )
            self._reached[partition] = reached
        return [] if self._must_seek else [Batch(t, messages[t], offsets[t]) for t in messages]


async def _settled(applying: asyncio.Future[Any]) -> None:
    for result in await asyncio.shield(applying):
        if isinstance(result, BaseException):
            raise result


@asynccontextmanager
async def open_source(store: Store, *, accept_gaps: bool) -> AsyncIterator[KafkaSource]:
    """Check the topics and the log, then join the group."""
    settings = store.settings
    await ensure_topics(settings, store.windows)
    options = client_options(settings) | {
        "enable_auto_commit": False,
        "metadata_max_age_ms": METADATA_AGE_MS,
    }

    async def close(client: Any) -> None:
        with suppress(TimeoutError, KafkaError):
            await asyncio.wait_for(client.stop(), _CLOSE_SECONDS)

    async with AsyncExitStack() as closing:
        producer = await start_producer(settings)
        closing.push_async_callback(close, producer)
        probe = AIOKafkaConsumer(**options)
        closing.push_async_callback(close, probe)
        await probe.start()
        audit = Audit(store, probe, producer)
        await audit.reconcile(accept_gaps=accept_gaps)
        consumer = AIOKafkaConsumer(
            **options,
            isolation_level="read_committed",
            group_id=settings.topic("workers"),
            auto_offset_reset="none",
            session_timeout_ms=max(round(settings.lease_seconds * 1_000), 6_000),
            heartbeat_interval_ms=1_000,
            fetch_max_bytes=20_000_000,
            fetch_max_wait_ms=200,
            max_partition_fetch_bytes=3_000_000,
        )
        closing.push_async_callback(close, consumer)
        source = KafkaSource(store, consumer, producer, audit)
        await consumer.start()
        yield source
