"""Records that each process renews under its own name, and that lapse when it falls silent."""

import os
import socket
from typing import Any, Protocol

import msgspec

from streamrec.store.base import Store

SILENT_SECONDS = 15


class Dated(Protocol):
    """A record with its time."""

    at: float


def own_name() -> str:
    """What tells this process from the site's others."""
    return f"{socket.gethostname()}-{os.getpid()}"


def renew(store: Store, board: str, name: str, record: Dated) -> None:
    """Replace a process's record, and drop those of processes that have long gone silent."""

    def write(redis: Any, key: str) -> None:
        redis.hset(key, name, msgspec.json.encode(record))
        for other, text in redis.hgetall(key).items():
            if msgspec.json.decode(text)["at"] < record.at - 4 * SILENT_SECONDS:
                redis.hdel(key, other)

    store.shards.on_key(board, write)
