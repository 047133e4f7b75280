"""Plain reads of posts and hot sets."""

from collections.abc import Sequence

import msgspec

from streamrec.feed.content.eligibility import unlisted
from streamrec.ranking.site.records import PostRecord
from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard, refuse_if_unavailable
from streamrec.store.site.changes import needs_of

_post = msgspec.json.Decoder(PostRecord).decode


class HotItem(msgspec.Struct, frozen=True):
    """A post and its hot score."""

    post_id: str
    score: float


def read_posts(store: Store, ids: Sequence[str]) -> dict[str, tuple[PostRecord, int]]:
    """The record and the net score of each post that is known and not deleted.

    A record's needs include those of its community's and its author's rules.
    """
    return {id_: post for id_, post in read_records(store, ids).items() if not post[0].is_deleted}


def read_records(store: Store, ids: Sequence[str]) -> dict[str, tuple[PostRecord, int]]:
    """The same, with the deleted ones."""
    return store.shards.any(lambda shard: _read_posts(shard, ids))


def _read_posts(shard: Shard, ids: Sequence[str]) -> dict[str, tuple[PostRecord, int]]:
    with shard.using() as redis:
        reads = redis.pipeline(transaction=False)
        reads.hmget(shard.key("site"), "live_seconds", "unavailable", "rules")
        if ids:
            reads.mget([shard.key(f"post:{id_}") for id_ in ids]).hmget(shard.key("net"), ids)
        (live_seconds, reason, has_rules), *found = reads.execute()
    refuse_if_unavailable(reason if live_seconds else "Redis is empty")
    records, nets = found or ((), ())
    rows = zip(ids, records, nets, strict=True)
    posts = {post_id: (_post(record), int(net or 0)) for post_id, record, net in rows if record}
    if has_rules and posts:
        names = [(f"c{post.community}", f"a{post.byline.author}") for post, _ in posts.values()]
        with shard.using() as redis:
            rules = iter(
                redis.hmget(shard.key("prefs:"), [name for pair in names for name in pair])
            )
        for post, _ in posts.values():
            post.needs += needs_of(next(rules)) + needs_of(next(rules))
    return posts


def read_hot(store: Store, community: str | None, limit: int, now: float) -> list[HotItem]:
    """The top of a hot set, with only what anyone may see, and is still live."""
    live_after = now - store.windows.live_seconds
    return store.shards.any(lambda shard: _read_hot(shard, community, limit, live_after))


def _read_hot(shard: Shard, community: str | None, limit: int, live_after: float) -> list[HotItem]:
    key = shard.key("hot" if community is None else f"hot:{community}")
    items: dict[str, HotItem] = {}
    start, count, held = 0, limit, set(unlisted((), community))
    with shard.using() as redis:
        if community and not held.issuperset(
            needs_of(redis.hget(shard.key("prefs:"), f"c{community}"))
        ):
            return []
    while len(items) < limit:
        with shard.using() as redis:
            page = redis.zrevrange(key, start, start + count - 1, withscores=True)
        scores = {post_id.decode(): score for post_id, score in page}
        for post_id, (post, _) in _read_posts(shard, list(scores)).items():
            if post.created_at > live_after and held.issuperset(post.needs):
                items[post_id] = HotItem(post_id, scores[post_id])
        if len(page) < count:
            break
        start, count = start + count, 1_000
    return list(items.values())[:limit]
