"""One consumer's fetches, handed to the agents in rounds that begin at a shard's offsets."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError

from streamrec.errors import LogError, StoreUnavailable
from streamrec.pipeline.ingest import Behind, Place, Refusals, Rewound
from streamrec.store.shards.shard import Shard
from streamrec.streaming.audit import MissingRecords, offset_name
from streamrec.streaming.batches import Batch, Submit

_FETCH_MESSAGES = 160_000  # the more, the fewer times Redis touches each post and user
_FIRST_FETCH_MESSAGES = 10_000  # of a backlog: Redis idles while these are decoded
_BEHIND_MESSAGES = 2_000
_ROUND_SECONDS = (0.015, 0.06)  # a trickle of votes shares the fixed cost of a round

logger = logging.getLogger(__name__)


class Lane:
    """It feeds every shard that its batches go on from, or only those in `shards`."""

    def __init__(
        self, consumer: AIOKafkaConsumer, topics: dict[str, str], shard_count: int
    ) -> None:
        self.consumer, self.must_seek = consumer, True
        self.shards: Collection[Shard] | None = None
        self.held_back = set[str]()
        """The topics that must wait."""
        self.lease_seconds = 0.0
        """How long the last lease of feeds took. Votes need not be applied more often."""
        self._topics, self._shard_count, self._in_flight = topics, shard_count, 0
        self._reached: dict[TopicPartition, int] = {}
        self._refusals: dict[str, Refusals] = {}

    @property
    def is_behind(self) -> bool:
        """Whether a backlog is being applied."""
        return self._in_flight >= _BEHIND_MESSAGES

    @property
    def refusals(self) -> Refusals:
        """The shards that did not take a topic's last batch, and why."""
        return {shard: why for each in self._refusals.values() for shard, why in each.items()}

    @property
    def left_behind(self) -> set[Shard]:
        """Those that lacked what came before it."""
        refusals = (item for each in self._refusals.values() for item in each.items())
        return {shard for shard, why in refusals if isinstance(why, Behind)}

    def forgive(self, shards: set[Shard]) -> None:
        """These are no longer behind, as the lane has gone back to them."""
        topics = {self._topics[partition.topic] for partition in self._reached}
        self._refusals = {
            topic: {
                s: why for s, why in each.items() if not (s in shards and isinstance(why, Rewound))
            }
            for topic, each in self._refusals.items()
            if topic in topics
        }

    def seek(self, offsets: dict[str, int]) -> None:
        """Go on from these offsets."""
        self.must_seek = False
        self._reached = {p: offsets.get(offset_name(p), 0) for p in self.consumer.assignment()}
        for partition, offset in self._reached.items():
            self.consumer.seek(partition, offset)

    async def run(
        self, start: Callable[[], Awaitable[None]], submit: Submit, alive: Callable[[], None]
    ) -> None:
        """Apply the log until cancelled. `start` seeks, at first and after any passing failure."""
        while True:
            try:
                await start()
                await self._pump(submit, alive)
            except MissingRecords:
                raise
            except (NoOffsetForPartitionError, Rewound) as error:
                logger.debug("seeking to the store's offsets: %s", error)
            except (StoreUnavailable, LogError, KafkaError) as error:
                logger.warning("%s; trying again from the store's offsets", error or repr(error))
                await asyncio.sleep(0.5)

    async def _pump(self, submit: Submit, alive: Callable[[], None]) -> None:
        """Fetch the next round while the last is applied. Return when a seek is needed."""
        rounds = deque[asyncio.Future[Any]]()
        checked_at = time.monotonic()
        try:
            while not self.must_seek:
                started = time.monotonic()
                fetched, round_seconds = await self._fetch()
                while rounds and (len(rounds) > 1 or rounds[0].done()):
                    await _settled(rounds[0])
                    rounds.popleft()
                    alive()
                if self.must_seek:
                    return
                if started > checked_at + 1:
                    checked_at = started
                    for partition in self._reached.keys() - fetched.keys():
                        if self._topics[partition.topic] not in self.held_back:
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
        consumer, (shortest, longest) = self.consumer, _ROUND_SECONDS
        consumer.resume(*consumer.paused())
        consumer.pause(
            *(p for p in consumer.assignment() if self._topics[p.topic] in self.held_back)
        )
        most = min(_FIRST_FETCH_MESSAGES + 2 * self._in_flight, _FETCH_MESSAGES)
        fetched = await consumer.getmany(timeout_ms=200, max_records=most)
        if self.is_behind or not 0 < sum(map(len, fetched.values())) < _BEHIND_MESSAGES:
            return fetched, 0
        consumer.pause(*consumer.assignment())  # what it fetched ahead would be a round old
        return fetched, min(max(self.lease_seconds, shortest), longest)

    async def _apply(self, submit: Submit, batch: Batch) -> None:
        count = len(batch.messages)
        try:
            refusals = self._refusals[batch.topic] = await submit(batch)
        finally:
            self._in_flight -= count
        if len(refusals) == (len(self.shards) if self.shards else self._shard_count):
            raise min(refusals.values(), key=lambda why: isinstance(why, Rewound))

    async def _batches(self, fetched: dict[TopicPartition, list[Any]]) -> list[Batch]:
        """An idle partition's empty batch notices a rewind, and steps over transaction markers."""
        messages: dict[str, list[Any]] = {}
        offsets: dict[str, dict[str, tuple[int, int]]] = {}
        for partition, records in fetched.items():
            if self.must_seek:
                break
            reached = records[-1].offset + 1 if records else await self.consumer.position(partition)
            topic = self._topics[partition.topic]
            messages.setdefault(topic, []).extend(records)
            offsets.setdefault(topic, {})[offset_name(partition)] = (
                self._reached[partition],
                reached,
            )
            self._reached[partition] = reached
        if self.must_seek:
            return []
        return [Batch(t, messages[t], Place(t, offsets[t], self.shards)) for t in messages]


async def _settled(applying: asyncio.Future[Any]) -> None:
    for result in await asyncio.shield(applying):
        if isinstance(result, BaseException):
            raise result
