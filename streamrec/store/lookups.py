"""Plain reads of posts, hot sets and preferences."""

from collections.abc import Sequence

import msgspec

from streamrec.events.kinds import Preferences
from streamrec.ranking.site.records import PostRecord
from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard, refuse_if_unavailable

_post = msgspec.json.Decoder(PostRecord).decode


class HotItem(msgspec.Struct, frozen=True):
    """A post and its hot score."""

    post_id: str
    score: float


def read_posts(store: Store, ids: Sequence[str]) -> dict[str, tuple[PostRecord, int]]:
    """The record and the net score of each post that is known and not deleted."""
    return store.shards.any(lambda shard: _read_posts(shard, ids))


def _read_posts(shard: Shard, ids: Sequence[str]) -> dict[str, tuple[PostRecord, int]]:
    with shard.using() as redis:
        reads = redis.pipeline(transaction=False)
        reads.hmget(shard.key("site"), "live_seconds", "unavailable")
        if ids:
            reads.mget([shard.key(f"post:{id_}") for id_ in ids]).hmget(shard.key("net"), ids)
        (live_seconds, reason), *found = reads.execute()
    refuse_if_unavailable(reason if live_seconds else "Redis is empty")
    records, nets = found or ((), ())
    rows = zip(ids, records, nets, strict=True)
    posts = {post_id: (_post(record), int(net or 0)) for post_id, record, net in rows if record}
    return {post_id: post for post_id, post in posts.items() if not post[0].is_deleted}


def read_preferences(store: Store, user_id: str) -> Preferences:
    """A user's preferences, which are empty until they send some."""
    shard = store.shards.of(user_id)
    with shard.using() as redis:
        reads = redis.pipeline(transaction=False).get(shard.key(f"prefs:{user_id}"))
        record, reason = reads.hget(shard.key("site"), "unavailable").execute()
    refuse_if_unavailable(reason)
    record = record or b'{"timestamp": 0}'
    return msgspec.convert(msgspec.json.decode(record) | {"user_id": user_id}, Preferences)


def is_erased(store: Store, user_id: str) -> bool:
    """Whether this user has ever been erased."""
    shard = store.shards.of(user_id)
    with shard.using() as redis:
        return bool(redis.hexists(shard.key("erased"), store.hashed(user_id)))


def read_active_users(store: Store, limit: int) -> list[str]:
    """The users who voted, posted or read last."""
    lists = store.shards.on_key(
        "active", lambda redis, key: redis.zrevrange(key, 0, limit - 1, True)
    )
    latest = sorted(((time, user) for users in lists for user, time in users), reverse=True)
    return [user.decode() for _, user in latest[:limit]]


def read_hot(store: Store, community: str | None, limit: int, now: float) -> list[HotItem]:
    """The top of a hot set, without private posts or those that expired since it was tidied."""
    live_after = now - store.windows.live_seconds
    return store.shards.any(lambda shard: _read_hot(shard, community, limit, live_after))


def _read_hot(shard: Shard, community: str | None, limit: int, live_after: float) -> list[HotItem]:
    key = shard.key("hot" if community is None else f"hot:{community}")
    items: dict[str, HotItem] = {}
    start, count = 0, limit
    while len(items) < limit:
        with shard.using() as redis:
            page = redis.zrevrange(key, start, start + count - 1, withscores=True)
        scores = {post_id.decode(): score for post_id, score in page}
        for post_id, (post, _) in _read_posts(shard, list(scores)).items():
            if post.created_at > live_after and not post.needs:
                items[post_id] = HotItem(post_id, scores[post_id])
        if len(page) < count:
            break
        start, count = start + count, 1_000
    return list(items.values())[:limit]
