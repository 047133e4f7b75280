"""An event loop in a thread of its own, for a blocking client."""

import asyncio
import threading
from collections import deque
from collections.abc import Coroutine
from typing import Any

import uvloop

_RECENT_CONNECTIONS = 64


class LoopThread(uvloop.Loop):
    """It runs from its creation until `end`."""

    def __init__(self) -> None:
        super().__init__()
        self._recent = deque[asyncio.Transport](maxlen=_RECENT_CONNECTIONS)
        self._thread = threading.Thread(target=self.run_forever, daemon=True)
        self._thread.start()

    def wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        """The work's result, for any other thread."""
        return asyncio.run_coroutine_threadsafe(work, self).result()

    def end(self) -> None:
        """Stop the thread, and leave no socket open."""
        self.wait(self._abort_connections())
        self.call_soon_threadsafe(self.stop)
        self._thread.join()
        self.close()

    async def create_connection(self, *arguments: Any, **options: Any) -> Any:
        connection: Any = await super().create_connection(*arguments, **options)
        self._recent.append(connection[0])
        return connection

    async def _abort_connections(self) -> None:
        """TLS takes a round trip to close, and aiokafka does not await that after a bootstrap."""
        for transport in self._recent:
            transport.abort()
        await asyncio.sleep(0)
