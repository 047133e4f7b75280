"""Faults to inject under load, and the comparison afterwards. The soak benchmark uses them too."""

import io
import json
import operator
import random
import shutil
import signal
import subprocess
import tarfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from zlib import crc32

import msgspec
import redis
from confluent_kafka.admin import AdminClient, NewPartitions

from tests.clusters import ask
from tests.model import Difference, Model, every_kind, find_differences, of_format_1
from tests.servers import ROOT, eventually

FORMAT_1 = "13c29e5"
LEASE_SECONDS = 2
MOST_TICKS, TICKS_PER_SECOND = 72_000, 20
BURSTS, EVENTS_PER_ARRAY = 3, 25
NEWCOMERS = [f"newcomer{number}" for number in range(8)]


def unpack_format_1(folder):
    """Put the first release's package and docs in a folder. Return whether git has them."""
    command = ["git", "archive", FORMAT_1, "streamrec", "docs"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if not archive.returncode:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as code:
            code.extractall(folder, filter="data")
    return not archive.returncode


class Trial:
    """Two workers under steady, seeded traffic of every kind, some of it sent twice.

    With the folder of the first `release`, they are that release's until `store_is_upgraded`.
    """

    patience_seconds = 120
    veteran = None
    """A worker that no fault ends, so that its memory can be watched."""

    def __init__(self, stack, seed, events_per_second=500, users=200, posts=150, release=None):
        self.stack, self.now = stack, time.time()
        self.model, self._telling = Model(self.now), threading.Lock()
        self.traffic = self.whole_traffic = every_kind(seed, int(self.now), users, posts)
        if release:
            self.traffic = _without_second_votes(of_format_1(self.traffic))
        self.workers = self.start(2, env=release and {"PYTHONPATH": str(release)})
        self._rate, self._draw, self._earlier = events_per_second, random.Random(seed), []
        self._published, self._offsets, self._moved_at = {}, {}, 0

    def start(self, count, env=None):
        return self.stack.start_workers(count, "--lease-seconds", LEASE_SECONDS, env=env)

    def until(self, check):
        return eventually(check, self.patience_seconds, [redis.RedisError])

    def run(self, fault, burst=0):
        """Inject a fault under load, and return the differences once all is quiet."""
        with self.load(burst):
            time.sleep(1 if burst else 0.5)
            stack = self.stack
            fault(self)
            if self.stack is not stack:  # until now two stores published, each its own versions
                self._moved_at = time.time()
            time.sleep(0.5)
        self.stack.settle(self.patience_seconds)
        assert all(worker.child.poll() is None for worker in self.workers)
        return self._wrong_feeds() + self.differences()

    def differences(self):
        """Totals trail the shards' own counts, and a refit may be changing standings."""
        deadline = time.monotonic() + self.patience_seconds / 12
        while (found := find_differences(self.model, self.stack.shards())) and (
            time.monotonic() < deadline
        ):
            time.sleep(0.2)
        return found

    @property
    def victim(self):
        """The server of the shard that has the user `anyone`."""
        shards = self.stack.redis_server.shards(self.stack.prefix)
        return shards[crc32(b"anyone") % len(shards)][0]

    @property
    def mortals(self):
        return [worker for worker in self.workers if worker is not self.veteran]

    @contextmanager
    def without_veteran(self):
        """It is frozen, so that the others must do its work."""
        frozen = [self.veteran] if self.veteran else []
        for worker in frozen:
            worker.signal(signal.SIGSTOP)
        yield
        for worker in frozen:
            worker.signal(signal.SIGCONT)

    def send(self, *events):
        """To Kafka, and to the model."""
        self._produce(msgspec.json.decode(msgspec.json.encode(events)))
        self.stack.flush()

    @contextmanager
    def load(self, burst=0):
        """A trickle of single events. `burst` more come in arrays, a part of them each second."""
        done, stack = threading.Event(), self.stack

        def send():
            left = burst
            for tick in range(MOST_TICKS):
                if tick % TICKS_PER_SECOND == 0 or done.is_set():
                    left -= (size := left if done.is_set() else min(left, -(-burst // BURSTS)))
                    self._produce(list(islice(self.traffic, size)), EVENTS_PER_ARRAY)
                if done.wait(1 / TICKS_PER_SECOND) and not left:
                    return
                self._produce(list(islice(self.traffic, self._rate // TICKS_PER_SECOND)))

        with ThreadPoolExecutor(1) as thread:
            sending = thread.submit(send)
            try:
                yield
            finally:
                done.set()
        sending.result()
        stack.flush()
        self.stack.flush()

    def _produce(self, events, per_message=1):
        stack, by_topic, draw = self.stack, defaultdict(list), self._draw
        with self._telling:
            self.model.add(events)
            again = draw.sample(self._earlier, min(len(events) // 20, len(self._earlier)))
            self._earlier += events[:2]
            if len(self._earlier) > 2_000:
                self._earlier = draw.sample(self._earlier, 1_000)
        for event in events + again:
            by_topic[stack.topic_of(event)].append(event)
        for topic, each in by_topic.items():
            for start in range(0, len(each), per_message):
                message = each[start : start + per_message] if per_message > 1 else each[start]
                stack.producer.produce(topic, msgspec.json.encode(message), draw.randbytes(4))
        stack.producer.poll(0)

    def feed(self, user):
        """The last that was published, or None after a tombstone, as of `read_feeds`."""
        return json.loads(self._published.get(user) or "null")

    def read_feeds(self):
        for record in self.stack.read_on("recommendations", self._offsets):
            self._published[record.key().decode()] = record.value()

    def _wrong_feeds(self):
        """The last published feeds, and so the workers' own copies, must follow the model too."""
        shards, model = self.stack.shards(), self.model
        of_users = model.of_users(ledgers := model.ledgers())
        voters = [user for user, ledger in ledgers.items() if {f[0] for f in ledger} != {"w"}]
        homes = {user: shards[crc32(user.encode()) % len(shards)] for user in voters}
        stored = {user: client.get(f"{at}:feed:{user}") for user, (client, at) in homes.items()}
        self._renew_newcomers()
        self.read_feeds()
        public, wrong = model.hot_sets({})["hot"], []
        for user in (*voters, *NEWCOMERS):
            feed = self.feed(user) or {"version": 0, "items": []}
            ids = {item["post_id"] for item in feed["items"]}
            if user in NEWCOMERS:
                if not ids or ids - public.keys():
                    wrong.append(Difference("published", user, "public posts", ids - {*public}))
                continue
            version = stored[user] and json.loads(stored[user])["version"]
            if not (version and feed["version"]) or (
                feed["version"] < version > self._moved_at * 1e6
            ):
                wrong.append(Difference("published version", user, version, feed["version"]))
            if known := ids & {*of_users["hidden"][user], *of_users["seen"].get(user, ())}:
                wrong.append(Difference("published", user, "nothing that they know", known))
        gone = (u for u in model.erased if not any(part.get(u) for part in of_users.values()))
        gone = (user for user in gone if user not in NEWCOMERS and self.feed(user))
        return wrong + [Difference("published", user, None, "a feed") for user in gone]

    def _renew_newcomers(self):
        """An erasure and a new history get each of them a feed that is ranked now."""
        time_ = self.model.erased.get(NEWCOMERS[0], self.now - 2_000) + 1
        for user in NEWCOMERS:
            self._produce(
                [
                    {"type": "user_erased", "user_id": user, "timestamp": time_},
                    {
                        "type": "shown",
                        "user_id": user,
                        "post_ids": ["p0"],
                        "timestamp": time_ + 0.5,
                    },
                ]
            )
        self.stack.flush()
        self.stack.settle(self.patience_seconds)

    def catch(self, key, among):
        """Freeze one of these workers at a moment when it holds a lease of this kind."""
        client, prefix = self.stack.shards()[0]
        key, deadline = f"{prefix}:{key}", time.monotonic() + self.patience_seconds

        def deadlines():
            if key.endswith("leased"):
                return {score for _, score in client.zrange(key, 0, -1, withscores=True)}
            return {client.pexpiretime(key)} - {-2}

        while time.monotonic() < deadline:
            if not deadlines():
                time.sleep(0.001)
                continue
            among[0].signal(signal.SIGSTOP)
            held, until = deadlines(), time.monotonic() + 0.7  # others end or renew theirs by then
            while (held := held & deadlines()) and time.monotonic() < until:
                time.sleep(0.02)
            if held:
                return among[0]
            among[0].signal(signal.SIGCONT)
            among = [*among[1:], among[0]]
            time.sleep(0.5 if len(among) == 1 else 0)  # or it would hardly run
        raise AssertionError(f"no worker took {key}")


def _without_second_votes(events):
    """Format 1 kept no vote's first time, so a rebuild would know more than the upgraded store."""
    pairs = set()
    for event in events:
        pair = event["type"] == "vote" and (event["user_id"], event["post_id"])
        if not pair or pair not in pairs:
            pairs.add(pair)
            yield event


def _replace(trial, victim):
    victim.kill()
    trial.workers.remove(victim)
    trial.workers += trial.start(1)


def _freeze_holding(trial, key):
    victim = trial.catch(key, trial.workers)
    trial.until(lambda: trial.stack.members() == 1)
    time.sleep(LEASE_SECONDS)
    victim.signal(signal.SIGCONT)


def worker_killed_mid_batch(trial):
    _replace(trial, trial.catch("leased", trial.mortals))


def worker_frozen_past_its_lease(trial):
    _freeze_holding(trial, "leased")


def _another_model_comes(trial):
    def versions():
        client, prefix = trial.stack.shards()[-1]
        return client.hmget(f"{prefix}:meta", "weights_version", "clusters_version")

    before = versions()
    trial.until(lambda: versions() != before)


def trainer_killed(trial):
    with trial.without_veteran():
        victim = trial.catch("trainer", trial.mortals)
    _replace(trial, victim)
    _another_model_comes(trial)


def trainer_frozen_past_its_lease(trial):
    _freeze_holding(trial, "trainer")
    _another_model_comes(trial)


def _stop(trial, workers):
    for worker in workers:
        trial.workers.remove(worker)
        assert worker.stop(10) == 0


def workers_join_and_leave(trial):
    trial.workers += trial.start(1)
    time.sleep(2)
    _stop(trial, trial.mortals[:1])


def redis_loses_its_last_writes(trial):
    """Its append-only file is cut back to an earlier length, as a crash of its machine would do."""
    server = trial.victim
    (log,) = (server.folder / "appendonlydir").glob("*.incr.aof")
    length = log.stat().st_size
    trial.until(lambda: log.stat().st_size > length + 100_000)
    server.kill()
    with log.open("r+b") as file:
        file.truncate(length)
    server.start()


def redis_comes_back_empty(trial):
    server = trial.victim
    server.kill()
    shutil.rmtree(server.folder / "appendonlydir")
    server.start()
    trial.until(lambda: trial.stack.page("anyone")["items"])


def _refuses_writes(trial):
    time.sleep(2)
    assert trial.stack.page("anyone")["items"]
    if len(trial.stack.shards()) > 1:
        full = _shards_on(trial, trial.victim)
        _keeps_serving(trial, full)
        healths = [f"{worker.url}/health" for worker in trial.workers]
        trial.until(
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
    trial.stack.admin = AdminClient(trial.stack.client_config)  # the old one may time out


def topic_gains_partitions(trial):
    stack, topic = trial.stack, f"{trial.stack.prefix}.votes"
    count = len(stack.admin.list_topics(topic, timeout=30).topics[topic].partitions)
    stack.admin.create_partitions([NewPartitions(topic, count + 1)])[topic].result()
    client, prefix = stack.shards()[0]
    trial.until(lambda: int(client.hget(f"{prefix}:offsets", f"{topic}:{count}") or 0))


def store_is_upgraded(trial):
    """From format 1. Midway the upgrading worker is killed, and then Redis loses writes."""
    stack, meta = trial.stack, f"{trial.stack.prefix}:meta"
    first, deadline = stack.launch("worker"), time.monotonic() + trial.patience_seconds
    while not (stack.redis.hget(meta, "migration") or b"").startswith(b"posts"):
        assert time.monotonic() < deadline, first.output()
        time.sleep(0.002)
    time.sleep(0.02)
    first.kill()
    assert stack.redis.hexists(meta, "migration")
    assert stack.page("anyone")["items"]
    second = stack.launch("worker")
    redis_loses_its_last_writes(trial)
    earlier, trial.workers = trial.workers, trial.start(2)
    for worker in (*earlier, second):
        worker.kill()
    trial.traffic = trial.whole_traffic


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
        post_id, time_ = f"fresh{trial.model.counts.total()}", trial.now - 500
        events = [{"type": "post", "post_id": post_id, "title": "Fresh", "created_at": time_}]
        events += [
            {"type": "vote", "user_id": user, "post_id": post_id, "value": 1, "timestamp": time_}
            for user in others
        ]

        def versions():
            trial.read_feeds()
            return [(trial.feed(user) or {}).get("version", 0) for user in others]

        def have_news(before, post_id=post_id):
            nets = {c.hget(f"{p}:net", post_id) for c, p in map(stack.shard_of, others)}
            return nets == {b"%d" % len(others)} and all(
                map(operator.gt, versions(), before, strict=False)
            )

        before = versions()
        trial.send(*events)
        trial.until(partial(have_news, before))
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
    trial.until(lambda: trial.victim is not primary)
    trial.until(lambda: trial.stack.page("anyone")["items"])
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
    _stop(trial, trial.mortals)
    with trial.without_veteran():
        trial.workers += trial.start(2 - len(trial.workers))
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
    trial.until(lambda: all(trial.stack.page(user)["items"] for user in users))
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
