"""The vectors of posts' titles, each after the mark of the model that made it."""

from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard, raw


def read_vectors(store: Store, ids: list[str], mark: bytes) -> dict[str, bytes]:
    """Those that this model made."""

    def read(shard: Shard) -> list[bytes | None]:
        with shard.using() as redis:
            return list(redis.hmget(shard.key("vectors"), ids))

    found = zip(ids, store.shards.any(read), strict=True)
    return {id_: each[len(mark) :] for id_, each in found if each and each.startswith(mark)}


def write_vectors(
    store: Store, titles: dict[str, str], vectors: dict[str, bytes], mark: bytes
) -> None:
    """Keep those of the posts that still have these titles, where there is room."""
    posts = [(id_, titles[id_], raw(mark + vector)) for id_, vector in vectors.items()]
    store.shards.attempt(lambda shard: shard.run("keep_vectors", 0, posts))
