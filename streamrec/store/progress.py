"""How far the store has come through Kafka's log, and whether it is whole."""

import msgspec

from streamrec.store.base import Store
from streamrec.store.connection import redis_errors

REBUILDING = "Redis is being rebuilt from Kafka"


def read_offsets(store: Store) -> dict[str, int]:
    """The next offset to apply, by `topic:partition`."""
    with redis_errors():
        offsets = store.redis.hgetall(store.key("offsets"))
    return {partition.decode(): int(offset) for partition, offset in offsets.items()}


def skip_to(store: Store, offsets: dict[str, int]) -> None:
    """Move past records that Kafka no longer has."""
    with redis_errors():
        store.redis.hset(store.key("offsets"), mapping=offsets)


def mark_incomplete(store: Store, reason: str) -> None:
    """Make every read fail with this reason."""
    with redis_errors():
        store.redis.hset(store.key("site"), "unavailable", reason)


def join_log(store: Store, now: float, targets: dict[str, int]) -> None:
    """Tie a new or incomplete store to Kafka. It is served from once it reaches the targets."""
    store.run(
        "join_log", now, {"targets": msgspec.json.encode(targets).decode(), "why": REBUILDING}
    )


def finish_rebuild(store: Store, now: float) -> bool:
    """End a rebuild that has reached its targets. Return whether this call ended one."""
    return bool(store.run("finish_rebuild", now, {"why": REBUILDING}))
