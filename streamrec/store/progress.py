"""How far each shard has come through Kafka's log, and whether it is whole."""

import secrets

import msgspec

from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard, Standing

REBUILDING = "Redis is being rebuilt from Kafka"


def read_progress(store: Store) -> dict[Shard, Standing]:
    """The shards that answer, without those that need records which Kafka no longer has."""
    standings = store.shards.each(Shard.look).items()
    return {shard: standing for shard, standing in standings if "gaps" not in standing.meta}


def adopt_topic(store: Store, topic: str, topic_id: str) -> bool:
    """Keep a topic's id. If it had another, forget its offsets and return True."""
    terms = {"topic": topic, "id": topic_id}
    return any(store.shards.each(lambda shard: shard.run("log/adopt_topic", 0, terms)).values())


def skip_to(shard: Shard, offsets: dict[str, int]) -> None:
    """Move past records that Kafka no longer has."""
    with shard.using() as redis:
        redis.hset(shard.key("offsets"), mapping=offsets)


def mark_incomplete(shard: Shard, reason: str) -> None:
    """Make every read fail with this reason."""
    with shard.using() as redis:
        both = redis.pipeline().hset(shard.key("site"), "unavailable", reason)
        both.hset(shard.key("meta"), "gaps", 1).execute()


def join_log(shard: Shard, targets: dict[str, int], secret: str) -> None:
    """Tie a new or incomplete shard to Kafka. It is served from once it reaches the targets."""
    terms = {"why": REBUILDING, "secret": secret, "id": secrets.token_hex(8)}
    shard.run("log/join_log", 0, terms | {"targets": msgspec.json.encode(targets).decode()})


def finish_rebuild(store: Store) -> list[Shard]:
    """Open the shards whose rebuild has reached its targets, and return them."""
    terms = {"why": REBUILDING, "facts": store.settings.topic("facts")}
    found = store.shards.each(lambda shard: shard.run("log/finish_rebuild", 0, terms))
    if ready := [shard for shard, is_ready in found.items() if is_ready]:
        store.totals.settle()
        opening = terms | {"opens": "yes"}
        store.shards.attempt(lambda shard: shard.run("log/finish_rebuild", 0, opening), ready)
    return ready


def read_spent(shard: Shard, most: int) -> tuple[list[bytes], float]:
    """The keys of facts that no longer count, and what to give `forget_spent` afterwards."""
    with shard.using() as redis:
        spent = redis.zrange(shard.key("spent"), 0, most - 1, withscores=True)
    return [key for key, _ in spent], spent[-1][1] if spent else 0


def forget_spent(shard: Shard, up_to: float) -> None:
    """A fact that was written and spent again meanwhile stays."""
    with shard.using() as redis:
        redis.zremrangebyscore(shard.key("spent"), "-inf", up_to)
