"""The evaluation job's latest results."""

from typing import Any

import msgspec

from streamrec.store.base import Store

_EVALUATIONS_KEPT = 1_000


def add_evaluation(store: Store, result: dict[str, Any]) -> None:
    """Keep an evaluation's result. The oldest gives way, unless it is its protocol's latest."""

    def add(redis: Any, key: str) -> None:
        if (excess := redis.lpush(key, msgspec.json.encode(result)) - _EVALUATIONS_KEPT) > 0:
            texts = redis.lrange(key, 0, -1)
            protocols = [msgspec.json.decode(text).get("protocol") for text in texts]
            outdated = [text for i, text in enumerate(texts) if protocols.index(protocols[i]) < i]
            for text in outdated[-excess:]:
                redis.lrem(key, -1, text)

    store.shards.on_key("evaluations", add)


def read_evaluations(store: Store, limit: int | None = None) -> list[dict[str, Any]]:
    """The latest results, or all, newest first."""
    last = limit - 1 if limit else -1
    lists = store.shards.on_key("evaluations", lambda redis, key: redis.lrange(key, 0, last))
    texts = dict.fromkeys(text for texts in lists for text in texts)
    results = map(msgspec.json.decode, texts)
    return sorted(results, key=lambda result: -result.get("evaluated_at", 0))[:limit]
