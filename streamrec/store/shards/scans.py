"""Scans that skip nothing if Redis restarts or fails over meanwhile. A member may come twice."""

from collections.abc import Iterator
from itertools import batched

from streamrec.store.shards.shard import Shard

START = "0"
"""The first cursor, and the one after the last page."""


def scan_page(
    shard: Shard, command: str, name: str, cursor: str, count: int
) -> tuple[str, list[bytes]]:
    """The next cursor and about so many members, as the command gives them."""
    page = {"command": command, "name": name, "cursor": cursor, "count": count}
    following, items = shard.run("reading/scan", 0, page)
    return following.decode(), items


def scan(shard: Shard, command: str, name: str) -> Iterator[bytes]:
    """All the pages of one key."""
    cursor = None
    while cursor != START:
        cursor, items = scan_page(shard, command, name, cursor or START, 1_000)
        yield from items


def scan_pairs(shard: Shard, command: str, name: str) -> Iterator[tuple[bytes, ...]]:
    """A hash's fields with their values, or a sorted set's members with their scores."""
    return batched(scan(shard, command, name), 2, strict=True)
