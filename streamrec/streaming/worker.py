"""A worker: the pipeline's jobs as a Faust app's agents and timers, with or without a broker."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from threading import Event
from typing import Any

from prometheus_client import CollectorRegistry

from streamrec.errors import StoreError
from streamrec.events.facts import READ_TOPICS
from streamrec.events.mapped_rows import row_reader
from streamrec.monitoring.beats import own_name
from streamrec.monitoring.health import STALL_SECONDS, Health
from streamrec.monitoring.status import beat, sign_off
from streamrec.pipeline.ingest import Refusals, ingest, ingest_from_log
from streamrec.pipeline.jobs import Pipeline
from streamrec.pipeline.refresh import FEEDS_PER_LEASE, lease_size, refresh
from streamrec.pipeline.warm_up import warm_up
from streamrec.streaming.app import App
from streamrec.streaming.batches import Batch, dead_letter, decode, sourced
from streamrec.streaming.broker.compaction import roll_idle_partitions
from streamrec.streaming.producer import Record, publish
from streamrec.streaming.source import KafkaSource, open_source
from streamrec.streaming.watch import keep_watching

_REFRESHING, _REFRESH_PATIENCE_SECONDS = "refreshing feeds", 120
_REFRESHERS = 3  # one ranks while the others wait for Redis and Kafka
_IDLE_SECONDS = 0.05
_CATCHING_UP = "catching up"
_HOUSEKEEPING_SECONDS = 5

logger = logging.getLogger(__name__)


class Worker:
    """Decoding, Redis and NumPy run in threads, so that the loop keeps heartbeats on time."""

    def __init__(self, pipeline: Pipeline, registry: CollectorRegistry) -> None:
        self.health = Health(own_name(), registry)
        self.is_behind = False
        """Set this while submitting a backlog, and feeds and training give way to it."""
        self._pipeline, self._store = pipeline, pipeline.store
        pipeline.mirror.on_progress = self.health.note_loading
        pipeline.mirror.reclustered_at_once = 1_000
        self._source: KafkaSource | None = None
        mapping = self._store.settings.mapping
        self._read_row = row_reader(mapping) if mapping else None
        self._threads = ThreadPoolExecutor(16, "streamrec")
        self._own_threads = list[ThreadPoolExecutor]()
        """One for each job: malloc keeps a fit's memory for every thread that has run one."""
        self._last_commits: dict[str, Event] = {}
        self._lease_size, self._nudges, self._refreshers = FEEDS_PER_LEASE, 0, 0

    @asynccontextmanager
    async def running(self, *, accept_gaps: bool = False) -> AsyncIterator[None]:
        """Work for as long as the block lasts. A fatal error cancels the block and is raised."""
        self._loop = asyncio.get_running_loop()
        self._warmed = self._loop.run_in_executor(self._threads, warm_up)
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self._finish)
            if self._store.settings.kafka:
                opening = open_source(self._store, accept_gaps=accept_gaps)
                self._source = await closing.enter_async_context(opening)
            app = self._build_app()
            closing.push_async_callback(app.stop)
            await app.start()
            await self.health.attempt("heartbeat", self._beat, STALL_SECONDS)
            try:
                async with asyncio.TaskGroup() as group:
                    watching = group.create_task(app.watch())
                    yield
                    watching.cancel()
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    async def submit(self, batch: Batch) -> Refusals:
        """Hand a batch to its agent. Once it is applied, return the shards that did not take it."""
        await self._agents[_agent_of(batch)](batch)
        return await batch.done

    def _build_app(self) -> App:
        app, health = App(self._store.settings.prefix, self.health), self.health
        # An agent decodes one batch while Redis applies the last.
        self._agents = {n: app.add_agent(n, self._apply, 2) for n in (*READ_TOPICS, _CATCHING_UP)}
        self._refreshing = app.add_agent("feeds", self._refresh, _REFRESHERS)
        health.expect(_REFRESHING, _REFRESH_PATIENCE_SECONDS)
        app.add_timer("looking for due feeds", self._nudge, _IDLE_SECONDS, STALL_SECONDS)
        app.add_timer("heartbeat", self._beat, 1, STALL_SECONDS)
        for name, step, seconds, patience_seconds in self._pipeline.jobs(self._is_behind):
            self._own_threads.append(thread := ThreadPoolExecutor(1, name))
            app.add_timer(name, partial(self._once_warm, thread, step), seconds, patience_seconds)
        if source := self._source:
            health.expect("consuming")
            app.add_timer("measuring lag", source.measure, 1, STALL_SECONDS)
            app.add_task(partial(keep_watching, self._store))
            app.add_task(partial(source.run, self.submit, partial(health.expect, "consuming")))
            if len(self._store.shards) > 1:
                app.add_task(partial(source.catch_up, self.submit))
            facts, settings = source.audit.facts, self._store.settings
            roll = partial(roll_idle_partitions, settings, source.audit.probe, source.producer)
            for name, chore, seconds in (
                ("taking out spent facts", facts.bury, 1),
                ("copying the operator's decisions", facts.copy_decisions, 1),
                ("upgrading the users topic", facts.upgrade, 1),
                ("closing idle segments", roll, _HOUSEKEEPING_SECONDS),
            ):
                app.add_timer(name, partial(_if_keeping_house, source, chore), seconds, math.inf)
        return app

    async def _apply(self, batch: Batch) -> None:
        """The batch's sender decides between trying again and stopping."""
        previous = self._last_commits.get(_agent_of(batch))
        ended = self._last_commits[_agent_of(batch)] = Event()
        has_messages = bool(batch.messages)
        try:
            refusals = await self._in_thread(self._commit, batch, previous)
        except Exception as error:
            if not batch.done.done():
                batch.done.set_exception(error)
            return
        finally:
            ended.set()
        if not batch.done.done():
            batch.done.set_result(refusals)
        if has_messages:
            await self._nudge()

    def _commit(self, batch: Batch, previous: Event | None) -> Refusals:
        """The order of a commit: dead letters and facts first, then events, and the offsets."""
        store, place, topic = self._store, batch.place, self._store.settings.topic(batch.topic)
        is_own = not self._source or self._source.audit.facts.hashed.secret == store.hashed.secret
        now = store.clock.for_validating()
        events, rejected = decode(
            batch.topic, batch.messages, now, has_own_hashes=is_own, read_row=self._read_row
        )
        if rejected:
            logger.warning(
                "%s: %d rejected, the first: %s", topic, len(rejected), rejected[0][1].reason
            )
            self._publish("dead-letters", [(None, dead_letter(topic, *each)) for each in rejected])
        refused = [sourced(topic, *each) for each in rejected]
        sent_at = min([time.time(), *(message.timestamp / 1_000 for message in batch.messages[:1])])
        batch.messages = ()  # they take several times the room of their events
        await_turn = previous.wait if previous else lambda: None
        if not (place and self._source):
            await_turn()
            ingest(store, events, rejected=refused, sent_at=sent_at)
            return {}
        if batch.topic in ("users", "posts") or self._read_row:  # a table may be on any topic
            ends = place.offsets.items() if batch.topic == "users" else ()
            reached = {name: end for name, (start, end) in ends if end > start}
            self._write(self._source.audit.facts.records(events, reached, store.identity["site"]))
        if batch.topic == "votes" and not place.shards:
            self._pipeline.lateness_seconds = (time.time() - sent_at) * self._is_behind()
        return ingest_from_log(
            store, events, place, rejected=refused, sent_at=sent_at, await_turn=await_turn
        )

    async def _nudge(self, count: int = 1) -> None:
        """Have the feeds agent look for due feeds, unless it has been asked to already."""
        while self._nudges < count:
            self._nudges += 1
            await self._refreshing(None)

    async def _refresh(self, _: None) -> None:
        self._nudges, self._refreshers = self._nudges - 1, self._refreshers + 1
        try:
            size, step = self._lease_size, self._refresh_lease
            if count := await self.health.attempt(_REFRESHING, step, _REFRESH_PATIENCE_SECONDS):
                # After a small lease, the idle refreshers would only find nothing.
                await self._nudge(1 + (_REFRESHERS - self._refreshers) * (2 * count >= size))
        finally:
            self._refreshers -= 1

    async def _refresh_lease(self) -> int:
        """Refresh one lease of feeds, and return how many it had."""
        started, is_behind = time.monotonic(), self._is_behind()
        publishing = partial(self._publish, "recommendations")
        refreshing = partial(refresh, takes_aged=self._refreshers == 1 and not is_behind)
        users = await self._once_warm(
            self._threads, partial(refreshing, self._pipeline.mirror, self._lease_size, publishing)
        )
        delays = [max(time.time() - user.marked_at, 0) for user in users if user.marked_at]
        self.health.observe_delays(delays)
        seconds, lease_seconds = time.monotonic() - started, self._store.settings.lease_seconds
        if users:
            self._lease_size = lease_size(
                max(delays, default=0), len(users) / seconds, lease_seconds
            )
        if users and self._source:
            self._source.lane.lease_seconds = seconds
        pause_seconds = min(10 * _REFRESHERS * seconds, 5)  # a backlog outdates feeds
        resume_at = time.monotonic() + pause_seconds
        while users and is_behind and self._is_behind() and time.monotonic() < resume_at:
            await asyncio.sleep(_IDLE_SECONDS)
        return len(users)

    async def _beat(self) -> None:
        await self._in_thread(self._store.prepare)  # brings the read function back, among the rest
        self.health.problem = (
            self._source and self._source.problem
        ) or self._pipeline.reads.problem
        heartbeat = self.health.heartbeat(self._source.lag if self._source else 0)
        await self._in_thread(beat, self._store, heartbeat)

    async def _finish(self) -> None:
        with suppress(StoreError, TimeoutError):
            await asyncio.wait_for(self._in_thread(sign_off, self._store, self.health.name), 1)
        for threads in (self._threads, *self._own_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    def _is_behind(self) -> bool:
        return self._source.lane.is_behind if self._source else self.is_behind

    def _publish(self, topic: str, pairs: Sequence[tuple[bytes | None, bytes | None]]) -> None:
        name = self._store.settings.topic(topic)
        self._write([(name, *pair) for pair in pairs])

    def _write(self, records: list[Record]) -> None:
        """Called from a thread, which waits for the loop to have the records acknowledged."""
        if self._source and records:
            publishing = publish(self._source.producer, records)
            asyncio.run_coroutine_threadsafe(publishing, self._loop).result()

    async def _once_warm[Result](self, threads: Executor, step: Callable[[], Result]) -> Result:
        await asyncio.shield(self._warmed)
        return await self._loop.run_in_executor(threads, step)

    def _in_thread[Result](
        self, function: Callable[..., Result], *arguments: Any
    ) -> asyncio.Future[Result]:
        return self._loop.run_in_executor(self._threads, function, *arguments)


def _agent_of(batch: Batch) -> str:
    return _CATCHING_UP if batch.place and batch.place.shards else batch.topic


async def _if_keeping_house(source: KafkaSource, chore: Callable[[], Awaitable[Any]]) -> Any:
    return source.keeps_house and await chore()
