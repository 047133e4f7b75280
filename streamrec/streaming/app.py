"""The Faust app. Its agents take whole batches from channels, and its timers run periodic jobs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

import faust
import mode

from streamrec.monitoring.health import Health

_LOGGER = logging.getLogger("faust")


class _AgentSensor(faust.Sensor):
    """Times each agent's work."""

    logger = _LOGGER

    def __init__(self, health: Health) -> None:
        super().__init__()
        self._health = health

    def on_stream_event_in(self, tp: Any, offset: int, stream: Any, event: Any) -> dict[str, float]:
        return {"began": time.monotonic()}

    def on_stream_event_out(
        self, tp: Any, offset: int, stream: Any, event: Any, state: Any = None
    ) -> None:
        if state:
            self._health.observe_agent(event.key, time.monotonic() - state["began"])


class App(faust.App):
    """It is the same with and without a broker, as Faust's own consumer is never started.

    That consumer acknowledges an event whose agent raised, and is several times slower than passing
    whole fetches.
    """

    logger = _LOGGER

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False

    def __init__(self, name: str, health: Health) -> None:
        super().__init__(
            name,
            web_enabled=False,
            agent_supervisor=mode.CrashingSupervisor,
            loop=asyncio.get_running_loop(),
        )
        self._health = health
        self.sensors.add(_AgentSensor(health))

    def add_agent(
        self, name: str, handle: Callable[[Any], Awaitable[None]], concurrency: int
    ) -> Callable[[Any], Awaitable[Any]]:
        """Have an agent handle each value that the returned function is given."""
        channel = self.channel()

        async def agent(values: AsyncIterable[Any]) -> None:
            async for value in values:
                await handle(value)

        function: Any = agent
        self.agent(channel, name=name, concurrency=concurrency)(function)
        return lambda value: channel.send(key=name, value=value)

    def add_timer(
        self, name: str, step: Callable[[], Awaitable[Any]], seconds: float, patience_seconds: float
    ) -> None:
        """Run a step at this interval, and at once again while it returns something true.

        An exception in a timer would crash the app, so a failure is only logged and shown.
        """

        async def tick() -> None:
            while await self._health.attempt(name, step, patience_seconds):
                await asyncio.sleep(0.002)

        self._health.expect(name, patience_seconds)
        self.timer(seconds, name=name, traced=False)(tick)

    def add_task(self, run: Callable[[], Awaitable[None]]) -> None:
        """Run something for as long as the app does. An exception in it crashes the app."""

        async def task() -> None:
            await run()

        self.task(task, traced=False)

    async def on_first_start(self) -> None:
        """It has no tables, so it needs no folders, and no recovery to let events flow."""
        self.flow_control.resume()

    async def on_shutdown(self) -> None:
        """Faust makes a loop for its consumer's thread, and closes it only if that has run."""
        consumer: Any = self.consumer
        consumer._thread.thread_loop.close()

    async def watch(self) -> None:
        """Raise the error that crashes the app, if one does."""
        await self.wait(asyncio.Event().wait())
        if self.crash_reason:
            raise self.crash_reason
