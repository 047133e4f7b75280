"""The evaluation job's latest results."""

from typing import Any

import msgspec

from streamrec.store.base import Store

_EVALUATIONS_KEPT = 1_000


def add_evaluation(store: Store, result: dict[str, Any]) -> None:
    """Keep an evaluation's result."""
    text = msgspec.json.encode(result)
    store.shards.on_key("evaluations", lambda redis, key: redis.lpush(key, text))
    store.shards.on_key(
        "evaluations", lambda redis, key: redis.ltrim(key, 0, _EVALUATIONS_KEPT - 1)
    )


def read_evaluations(store: Store, limit: int) -> list[dict[str, Any]]:
    """The latest results, newest first."""
    lists = store.shards.on_key("evaluations", lambda redis, key: redis.lrange(key, 0, limit - 1))
    texts = dict.fromkeys(text for texts in lists for text in texts)
    results = map(msgspec.json.decode, texts)
    return sorted(results, key=lambda result: -result.get("evaluated_at", 0))[:limit]
