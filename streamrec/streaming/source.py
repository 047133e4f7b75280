"""Fills the agents' channels from Kafka. Redis's offsets are the true ones.

One lane follows the shards that are furthest on. A shard that has been down, has lost writes or was
emptied is brought up to it by a second lane, so that the others never wait.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from streamrec.errors import StoreUnavailable
from streamrec.events.facts import FACTS, READ_TOPICS
from streamrec.pipeline.expire import make_room, most_pending
from streamrec.pipeline.ingest import Rewound
from streamrec.store import Store, progress
from streamrec.store.server.connection import Unreachable
from streamrec.store.shards.shard import Shard, Standing
from streamrec.streaming.audit import Audit, offset_name
from streamrec.streaming.batches import Submit
from streamrec.streaming.broker.assignors import assignors
from streamrec.streaming.broker.connection import METADATA_AGE_MS, client_options, close
from streamrec.streaming.broker.topics import ensure_topics
from streamrec.streaming.facts import Facts
from streamrec.streaming.lane import Lane
from streamrec.streaming.producer import start_producer

_OPENING_TRIES = 10
_LOOK_SECONDS = 0.1
_NEAR_MESSAGES = 10_000

Progress = dict[Shard, Standing]

logger = logging.getLogger(__name__)


class KafkaSource(ConsumerRebalanceListener):  # type: ignore[misc]
    """One member of the workers' consumer group."""

    def __init__(
        self,
        store: Store,
        consumers: list[AIOKafkaConsumer],
        producer: AIOKafkaProducer,
        audit: Audit,
    ) -> None:
        self.producer, self.audit, self.lag = producer, audit, 0
        topics = {store.settings.topic(name): name for name in READ_TOPICS}
        self._lanes = [Lane(consumer, topics, len(store.shards)) for consumer in consumers]
        self.lane = self._lanes[0]
        self._store, self._topics, self._is_rebalancing = store, topics, True
        self._posts_due: tuple[dict[TopicPartition, int], Progress] | None = None
        """The ends of the posts topic a moment ago, and the shards just before that."""
        self._overfull, self._noticed = set[Shard](), set[Shard]()
        self.lane.consumer.subscribe(list(topics), listener=self)

    @property
    def keeps_house(self) -> bool:
        """Whether this is the one worker of its store that looks after the topics."""
        partition = TopicPartition(self._store.settings.topic(FACTS), 0)
        return partition in self.lane.consumer.assignment()

    @property
    def problem(self) -> str | None:
        """Why some shards take no events, although they answer."""
        failures = self.lane.refusals.items() if len(self._lanes) > 1 else ()
        named = [f"{s}: {e}" for s, e in failures if not isinstance(e, Rewound | Unreachable)]
        return "; ".join(named) or None

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """A batch in flight may finish or fail: the store's offsets fence it either way."""
        self._is_rebalancing = True
        self._seek_again()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._is_rebalancing = False
        self._seek_again()

    async def run(self, submit: Submit, alive: Callable[[], None]) -> None:
        """Apply the log until cancelled."""
        await self.lane.run(self._seek, submit, alive)

    async def catch_up(self, submit: Submit) -> None:
        """Feed the shards that `run` has left behind, until cancelled."""
        await self._lanes[1].run(self._seek_behind, submit, lambda: None)

    async def measure(self) -> None:
        """Update the lag, and commit the store's offsets to Kafka for the usual lag tools."""
        store = self._store
        if await self.audit.find_new_topics():
            self._seek_again()
        for shard in await asyncio.to_thread(progress.finish_rebuild, store):
            logger.info("%s has been rebuilt from Kafka", shard)
        before, ends = await self._progress(), await self.audit.ends()
        shards = await self._progress()
        lowest = {p: min(_offset(standing, p) for standing in shards.values()) for p in ends}
        self.lag = sum(max(end - lowest[partition], 0) for partition, end in ends.items())
        await self._limit_pending(before, ends, shards)
        for lane in self._lanes:
            self._hold_back(lane, shards)
        if self.lane.left_behind != self._noticed and len(self._lanes) > 1:
            self._lanes[1].must_seek = True
        mine = {p: lowest.get(p, 0) for p in self.lane.consumer.assignment()}
        # A commit during a rebalance fails once that has ended, and so starts the next, for ever.
        if mine and not self._is_rebalancing:
            with suppress(KafkaError):  # the next commit will do
                await self.lane.consumer.commit(mine)

    async def _limit_pending(
        self, before: Progress, ends: dict[TopicPartition, int], shards: Progress
    ) -> None:
        """A vote gives way only once the posts sent before it are in. Until then, votes wait."""
        now_due = {p: end for p, end in ends.items() if self._topics[p.topic] == "posts"}, before
        overfull = {
            s for s in shards if shards[s].count("pending_votes") > most_pending(self._store)
        }
        for post_ends, then in filter(None, (now_due, self._posts_due)):
            for shard in overfull & then.keys():
                if all(_offset(shards[shard], p) >= end for p, end in post_ends.items()):
                    arrived_by = str(then[shard].count("arrival"))
                    await asyncio.to_thread(make_room, self._store, shard, 0, arrived_by)
                    overfull.remove(shard)
        self._overfull, self._posts_due = overfull, now_due

    def _hold_back(self, lane: Lane, shards: Progress) -> None:
        fed = shards.keys() & lane.shards if lane.shards else shards.keys() - lane.refusals.keys()
        if fed and all(shards[shard].meta.get("awaits") == FACTS for shard in fed):
            lane.held_back = set(READ_TOPICS) - {FACTS}
        else:
            lane.held_back = {"votes", "interactions"} if fed & self._overfull else set()

    async def _seek(self) -> None:
        await self.audit.reconcile(accept_gaps=False)
        shards = await self._progress()
        first = max(shards.values(), key=lambda s: ("awaits" not in s.meta, self._applied(s)))
        self.lane.seek(first.offsets)
        self.lane.forgive({s for s in shards if self._applied(shards[s]) >= self._applied(first)})
        self._hold_back(self.lane, shards)

    async def _seek_behind(self) -> None:
        """Wait for shards that are behind. Those that lack least go first."""
        lane = self._lanes[1]
        lane.consumer.assign([])
        while True:
            self._noticed = self.lane.left_behind
            if self._noticed and self._noticed & (await self._progress()).keys():
                await self.audit.reconcile(accept_gaps=False)
                shards = await self._progress()
                if behind := {s: self._applied(shards[s]) for s in self._noticed & shards.keys()}:
                    break
            await asyncio.sleep(1 if self._noticed else _LOOK_SECONDS)
        least_lack = max(map(self._applied, shards.values())) - max(behind.values())
        near = max(behind.values()) - least_lack - _NEAR_MESSAGES
        lane.shards = [shard for shard, applied in behind.items() if applied >= near]
        partitions = list(self.lane.consumer.assignment())
        lane.consumer.assign(partitions)
        lane.seek(
            {offset_name(p): min(_offset(shards[s], p) for s in lane.shards) for p in partitions}
        )
        self._hold_back(lane, shards)

    def _seek_again(self) -> None:
        for lane in self._lanes:
            lane.must_seek = True

    def _applied(self, standing: Standing) -> int:
        return sum(_offset(standing, partition) for partition in self.lane.consumer.assignment())

    async def _progress(self) -> Progress:
        if shards := await asyncio.to_thread(progress.read_progress, self._store):
            return shards
        raise StoreUnavailable("no shard that answers can go on from what Kafka holds")


def _offset(standing: Standing, partition: TopicPartition) -> int:
    return standing.offsets.get(offset_name(partition), 0)


@asynccontextmanager
async def open_source(store: Store, *, accept_gaps: bool) -> AsyncIterator[KafkaSource]:
    """Check the topics and the log, then join the group."""
    settings = store.settings
    await ensure_topics(settings, store.windows)
    options = client_options(settings) | {
        "enable_auto_commit": False,
        "metadata_max_age_ms": METADATA_AGE_MS,
    }
    fetching = options | {
        "isolation_level": "read_committed",
        "auto_offset_reset": "none",
        "fetch_max_bytes": 20_000_000,
        "fetch_max_wait_ms": 200,
        "max_partition_fetch_bytes": 3_000_000,
    }

    async with AsyncExitStack() as closing:
        producer = await start_producer(settings)
        closing.push_async_callback(close, producer)
        probe = AIOKafkaConsumer(**options)
        closing.push_async_callback(close, probe)
        await probe.start()
        audit = Audit(store, probe, producer, Facts(store, producer))
        for tries_left in reversed(range(_OPENING_TRIES)):
            try:  # the topics may be moments old, and so may the store's secret
                await audit.reconcile(accept_gaps=accept_gaps)
                break
            except StoreUnavailable, KafkaError:
                if not tries_left:
                    raise
                await asyncio.sleep(0.3)
        member = AIOKafkaConsumer(
            **fetching,
            group_id=settings.topic("workers"),
            partition_assignment_strategy=assignors(lambda: store.identity["site"]),
            session_timeout_ms=max(round(settings.lease_seconds * 1_000), 6_000),
            heartbeat_interval_ms=1_000,
        )
        consumers = [member, AIOKafkaConsumer(**fetching)] if len(store.shards) > 1 else [member]
        for consumer in consumers:
            closing.push_async_callback(close, consumer)
        source = KafkaSource(store, consumers, producer, audit)
        for consumer in consumers:
            await consumer.start()
        yield source
