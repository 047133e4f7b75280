"""What processes last saw of Kafka: whether it answers, and how far its partitions reach."""

import time
from collections.abc import Collection

import msgspec

from streamrec.monitoring.beats import SILENT_SECONDS, renew
from streamrec.store.base import Store
from streamrec.store.shards.shard import Standing


class LogView(msgspec.Struct):
    """One look at Kafka. While it does not answer, the ends are the last that were known."""

    at: float
    ends: dict[str, int] | None = None
    """By `topic:partition`."""
    problem: str | None = None
    ends_at: float = 0.0


def share_view(store: Store, name: str, view: LogView) -> None:
    """Let every process know what this one sees."""
    renew(store, "log", name, view)


def read_views(store: Store) -> list[LogView]:
    """The recent ones, the latest last."""
    found = store.shards.on_key("log", lambda redis, key: redis.hvals(key))
    views = (msgspec.json.decode(text, type=LogView) for texts in found for text in texts)
    return sorted((v for v in views if v.at > time.time() - SILENT_SECONDS), key=lambda v: v.at)


def lag_of(views: list[LogView], shards: Collection[Standing]) -> int | None:
    """The messages that some shard has yet to apply, if anyone has seen Kafka."""
    if all(view.ends is None for view in views):
        return None
    freshest_last = sorted(views, key=lambda view: view.ends_at)
    ends = {name: end for view in freshest_last for name, end in (view.ends or {}).items()}
    applied = {name: min(shard.offsets.get(name, 0) for shard in shards) for name in ends}
    return sum(max(end - applied[name], 0) for name, end in ends.items())
