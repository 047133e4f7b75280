"""Small notes, such as how far an import has come. Every shard that answers has them."""

from streamrec.store.base import Store


def note(store: Store, name: str, value: str) -> None:
    """Keep a note."""
    store.shards.on_key("notes", lambda redis, key: redis.hset(key, name, value))


def recall(store: Store, name: str) -> str | None:
    """Read a note."""
    values = store.shards.on_key("notes", lambda redis, key: redis.hget(key, name))
    return next((value.decode() for value in values if value is not None), None)


def remember(store: Store, name: str, value: str) -> str:
    """Keep a note unless there is one, and return the one that stands."""
    value = recall(store, name) or value
    store.shards.on_key("notes", lambda redis, key: redis.hsetnx(key, name, value))
    return recall(store, name) or value
