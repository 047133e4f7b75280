"""What Kafka keeps and forgets, on a broker that deletes and compacts within seconds."""

import copy
import json
import time

import pytest
import redis
from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from streamrec import Recommender
from streamrec.settings import Settings
from streamrec.store import Store
from tests.clusters import Cluster
from tests.faults import Trial
from tests.model import find_differences, traces_of
from tests.servers import RedisServer, eventually
from tests.stack import Stack
from tests.streaming.test_stream import NOW, post, vote

GONE = "forget-me-7"
TOPICS = ("votes", "posts", "users", "facts", "recommendations", "dead-letters")


def preferences(user, time, *muted):
    return {"type": "preferences", "user_id": user, "timestamp": time, "muted_words": muted}


def erasure(user, time):
    return {"type": "user_erased", "user_id": user, "timestamp": time}


def alter(stack, topic, **settings):
    entries = [
        ConfigEntry(name.replace("_", "."), str(value), incremental_operation=AlterConfigOpType.SET)
        for name, value in settings.items()
    ]
    resource = ConfigResource("topic", f"{stack.prefix}.{topic}", incremental_configs=entries)
    stack.admin.incremental_alter_configs([resource])[resource].result()


def compact_at_once(stack):
    for topic in ("facts", "recommendations"):
        alter(stack, topic, segment_ms=1_000, max_compaction_lag_ms=1_000, delete_retention_ms=500)


def topics_with(stack, text):
    def holds(record):
        return text.encode() in (record.key() or b"") + (record.value() or b"")

    return [topic for topic in TOPICS if any(map(holds, stack.read(topic)))]


def expire_users(stack):
    partitions = [TopicPartition(f"{stack.prefix}.users", number, -1) for number in range(2)]
    for deleted in stack.admin.delete_records(partitions).values():
        deleted.result()


def muted(stack, user):
    client, prefix = stack.shard_of(user)
    return json.loads(client.get(f"{prefix}:prefs:{user}") or "{}").get("muted_words")


def test_an_erased_id_leaves_every_topic_though_all_fall_idle_and_others_preferences_stay(stack):
    (worker,) = stack.start_workers()
    compact_at_once(stack)
    past = [
        post("mine", author=GONE),
        post("other"),
        vote(GONE, "other"),
        vote(GONE, "other", "broken"),
        {"type": "seen", "user_id": GONE, "post_ids": ["other"], "timestamp": NOW},
        preferences(GONE, NOW - 9, "first"),
        preferences(GONE, NOW - 5, "second"),
    ]
    stack.send(*past, preferences("stays", NOW - 10**8, "newer"))
    stack.settle()
    stack.send(preferences("stays", NOW - 2 * 10**8, "older"))
    stack.settle()
    assert topics_with(stack, GONE) == list(TOPICS)
    stack.send(erasure(GONE, NOW + 1))
    stack.settle()
    for topic in ("votes", "posts", "users", "dead-letters"):
        alter(stack, topic, retention_ms=1_000)
    eventually(lambda: not topics_with(stack, GONE) + topics_with(stack, "older"), 120)
    assert stack.read("users") == []

    worker.stop()
    for topic in ("votes", "posts", "users"):
        alter(stack, topic, retention_ms=10**11)
    stack.redis.flushall()
    stack.start_workers(1, "--accept-gaps")  # of the votes and posts, which went early
    stack.send(*past)
    stack.settle()
    assert muted(stack, "stays") == ["newer"]
    assert traces_of(stack.redis, GONE) == []


def test_a_rebuild_needs_no_expired_user_event_and_keeps_the_secret_and_the_erasures(stack):
    (worker,) = stack.start_workers()
    stack.send(post("p", author=GONE), vote(GONE, "p"), vote("stays", "p"))
    stack.send(*(preferences(user, NOW - 5, "rye") for user in (GONE, "stays", "returns")))
    stack.settle()
    stack.send(erasure(GONE, NOW), erasure("returns", NOW), preferences("returns", NOW + 1, "oat"))
    stack.settle()
    secret = stack.redis.hget(f"{stack.prefix}:meta", "secret")
    worker.stop()
    expire_users(stack)
    stack.redis.flushall()
    stack.start_workers(2)
    stack.settle()
    assert stack.redis.hget(f"{stack.prefix}:meta", "secret") == secret
    assert [muted(stack, user) for user in ("stays", "returns")] == [["rye"], ["oat"]]
    assert traces_of(stack.redis, GONE) == []
    assert stack.page("stays")["items"] == []
    assert stack.page("new")["items"][0]["net_score"] == 1


@pytest.mark.slow
def test_user_events_that_expired_before_any_worker_read_them_are_a_gap(stack, command):
    stack.start_workers()[0].stop()
    stack.send(preferences("late", NOW, "rye"))
    expire_users(stack)
    refused = command("worker", *stack.options)
    assert (refused.returncode, "no longer holds" in refused.stderr) == (2, True)


@pytest.mark.parametrize("retention", ["-1", pytest.param("10000000000", marks=pytest.mark.slow)])
def test_the_users_topic_of_the_first_release_expires_only_once_its_facts_are_copied(
    stack, retention
):
    name, own = f"{stack.prefix}.users", {"retention.ms": retention, "max.message.bytes": "2000000"}
    stack.admin.create_topics([NewTopic(name, 2, 1, config=own)])[name].result()
    old = [preferences(f"u{i}", NOW - 10**8, f"word{i}") for i in range(300)]
    old += [preferences(GONE, NOW - 5, "rye"), erasure(GONE, NOW)]
    stack.send(*old)
    with Recommender(redis_url=stack.redis_server.url, prefix=stack.prefix) as earlier:
        earlier.ingest(old)
    read = {f"{name}:{r.partition()}": r.offset() + 1 for r in stack.read("users")}
    stack.redis.hset(f"{stack.prefix}:offsets", mapping=read)
    stack.redis.hset(f"{stack.prefix}:meta", "kafka", 1)

    (worker,) = stack.start_workers()
    eventually(lambda: stack.redis.hexists(f"{stack.prefix}:notes", "facts copied"))
    resource = ConfigResource("topic", name)

    def setting(key):
        return stack.admin.describe_configs([resource])[resource].result()[key].value

    eventually(lambda: int(setting("retention.ms")) > 0)
    assert setting("max.message.bytes") == "2000000"
    stack.settle()
    worker.stop()
    expire_users(stack)
    stack.redis.flushall()
    stack.start_workers()
    stack.send(vote(GONE, "p"))
    stack.settle()
    assert [muted(stack, f"u{i}") for i in range(300)] == [[f"word{i}"] for i in range(300)]
    assert traces_of(stack.redis, GONE) == []


@pytest.mark.slow
def test_a_site_moves_to_a_cluster_and_to_fewer_shards_with_no_outage(kafka, prefix, tmp_path):
    """The steps of docs/cluster.md, under load. The third store shares the second's cluster."""
    single, cluster = RedisServer(tmp_path / "single"), Cluster(tmp_path, 4)
    stacks = [Stack(kafka, single, prefix, tmp_path, "--partitions", 2)]
    trial = Trial(stacks[0], seed=3, events_per_second=200)
    trial.traffic = (e for e in trial.traffic if e["type"] != "seen")  # they expire with `users`

    def move(trial, key_prefix, shards):
        old, folder = trial.stack, tmp_path / key_prefix
        folder.mkdir()
        store = copy.copy(cluster)
        store.count = shards
        new = Stack(kafka, store, prefix, folder, "--shards", shards, key_prefix=key_prefix)
        stacks.append(new)
        workers = new.start_workers(1)

        def is_ready():
            assert old.page("anyone")["items"]
            try:
                return all(new.page(f"user-{i}-")["items"] for i in range(20))
            except redis.ResponseError:
                return False

        eventually(is_ready)
        time.sleep(2)
        trial.send(post(f"for-{key_prefix}", age=4_000))
        for stack in (old, new):  # both follow the log
            eventually(lambda s=stack: f"for-{key_prefix}" in str(s.page("anyone", 1_000)), 20)
        assert [worker.stop(10) for worker in trial.workers] == [0] * len(trial.workers)
        trial.stack, trial.workers = new, workers

    try:
        trial.send(preferences("stays", NOW - 10**8, "rye"))
        assert trial.run(lambda _: None) == []
        expire_users(trial.stack)
        for key_prefix, shards in ((prefix, 4), (f"{prefix}-2", 2)):
            assert trial.run(lambda trial, p=key_prefix, n=shards: move(trial, p, n)) == []
            assert muted(trial.stack, "stays") == ["rye"]
        assert find_differences(trial.model, stacks[0].shards())
    finally:
        for stack in stacks:
            stack.close()
        cluster.kill()
        single.kill()


@pytest.mark.slow
def test_a_new_cluster_takes_the_secret_although_a_shard_takes_no_writes(stack, tmp_path, command):
    (worker,) = stack.start_workers()
    stack.send(post("p"), vote(GONE, "p"), erasure(GONE, NOW))
    stack.settle()
    worker.stop()
    expire_users(stack)
    cluster = Cluster(tmp_path, 4)
    new = Stack(stack.kafka, cluster, stack.prefix, tmp_path / "node-0", "--shards", 4)
    try:
        Store(
            Settings(
                redis_url=cluster.url, kafka=stack.kafka.address, prefix=stack.prefix, shards=4
            )
        ).close()
        refused = command("serve", *new.options, "--topic-prefix", "other")
        assert (refused.returncode, "topic_prefix" in refused.stderr) == (2, True)
        cluster.nodes[0].raw.config_set("min-replicas-to-write", 1)
        new.start_workers()
        client, prefix = new.shards()[0]
        eventually(lambda: client.zcard(f"{prefix}:hot"))
        cluster.nodes[0].raw.config_set("min-replicas-to-write", 0)
        new.settle()
        secrets = {client.hget(f"{prefix}:meta", "secret") for client, prefix in new.shards()}
        assert secrets == {stack.redis.hget(f"{stack.prefix}:meta", "secret")}
        assert [traces_of(node.raw, GONE) for node in cluster.nodes] == [[]] * 3
    finally:
        new.close()
        cluster.kill()


def test_rules_resets_and_muted_authors_outlast_their_events_but_not_an_erasure(stack):
    (worker,) = stack.start_workers()
    compact_at_once(stack)
    community = {"type": "community", "community": "club", "timestamp": NOW - 10**8}
    stack.send(community | {"removed": True}, community | {"timestamp": 5})
    stack.send(
        preferences("ada", NOW) | {"muted_authors": [GONE, "foe"], "muted_author": "typo"},
        {"type": "suspension", "user_id": "bot", "timestamp": NOW},
        {"type": "taste_reset", "user_id": "ada", "timestamp": NOW},
    )
    stack.settle()
    assert stack.redis.hkeys(f"{stack.prefix}:ignored") == [b"muted_author"]
    stack.send(erasure(GONE, NOW))
    stack.settle()
    expire_users(stack)
    eventually(lambda: not topics_with(stack, GONE), 120)
    worker.stop()
    ends = [TopicPartition(f"{stack.prefix}.posts", number, -1) for number in range(2)]
    for deleted in stack.admin.delete_records(ends).values():
        deleted.result()
    stack.redis.flushall()
    stack.start_workers(1, "--accept-gaps")
    stack.send(
        post("fine"), post("a", community="club"), post("b", author="bot"), post("c", author="foe")
    )
    stack.send(vote("bot", "fine"))
    stack.settle()
    assert [(item["post_id"], item["net_score"]) for item in stack.page("ada")["items"]] == [
        ("fine", 0)
    ]
    with Recommender(redis_url=stack.redis_server.url, prefix=stack.prefix) as recommender:
        held = recommender.export("ada")
    assert (held["preferences"]["muted_authors"], held["taste_reset_at"]) == (["foe"], NOW)
