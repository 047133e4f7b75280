"""Kafka compacts only segments that a later record has closed, so an idle partition needs one."""

import time

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streamrec.settings import Settings
from streamrec.streaming.broker.topics import COMPACTED, open_admin, read_config


async def roll_idle_partitions(
    settings: Settings, probe: AIOKafkaConsumer, producer: AIOKafkaProducer
) -> None:
    """Write a tombstone for the empty key wherever nothing has come for a segment's time."""
    async with open_admin(settings) as admin:
        configs = {
            topic: await read_config(admin, topic) for topic in map(settings.topic, COMPACTED)
        }
    for topic, config in configs.items():
        segment_ms = min(
            int(config[name].value) for name in ("segment.ms", "max.compaction.lag.ms")
        )
        since_ms = max(round(time.time() * 1_000) - segment_ms, 0)
        partitions = [TopicPartition(topic, n) for n in await producer.partitions_for(topic)]
        ends = await probe.end_offsets(partitions)
        latest = await probe.offsets_for_times(dict.fromkeys(partitions, since_ms))
        for partition in partitions:
            if ends[partition] and latest[partition] is None:
                await producer.send_and_wait(topic, None, b"", partition.partition)
