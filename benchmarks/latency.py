"""Times from vote to feed, and of reads."""

import http.client
import json
import time
from collections import Counter, defaultdict

import numpy as np
import redis
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.traffic import vote

VOTES_PER_SECOND = 1_000
_TIMED_PER_USER = 5


def percentiles(seconds):
    p50, p99 = np.quantile(seconds, [0.5, 0.99], method="higher") * 1_000
    return f"p50 {p50:.2f} ms, p99 {p99:.2f} ms"


def time_calls(call, arguments, pause=0.0):
    times = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - started)
        time.sleep(pause)
    return percentiles(times[len(times) // 20 :])


def fcall_latency(url, prefix, users, pause=0.0, later=0):
    """`later` moves the function's clock, so that it finds every stored feed stale."""
    client = redis.Redis.from_url(url, protocol=2)

    def read(user):
        now = ("", time.time() + later) if later else ()
        assert (
            client.fcall("streamrec_feed", 1, f"{prefix}:feed:user{user}", 25, *now).count(
                b'"post_id"'
            )
            == 25
        )

    return time_calls(read, users, pause)


def http_latency(url, paths):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def get(path):
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        response.read()

    return time_calls(get, paths)


def plan_votes(stack, traffic, seconds):
    """Users vote on the top posts of their stored feeds. A user's first few votes are timed."""
    users = [f"user{user}" for user in traffic.users(VOTES_PER_SECOND * seconds)]
    cast, plan = Counter(), []
    for user in users:
        stored = stack.redis.get(f"{stack.prefix}:feed:{user}")
        if items := stored and json.loads(stored)["items"]:
            plan.append(
                (user, items[cast[user] % len(items)]["post_id"], cast[user] < _TIMED_PER_USER)
            )
        else:
            plan.append((user, traffic.post_id(len(traffic.rows) - 1), False))
        cast[user] += 1
    return plan


def vote_to_feed(stack, plan):
    """From when each vote was due to be sent until a feed without its post is consumed."""
    topic = f"{stack.prefix}.recommendations"
    producer = Producer(stack.client_config)
    consumer = Consumer(stack.client_config | {"group.id": "latency", "fetch.wait.max.ms": 50})
    partitions = [
        TopicPartition(topic, n) for n in consumer.list_topics(topic, 30).topics[topic].partitions
    ]
    consumer.assign(
        [
            TopicPartition(topic, p.partition, consumer.get_watermark_offsets(p)[1])
            for p in partitions
        ]
    )
    producer.produce(f"{stack.prefix}.votes", "[]")  # connects before the clock starts
    producer.flush()
    waiting, delays, sent, start = defaultdict(list), [], 0, time.time() + 1
    timed, end = sum(is_timed for *_, is_timed in plan), start + len(plan) / VOTES_PER_SECOND + 20
    while len(delays) < timed and time.time() < end:
        while sent < len(plan) and (due := start + sent / VOTES_PER_SECOND) <= time.time():
            user, post_id, is_timed = plan[sent]
            key, value = vote(user, post_id, 1, due)
            producer.produce(f"{stack.prefix}.votes", value, key)
            if is_timed:
                waiting[user.encode()].append((f'"post_id":"{post_id}"'.encode(), due))
            sent += 1
        producer.poll(0)
        for record in consumer.consume(500, 0.004):
            if votes := waiting.get(record.key()):
                now, feed = time.time(), record.value()
                delays += [now - due for post, due in votes if post not in feed]
                votes[:] = [(post, due) for post, due in votes if post in feed]
    consumer.close()
    return f"{percentiles(delays + [np.inf] * (timed - len(delays)))} ({timed:,} timed)"
