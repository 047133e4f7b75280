"""From format 1 to format 2, in place and in short steps.

Every process that opens the store helps, from the position in `meta`, so a kill loses only a step.
Format 1 has one shard.
"""

import io
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, batched, takewhile
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from streamrec.errors import StoreUnavailable
from streamrec.events.kinds import Preferences
from streamrec.events.precedence import DELETION_TIE, tie
from streamrec.feed.content.describe import describe_post, describe_preferences
from streamrec.ranking.site.records import NOBODY, PostRecord
from streamrec.store.scripts import source
from streamrec.store.shards.scans import START, scan_page
from streamrec.store.shards.shard import Shard

if TYPE_CHECKING:
    from streamrec.store.base import Store

Page = tuple[str, list[tuple[Any, ...]], bytes]
"""A scan's next cursor, the items that it found, and any bytes that go with them."""

_SIGNALS_OF_FORMAT_1 = """
age age_squared days net hot no_votes downvoted trend_15_minutes trend_2_hours trend_12_hours
trend_3_days since_last_vote author_record author_posts author_votes domain_record no_domain
community_record community_size keywords_record best_keyword_record title_length question
title_weight community_lift recent_community_lift community_share known_community last_community
domain_lift liked_author author_is_a_fan title recent_title cluster_share peers recent_peers
peer_share author_is_a_peer liked_voters new_since_last_action new_since_last_visit near_last_post
unusual_age history away usual_age usual_votes writes voted_since
"""
_RUNNING_SECONDS = 15
_CALL_BYTES = 300_000

logger = logging.getLogger(__name__)


def begin(store: Store) -> None:
    """Shut the earlier release out. A command that only reads does not, while its workers run."""
    shard = store.shards[0]
    meta = shard.key("meta")
    if store.reads_only and shard.redis.hget(meta, "format") == b"1":
        beats = map(msgspec.json.decode, shard.redis.hvals(shard.key("workers")))
        if store.settings.redis_url and any(
            b["at"] > time.time() - _RUNNING_SECONDS for b in beats
        ):
            raise StoreUnavailable(
                "workers of an earlier release use this store, and upgrading it would stop them. "
                "Start a worker of this release first."
            )
    keys = meta, shard.key("erasing")
    shard.redis.eval(source("migration/begin"), 2, *keys, secrets.token_hex(8), "mutes 0")


def finish(store: Store) -> None:
    """Return once the store is in format 2."""
    shard = store.shards[0]
    steps, logged_at, now = list(_STEPS), 0.0, store.clock.unshared()
    while position := shard.redis.hget(shard.key("meta"), "migration"):
        step, cursor = position.decode().split()
        if time.monotonic() > logged_at + 5:
            logged_at, left = time.monotonic(), _posts_left(shard)
            logger.info("upgrading the store to format 2: at its %s, %d posts are left", step, left)
        next_cursor, items, blob = _STEPS[step](shard, cursor)
        later = steps[steps.index(step) + 1 :]
        next_step = f"{later[0]} {START}" if later else ""
        reached = next_step if next_cursor == START else f"{step} {next_cursor}"
        run = None
        while True:
            sizes = accumulate(len(str(item[-1:])) for item in items)
            part = items[: 1 + len(list(takewhile(_CALL_BYTES.__gt__, sizes)))]
            ends = reached if len(part) == len(items) else position.decode()
            call = {"step": step, "items": part, "from": position.decode(), "reached": ends}
            done, answered_by = shard.run("migration/step", now, call | {"run": run}, blob)
            run = run or answered_by.decode()
            if not (items := items[done:]):
                break


def _read(shard: Shard, keys: list[Any]) -> Iterator[bytes | None]:
    """A few at a time, as a record can be large."""
    for start in range(0, len(keys), 50):
        yield from shard.redis.mget(keys[start : start + 50])


def _posts_left(shard: Shard) -> int:
    return max(
        int(shard.redis.zcard(shard.key("history")) - shard.redis.hlen(shard.key("places"))), 0
    )


def _posts(shard: Shard, cursor: str) -> Page:
    cursor, found = scan_page(shard, "ZSCAN", "history", cursor, 300)
    ids = [post_id.decode() for post_id in found[::2]]
    records = _read(shard, [shard.key(f"post:{post_id}") for post_id in ids])
    authors = shard.redis.hmget(shard.key("authors"), ids) if ids else []
    items = [
        (id_, _upgraded(id_, record, author or b"") if record else False)
        for id_, record, author in zip(ids, records, authors, strict=True)
    ]
    return cursor, items, b""


def _upgraded(post_id: str, stored: bytes, author: bytes) -> str:
    author_hash, name = author[: len(NOBODY)], author[len(NOBODY) :].decode()
    record = msgspec.json.decode(stored, type=PostRecord)
    if record.is_deleted:
        record.tie = DELETION_TIE
    else:
        post = record.as_event(post_id, name or None)
        version = {"version": record.version, "tie": tie(post, record.tie % 2**32)}
        record = msgspec.structs.replace(describe_post(post, author_hash), **version)
    return msgspec.json.encode(record).decode()


def _preferences(shard: Shard, cursor: str, *, keeps_wordings: bool = False) -> Page:
    """While the posts are upgraded, titles are worded in two ways, so a mute needs both."""
    cursor, keys = scan_page(shard, "SCAN", "prefs:*", cursor, 2_000)

    def upgraded() -> Iterator[tuple[str, str]]:
        for key, stored in zip(keys, _read(shard, keys), strict=True):
            if stored is None:  # another process has finished, and erased it since
                continue
            user = key.decode().removeprefix(shard.key("prefs:"))
            old = msgspec.json.decode(stored)
            new = describe_preferences(msgspec.convert(old | {"user_id": user}, Preferences))
            if keeps_wordings and (wordings := old.get("muted_wordings")):
                new["muted_wordings"] = sorted({*wordings, *new.get("muted_wordings", ())})
            if "muted_wordings" in new or not keeps_wordings:
                yield user, msgspec.json.encode(new).decode()

    return cursor, list(upgraded()), b""


def _feeds(shard: Shard, cursor: str) -> Page:
    cursor, found = scan_page(shard, "ZSCAN", "active", cursor, 1_000)
    pairs = batched(found, 2, strict=True)
    return cursor, [(user.decode(), float(active_at)) for user, active_at in pairs], b""


def _weights(shard: Shard, _: str) -> Page:
    if not (stored := shard.redis.hget(shard.key("models"), "weights")):
        return START, [], b""
    arrays, named = dict(np.load(io.BytesIO(stored))), io.BytesIO()
    np.savez(named, allow_pickle=False, **arrays | {"signals": _SIGNALS_OF_FORMAT_1.split()})
    return START, [()], named.getvalue()


_STEPS: dict[str, Callable[[Shard, str], Page]] = {
    "mutes": partial(_preferences, keeps_wordings=True),
    "posts": _posts,
    "preferences": _preferences,
    "feeds": _feeds,
    "weights": _weights,
}
