"""The lists that page/shared.lua reads. Every shard has them, in a hash that frontends may read."""

import secrets
import struct
from itertools import islice
from typing import NamedTuple

from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard

_LISTS_PER_COMMAND = 500
_DRAFT_SECONDS = 60
_POST = struct.Struct("<fBH")


class Listed(NamedTuple):
    """A post in a list. Its score is in points of hot score, from that of the site's best."""

    score: float
    reason: int
    post_id: str


def write_shared_lists(
    store: Store, lists: dict[str, list[Listed]], model: int, now: float
) -> None:
    """Replace all the lists at once."""
    head, draft_name = struct.pack("<dd", now, model), f"draft:{secrets.token_hex(8)}"
    packed = {name: head + b"".join(map(_packed, posts)) for name, posts in lists.items()}

    def write(shard: Shard) -> None:
        key, draft, fields = shard.key("seen:"), shard.key(draft_name), iter(packed.items())
        with shard.using() as redis:
            writes = redis.pipeline(transaction=False)
            while part := dict(islice(fields, _LISTS_PER_COMMAND)):
                writes.hset(draft, mapping=part).expire(draft, _DRAFT_SECONDS)
            (writes.rename(draft, key).persist(key) if packed else writes.unlink(key)).execute()

    store.shards.each(write)


def _packed(post: Listed) -> bytes:
    post_id = post.post_id.encode()
    return _POST.pack(post.score, post.reason, len(post_id)) + post_id
