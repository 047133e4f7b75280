"""Watching Kafka over a connection of its own, with short timeouts, and with no need of a worker.

The clients that do the work retry in silence for over half a minute.
"""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import suppress

from aiokafka.client import AIOKafkaClient
from aiokafka.errors import KafkaError, LeaderNotAvailableError, for_code
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest

from streamrec.errors import StreamrecError
from streamrec.events.facts import READ_TOPICS
from streamrec.monitoring.beats import own_name
from streamrec.monitoring.log import LogView, share_view
from streamrec.settings import Settings
from streamrec.store import Store
from streamrec.streaming.broker.connection import client_options

_ANSWER_SECONDS, _CONNECT_SECONDS, _REST_SECONDS = 1.5, 4, 1
_CONSUMER, _UNCOMMITTED, _LATEST = -1, 0, -1

logger = logging.getLogger(__name__)


class _Watch:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._options = settings, client_options(settings)
        self._client: AIOKafkaClient | None = None
        self._ends: dict[str, int] | None = None
        self._ends_at = 0.0

    async def look(self) -> LogView:
        """Only a new connection's failure counts, as brokers come and go."""
        while True:
            is_new = self._client is None
            try:
                async with asyncio.timeout(_CONNECT_SECONDS if is_new else _ANSWER_SECONDS):
                    self._ends = await self._read_ends()
                self._ends_at = time.time()
                return LogView(self._ends_at, self._ends, None, self._ends_at)
            except Exception as error:  # watching must never stop the process that it serves
                await self.close()
                if is_new:
                    why = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
                    problem = f"Kafka at {self._settings.kafka} is not answering ({why})"
                    return LogView(time.time(), self._ends, problem, self._ends_at)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(KafkaError, OSError):
                await asyncio.wait_for(client.close(), 0.2)

    async def _read_ends(self) -> dict[str, int]:
        """It creates no topic, and leaves out those that are missing or that it may not see."""
        if not (client := self._client):
            client = self._client = AIOKafkaClient(**self._options)
            await client.bootstrap()
        asking = MetadataRequest(list(map(self._settings.topic, READ_TOPICS)), False)
        metadata = await client.send(client.get_random_node(), asking)
        led = defaultdict[int, list[tuple[str, list[tuple[int, int]]]]](list)
        for _, topic, _, partitions in metadata.topics:
            by_leader = defaultdict[int, list[tuple[int, int]]](list)
            for _, number, leader, *_ in partitions:
                by_leader[leader].append((number, _LATEST))
            for leader, own in by_leader.items():
                led[leader].append((topic, own))
        if any(leader < 0 for leader in led):
            raise LeaderNotAvailableError
        ends, known = dict[str, int](), self._ends or {}
        for leader, topics in led.items():
            answer = await client.send(leader, OffsetRequest(_CONSUMER, _UNCOMMITTED, topics))
            for topic, partitions in answer.topics:
                for number, code, _, end in partitions:
                    if code and not for_code(code).retriable:  # a leader may have just moved
                        raise for_code(code)(topic)
                    name = f"{topic}:{number}"
                    ends[name] = known.get(name, 0) if code else end
        return ends


async def look_once(settings: Settings) -> LogView:
    """For a command."""
    watch = _Watch(settings)
    try:
        return await watch.look()
    finally:
        await watch.close()


async def keep_watching(store: Store) -> None:
    """Share a view of Kafka each second, until cancelled."""
    watch, problem = _Watch(store.settings), None
    try:
        while True:
            view = await watch.look()
            if bool(view.problem) != bool(problem):
                logger.warning("%s", view.problem or "Kafka answers again")
            problem = view.problem
            with suppress(StreamrecError):  # Redis's faults show by themselves
                await asyncio.to_thread(share_view, store, own_name(), view)
            await asyncio.sleep(_REST_SECONDS)
    finally:
        await watch.close()
