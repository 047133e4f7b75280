"""Hearing of frontends' reads.

The read function must answer on a read-only Redis, so it can neither write nor publish. It looks up
the key `read:<user>`, which never exists, and Redis announces that miss.
"""

import logging
from collections.abc import Iterable

import redis

from streamrec.store.base import Store
from streamrec.store.connection import redis_errors

_SETTING = "notify-keyspace-events"
_MOST_AT_ONCE = 1_000
_ECHO_SECONDS = 1  # every worker hears each read, and one refresh is enough

logger = logging.getLogger(__name__)


class ReadListener:
    """Collects the users whose stale feeds were read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._subscription = store.redis.pubsub()
        self._listening_to = ""

    def poll(self, now: float) -> None:
        """Note the reads since the last call, without waiting."""
        users = set[str]()
        with redis_errors():
            if self._listening_to != self._store.run_id:
                self._subscribe()
            for _ in range(_MOST_AT_ONCE):
                if not (message := self._subscription.get_message()):
                    break
                if message["type"] == "pmessage":
                    users.add(message["channel"].partition(b":read:")[2].decode(errors="replace"))
        if users:
            note_reads(self._store, users, now, _ECHO_SECONDS)

    def close(self) -> None:
        """Stop listening."""
        self._subscription.close()

    def _subscribe(self) -> None:
        client = self._store.redis
        try:
            flags = client.config_get(_SETTING)[_SETTING]
            if not {"K", "m"} <= set(flags):
                client.config_set(_SETTING, f"{flags}Km")
        except redis.ResponseError:
            logger.warning(
                "Redis does not allow CONFIG. Make sure that its %s includes Km, or reading a "
                "stale feed through FCALL will not get it refreshed.",
                _SETTING,
            )
        self._subscription.reset()
        database = client.connection_pool.connection_kwargs.get("db", 0)
        self._subscription.psubscribe(f"__keyspace@{database}__:{self._store.key('read:*')}")
        self._listening_to = self._store.run_id


def note_reads(store: Store, users: Iterable[str], now: float, stale_seconds: float) -> None:
    """Count users as active, and make their stored feeds due if they are this old."""
    store.run("note_reads", now, {"users": list(users), "stale_seconds": stale_seconds})
