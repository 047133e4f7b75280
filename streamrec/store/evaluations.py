"""The evaluation job's latest results."""

from typing import Any

import msgspec

from streamrec.store.base import Store
from streamrec.store.server.connection import redis_errors

_EVALUATIONS_KEPT = 1_000


def add_evaluation(store: Store, result: dict[str, Any]) -> None:
    """Keep an evaluation's result."""
    key = store.key("evaluations")
    with redis_errors():
        both = store.redis.pipeline().lpush(key, msgspec.json.encode(result))
        both.ltrim(key, 0, _EVALUATIONS_KEPT - 1).execute()


def read_evaluations(store: Store, limit: int) -> list[dict[str, Any]]:
    """The latest results, newest first."""
    with redis_errors():
        results = store.redis.lrange(store.key("evaluations"), 0, limit - 1)
    return [msgspec.json.decode(result) for result in results]
