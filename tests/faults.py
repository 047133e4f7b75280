"""Faults to inject under load, and the comparison afterwards. The soak benchmark uses them too."""

import json
import shutil
import signal
import threading
import time
from itertools import islice

import redis
from confluent_kafka.admin import NewPartitions

from tests.model import (
    count_differences,
    expected_state,
    random_events,
    stored_state,
    tallies_that_differ,
)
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
        done = threading.Event()
        load = threading.Thread(target=self._load, args=(done,))
        load.start()
        try:
            time.sleep(1)
            fault(self)
            time.sleep(1)
        finally:
            done.set()
            load.join()
        self.stack.flush()
        self.stack.settle()
        assert all(worker.child.poll() is None for worker in self.workers)
        expected = expected_state(self.sent, self.now)
        stored = stored_state(self.stack.redis, self.stack.prefix)
        wrong = tallies_that_differ(self.stack.redis, expected["ledger"], self.stack.prefix)
        return count_differences(expected, stored) + len(
            wrong + self._wrong_feeds(expected["ledger"])
        )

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
            feeds = stack.redis.mget([f"{stack.prefix}:feed:{user}" for user in voters])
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
        key, client = f"{self.stack.prefix}:{key}", self.stack.redis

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
        return trial.stack.redis.hmget(
            f"{trial.stack.prefix}:meta", "weights_version", "clusters_version"
        )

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
    server = trial.stack.redis_server
    (log,) = (server.folder / "appendonlydir").glob("*.incr.aof")
    length = log.stat().st_size
    eventually(lambda: log.stat().st_size > length + 100_000)
    server.kill()
    with log.open("r+b") as file:
        file.truncate(length)
    server.start()


def redis_comes_back_empty(trial):
    server = trial.stack.redis_server
    server.kill()
    shutil.rmtree(server.folder / "appendonlydir")
    server.start()
    eventually(lambda: trial.stack.page("anyone")["items"], 120, ignoring=[redis.RedisError])


def redis_out_of_memory(trial):
    trial.stack.redis.config_set("maxmemory", 1)
    time.sleep(2)
    assert trial.stack.page("anyone")["items"]
    trial.stack.redis.config_set("maxmemory", 0)


def redis_read_only(trial):
    trial.stack.redis.config_set("min-replicas-to-write", 1)
    time.sleep(2)
    assert trial.stack.page("anyone")["items"]
    trial.stack.redis.config_set("min-replicas-to-write", 0)


def kafka_restarts(trial):
    trial.stack.kafka.stop()
    trial.stack.kafka.start()


def topic_gains_partitions(trial):
    stack, topic = trial.stack, f"{trial.stack.prefix}.votes"
    count = len(stack.admin.list_topics(topic, timeout=30).topics[topic].partitions)
    stack.admin.create_partitions([NewPartitions(topic, count + 1)])[topic].result()
    eventually(lambda: int(stack.redis.hget(f"{stack.prefix}:offsets", f"{topic}:{count}") or 0))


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
