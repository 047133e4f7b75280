"""The demo: a site's past replayed through the real agents, then its present, live."""

import asyncio
import sys
import time
import webbrowser
from asyncio.subprocess import DEVNULL
from collections import Counter
from itertools import count

import msgspec
from tqdm import tqdm

from streamrec.cli.experiment import report_text
from streamrec.cli.terminal import feed_text, printable
from streamrec.evaluation.experiments.report import report
from streamrec.events.kinds import DAY_SECONDS, KINDS_BY_TOPIC, Action, Event, Shown
from streamrec.monitoring.metrics import new_registry
from streamrec.pipeline import experiments
from streamrec.pipeline.jobs import Pipeline
from streamrec.pipeline.pages import feed_page
from streamrec.sources.importing.shift import latest_time, shift
from streamrec.sources.simulated import SimulatedSite
from streamrec.store import Store
from streamrec.streaming.batches import Batch, LocalMessage
from streamrec.streaming.inlet import open_inlet
from streamrec.streaming.worker import Worker

_SIMULATED_DAYS = 3
_BATCH = 2_000
_POSTS_FIRST = sorted(KINDS_BY_TOPIC, key=lambda topic: topic != "posts")


class Demo:
    """Files' times are moved so that they end now. The clock follows the replay."""

    def __init__(self, events: list[Event] | None, seed: int, *, experiments: bool) -> None:
        now, self._experiments = time.time(), experiments
        self._site = SimulatedSite(seed) if events is None else None
        if self._site:
            events = list(self._site.history(now - _SIMULATED_DAYS * DAY_SECONDS, now))
        self._events = _ending_at(now, events or [])
        self._replayed_to: float | None = None
        recent = (event.user_id for event in self._events[-5_000:] if isinstance(event, Action))
        self._users = [user for user, _ in Counter(recent).most_common(3)] or ["a new user"]

    def clock(self) -> float:
        """The time on the site."""
        return self._replayed_to or time.time()

    async def run(self, store: Store, port: int | None, opens_page: bool) -> None:
        """Replay, and print feeds. With a port, go on to serve the page."""
        self._pipeline, registry = Pipeline(store), new_registry(store)
        self._worker = Worker(self._pipeline, registry)
        async with self._worker.running():
            await self._replay()
            for user in self._users:
                await self._show(user, 10)
            if self._experiments:
                await self._begin_experiment(store)
            if port is None:
                return
            from streamrec.web.app import listen, serve
            from streamrec.web.backend import Backend

            listener = listen("127.0.0.1", port, None)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            print(f"\nThe page is at {address}. Ctrl-C stops the demo.", flush=True)
            if opens_page:
                asyncio.get_running_loop().run_in_executor(None, webbrowser.open, address)
            notice = "Simulated site: it shows the product, not its quality" if self._site else None
            with open_inlet(store.settings, store) as inlet:
                backend = Backend(self._pipeline, inlet, registry, self._worker.health, notice)
                await asyncio.gather(serve(backend, listener, None), self._live(), _evaluate(store))

    async def _replay(self) -> None:
        events, label = self._events, "Replaying a simulated site" if self._site else "Replaying"
        self._worker.is_behind = True
        with tqdm(total=len(events), desc=label, unit=" events", mininterval=0.5) as progress:
            for start in range(0, len(events), _BATCH):
                batch = events[start : start + _BATCH]
                self._replayed_to = latest_time(batch[-1])
                await self._submit(batch)
                progress.update(len(batch))
        self._replayed_to, self._worker.is_behind = None, False
        await asyncio.to_thread(self._pipeline.settle)

    async def _live(self) -> None:
        """Keep the simulated site going, and show one user's feed whenever it has changed."""
        shown = None
        for second in count():
            await asyncio.sleep(1)
            if self._site:
                await self._submit([self._site.event(time.time())])
            if self._site and self._experiments:
                await self._visit(self._site.users[second % len(self._site.users)])
            if second % 10 == 9:
                shown = await self._show(self._users[0], 3, unless=shown)

    async def _begin_experiment(self, store: Store) -> None:
        """Every simulated user reads two pages at once, so that there is something to see."""
        assert self._site
        if not (running := store.plan.experiment):  # a folder may have one from an earlier run
            arms, name = experiments.read_arms("blend,hot"), f"simulated-{int(time.time())}"
            running = experiments.start(store, name, arms, 1, interleaves=True)
        for user in 2 * self._site.users:
            await self._visit(user)
        print(f"\n{report_text(await asyncio.to_thread(report, store, running))}", flush=True)

    async def _visit(self, user: str) -> None:
        assert self._site
        feed, _ = await asyncio.to_thread(self._pipeline.feed, user, 10)
        ids, now = [item.post_id for item in feed], time.time()
        await self._submit(
            [Shown(user, ids, now, feed.receipt), *self._site.votes_on(user, ids, now)]
        )

    async def _submit(self, events: list[Event]) -> None:
        for topic in _POSTS_FIRST:
            messages = [
                LocalMessage(msgspec.json.encode(event), time.time() * 1_000)
                for event in events
                if isinstance(event, KINDS_BY_TOPIC[topic])
            ]
            await self._worker.submit(Batch(topic, messages))

    async def _show(self, user: str, limit: int, unless: list[str] | None = None) -> list[str]:
        page = await asyncio.to_thread(feed_page, self._pipeline, user, limit)
        if (ids := [item.post_id for item in page.items]) != unless:
            print(f"\nFeed of {printable(user)}\n{feed_text(page.items)}", flush=True)
        return ids


async def _evaluate(store: Store) -> None:
    """Run the evaluation job now and then, in its own process as an operator would."""
    command = [sys.executable, "-m", "streamrec", "evaluate", "--publish", "--redis-url", store.url]
    command += [f"--prefix={store.settings.prefix}", "--kafka="]
    command += ["--redis-sentinels=", "--redis-password="]
    while True:
        started = time.monotonic()
        job = await asyncio.create_subprocess_exec(*command, stdout=DEVNULL, stderr=DEVNULL)
        try:
            await job.wait()
        finally:
            if job.returncode is None:
                job.kill()
        await asyncio.sleep(max(60, 10 * (time.monotonic() - started)))


def _ending_at(now: float, events: list[Event]) -> list[Event]:
    """The events in time order, moved so that the last is now. Untimed actions come last."""
    offset = now - max(map(latest_time, events))
    return sorted((shift(event, offset) for event in events), key=lambda e: latest_time(e) or now)
