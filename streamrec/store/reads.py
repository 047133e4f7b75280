"""Hearing of frontends' reads.

The read function must answer on a read-only Redis, so it can neither write nor publish. It looks up
the key `read:<user>`, which never exists, and Redis announces that miss.
"""

import time
from collections.abc import Iterable
from contextlib import suppress

import redis

from streamrec.store.base import Store
from streamrec.store.server.connection import redis_errors

_SETTING = "notify-keyspace-events"
_MOST_AT_ONCE = 1_000
_ECHO_SECONDS = 1  # every worker hears each read, and one refresh is enough
_TEST_SECONDS = 2


class ReadListener:
    """Collects the users whose stale feeds were read. It tests its hearing by a miss of its own."""

    def __init__(self, store: Store) -> None:
        self.problem: str | None = None
        self._store = store
        self._subscription = store.redis.pubsub()
        self._listening_to = ""
        self._tested_at, self._has_heard = 0.0, True

    def poll(self, now: float) -> bool:
        """Note the reads since the last call, without waiting. Return whether more may be left."""
        users, message = set[str](), None
        with redis_errors():
            if self._listening_to != self._store.server_run():
                self._subscribe()
            for _ in range(_MOST_AT_ONCE):
                if not (message := self._subscription.get_message()):
                    break
                if message["type"] == "pmessage":
                    users.add(message["channel"].partition(b":read:")[2].decode(errors="replace"))
            if users:
                self._has_heard, self.problem = True, None
            if time.monotonic() > self._tested_at + _TEST_SECONDS:
                self._test()
        if users := users - {""}:
            note_reads(self._store, users, now, _ECHO_SECONDS)
        return message is not None

    def close(self) -> None:
        """Stop listening."""
        self._subscription.close()

    def _test(self) -> None:
        if not self._has_heard and not self._ask_for_misses():
            self.problem = (
                "reading a stale feed does not get it refreshed, as Redis announces no key misses "
                f"and does not allow CONFIG: add Km to its {_SETTING}"
            )
        self._store.redis.get(self._store.key("read:"))
        self._tested_at, self._has_heard = time.monotonic(), False

    def _ask_for_misses(self) -> bool:
        with suppress(redis.ResponseError):
            flags = self._store.redis.config_get(_SETTING).get(_SETTING, "")
            if not {"K", "m"} <= set(flags):
                self._store.redis.config_set(_SETTING, f"{flags}Km")
            return True
        return False

    def _subscribe(self) -> None:
        self._ask_for_misses()
        self._subscription.reset()
        database = self._store.redis.connection_pool.connection_kwargs.get("db", 0)
        self._subscription.psubscribe(f"__keyspace@{database}__:{self._store.key('read:*')}")
        self._subscription.get_message(timeout=1)  # its confirmation, so that no test is missed
        self._listening_to, self._has_heard = self._store.server_run(), True


def note_reads(store: Store, users: Iterable[str], now: float, stale_seconds: float) -> None:
    """Count users as active, and make their stored feeds due if they are this old."""
    store.run("outbox/note_reads", now, {"users": list(users), "stale_seconds": stale_seconds})
