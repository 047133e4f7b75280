"""Hearing of frontends' reads.

The read function must answer on a read-only Redis, so it can neither write nor publish. It looks up
the key `read:<user>`, which never exists, and Redis announces that miss.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import redis

from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard

_SETTING = "notify-keyspace-events"
_MOST_AT_ONCE = 1_000
_ECHO_SECONDS = 1  # every worker hears each read, and one refresh is enough
_TEST_SECONDS = 2


class ReadListener:
    """Collects the users whose stale feeds were read, on every shard's primary."""

    def __init__(self, store: Store) -> None:
        self._shards = store.shards
        self._ears = {shard: _Ear(shard) for shard in store.shards}

    @property
    def problem(self) -> str | None:
        """Why it hears nothing, if it does not."""
        return next(filter(None, (ear.problem for ear in self._ears.values())), None)

    def poll(self, now: float) -> bool:
        """Note the reads since the last call, without waiting. Return whether more may be left."""
        return any(self._shards.each(lambda shard: self._ears[shard].poll(now)).values())

    def close(self) -> None:
        """Stop listening."""
        for ear in self._ears.values():
            ear.subscription.close()


class _Ear:
    """It tests its hearing by a miss of its own."""

    def __init__(self, shard: Shard) -> None:
        self.problem: str | None = None
        self._shard, self.subscription = shard, shard.redis.pubsub()
        self._listening_to = ""
        self._tested_at, self._has_heard = 0.0, True

    def poll(self, now: float) -> bool:
        users, message = set[str](), None
        with self._shard.using():
            if self._listening_to != self._shard.server_run():
                self._subscribe()
            for _ in range(_MOST_AT_ONCE):
                if not (message := self.subscription.get_message()):
                    break
                if message["type"] == "pmessage":
                    users.add(message["channel"].partition(b":read:")[2].decode(errors="replace"))
            if users:
                self._has_heard, self.problem = True, None
            if time.monotonic() > self._tested_at + _TEST_SECONDS:
                self._test()
        if users := users - {""}:
            _note(self._shard, users, now, _ECHO_SECONDS)
        return message is not None

    def _test(self) -> None:
        if not self._has_heard and not self._ask_for_misses():
            self.problem = (
                "reading a stale feed does not get it refreshed, as Redis announces no key misses "
                f"and does not allow CONFIG: add Km to its {_SETTING}"
            )
        if not self._has_heard:
            self._subscribe()  # the slot may have left the node that it listens to
        self._shard.redis.get(self._shard.key("read:"))
        self._tested_at, self._has_heard = time.monotonic(), False

    def _ask_for_misses(self) -> bool:
        with suppress(redis.ResponseError):
            flags = self._shard.redis.config_get(_SETTING).get(_SETTING, "")
            if not {"K", "m"} <= set(flags):
                self._shard.redis.config_set(_SETTING, f"{flags}Km")
            return True
        return False

    def _subscribe(self) -> None:
        self._ask_for_misses()
        self.subscription.reset()
        database = self._shard.redis.connection_pool.connection_kwargs.get("db", 0)
        self.subscription.psubscribe(f"__keyspace@{database}__:{self._shard.key('read:*')}")
        self.subscription.get_message(timeout=1)  # its confirmation, so that no test is missed
        self._listening_to, self._has_heard = self._shard.server_run(), True


def note_reads(store: Store, users: Iterable[str], now: float, stale_seconds: float) -> None:
    """Count users as active, and make their stored feeds due if they are this old."""
    by_shard = defaultdict[Shard, list[str]](list)
    for user in users:
        by_shard[store.shards.of(user)].append(user)
    store.shards.attempt(lambda shard: _note(shard, by_shard[shard], now, stale_seconds), by_shard)


def _note(shard: Shard, users: Iterable[str], now: float, stale_seconds: float) -> None:
    shard.run("outbox/note_reads", now, {"users": list(users), "stale_seconds": stale_seconds})
