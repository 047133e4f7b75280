"""What the busiest primary spends on each vote and feed, with one shard on each primary.

usage: python -m benchmarks.scaling --titles posts.csv [--live-posts 100000] [--primaries 1 3 6]

One machine cannot show a speed-up, so this measures what predicts it. The traffic is simulated.
"""

import argparse
import json
import signal
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.traffic import Traffic, vote
from streamrec import Producer
from streamrec.monitoring.status import read_status
from streamrec.settings import Settings
from streamrec.store import Store
from streamrec.store.shards.fleet import shard_number
from tests.clusters import REDIS_8, Cluster
from tests.servers import KafkaServer, RedisServer, eventually
from tests.stack import Stack

BACKLOG, FEEDS, STEADY_SECONDS = 600_000, 20_000, 20
MEASURES = ("CPU, µs", "network, B", "memory, B")
OPTIONS = ("--appendonly", "yes", "--auto-aof-rewrite-percentage", 0)


def usage(stack):
    """Each primary's CPU time, bytes in and out, and memory."""
    infos = [client.info() for client, _ in stack.shards()]
    return np.array(
        [
            [
                1e6 * (info["used_cpu_sys"] + info["used_cpu_user"]),
                info["total_net_input_bytes"] + info["total_net_output_bytes"],
                info["used_memory"] - info["mem_clients_normal"] - info["mem_aof_buffer"],
            ]
            for info in infos
        ]
    )


def total(stack, read):
    return sum(int(read(client, prefix) or 0) for client, prefix in stack.shards())


def produce(stack, topic, messages):
    for count, (key, value) in enumerate(messages, 1):
        stack.producer.produce(f"{stack.prefix}.{topic}", value, key)
        if count % 50_000 == 0:
            stack.flush()
    stack.flush()


def are_summed(stack):
    """Whether every shard's totals reach the last change of every shard."""
    shards = stack.shards()
    if len(shards) == 1:
        return True
    tops = [c.zrange(f"{p}:changed:tallies", -1, -1, withscores=True)[0][1] for c, p in shards]
    summed = [json.loads(c.hget(f"{p}:summed", "cursors") or "[]") for c, p in shards]
    return all([cursor[1] for cursor in cursors] == tops for cursors in summed)


def wait_until(check):
    while not check():
        time.sleep(0.25)


def backlog(stack, worker, topic, messages):
    """Until it is applied and summed. No feed is made meanwhile, as in a rebuild."""
    messages = list(messages)

    def applied():
        return total(stack, lambda c, p: sum(map(int, c.hvals(f"{p}:offsets"))))

    worker.signal(signal.SIGSTOP)
    wanted = applied() + len(messages) * len(stack.shards())
    produce(stack, topic, messages)
    for client, prefix in stack.shards():
        client.hset(f"{prefix}:site", "unavailable", "Redis is being rebuilt from Kafka")
        client.hset(f"{prefix}:meta", "rebuild_targets", '{"never:0": 1}')
        client.set(f"{prefix}:trainer", "the benchmark")
    before = usage(stack)
    worker.signal(signal.SIGCONT)
    wait_until(lambda: applied() >= wanted and are_summed(stack))
    spent = usage(stack) - before
    for client, prefix in stack.shards():
        client.delete(f"{prefix}:due")
        client.hdel(f"{prefix}:site", "unavailable")
    return spent / len(messages)


def feeds(stack, traffic):
    users = {f"user{user}" for user in traffic.users(FEEDS)}

    def published():
        return total(stack, lambda c, p: c.hget(f"{p}:meta", "feeds"))

    shards, first, before = stack.shards(), published(), usage(stack)
    for number, (client, prefix) in enumerate(shards):
        own = [user for user in users if shard_number(user, len(shards)) == number]
        client.zadd(f"{prefix}:due", dict.fromkeys(own, time.time()))
    wait_until(lambda: not total(stack, lambda c, p: c.exists(f"{p}:due", f"{p}:leased")))
    return (usage(stack) - before) / (published() - first)


def steady(stack, traffic, rate):
    """Votes at a rate, each with its voter's feed. Also the seconds by which hot sets trail."""
    votes = [json.loads(value) for _, value in traffic.votes(rate * STEADY_SECONDS, 0.5)]
    traffic.random.shuffle(votes)
    trails, done, shards = [], threading.Event(), stack.shards()

    def probe():
        """From a vote's sending until it shows in every shard's hot set."""
        post_id, created = "probe", time.time()
        stack.send({"type": "post", "post_id": post_id, "title": "Probe", "created_at": created})
        produce(stack, "votes", [vote("prober", post_id, 1, created)])
        while not done.wait(0.37):
            before = [client.zscore(f"{prefix}:hot", post_id) for client, prefix in shards]
            sent_at = time.time()
            key, value = vote(f"prober{len(trails)}", post_id, 1, sent_at)
            stack.producer.produce(f"{stack.prefix}.votes", value, key)
            for (client, prefix), score in zip(shards, before, strict=True):
                eventually(lambda c=client, p=prefix, s=score: c.zscore(f"{p}:hot", post_id) != s)
            trails.append(time.time() - sent_at)

    before, started, prober = usage(stack), time.time(), threading.Thread(target=probe)
    prober.start()
    for number, cast in enumerate(votes):
        time.sleep(max(started + number / rate - time.time(), 0))
        key, value = vote(cast["user_id"], cast["post_id"], cast["value"], time.time())
        stack.producer.produce(f"{stack.prefix}.votes", value, key)
    done.set()
    prober.join()
    stack.flush()
    wait_until(lambda: not total(stack, lambda c, p: c.exists(f"{p}:due", f"{p}:leased")))
    return (usage(stack) - before) / len(votes), trails


@contextmanager
def even_stack(kafka, primaries):
    """It follows the advice of `status`."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        if primaries == 1:
            server = RedisServer(folder, *OPTIONS, program=REDIS_8)
        else:
            server = Cluster(folder, primaries, *OPTIONS, primaries=primaries)
        closing.callback(server.kill)
        stack = Stack(kafka, server, f"scaling{primaries}", Path(folder), "--lease-seconds", 60)
        closing.callback(lambda: [process.kill() for process in stack.processes])
        Producer(kafka.address, prefix=stack.prefix).close()
        with Store(
            Settings(redis_url=server.url, prefix=stack.prefix, kafka=kafka.address)
        ) as store:
            for move in read_status(store).moves:
                server.move_whole(
                    move.shard, next(n for n in server.nodes if n.id == move.target_id)
                )
        assert len({client for client, _ in stack.shards()}) == primaries
        yield stack


def measure(kafka, options, primaries):
    traffic = Traffic(options.titles, options.live_posts, 0, time.time(), seed=options.seed)
    with even_stack(kafka, primaries) as stack:
        (worker,) = stack.start_workers(1, "--refresh-seconds", 86_400)
        eventually(lambda: stack.members() == 1)
        costs = {"Post": backlog(stack, worker, "posts", traffic.posts())}
        backlog(stack, worker, "votes", traffic.votes(BACKLOG))
        costs["Vote from a backlog"] = backlog(stack, worker, "votes", traffic.votes(BACKLOG))
        time.sleep(3)  # the worker's copy catches up
        costs["Feed"] = feeds(stack, traffic)
        costs[f"Vote and its feed, {options.rate:,} a second"], trails = steady(
            stack, traffic, options.rate
        )
    print(
        f"{primaries}: hot trails by {np.median(trails):.2f} s, at most {max(trails):.2f} s",
        flush=True,
    )
    return {name: cost.max(0) for name, cost in costs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", required=True)
    parser.add_argument("--live-posts", type=int, default=100_000)
    parser.add_argument("--primaries", type=int, nargs="+", default=[1, 3, 6])
    parser.add_argument("--rate", type=int, default=1_500, help="of the steady load's votes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        kafka = KafkaServer(folder)
        closing.callback(kafka.kill)
        results = [measure(kafka, options, primaries) for primaries in options.primaries]
    print(f"\n| On the busiest primary | | {' | '.join(map(str, options.primaries))} | Ratio |")
    print("|---|---|" + "--:|" * (len(results) + 1))
    for name in results[0]:
        for column, measure_name in enumerate(MEASURES):
            figures = [result[name][column] for result in results]
            cells = " | ".join(f"{figure:,.1f}" for figure in figures)
            print(f"| {name} | {measure_name} | {cells} | {figures[-1] / figures[0]:.2f} |")


if __name__ == "__main__":
    main()
