"""A blocking client that validates events and puts them in the log."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any, Self

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import DefaultPartitioner

from streamrec.errors import LogError
from streamrec.events.kinds import KINDS_BY_TOPIC, Event, key_of
from streamrec.events.validation import Rejection, validate
from streamrec.settings import Settings
from streamrec.streaming.broker.connection import METADATA_AGE_MS, client_options
from streamrec.streaming.broker.topic_ids import read_topic_ids
from streamrec.streaming.broker.topics import offer_topics
from streamrec.streaming.loop_thread import LoopThread

Record = tuple[str, bytes | None, bytes | None]
"""A topic's full name, a key and a value."""

_MAX_REQUEST_BYTES = 4_000_000
_TIMEOUT_SECONDS = 30
_BULK_RECORDS, _PART_RECORDS = 1_000, 10_000


async def start_producer(settings: Settings) -> AIOKafkaProducer:
    """A producer whose records are acknowledged by every in-sync replica."""
    producer = AIOKafkaProducer(
        **client_options(settings),
        acks="all",
        metadata_max_age_ms=METADATA_AGE_MS,
        compression_type="zstd",  # aiokafka's lz4 runs at a level that is six times slower
        max_batch_size=500_000,
        max_request_size=_MAX_REQUEST_BYTES,
    )
    try:
        await producer.start()
    except KafkaError as error:
        await producer.stop()
        raise LogError(f"cannot reach Kafka at {settings.kafka}: {error!r}") from None
    return producer


async def publish(producer: AIOKafkaProducer, records: Iterable[Record]) -> None:
    """Return once Kafka has acknowledged every record."""
    try:
        async with asyncio.timeout(None) as deadline:
            receipts, remaining = list[asyncio.Future[Any]](), iter(records)
            while part := list(islice(remaining, _PART_RECORDS)):
                deadline.reschedule(asyncio.get_running_loop().time() + _TIMEOUT_SECONDS)
                if len(part) < _BULK_RECORDS:
                    receipts += [await producer.send(t, value, key) for t, key, value in part]
                else:
                    receipts += await _send_in_bulk(producer, part)
            for receipt in receipts:
                await receipt
    except (KafkaError, TimeoutError) as error:
        raise LogError(f"Kafka did not acknowledge the records: {error!r}") from None


async def _send_in_bulk(
    producer: AIOKafkaProducer, records: list[Record]
) -> list[asyncio.Future[Any]]:
    """The same as a `send` for each, at a fraction of the cost. It shares no batch with others."""
    numbers = {
        t: sorted(await producer.partitions_for(t)) for t in {topic for topic, *_ in records}
    }
    place = cache(lambda topic, key: (topic, DefaultPartitioner()(key, numbers[topic], None)))
    batches, now_ms = defaultdict[tuple[str, int], list[Any]](list), int(time.time() * 1_000)
    for topic, key, value in records:
        own = batches[place(topic, key)]
        while not (own and own[-1].append(key=key, value=value, timestamp=now_ms)):
            own.append(producer.create_batch())  # an empty one takes a record of any size
    return [
        await producer.send_batch(batch, topic, partition=number)
        for (topic, number), own in batches.items()
        for batch in own
    ]


class Producer:
    """Sends events to the right topics with the right keys. Safe to share between threads.

    It takes Kafka's bootstrap servers, and any other setting by name.
    """

    def __init__(self, kafka: str, **settings: Any) -> None:
        self._settings = Settings(kafka=kafka, **settings)
        self._topics = {
            kind: self._settings.topic(name)
            for name, kinds in KINDS_BY_TOPIC.items()
            for kind in kinds
        }
        self._loop = LoopThread()
        try:
            self._loop.wait(offer_topics(self._settings))
            self._producer = self._loop.wait(start_producer(self._settings))
        except BaseException:
            self._loop.end()
            raise

    def send(self, events: Iterable[Event | dict[str, Any]]) -> list[Rejection]:
        """Return once the valid events are in the log, with the reasons against the others."""
        valid, rejected = validate(events, time.time())
        self.write(valid)
        return rejected

    def write(self, events: Iterable[Event]) -> None:
        """Like `send`, for events that have been validated already."""
        self.write_records(map(self._record, events))

    def write_records(self, records: Iterable[Record]) -> None:
        """Publish raw records."""
        self._loop.wait(publish(self._producer, records))

    def log_identity(self) -> str:
        """What differs for another broker or prefix, and once the topics have been made again."""

        async def read(topics: list[str]) -> str:
            try:
                for topic in topics:
                    await self._producer.partitions_for(topic)
                ids = await read_topic_ids(self._producer.client, topics)
            except KafkaError as error:
                raise LogError(f"Kafka did not describe {', '.join(topics)}: {error!r}") from None
            return " ".join(ids.get(topic, topic) for topic in topics)

        identity: str = self._loop.wait(read(list(map(self._settings.topic, KINDS_BY_TOPIC))))
        return identity

    def close(self) -> None:
        """Disconnect. Everything sent has been acknowledged already."""
        if not self._loop.is_closed():
            self._loop.wait(self._producer.stop())
            self._loop.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _record(self, event: Event) -> Record:
        return self._topics[type(event)], key_of(event).encode(), msgspec.json.encode(event)
