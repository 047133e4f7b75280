"""Finding a store's shards on one Redis or on a cluster, and making those that are empty."""

import secrets
from typing import Any

import msgspec

from streamrec.errors import InvalidArgument, StoreUnavailable
from streamrec.settings import Settings
from streamrec.store.scripts import source
from streamrec.store.server.cluster import Cluster
from streamrec.store.server.connection import client_options, connect, redis_errors
from streamrec.store.shards.shard import Shard

AWAITING_WORKER = "the store is new, and no worker has yet compared it with Kafka"
IDENTITY = ("secret", "site", "kafka", "topics", "replay")
"""The fields of `meta` that a new shard takes from the others."""

_TAGS_ASKED = 8


def find_shards(url: str, settings: Settings) -> tuple[Cluster | None, list[Shard]]:
    """The cluster, if the URL names a node of one, and the store's shards, made or not."""
    with redis_errors(), connect(url, settings) as client:
        is_cluster = client.info("cluster").get("cluster_enabled")
    if not is_cluster:
        if settings.shards not in (None, 1):
            raise InvalidArgument(
                f"shards: {settings.shards} needs Redis Cluster, and redis_url names a single "
                "Redis, which is one shard. Leave the setting out."
            )
        return None, [Shard(connect(url, settings), settings.prefix, 0, has_peers=False)]
    cluster = Cluster(client_options(url, settings))
    count = _count_shards(cluster, settings)
    prefixes = [_tagged(settings, number) for number in range(count)]
    return cluster, [
        Shard(cluster.client(prefix), prefix, number, has_peers=count > 1)
        for number, prefix in enumerate(prefixes)
    ]


def check_count(stored: int, wanted: int | None) -> None:
    """Refuse another number of shards than the store was made with."""
    if wanted not in (None, stored):
        raise InvalidArgument(
            f"shards: the store has {stored}, not {wanted}, and that is fixed. Leave the setting "
            "out, or build another store from Kafka beside this one. If this one is new, empty it "
            "and give every process the setting."
        )


def create(shard: Shard, meta: dict[str, Any], site: dict[str, Any]) -> None:
    """Make a shard, unless another process has. One that Kafka feeds is not served from yet."""
    meta = meta | {"id": secrets.token_hex(8), "head": 0}
    if "kafka" in meta:
        site, meta = site | {"unavailable": AWAITING_WORKER}, meta | {"awaits": "worker"}
    texts = [{name: str(value) for name, value in fields.items()} for fields in (meta, site)]
    with shard.using() as redis:
        keys = [*shard.declared_keys, shard.key("site")]
        redis.eval(source("create"), len(keys), *keys, *map(msgspec.json.encode, texts))


def _tagged(settings: Settings, number: int) -> str:
    return f"{settings.prefix}:{{{number}}}"


def _count_shards(cluster: Cluster, settings: Settings) -> int:
    """Any shard knows the number. A new store gets one for each primary, unless it is set."""
    failure = None
    for prefix in (_tagged(settings, number) for number in range(_TAGS_ASKED)):
        try:
            with redis_errors(), cluster.client(prefix) as client:
                if stored := client.hget(f"{prefix}:meta", "shards"):
                    check_count(int(stored), settings.shards)
                    return int(stored)
        except StoreUnavailable as error:
            failure = error
    if failure:
        raise failure
    with redis_errors():
        return settings.shards or sum(bool(node.slots) for node in cluster.primaries())
