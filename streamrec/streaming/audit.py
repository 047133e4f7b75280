"""Comparing the store's offsets with what Kafka still holds."""

import asyncio
import logging
import time

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streamrec.errors import LogError
from streamrec.events.kinds import KINDS_BY_TOPIC
from streamrec.store import Store, progress
from streamrec.streaming.cluster.topic_ids import read_topic_ids

logger = logging.getLogger(__name__)


class MissingRecords(LogError):
    """Kafka no longer holds records that the store needs."""


def offset_name(partition: TopicPartition) -> str:
    """A partition's field in the store's offsets."""
    return f"{partition.topic}:{partition.partition}"


class Audit:
    """Reads the log's bounds through a consumer of its own, which never waits behind a fetch.

    It reads uncommitted records, or an open transaction would hide all that waits behind it.
    """

    def __init__(self, store: Store, probe: AIOKafkaConsumer, producer: AIOKafkaProducer) -> None:
        self._store, self._probe, self._producer = store, probe, producer
        self._topic_ids: dict[str, str] = {}

    async def ends(self, *topics: str) -> dict[TopicPartition, int]:
        """The end offsets of these topics, or of the input topics."""
        names = map(self._store.settings.topic, topics or KINDS_BY_TOPIC)
        partitions = [
            TopicPartition(name, number)
            for name in names
            for number in await self._producer.partitions_for(name)
        ]
        return dict(await self._probe.end_offsets(partitions))

    async def find_new_topics(self) -> bool:
        """Whether an input topic was deleted and made again. If so, it is read from its start."""
        store, found = self._store, False
        names = list(map(store.settings.topic, KINDS_BY_TOPIC))
        for topic, topic_id in (await read_topic_ids(self._producer.client, names)).items():
            if await asyncio.to_thread(progress.adopt_topic, store, topic, topic_id):
                logger.warning(
                    "the topic %s was made anew, and is read from its start. Redis keeps what the "
                    "old one held, but a rebuild would not: back Redis up.",
                    topic,
                )
            found |= self._topic_ids.setdefault(topic, topic_id) != topic_id
            self._topic_ids[topic] = topic_id
        return found

    async def reconcile(self, *, accept_gaps: bool) -> None:
        """Check that the log continues the store, and begin a rebuild if the store was lost."""
        store = self._store
        await self.find_new_topics()
        starts = await self._probe.beginning_offsets(list(await self.ends()))
        stored = await asyncio.to_thread(progress.read_offsets, store)
        ends = await self.ends()
        skips, gaps = {}, []
        for partition, start in starts.items():
            name = offset_name(partition)
            if not start <= (needed := stored.get(name, 0)) <= ends[partition]:
                skips[name] = start
                if needed > start or not await self._begins_before_history(partition):
                    gaps.append(f"{name} holds {start} to {ends[partition]}, Redis needs {needed}")
        if gaps and not accept_gaps:
            reason = f"Kafka no longer holds records that Redis needs ({'; '.join(gaps[:3])})"
            await asyncio.to_thread(progress.mark_incomplete, store, reason)
            raise MissingRecords(
                f"{reason}. Restore Redis from a backup, or start a worker once with --accept-gaps "
                "to serve what is left."
            )
        if gaps:
            logger.warning("going on without lost records: %s", "; ".join(gaps))
        if skips:
            await asyncio.to_thread(progress.skip_to, store, skips)
        has_served = any((await self.ends("recommendations")).values())
        targets = {offset_name(p): end for p, end in ends.items() if end and has_served}
        await asyncio.to_thread(progress.join_log, store, time.time(), targets)

    async def _begins_before_history(self, partition: TopicPartition) -> bool:
        """Whether all that was deleted from a partition had left the history window anyway."""
        if partition.topic == self._store.settings.topic("users"):
            return False
        first = (await self._probe.offsets_for_times({partition: 0}))[partition]
        horizon = time.time() - self._store.windows.history_seconds
        return first is not None and bool(first.timestamp / 1_000 <= horizon)
