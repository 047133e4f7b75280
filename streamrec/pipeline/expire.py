"""Taking out of the store what has been erased, has expired or has had to give way."""

import math

from streamrec.store import Store
from streamrec.store.shards.shard import Shard


def expire(store: Store) -> bool:
    """Take one small step of tidying and one of expiry. Return whether more may be left."""
    now = store.clock.for_writing()
    steps = store.shards.each(lambda shard: tidy(shard, now) | shard.run("expire", now))
    return any(steps.values())


def tidy(shard: Shard, now: float) -> bool:
    """Take a small step of what erasures and rules have left. Return whether there was any."""
    return bool(shard.run("erase", now) | shard.run("tidy", now))


def most_pending(store: Store) -> int:
    """One shard's share of the votes that may wait for their posts."""
    return math.ceil(store.settings.max_pending_votes / len(store.shards))


def make_room(store: Store, shard: Shard, now: float, arrived_by: str = "+inf") -> None:
    """Bring the votes that wait for their posts down to the limit, longest waiting first."""
    while shard.run("evict", now, {"limit": most_pending(store), "arrived_by": arrived_by}):
        pass
