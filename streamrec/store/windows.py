"""Changing how long posts are live and kept. Only a deliberate step shortens a window."""

import struct
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from streamrec.errors import InvalidArgument, StoreUnavailable
from streamrec.events.kinds import DAY_SECONDS
from streamrec.settings import Windows
from streamrec.store.shards.shard import Shard, Standing

if TYPE_CHECKING:
    from streamrec.store.base import Store

_PAGE = 2_000


def widen(store: Store) -> None:
    """Take on the windows of the store's settings, unless that would delete anything."""
    wanted = store.settings.windows(store.windows)
    if is_shorter(store, wanted):
        flags = (
            f"--live-days {wanted[0] / DAY_SECONDS:g} --history-days {wanted[1] / DAY_SECONDS:g}"
        )
        raise InvalidArgument(
            f"live_days, history_days: the store has {describe(store.windows)}, and shortening "
            f"that {describe_loss(store, wanted)}. Leave the settings out, or shorten it on "
            f"purpose with: streamrec windows {flags} --delete"
        )
    change(store, wanted)


def is_shorter(store: Store, wanted: Windows) -> bool:
    """Whether either window would shrink on a store that has data."""
    if all(new >= old for new, old in zip(wanted, store.windows, strict=True)):
        return False
    return not all(standing.is_blank for standing in store.shards.every(Shard.look).values())


def change(store: Store, wanted: Windows) -> None:
    """Set the windows for every process. Expiry does the rest."""
    if wanted != store.windows:
        later = max(map(version, store.shards.each(Shard.look).values())) + 1
        store.shards.each(lambda shard: _write(shard, wanted._asdict() | {"version": later}))
        store.windows = wanted


def agree(standings: dict[Shard, Standing]) -> None:
    """Give the latest windows to the shards that missed a change."""
    latest = fields(max(standings.values(), key=version))
    for shard, standing in standings.items():
        if fields(standing) != latest:
            with suppress(StoreUnavailable):
                _write(shard, latest)


def version(standing: Standing) -> int:
    """How often a shard's windows have been changed."""
    return int(standing.site.get("version", 0))


def fields(standing: Standing) -> dict[str, Any]:
    """A shard's windows, as `site` holds them."""
    return standing.windows._asdict() | {"version": version(standing)}


def _write(shard: Shard, fields: dict[str, Any]) -> None:
    with shard.using() as redis:
        both = redis.pipeline().hincrby(shard.key("meta"), "revivals")
        both.hdel(shard.key("meta"), "horizon")  # older posts may come again
        both.hset(shard.key("site"), mapping=fields | {"revived": 0}).execute()


def describe(windows: Windows) -> str:
    """The windows in words."""
    live_days, history_days = (seconds / DAY_SECONDS for seconds in windows)
    return f"{live_days:g} live days and {history_days:g} days of history"


def describe_loss(store: Store, wanted: Windows) -> str:
    """What expiry would take under these windows."""
    return store.shards.any(
        lambda shard: _describe_loss(shard, wanted, store.clock.unshared(), len(store.shards))
    )


def _describe_loss(shard: Shard, wanted: Windows, now: float, shards: int) -> str:
    totals, votes = shard.key("totals" if shard.has_peers else "tallies"), 0
    with shard.using() as redis:
        posts = redis.zcount(shard.key("history"), "-inf", now - wanted.history_seconds)
        unlisted = redis.zcount(shard.key("live"), "-inf", now - wanted.live_seconds)
        for start in range(0, posts, _PAGE):
            ids = redis.zrange(shard.key("history"), start, min(start + _PAGE, posts) - 1)
            for tally in filter(None, redis.hmget(totals, ids or [""])):
                votes += sum(struct.unpack_from(f"<{2 * shards}i", tally))
    return (
        f"deletes {posts:,} posts and their {votes:,} votes, and takes {unlisted:,} posts out of "
        "feeds"
    )
