"""Keeping the facts topic: copying facts into it, and taking out those that no longer count."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing

from aiokafka import AIOKafkaProducer, TopicPartition

from streamrec.events.facts import (
    FACTS,
    LASTING_KINDS,
    Copied,
    Erasure,
    Fact,
    Secret,
    as_record,
    sealed,
)
from streamrec.events.kinds import Preferences, UserErased
from streamrec.events.serving import Serving
from streamrec.store import Store, progress, serving
from streamrec.store.base import KeyedHash
from streamrec.store.notices import notes
from streamrec.streaming.batches import Message, decode, read_facts
from streamrec.streaming.broker.scan import scan
from streamrec.streaming.broker.topics import is_kept_for_good, let_expire
from streamrec.streaming.producer import Record, publish

COPIED_NOTE = "facts copied"

_TOMBSTONES_AT_ONCE = 5_000

logger = logging.getLogger(__name__)


class Facts:
    """Facts are copied before their batch is applied, so Redis never has one that Kafka lacks."""

    hashed: KeyedHash
    """By the topic's secret, which is also that of every store that was built from it."""

    def __init__(self, store: Store, producer: AIOKafkaProducer) -> None:
        self._store, self._producer, self._topic = store, producer, store.settings.topic(FACTS)
        self._has_copied = self._is_upgraded = False
        self._decisions = set[Serving]()

    async def find_secret(self) -> None:
        """Learn the topic's secret. If it has none, it gets the store's."""
        while True:
            async with aclosing(self._scan()) as facts:
                async for fact in facts:
                    if isinstance(fact, Secret):
                        self.hashed = KeyedHash(fact.secret)
                        return
            key, value = as_record(Secret(self._store.hashed.secret))
            await self._producer.send_and_wait(self._topic, value, key, partition=0)

    async def are_any(self) -> bool:
        """Whether workers have copied anything, and so have had a store before."""
        async with aclosing(self._scan()) as facts:
            async for fact in facts:
                if not isinstance(fact, Secret):
                    return True
        return False

    async def copied(self) -> dict[str, int]:
        """For each `topic:partition`, the offset before which its facts are safe."""
        offsets = dict[str, int]()
        async for fact in self._scan():
            if isinstance(fact, Copied):
                offsets[fact.partition] = max(fact.offset, offsets.get(fact.partition, 0))
        return offsets

    def records(
        self, events: Iterable[object], reached: dict[str, int], writer: str
    ) -> list[Record]:
        """The facts among some events, and then how far those events reach."""
        facts: list[Fact] = []
        for event in events:
            if isinstance(event, UserErased):
                facts.append(Erasure(self.hashed(event.user_id), event.timestamp))
            elif isinstance(event, Preferences):
                preferences, names = sealed(event, self.hashed)
                facts += [*names, preferences]
            elif isinstance(event, LASTING_KINDS):
                facts.append(event)
        facts += [Copied(writer, partition, offset) for partition, offset in reached.items()]
        return [(self._topic, *as_record(fact)) for fact in facts]

    async def copy_decisions(self) -> None:
        """The operator's commands write only to Redis, so a rebuild depends on this."""
        records = {*(await asyncio.to_thread(serving.read_records, self._store)).values()}
        await publish(self._producer, self.records(records - self._decisions, {}, ""))
        self._decisions = records

    async def bury(self) -> bool:
        """Write tombstones for facts that are spent. Return whether more may be left."""
        shards = self._store.shards
        found = await asyncio.to_thread(
            shards.each, lambda shard: progress.read_spent(shard, _TOMBSTONES_AT_ONCE)
        )
        spent = {shard: up_to for shard, (keys, up_to) in found.items() if keys}
        await publish(
            self._producer, [(self._topic, k, None) for keys, _ in found.values() for k in keys]
        )
        await asyncio.to_thread(shards.attempt, lambda s: progress.forget_spent(s, spent[s]), spent)
        return any(len(keys) == _TOMBSTONES_AT_ONCE for keys, _ in found.values())

    async def upgrade(self) -> None:
        """0.1.0 kept `users` for good. Copy all its facts, and only then let it expire."""
        if self._is_upgraded:
            return
        store, settings = self._store, self._store.settings
        is_for_good = await is_kept_for_good(settings, "users")
        is_noted = await asyncio.to_thread(notes.recall, store, COPIED_NOTE)
        if not self._has_copied and (is_for_good or not is_noted):
            logger.info("copying the facts of %s to %s", settings.topic("users"), self._topic)
            await self._copy_all(settings.topic("users"))
            await asyncio.to_thread(notes.note, store, COPIED_NOTE, "yes")
            self._has_copied = True
        if is_for_good:
            await let_expire(settings, store.windows, "users")
            logger.info("%s now expires", settings.topic("users"))
        self._is_upgraded = True

    async def _copy_all(self, topic: str) -> None:
        def facts_of(messages: Sequence[Message], reached: dict[str, int]) -> list[Record]:
            return self.records(decode("users", messages, time.time()).events, reached, "upgrade")

        async with aclosing(scan(self._store.settings, await self._partitions(topic))) as fetches:
            async for partition, messages, offset in fetches:
                reached = {f"{topic}:{partition.partition}": offset} if offset else {}
                await publish(self._producer, await asyncio.to_thread(facts_of, messages, reached))

    async def _scan(self) -> AsyncGenerator[Fact]:
        partitions = await self._partitions(self._topic)
        async with aclosing(scan(self._store.settings, partitions)) as fetches:
            async for _, messages, _ in fetches:
                for _, fact in read_facts(messages):
                    yield fact

    async def _partitions(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, n) for n in await self._producer.partitions_for(topic)]
