"""Which accounts have earned a standing, and which are suspected of voting as a ring."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard

MUTUAL, BLOC = "mutual-", "bloc-"
"""How a ring's name begins: its members lift their own posts, or act on others'."""

_VERDICTS_PER_CALL = 200


class Verdict(NamedTuple):
    """An account's standing. `ring` is the name of one that it is suspected of, or empty."""

    user_id: str
    is_earned: bool
    ring: str


def read_suspects(store: Store) -> dict[str, str]:
    """Each suspected account's ring."""
    parts = store.shards.on_key("suspects", lambda redis, key: dict(redis.hscan_iter(key)))
    return {user.decode(): ring.decode() for part in parts for user, ring in part.items()}


def write_verdicts(
    store: Store, verdicts: Iterable[Verdict], now: float, pause: Callable[[], None]
) -> None:
    """Store them, and count the accounts' actions again. `recount` finishes what a crash leaves."""
    by_shard = defaultdict[Shard, list[Verdict]](list)
    for verdict in verdicts:
        by_shard[store.shards.of(verdict.user_id)].append(verdict)
    for shard, own in by_shard.items():
        while shard.run("standing", now, own[:_VERDICTS_PER_CALL]) or own[_VERDICTS_PER_CALL:]:
            own = own[_VERDICTS_PER_CALL:]
            pause()


def recount(store: Store) -> bool:
    """Count a few more actions under their accounts' new standings. Return whether any are left."""
    now = store.clock.for_writing()
    return any(store.shards.each(lambda shard: shard.run("standing", now, [])).values())
