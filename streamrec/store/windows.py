"""Changing how long posts are live and kept. Only a deliberate step shortens a window."""

from typing import TYPE_CHECKING

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import DAY_SECONDS
from streamrec.settings import Windows
from streamrec.store.server.connection import redis_errors

if TYPE_CHECKING:
    from streamrec.store.base import Store

_PAGE = 2_000


def widen(store: "Store") -> None:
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


def is_shorter(store: "Store", wanted: Windows) -> bool:
    """Whether either window would shrink on a store that has data."""
    if all(new >= old for new, old in zip(wanted, store.windows, strict=True)):
        return False
    with redis_errors():
        return bool(store.redis.exists(store.key("history"), store.key("active")))


def change(store: "Store", wanted: Windows) -> None:
    """Set the windows for every process. Expiry does the rest."""
    if wanted != store.windows:
        with redis_errors():
            both = store.redis.pipeline().hincrby(store.key("meta"), "revivals")
            both.hdel(store.key("meta"), "horizon")  # older posts may come again
            both.hset(store.key("site"), mapping=wanted._asdict() | {"revived": 0}).execute()
        store.windows = wanted


def describe(windows: Windows) -> str:
    """The windows in words."""
    live_days, history_days = (seconds / DAY_SECONDS for seconds in windows)
    return f"{live_days:g} live days and {history_days:g} days of history"


def describe_loss(store: "Store", wanted: Windows) -> str:
    """What expiry would take under these windows."""
    now, votes = store.clock.unshared(), 0
    with redis_errors():
        posts = store.redis.zcount(store.key("history"), "-inf", now - wanted.history_seconds)
        unlisted = store.redis.zcount(store.key("live"), "-inf", now - wanted.live_seconds)
        for start in range(0, posts, _PAGE):
            ids = store.redis.zrange(store.key("history"), start, min(start + _PAGE, posts) - 1)
            for tally in filter(None, store.redis.hmget(store.key("tallies"), ids or [""])):
                votes += int.from_bytes(tally[:4], "little") + int.from_bytes(tally[4:8], "little")
    return (
        f"deletes {posts:,} posts and their {votes:,} votes, and takes {unlisted:,} posts out of "
        "feeds"
    )
