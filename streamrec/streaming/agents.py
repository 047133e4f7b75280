"""The Faust agents. They take whole fetches from channels; the source owns the offsets."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import faust
import mode

from streamrec.events.kinds import KINDS_BY_TOPIC
from streamrec.streaming.batches import Batch

Submit = Callable[[Batch], Awaitable[None]]


@asynccontextmanager
async def running_agents(name: str, apply: Submit) -> AsyncIterator[Submit]:
    """Run an agent for each input topic, and give a function that waits for a batch's result.

    Faust's own consumer is never started: it skips events whose agent raises, and is several times
    slower than passing whole fetches. An agent decodes one batch while Redis applies the last.
    """
    app = faust.App(name, web_enabled=False, agent_supervisor=mode.CrashingSupervisor)

    async def apply_batches(batches: AsyncIterable[Batch]) -> None:
        async for batch in batches:
            try:
                await apply(batch)
            except Exception as error:  # the sender decides between trying again and stopping
                if not batch.done.done():
                    batch.done.set_exception(error)
            else:
                if not batch.done.done():
                    batch.done.set_result(None)

    channels: dict[str, Any] = {topic: app.channel() for topic in KINDS_BY_TOPIC}
    function: Any = apply_batches
    agents = [
        app.agent(channel, name=topic, concurrency=2)(function)
        for topic, channel in channels.items()
    ]

    async def submit(batch: Batch) -> None:
        await channels[batch.topic].put(batch)
        await batch.done

    app.finalize()
    app.flow_control.resume()
    for agent in agents:
        await agent.start()
    try:
        yield submit
    finally:
        for agent in agents:
            await agent.stop()
