"""How far the store has come through Kafka's log, and whether it is whole."""

import msgspec

from streamrec.store.base import Store
from streamrec.store.server.connection import redis_errors

REBUILDING = "Redis is being rebuilt from Kafka"


def read_offsets(store: Store) -> dict[str, int]:
    """The next offset to apply, by `topic:partition`."""
    with redis_errors():
        offsets = store.redis.hgetall(store.key("offsets"))
    return {partition.decode(): int(offset) for partition, offset in offsets.items()}


def read_pending(store: Store) -> tuple[int, str]:
    """How many votes wait for their posts, and the arrival of the last."""
    with redis_errors():
        count, arrival = store.redis.hmget(store.key("meta"), "pending_votes", "arrival")
    return int(count or 0), (arrival or b"0").decode()


def adopt_topic(store: Store, topic: str, topic_id: str) -> bool:
    """Keep a topic's id. If it had another, forget its offsets and return True."""
    return bool(store.run("log/adopt_topic", 0, {"topic": topic, "id": topic_id}))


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
        "log/join_log", now, {"targets": msgspec.json.encode(targets).decode(), "why": REBUILDING}
    )


def finish_rebuild(store: Store, now: float) -> bool:
    """End a rebuild that has reached its targets. Return whether this call ended one."""
    return bool(store.run("log/finish_rebuild", now, {"why": REBUILDING}))
