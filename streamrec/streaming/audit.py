"""Comparing the store's offsets with what Kafka still holds."""

import asyncio
import logging
import time

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streamrec.errors import LogError, StoreUnavailable
from streamrec.events.facts import FACTS, READ_TOPICS
from streamrec.store import Store, progress
from streamrec.store.notices import notes
from streamrec.store.shards.shard import Shard, Standing
from streamrec.streaming.broker.topic_ids import read_topic_ids
from streamrec.streaming.facts import COPIED_NOTE, Facts

_GAP = (
    "Kafka no longer holds records that Redis needs ({}). Restore Redis from a backup, or start a "
    "worker once with --accept-gaps to serve what is left."
)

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

    def __init__(
        self, store: Store, probe: AIOKafkaConsumer, producer: AIOKafkaProducer, facts: Facts
    ) -> None:
        self._store, self.probe, self._producer, self.facts = store, probe, producer, facts
        self._secret_of: str | None = None
        self._topic_ids: dict[str, str] = {}

    async def ends(self, *topics: str) -> dict[TopicPartition, int]:
        """The end offsets of these topics, or of those that workers consume."""
        names = map(self._store.settings.topic, topics or READ_TOPICS)
        partitions = [
            TopicPartition(name, number)
            for name in names
            for number in await self._producer.partitions_for(name)
        ]
        return dict(await self.probe.end_offsets(partitions))

    async def find_new_topics(self) -> bool:
        """Whether an input topic was deleted and made again. If so, it is read from its start."""
        store, found = self._store, False
        names = list(map(store.settings.topic, READ_TOPICS))
        for topic, topic_id in (await read_topic_ids(self._producer.client, names)).items():
            if await asyncio.to_thread(progress.adopt_topic, store, topic, topic_id):
                logger.warning(
                    "the topic %s was made anew, and is read from its start. Redis keeps what the "
                    "old one held, but a rebuild would not: back Redis up.",
                    topic,
                )
            found |= self._topic_ids.setdefault(topic, topic_id) != topic_id
            self._topic_ids[topic] = topic_id
        if self._secret_of != (facts_id := self._topic_ids.get(store.settings.topic(FACTS), "")):
            await self.facts.find_secret()
            self._secret_of = facts_id
        return found

    async def reconcile(self, *, accept_gaps: bool) -> None:
        """Check that the log continues each shard, and begin a rebuild of any that was lost.

        One that it does not continue is not served from. If that is all of them, it is fatal.
        """
        store = self._store
        await asyncio.to_thread(store.prepare)
        await self.find_new_topics()
        starts = await self.probe.beginning_offsets(list(await self.ends()))
        shards = await asyncio.to_thread(store.shards.each, Shard.look)
        ends, reasons = await self.ends(), {}
        for shard, standing in list(shards.items()):
            skips, gaps = await self._compare(standing, starts, ends)
            try:
                if gaps and not accept_gaps:
                    reasons[shard] = _GAP.format("; ".join(gaps[:3]))
                    await asyncio.to_thread(progress.mark_incomplete, shard, reasons[shard])
                    if shard.has_peers and "gaps" not in standing.meta:
                        logger.error("%s: %s", shard, reasons[shard])
                elif skips:
                    await asyncio.to_thread(progress.skip_to, shard, skips)
                    if gaps:
                        logger.warning("going on without lost records: %s", "; ".join(gaps))
            except StoreUnavailable:
                del shards[shard]
                if not shards:
                    raise
        if len(reasons) == len(store.shards):
            raise MissingRecords(reasons[store.shards[0]])
        await self._join({s: shards[s] for s in shards if s not in reasons}, ends)

    async def _join(self, shards: dict[Shard, Standing], ends: dict[TopicPartition, int]) -> None:
        """A store that has hashed nothing yet takes the secret of the facts."""
        store = self._store
        if all(
            "kafka" in s.meta and s.unavailable in ("", progress.REBUILDING)
            for s in shards.values()
        ):
            return
        has_served = (
            any((await self.ends("recommendations")).values()) or await self.facts.are_any()
        )
        targets = {offset_name(p): end for p, end in ends.items() if end and has_served}
        oldest = min(shards.values(), key=lambda s: (s.is_blank, s.meta.get("awaits") == "worker"))
        secret = oldest.meta.get("secret", store.hashed.secret)
        if oldest.is_blank and (
            len(shards) == len(store.shards) or oldest.meta.get("awaits") == "worker"
        ):
            secret = self.facts.hashed.secret
            await asyncio.to_thread(notes.note, store, COPIED_NOTE, "yes")
        await asyncio.to_thread(
            store.shards.attempt, lambda s: progress.join_log(s, targets, secret), shards
        )
        await asyncio.to_thread(store.prepare)

    async def _compare(
        self, shard: Standing, starts: dict[TopicPartition, int], ends: dict[TopicPartition, int]
    ) -> tuple[dict[str, int], list[str]]:
        """The offsets that a shard must skip to, and where it would lose something by that."""
        skips, gaps, copied = {}, [], None
        for partition, start in starts.items():
            name = offset_name(partition)
            if start <= (needed := shard.offsets.get(name, 0)) <= ends[partition]:
                continue
            skips[name], is_harmless = start, needed < start
            if is_harmless and partition.topic == self._store.settings.topic("users"):
                # An erasure's fact cannot find the votes that a shard has already.
                if shard.is_blank and copied is None:
                    copied = await self.facts.copied()
                is_harmless = start <= (copied or {}).get(name, 0)
            elif is_harmless:
                is_harmless = await self._begins_before_history(partition)
            if not is_harmless:
                gaps.append(f"{name} holds {start} to {ends[partition]}, Redis needs {needed}")
        return skips, gaps

    async def _begins_before_history(self, partition: TopicPartition) -> bool:
        """Whether all that was deleted from a partition had left the history window anyway."""
        first = (await self.probe.offsets_for_times({partition: 0}))[partition]
        horizon = time.time() - self._store.windows.history_seconds
        return first is not None and bool(first.timestamp / 1_000 <= horizon)
