"""The store's posts and votes as change sets."""

from collections.abc import Iterator

import msgspec

from streamrec.ranking.records import Changes, PostRecord
from streamrec.store.base import Store
from streamrec.store.connection import redis_errors

_ids = msgspec.msgpack.Decoder(list[str]).decode
_posts = msgspec.json.Decoder(list[PostRecord | None]).decode
_PAGE = 1_500


def decode_changes(fields: list[bytes]) -> Changes:
    """Read the names and values that prelude.lua's `change_set` gives."""
    posted, posts, authors, voted, votes, forgotten = fields[1::2]
    return Changes(_ids(posted), _posts(posts), authors, _ids(voted), votes, forgotten)


def snapshot(store: Store, now: float) -> Iterator[Changes]:
    """Every post with its votes, oldest first, in calls too short to hold Redis up."""
    with redis_errors():  # a scan misses no post while the set changes
        scan = store.redis.zscan_iter(store.key("history"), count=5_000)
        times = {post_id.decode(): time for post_id, time in scan}
    ids, start, cursor = sorted(times, key=times.__getitem__), 0, "0"
    del times
    while start < len(ids):
        page = {"ids": ids[start : start + _PAGE], "cursor": cursor}
        finished, reached, fields = store.run("snapshot", now, page)
        start, cursor = start + finished, reached.decode()
        yield decode_changes(fields)
