"""Which accounts have earned a standing, and which are suspected of voting as a ring."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from streamrec.store.base import Store
from streamrec.store.shards.scans import scan_pairs
from streamrec.store.shards.shard import Shard

MUTUAL, BLOC = "mutual-", "bloc-"
"""How a ring's name begins: its members lift their own posts, or act on others'."""

_PER_CALL = 200


class Verdict(NamedTuple):
    """An account's standing. `ring` is the name of one that it is suspected of, or empty."""

    user_id: str
    is_earned: bool
    ring: str


def read_suspects(store: Store) -> dict[str, str]:
    """Each suspected account's ring."""
    parts = store.shards.each(lambda shard: list(scan_pairs(shard, "HSCAN", "suspects")))
    return {user.decode(): ring.decode() for part in parts.values() for user, ring in part}


def write_verdicts(
    store: Store, verdicts: Iterable[Verdict], now: float, pause: Callable[[], None]
) -> None:
    """Store them, and count the accounts' actions again."""
    by_shard = defaultdict[Shard, list[Verdict]](list)
    for verdict in verdicts:
        by_shard[store.shards.of(verdict.user_id)].append(verdict)
    for shard, own in by_shard.items():
        count_again(shard, own, now, pause)


def recounting(store: Store) -> list[Shard]:
    """The shards where some actions are still counted under their accounts' old standings."""

    def has_any(shard: Shard) -> bool:
        with shard.using() as redis:
            return bool(redis.exists(shard.key("revaluing")))

    return [shard for shard, found in store.shards.each(has_any).items() if found]


def count_again(
    shard: Shard, verdicts: list[Verdict], now: float, pause: Callable[[], None]
) -> None:
    """Give a shard its verdicts, and take steps until it has counted every action that is due."""
    while shard.run("standing", now, verdicts[:_PER_CALL]) or verdicts[_PER_CALL:]:
        verdicts = verdicts[_PER_CALL:]
        pause()
