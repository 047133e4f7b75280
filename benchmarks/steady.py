"""A steady load of votes and new posts, and how long each vote takes to change its voter's feed."""

import json
import math
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.timing import Spread
from benchmarks.traffic import vote

VOTES_PER_POST = 100
_TIMED_PER_USER = 5


class Step(NamedTuple):
    user: str
    post_id: str
    is_timed: bool
    new_post: dict | None


def plan(site, votes):
    """Users vote on the top posts of their stored feeds. A user's first few votes are timed."""
    traffic, cast, steps = site.traffic, Counter(), []
    new_posts = (json.loads(post) for _, post in traffic.posts())
    for number, user in enumerate(f"user{n}" for n in traffic.users(votes)):
        stored = site.redis.get(site.key(f"feed:{user}"))
        if items := stored and json.loads(stored)["items"]:
            choice = items[cast[user] % len(items)]["post_id"], cast[user] < _TIMED_PER_USER
        else:
            choice = traffic.post_id(len(traffic.rows) - 1), False
        steps.append(Step(user, *choice, None if number % VOTES_PER_POST else next(new_posts)))
        cast[user] += 1
    return steps


def follow_from_end(stack, topic):
    consumer = Consumer(stack.client_config | {"group.id": "latency", "fetch.wait.max.ms": 50})
    numbers = consumer.list_topics(topic, 30).topics[topic].partitions
    ends = {n: consumer.get_watermark_offsets(TopicPartition(topic, n))[1] for n in numbers}
    consumer.assign([TopicPartition(topic, number, end) for number, end in ends.items()])
    return consumer


def send(producer, prefix, step, due):
    key, value = vote(step.user, step.post_id, 1, due)
    producer.produce(f"{prefix}.votes", value, key)
    if step.new_post:
        post = step.new_post | {"post_id": f"new{step.new_post['post_id']}", "created_at": due}
        producer.produce(f"{prefix}.posts", json.dumps(post), post["post_id"])


def vote_to_feed(stack, steps, rate):
    """From when each vote was due to be sent until a feed without its post is consumed."""
    consumer = follow_from_end(stack, f"{stack.prefix}.recommendations")
    producer = Producer(stack.client_config)
    for topic in ("votes", "posts"):
        producer.produce(f"{stack.prefix}.{topic}", "[]")  # connects before the clock starts
    producer.flush()
    waiting, delays, sent, start = defaultdict(list), [], 0, time.time() + 1
    timed, end = sum(step.is_timed for step in steps), start + len(steps) / rate + 20
    while len(delays) < timed and time.time() < end:
        while sent < len(steps) and (due := start + sent / rate) <= time.time():
            send(producer, stack.prefix, step := steps[sent], due)
            if step.is_timed:
                waiting[step.user.encode()].append((f'"post_id":"{step.post_id}"'.encode(), due))
            sent += 1
        producer.poll(0)
        for record in consumer.consume(500, 0.004):
            if votes := waiting.get(record.key()):
                now, feed = time.time(), record.value()
                delays += [now - due for post, due in votes if post not in feed]
                votes[:] = [(post, due) for post, due in votes if post in feed]
    consumer.close()
    producer.flush()
    return Spread.of(delays + [math.inf] * (timed - len(delays))), timed
