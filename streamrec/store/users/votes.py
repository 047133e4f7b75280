"""One user's votes on some posts, without a scan of their ledger."""

import struct
from collections.abc import Sequence

import msgspec

from streamrec.ranking.site.records import VOTED
from streamrec.store.base import Store
from streamrec.store.shards.shard import refuse_if_unavailable


class Cast(msgspec.Struct):
    """A vote that was taken back has the value 0."""

    post_id: str
    timestamp: float
    value: int


def read_votes(store: Store, user_id: str, post_ids: Sequence[str]) -> list[Cast]:
    """Those that there are."""
    shard = store.shards.of(user_id)
    refuse_if_unavailable(shard.look().unavailable)
    with shard.using() as redis:
        fields = [VOTED + post_id for post_id in post_ids]
        entries = redis.hmget(shard.key(f"ledger:{user_id}"), fields) if fields else []
    found = zip(post_ids, entries, strict=True)
    return [Cast(post_id, *struct.unpack_from("<db", entry)) for post_id, entry in found if entry]
