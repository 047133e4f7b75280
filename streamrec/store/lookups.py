"""Plain reads of posts, hot sets and preferences."""

from collections.abc import Sequence

import msgspec

from streamrec.events.kinds import Preferences
from streamrec.ranking.site.records import PostRecord
from streamrec.store.base import Store
from streamrec.store.server.connection import redis_errors

_post = msgspec.json.Decoder(PostRecord).decode


class HotItem(msgspec.Struct, frozen=True):
    """A post and its hot score."""

    post_id: str
    score: float


def read_posts(store: Store, ids: Sequence[str]) -> dict[str, tuple[PostRecord, int]]:
    """The record and the net score of each post that is known and not deleted."""
    if not ids:
        return {}
    with redis_errors():
        both = store.redis.pipeline(transaction=False)
        both.mget([store.key(f"post:{post_id}") for post_id in ids]).hmget(store.key("net"), ids)
        records, nets = both.execute()
    found = zip(ids, records, nets, strict=True)
    posts = {post_id: (_post(record), int(net or 0)) for post_id, record, net in found if record}
    return {post_id: post for post_id, post in posts.items() if not post[0].is_deleted}


def read_preferences(store: Store, user_id: str) -> Preferences:
    """A user's preferences, which are empty until they send some."""
    with redis_errors():
        record = store.redis.get(store.key(f"prefs:{user_id}")) or b'{"timestamp": 0}'
    return msgspec.convert(msgspec.json.decode(record) | {"user_id": user_id}, Preferences)


def is_erased(store: Store, user_id: str) -> bool:
    """Whether this user has ever been erased."""
    with redis_errors():
        return bool(store.redis.hexists(store.key("erased"), store.hashed(user_id)))


def read_active_users(store: Store, limit: int) -> list[str]:
    """The users who voted, posted or read last."""
    with redis_errors():
        return [user.decode() for user in store.redis.zrevrange(store.key("active"), 0, limit - 1)]


def read_hot(store: Store, community: str | None, limit: int, now: float) -> list[HotItem]:
    """The top of a hot set, without private posts or those that expired since it was tidied."""
    store.require_whole()
    key = store.key("hot" if community is None else f"hot:{community}")
    items: dict[str, HotItem] = {}
    start, count = 0, limit
    while len(items) < limit:
        with redis_errors():
            page = store.redis.zrevrange(key, start, start + count - 1, withscores=True)
        scores = {post_id.decode(): score for post_id, score in page}
        for post_id, (post, _) in read_posts(store, list(scores)).items():
            is_live = post.created_at > now - store.windows.live_seconds
            if is_live and not post.needs:
                items[post_id] = HotItem(post_id, scores[post_id])
        if len(page) < count:
            break
        start, count = start + count, 1_000
    return list(items.values())[:limit]
