"""Reading a topic once, from its start to its end."""

from collections.abc import AsyncGenerator
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from streamrec.settings import Settings
from streamrec.streaming.broker.connection import client_options, close


async def scan(
    settings: Settings, partitions: list[TopicPartition]
) -> AsyncGenerator[tuple[TopicPartition, list[Any], int]]:
    """Committed records, a fetch at a time, each with its partition and the offset after it."""
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    consumer = AIOKafkaConsumer(**client_options(settings), **options, fetch_max_wait_ms=50)
    try:
        await consumer.start()
        consumer.assign(partitions)
        for partition, end in sorted((await consumer.end_offsets(partitions)).items()):
            reached = None
            while reached is None or reached < end:
                fetched = await consumer.getmany(
                    partition, timeout_ms=100 * bool(end), max_records=5_000
                )
                reached = await consumer.position(partition)
                yield partition, fetched.get(partition, []), reached
    finally:
        await close(consumer)
