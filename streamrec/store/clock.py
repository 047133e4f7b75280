"""The time on a store. No one process's clock may delete what others still serve."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING

from streamrec.errors import InvalidArgument, StoreError
from streamrec.events.validation import MILLISECONDS_FROM
from streamrec.store.scripts import CLOCK_SLACK_SECONDS

if TYPE_CHECKING:
    from streamrec.store.base import Store

_TELL_SECONDS = 60  # well within the time after which clock.lua forgets a process


class Clock:
    """This process's clock, held back by Redis's.

    A store that was made with a clock of its own is a replay's. There the time is the earliest
    among the processes that use it, and may run ahead of Redis's.
    """

    def __init__(self, store: Store, own: Callable[[], float] | None) -> None:
        self.is_own = own is not None and own is not time.time
        self._store, self._read = store, own or time.time
        self._token = secrets.token_hex(8) if self.is_own else ""
        self._server_lead, self._is_replay, self._told_at = 0.0, False, 0.0

    def compare(self, server_time: float, *, is_replay: bool) -> None:
        """Note what Redis's clock says now."""
        self._server_lead, self._is_replay = server_time - time.time(), is_replay

    def for_reading(self) -> float:
        """The time at which to rank."""
        is_known = self._told_at and time.monotonic() < self._told_at + _TELL_SECONDS
        if self._is_replay and not (is_known or self._store.reads_only):
            with suppress(StoreError):  # so that others know that it is served at this time
                self.for_writing()
        return self.unshared()

    def unshared(self) -> float:
        """The same, without telling anyone."""
        return self._reading() if self.is_own else self._held_back()

    def for_writing(self) -> float:
        """The time by which to keep or delete."""
        if not self._is_replay:
            return self._held_back()
        told = self._reading(), {"token": self._token}
        now = min(self._store.shards.each(lambda shard: float(shard.run("clock", *told))).values())
        self._told_at = time.monotonic()
        return now

    def for_validating(self) -> float:
        """The time after which an event is in the future. A late machine refuses no more."""
        return self._reading() + (0 if self.is_own else max(self._server_lead, 0))

    def of_site(self) -> float:
        """The time that the site's events have reached, which in a replay is not Redis's."""
        standing = self._store.shards.any(lambda shard: shard.look())
        return float(standing.meta.get("reached", standing.server_time))

    def leave(self) -> None:
        """Stop holding others back."""
        if self._told_at and self._token:
            with suppress(StoreError):
                self._store.shards.on_key("clocks", lambda redis, key: redis.hdel(key, self._token))

    def _held_back(self) -> float:
        return min(self._reading(), time.time() + self._server_lead + CLOCK_SLACK_SECONDS)

    def _reading(self) -> float:
        now = self._read()
        if not (isinstance(now, Real) and 0 <= now < MILLISECONDS_FROM):
            raise InvalidArgument(f"clock: {now!r} is not Unix seconds; is it milliseconds?")
        return float(now)
