"""Worker processes on real Kafka and Redis, driven with stock clients only."""

import json
import re
import uuid
from zlib import crc32

import httpx
import redis
from confluent_kafka import OFFSET_END, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from tests.servers import STREAMREC, Process, eventually

TOPICS = {
    "shown": "interactions",
    "vote": "votes",
    "post": "posts",
    "post_deleted": "posts",
    "community": "posts",
    "interaction": "interactions",
}
READ_TOPICS = ("votes", "posts", "users", "interactions", "facts")


class Stack:
    def __init__(self, kafka, redis_server, prefix, folder, *options, key_prefix=None):
        self.kafka, self.redis_server, self.prefix, self.folder = (
            kafka,
            redis_server,
            prefix,
            folder,
        )
        self.options = ["--kafka", kafka.address, "--redis-url", redis_server.url]
        self.options += ["--prefix", key_prefix or prefix, *options]
        self.options += ["--topic-prefix", prefix] if key_prefix else []
        self.key_prefix = key_prefix or prefix
        self.client_config = {"bootstrap.servers": kafka.address, "log_level": 0}
        self.redis = getattr(redis_server, "raw", None) or redis.Redis.from_url(
            redis_server.url, protocol=2
        )
        self.admin = AdminClient(self.client_config)
        self.producer = Producer(self.client_config | {"topic.metadata.refresh.interval.ms": 1_000})
        self.processes, self._probe = [], None

    def launch(self, command, *options, env=None):
        log = self.folder / f"{command}-{len(self.processes)}.log"
        self.processes.append(Process([STREAMREC, command, *self.options, *options], log, env))
        return self.processes[-1]

    def start_workers(self, count=1, *options, env=None):
        workers = [self.launch("worker", *options, env=env) for _ in range(count)]
        for worker in workers:
            worker.url = self.address_of(worker)
        return workers

    def address_of(self, process):
        def announced():
            assert process.child.poll() is None, process.output()
            return re.search(r"http://127\.0\.0\.1:\d+", process.output())

        return eventually(announced, 120)[0]

    def members(self):
        """How many workers have been given partitions."""
        (group,) = self.admin.describe_consumer_groups([f"{self.prefix}.workers"]).values()
        return sum(bool(member.assignment.topic_partitions) for member in group.result().members)

    def send(self, *events, key=None):
        for event in events:
            self.producer.produce(
                self.topic_of(event), json.dumps(event), key or uuid.uuid4().bytes
            )
        self.flush()

    def topic_of(self, event):
        return f"{self.prefix}.{TOPICS.get(event['type'], 'users')}"

    def send_raw(self, topic, *values, **options):
        for value in values:
            self.producer.produce(f"{self.prefix}.{topic}", value, partition=0, **options)
        self.flush()

    def flush(self):
        assert self.producer.flush(120) == 0

    def read(self, topic):
        """Every record of a topic so far."""
        return list(self.read_on(topic, {}))

    def read_on(self, topic, offsets):
        """The records from each partition's offset, which moves along."""
        name = f"{self.prefix}.{topic}"
        consumer = Consumer(
            self.client_config
            | {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        )
        open_partitions = set(consumer.list_topics(name, timeout=30).topics[name].partitions)
        consumer.assign([TopicPartition(name, n, offsets.get(n, -2)) for n in open_partitions])
        while open_partitions:
            record = consumer.poll(30)
            if record.error():
                open_partitions.discard(record.partition())
            else:
                offsets[record.partition()] = record.offset() + 1
                yield record
        consumer.close()

    def feeds(self):
        """Each user's last record on the recommendations topic."""
        records = self.read("recommendations")
        last = {record.key().decode(): record.value() for record in records if record.key()}
        return {user: value and json.loads(value) for user, value in last.items()}

    def shards(self):
        """Each shard's client, and the start of its keys."""
        if not hasattr(self.redis_server, "shards"):
            return [(self.redis, self.prefix)]
        return [
            (server.raw, prefix) for server, prefix in self.redis_server.shards(self.key_prefix)
        ]

    def shard_of(self, user):
        shards = self.shards()
        return shards[crc32(user.encode()) % len(shards)]

    def lag(self):
        self._probe = self._probe or Consumer(self.client_config | {"group.id": "reader"})
        partitions = [
            TopicPartition(name, number, OFFSET_END)
            for name in (f"{self.prefix}.{topic}" for topic in READ_TOPICS)
            for number in self._probe.list_topics(name, timeout=30).topics[name].partitions
        ]
        ends = {
            f"{end.topic}:{end.partition}".encode(): end.offset
            for end in self._probe.offsets_for_times(partitions, timeout=30)
        }
        stored = [client.hgetall(f"{prefix}:offsets") for client, prefix in self.shards()]
        return sum(
            abs(end - int(each.get(name, 0))) for each in stored for name, end in ends.items()
        )

    def settle(self, seconds=120):
        """Wait until the log is applied and the outbox is empty."""

        def is_idle(client, prefix):
            busy = [
                f"{prefix}:{name}"
                for name in (
                    "due",
                    "leased",
                    "erasing",
                    "disowning",
                    "spent",
                    "reshelving",
                    "recounting",
                )
            ]
            return not client.hexists(f"{prefix}:site", "unavailable") and not client.exists(*busy)

        def is_settled():
            return self.lag() == 0 and all(is_idle(*shard) for shard in self.shards())

        eventually(is_settled, seconds, ignoring=[redis.RedisError, KafkaException])

    def page(self, user, limit=25):
        client, prefix = self.shard_of(user)
        return json.loads(client.fcall("streamrec_feed", 1, f"{prefix}:feed:{user}", limit))

    def get(self, url):
        return httpx.get(url, trust_env=False, timeout=30)

    def close(self):
        for process in self.processes:
            process.kill()
            print(process.output())
        if self._probe:
            self._probe.close()
        self.redis.close()
