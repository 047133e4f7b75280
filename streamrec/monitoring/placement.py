"""Where a cluster's shards are, and which slots to move so that its primaries share them evenly."""

from collections import defaultdict

import msgspec

from streamrec.store.server.cluster import Primary


class Move(msgspec.Struct):
    """A slot that should go from one primary to another. Both are given as `host:port`."""

    slot: int
    shard: int
    source: str
    target: str
    target_id: str


def primary_of(slot: int, primaries: list[Primary]) -> Primary | None:
    """The working primary that has a slot."""
    return next((p for p in primaries if p.has(slot)), None)


def plan_moves(slots: list[int], primaries: list[Primary]) -> list[Move]:
    """The fewest moves after which no primary has two shards more than another."""
    held, moves = defaultdict[str, list[int]](list), list[Move]()
    for shard, slot in enumerate(slots):
        if not (primary := primary_of(slot, primaries)):
            return []
        held[primary.id].append(shard)
    while True:
        target, *_, source = sorted(primaries * 2, key=lambda p: (len(held[p.id]), p.address))
        if len(held[source.id]) - len(held[target.id]) < 2:
            return moves
        held[target.id].append(shard := held[source.id].pop())
        moves.append(Move(slots[shard], shard, source.name, target.name, target.id))
