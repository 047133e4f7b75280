"""The store's posts and votes as change sets."""

from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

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
    """Every post with its votes, oldest first, in calls too short to hold Redis up.

    Redis works on the next page while the caller has the last.
    """
    ids = _ids_by_age(store)

    def fetch(start: int, cursor: str) -> Any:
        page = {"ids": ids[start : start + _PAGE].tolist(), "cursor": cursor}
        return store.run("snapshot", now, page)

    with ThreadPoolExecutor(1) as thread:
        start, coming = 0, thread.submit(fetch, 0, "0")
        while start < len(ids):
            finished, cursor, fields = coming.result()
            start += finished
            coming = thread.submit(fetch, start, cursor.decode())
            yield decode_changes(fields)


def _ids_by_age(store: Store) -> NDArray[Any]:
    """Unlike a range, a scan misses no post while the set changes."""
    ids: list[NDArray[Any]] = [np.zeros(0, StringDType())]
    times = array("d")
    with redis_errors():
        scan = store.redis.zscan_iter(store.key("history"), count=5_000)
        while page := dict(islice(scan, 50_000)):
            ids.append(np.array([post_id.decode() for post_id in page], StringDType()))
            times.extend(page.values())
    return np.concatenate(ids)[np.argsort(times, kind="stable")]
