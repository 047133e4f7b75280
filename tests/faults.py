"""Faults to inject under load, and the comparison afterwards. The soak benchmark uses them too."""

import json
import shutil
import signal
import threading
import time
from contextlib import suppress
from itertools import islice
from zlib import crc32

import redis
from confluent_kafka.admin import NewPartitions

from tests.clusters import ask
from tests.model import differences, expected_state, random_events
from tests.servers import eventually
from tests.stack import TOPICS

LEASE_SECONDS = 2
MOST_EVENTS = 1_000_000


class Trial:
    """Two workers under steady, seeded traffic, some of it sent twice."""

    def __init__(self, stack, seed, events_per_second=500, users=200, posts=150):
        self.stack, self.now, self.sent = stack, time.time(), []
        self.workers = self.start(2)
        self._events = islice(random_events(seed, int(self.now), users, posts), MOST_EVENTS)
        self._rate = events_per_second

    def start(self, count):
        return self.stack.start_workers(count, "--lease-seconds", LEASE_SECONDS)

    def run(self, fault):
        """Inject a fault under load, and return the number of differences once all is quiet."""
        done, loaded = threading.Event(), self.stack
        load = threading.Thread(target=self._load, args=(done,))
        load.start()
        try:
            time.sleep(1)
            fault(self)
            time.sleep(1)
        finally:
            done.set()
            load.join()
        loaded.flush()
        self.stack.settle()
        assert all(worker.child.poll() is None for worker in self.workers)
        with suppress(AssertionError):  # totals trail the shards' own counts
            eventually(lambda: not differences(self.sent, self.now, self.stack.shards()), 10)
        wrong_feeds = self._wrong_feeds(expected_state(self.sent, self.now)["ledger"])
        return differences(self.sent, self.now, self.stack.shards()) + len(wrong_feeds)

    @property
    def victim(self):
        """The server of the shard that has the user `anyone`."""
        shards = self.stack.redis_server.shards(self.stack.prefix)
        return shards[crc32(b"anyone") % len(shards)][0]

    def _load(self, done):
        stack = self.stack
        while not done.wait(0.05):
            events = list(islice(self._events, self._rate // 20))
            self.sent += events
            for event in events + self.sent[len(self.sent) // 2 :][:2]:
                topic = f"{stack.prefix}.{TOPICS.get(event['type'], 'users')}"
                stack.producer.produce(topic, json.dumps(event))
            stack.producer.poll(0)

    def _wrong_feeds(self, ledger):
        """Voters whose last published feed is not their stored one, or holds what they voted on."""
        voters, stack = {user for _, user in ledger}, self.stack

        def stored_versions():
            shards = stack.shards()
            homes = {user: shards[crc32(user.encode()) % len(shards)] for user in voters}
            feeds = [
                client.get(f"{prefix}:feed:{user}") for user, (client, prefix) in homes.items()
            ]
            return [feed and json.loads(feed)["version"] for feed in feeds]

        versions = stored_versions()
        stack.settle()
        published, wrong = stack.feeds(), []
        for user, version in zip(voters, versions, strict=True):
            feed = published.get(user)
            if not (feed and version and feed["version"] >= version) or any(
                ledger.get((item["post_id"], user), (0, 0))[1] for item in feed["items"]
            ):
                wrong.append(user)
        return wrong

    def catch(self, key):
        """Freeze the first worker at a moment when it alone holds a lease of this kind."""
        victim, other = self.workers[:2]
        client, prefix = self.stack.shards()[0]
        key = f"{prefix}:{key}"

        def holders():
            if client.type(key) == b"zset":
                return {deadline for _, deadline in client.zrange(key, 0, -1, withscores=True)}
            return {client.get(key)} - {None}

        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                if not holders():
                    continue
                victim.signal(signal.SIGSTOP)
                held = holders()
                time.sleep(0.7)  # the other worker ends its own leases in this time
                if held & holders():
                    return victim
            except redis.ResponseError:  # the key went between the two reads
                pass
            victim.signal(signal.SIGCONT)
            self.workers[:2] = victim, other = other, victim
        raise AssertionError(f"no worker took {key}")


def _kill_holding(trial, key):
    trial.catch(key).kill()
    trial.workers[:1] = trial.start(1)


def _freeze_holding(trial, key):
    victim = trial.catch(key)
    eventually(lambda: trial.stack.members() == 1)
    time.sleep(LEASE_SECONDS)
    victim.signal(signal.SIGCONT)


def worker_killed_mid_batch(trial):
    _kill_holding(trial, "leased")


def worker_frozen_past_its_lease(trial):
    _freeze_holding(trial, "leased")


def _another_model_comes(trial):
    def versions():
        client, prefix = trial.stack.shards()[-1]
        return client.hmget(f"{prefix}:meta", "weights_version", "clusters_version")

    before = versions()
    eventually(lambda: versions() != before, 120)


def trainer_killed(trial):
    _kill_holding(trial, "trainer")
    _another_model_comes(trial)


def trainer_frozen_past_its_lease(trial):
    _freeze_holding(trial, "trainer")
    _another_model_comes(trial)


def workers_join_and_leave(trial):
    trial.workers += trial.start(1)
    time.sleep(2)
    assert trial.workers.pop(0).stop(10) == 0


def redis_loses_its_last_writes(trial):
    """Its append-only file is cut back to an earlier length, as a crash of its machine would do."""
    server = trial.victim
    (log,) = (server.folder / "appendonlydir").glob("*.incr.aof")
    length = log.stat().st_size
    eventually(lambda: log.stat().st_size > length + 100_000)
    server.kill()
    with log.open("r+b") as file:
        file.truncate(length)
    server.start()


def redis_comes_back_empty(trial):
    server = trial.victim
    server.kill()
    shutil.rmtree(server.folder / "appendonlydir")
    server.start()
    eventually(lambda: trial.stack.page("anyone")["items"], 120, ignoring=[redis.RedisError])


def _refuses_writes(trial):
    time.sleep(2)
    assert trial.stack.page("anyone")["items"]
    if len(trial.stack.shards()) > 1:
        full = _shards_on(trial, trial.victim)
        _keeps_serving(trial, full)
        healths = [f"{worker.url}/health" for worker in trial.workers]
        eventually(
            lambda: any(f"shard {full[0]}: " in trial.stack.get(url).text for url in healths)
        )


def redis_out_of_memory(trial):
    trial.victim.raw.config_set("maxmemory", 1)
    _refuses_writes(trial)
    trial.victim.raw.config_set("maxmemory", 0)


def redis_read_only(trial):
    trial.victim.raw.config_set("min-replicas-to-write", 9)
    _refuses_writes(trial)
    trial.victim.raw.config_set("min-replicas-to-write", 0)


def kafka_restarts(trial):
    trial.stack.kafka.stop()
    trial.stack.kafka.start()


def topic_gains_partitions(trial):
    stack, topic = trial.stack, f"{trial.stack.prefix}.votes"
    count = len(stack.admin.list_topics(topic, timeout=30).topics[topic].partitions)
    stack.admin.create_partitions([NewPartitions(topic, count + 1)])[topic].result()
    client, prefix = stack.shards()[0]
    eventually(lambda: int(client.hget(f"{prefix}:offsets", f"{topic}:{count}") or 0))


FAULTS = [
    worker_killed_mid_batch,
    worker_frozen_past_its_lease,
    trainer_killed,
    trainer_frozen_past_its_lease,
    workers_join_and_leave,
    redis_loses_its_last_writes,
    redis_comes_back_empty,
    redis_out_of_memory,
    redis_read_only,
    kafka_restarts,
    topic_gains_partitions,
]
REDIS_OPTIONS = ("--appendonly", "yes", "--auto-aof-rewrite-percentage", 0)


def _shards_on(trial, primary):
    return [
        n for n, (server, _) in enumerate(trial.stack.redis_server.shards("")) if server is primary
    ]


def _keeps_serving(trial, stopped, is_over=lambda: True):
    """Until then, a vote by a user of each other shard counts, and changes their published feed."""
    stack, count = trial.stack, len(trial.stack.shards())
    users = {crc32(f"guest{i}".encode()) % count: f"guest{i}" for i in range(100)}
    others = [user for number, user in users.items() if number not in stopped]
    while True:
        post_id, time_ = f"fresh{len(trial.sent)}", trial.now - 500
        events = [{"type": "post", "post_id": post_id, "title": "Fresh", "created_at": time_}]
        events += [
            {"type": "vote", "user_id": user, "post_id": post_id, "value": 1, "timestamp": time_}
            for user in others
        ]
        before = {user: feed["version"] for user, feed in stack.feeds().items() if feed}
        trial.sent += events
        stack.send(*events)

        def have_news(before=before, post_id=post_id):
            feeds = stack.feeds()
            nets = {c.hget(f"{p}:net", post_id) for c, p in map(stack.shard_of, others)}
            return nets == {b"%d" % len(others)} and all(
                user in feeds and feeds[user]["version"] > before.get(user, 0) for user in others
            )

        eventually(have_news)
        assert all(stack.page(user)["items"] for user in others)
        if is_over():
            return


def primary_fails_over_and_loses_writes(trial):
    cluster, primary = trial.stack.redis_server, trial.victim
    replica = cluster.replica_of(primary)
    replica.signal(signal.SIGSTOP)
    primary.raw.execute_command("CLIENT", "KILL", "TYPE", "replica")
    time.sleep(1.5)
    written = primary.raw.info("replication")["master_repl_offset"]
    primary.kill()
    replica.signal(signal.SIGCONT)
    ask(replica, "FAILOVER", "TAKEOVER")
    assert replica.raw.info("replication")["second_repl_offset"] < written - 10_000
    primary.start()
    cluster.settle()


def primary_hangs_and_comes_back_as_a_replica(trial):
    cluster, primary = trial.stack.redis_server, trial.victim
    primary.signal(signal.SIGSTOP)
    eventually(lambda: trial.victim is not primary)
    eventually(lambda: trial.stack.page("anyone")["items"], ignoring=[redis.RedisError])
    primary.signal(signal.SIGCONT)
    cluster.settle()


def shard_is_emptied(trial):
    emptied = _shards_on(trial, trial.victim)
    trial.victim.raw.flushall()

    def is_back():
        with suppress(redis.RedisError):
            return trial.stack.page("anyone")["items"]

    _keeps_serving(trial, emptied, is_back)


def shard_is_down_and_a_worker_starts(trial):
    """No replica stands in. It is shard 0, where a store is looked for first."""
    cluster = trial.stack.redis_server
    primary = cluster.shards("")[0][0]
    stopped = [cluster.replica_of(primary), primary]
    for node in stopped:
        node.kill()
    _keeps_serving(trial, [0])
    for worker in trial.workers:
        assert worker.stop(10) == 0
    trial.workers = trial.start(2)
    _keeps_serving(trial, [0])
    for node in stopped[::-1]:
        node.start()
    cluster.settle()


def leading_shard_is_full_and_the_others_are_emptied(trial):
    shards = trial.stack.redis_server.shards("")
    shards[0][0].raw.config_set("maxmemory", 1)
    for server in {server for server, _ in shards} - {shards[0][0]}:
        server.raw.flushall()
    users = [user for user in (f"u{i}" for i in range(20)) if crc32(user.encode()) % len(shards)]
    eventually(
        lambda: all(trial.stack.page(user)["items"] for user in users), 60, [redis.RedisError]
    )
    shards[0][0].raw.config_set("maxmemory", 0)


def node_is_added_and_slots_move(trial):
    cluster = trial.stack.redis_server
    home, added = cluster.shards("")[1][0], cluster.add_primary()
    cluster.move_whole(1, added)
    time.sleep(1)
    cluster.move_key_by_key(1, home, halfway=lambda: time.sleep(2))


CLUSTER_FAULTS = [
    primary_fails_over_and_loses_writes,
    primary_hangs_and_comes_back_as_a_replica,
    shard_is_emptied,
    shard_is_down_and_a_worker_starts,
    leading_shard_is_full_and_the_others_are_emptied,
    node_is_added_and_slots_move,
]
