"""Speed and memory on the real stack: Apache Kafka, Redis with its append-only file, and workers.

usage: python -m benchmarks.stack --titles posts.csv
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

from benchmarks import latency
from benchmarks.traffic import Traffic
from streamrec import Producer
from streamrec.settings import STRATEGIES, Settings
from streamrec.store import Store
from streamrec.store.mirror import Mirror
from tests.servers import STREAMREC, KafkaServer, Process, RedisServer, eventually
from tests.stack import Stack


def row(name, value):
    print(f"| {name} | {value} |", flush=True)


class Bench:
    """One site, measured path by path."""

    def __init__(self, stack, traffic):
        self.stack, self.traffic, self.redis, self.workers = stack, traffic, stack.redis, []
        Producer(stack.kafka.address, prefix=stack.prefix).close()

    def key(self, name):
        return f"{self.stack.prefix}:{name}"

    def produce(self, topic, messages):
        for count, (key, value) in enumerate(messages, 1):
            self.stack.producer.produce(f"{self.stack.prefix}.{topic}", value, key)
            if count % 50_000 == 0:
                self.stack.flush()
        self.stack.flush()
        return count

    def applied(self):
        return sum(map(int, self.redis.hvals(self.key("offsets"))))

    def published(self):
        return int(self.redis.hget(self.key("meta"), "feeds") or 0)

    def restart(self, count):
        for worker in self.workers:
            worker.stop()
        self.workers = self.stack.start_workers(count)

    def signal(self, number):
        for worker in self.workers:
            worker.signal(number)

    def rate(self, progress, count, start, finish=lambda: None):
        """From `start` until `progress` has grown by `count` and `finish` has returned."""

        def sample():
            processes = [self.stack.redis_server, *self.workers]
            cpu = [sum(psutil.Process(each.child.pid).cpu_times()[:2]) for each in processes]
            return np.array([progress(), time.monotonic(), *cpu])

        first = sample()
        start()
        eventually(lambda: progress() >= first[0] + count, 900)
        finish()
        done, seconds, redis_cpu, *cpu = sample() - first
        costs = (
            f"workers {sum(cpu) / done * 1e6:.0f} µs, Redis {redis_cpu / done * 1e6:.0f} µs each"
        )
        return done / seconds, f"{done / seconds:,.0f}/s; CPU: {costs}"

    def one_feed(self):
        """A worker ranks only after it has loaded and clustered every post so far."""
        self.redis.zadd(self.key("due"), {"user0": 0})
        eventually(
            lambda: all(self.redis.zscore(self.key(s), "user0") is None for s in ("due", "leased")),
            300,
        )

    def settled_workers(self, count):
        self.restart(count)
        self.one_feed()
        eventually(lambda: self.stack.members() == count)
        self.stack.settle(600)
        time.sleep(1)
        eventually(lambda: not self.redis.exists(self.key("trainer")))

    def backlog(self, name, topic, messages, workers, finish=lambda: None):
        """The workers are frozen while the backlog builds, so that their start-up is left out."""
        messages = list(messages)
        self.settled_workers(workers)
        self.signal(signal.SIGSTOP)
        count = self.produce(topic, messages)
        rate, text = self.rate(self.applied, count, lambda: self.signal(signal.SIGCONT), finish)
        row(f"{name}, {workers} worker(s)", text)
        return rate

    def posts(self):
        self.backlog("New posts", "posts", self.traffic.posts(), 1, self.one_feed)

    def votes(self, votes, workers):
        return self.backlog("Votes from a backlog", "votes", votes, workers)

    def textbook(self, ours):
        self.restart(0)
        stack = self.stack
        env = {"STREAMREC_KAFKA": stack.kafka.address, "STREAMREC_PREFIX": stack.prefix}
        env["STREAMREC_REDIS_URL"] = stack.redis_server.url
        command = [sys.executable, "-m", "benchmarks.textbook", "--datadir", stack.folder, "worker"]

        self.workers = [Process(command, stack.folder / "textbook.log", env)]
        stack.processes += self.workers

        def counted():
            return int(self.redis.get("textbook:count") or 0)

        eventually(lambda: counted() > 2_000)
        rate, text = self.rate(counted, 40_000, lambda: None)
        self.workers.pop().kill()
        self.redis.unlink(*self.redis.keys("textbook:*"))
        row("Textbook Faust agent", f"{text}; one worker is **{ours / rate:.1f}x**")

    def feeds(self, workers):
        self.settled_workers(workers)
        users = {f"user{user}" for user in self.traffic.users(40_000)}
        users = [user for user in users if self.redis.exists(self.key(f"hidden:{user}"))]

        def make_due():
            both = self.redis.pipeline().sadd(self.key("republish"), *users)
            both.zadd(self.key("due"), dict.fromkeys(users, time.time())).execute()

        row(
            f"Feeds ranked, stored and published, {workers} worker(s)",
            self.rate(self.published, len(users), make_due)[1],
        )

    def memory(self):
        def used(pattern):
            keys, sizes = (
                list(self.redis.scan_iter(self.key(pattern), 10_000)),
                self.redis.pipeline(False),
            )
            for key in keys:
                sizes.memory_usage(key, samples=0)
            return sum(sizes.execute()), keys

        (ledger, keys), (feeds, users) = used("votes:*"), used("feed:*")
        votes = sum(map(self.redis.hlen, keys))
        posts = sum(
            used(name)[0] for name in ("post:*", "hot*", "live", "history", "authors", "net")
        )
        feeds += sum(used(name)[0] for name in ("published", "active", "refreshed"))
        row(
            "Redis bytes",
            f"{(ledger + used('hidden:*')[0]) / votes:.0f} a vote, "
            f"{posts / len(self.traffic.rows):.0f} a post, {feeds / len(users):,.0f} a stored feed",
        )

    def reads(self, seconds):
        stack, users = self.stack, self.traffic.users
        target = stack.redis_server.url, stack.prefix
        row(
            "FCALL, stale reads causing refreshes",
            latency.fcall_latency(*target, users(5_000), 0.001),
        )
        self.restart(0)
        row("FCALL, idle stack", latency.fcall_latency(*target, users(5_000), 0.001))
        row(
            "FCALL, idle stack, users back after an hour",
            latency.fcall_latency(*target, users(2_000), 0.001, 3_600),
        )
        self.settled_workers(1)
        plan = latency.plan_votes(stack, self.traffic, seconds)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(latency.percentiles, [0]).result()
            reading = pool.submit(latency.fcall_latency, *target, users(seconds * 70), 0.01)
            row("Vote to feed at 1,000 votes/s", latency.vote_to_feed(stack, plan))
            row("FCALL at 1,000 votes/s", reading.result())

    def http(self):
        api = self.stack.launch("serve", "--port", 0)
        url, traffic = self.stack.address_of(api), self.traffic
        for strategy in STRATEGIES:
            users = traffic.users(3_000 if strategy == "blend" else 500)
            paths = [f"/users/user{user}/feed?strategy={strategy}" for user in users]
            row(f"HTTP feed, {strategy}", latency.http_latency(url, paths))
        ids = [traffic.post_id(len(traffic.rows) - i) for i in range(1, 300)]
        for name in ("similar", "score"):
            row(f"HTTP {name}", latency.http_latency(url, [f"/posts/{i}/{name}" for i in ids]))
        for path, count in (("/hot", 300), ("/status", 300), ("/metrics", 100), ("/clusters", 20)):
            row(f"HTTP {path}", latency.http_latency(url, [path] * count))
        api.stop()

    def recall(self):
        with Store(
            Settings(redis_url=self.stack.redis_server.url, prefix=self.stack.prefix)
        ) as store:
            mirror, now, kept = Mirror(store), time.time(), []
            for user in self.traffic.users(300):
                reader = mirror.catch_up(now, f"user{user}")
                usual, full = (
                    mirror.ranker.rank(reader, "blend", 10, now, depth).rows for depth in (0, 10**7)
                )
                kept.append(np.isin(full, usual).mean())
        row("Top 10 kept by the candidate stage", f"{np.mean(kept):.1%}")

    def start_up(self):
        self.restart(0)
        started = time.monotonic()
        self.restart(1)
        self.one_feed()
        seconds = time.monotonic() - started
        self.redis.hincrby(self.key("meta"), "votes", 10**6)  # makes a full refit due
        before = self.redis.hget(self.key("meta"), "weights_version")
        eventually(lambda: self.redis.hget(self.key("meta"), "weights_version") != before, 300)
        status = Path(f"/proc/{self.workers[0].child.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1_024
        row(
            "Worker start to first feed; peak memory through a refit",
            f"{seconds:.1f} s; {peak:,.0f} MB",
        )

    def commands(self):
        for arguments in (["status"], ["feed", "user1"]):
            row(f"`streamrec {arguments[0]}`", time_command(*arguments, *self.stack.options))


def time_command(*arguments, until=""):
    started = time.monotonic()
    with subprocess.Popen(
        [STREAMREC, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        next(line for line in child.stdout if until in line)
        seconds = time.monotonic() - started
        child.stdout.read()
    return f"{seconds:.2f} s"


@contextmanager
def bench(kafka, folder, title, traffic):
    print(f"\n| {title} | |\n|---|---|")
    with ExitStack() as closing:
        folder = Path(closing.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        server = RedisServer(folder, "--appendonly", "yes")
        closing.callback(server.kill)
        stack = Stack(kafka, server, f"bench{len(traffic.rows)}", folder)
        closing.callback(lambda: [process.kill() for process in stack.processes])
        yield Bench(stack, traffic)
        slowest = max(
            (
                entry["duration"]
                for entry in server.client.slowlog_get(128)
                if entry["command"].startswith((b"EVAL", b"FCALL"))
            ),
            default=0,
        )
        row("Slowest script call", f"{slowest / 1_000:.0f} ms" if slowest else "under 10 ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", required=True, help="CSV with title, community and domain")
    parser.add_argument("--live", type=int, nargs="*", default=[2_500, 100_000])
    parser.add_argument("--history", type=int, default=1_000_000, help="posts; 0 leaves it out")
    parser.add_argument("--votes", type=int, default=500_000, help="in each backlog")
    parser.add_argument("--seconds", type=int, default=60, help="of steady load")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        kafka = KafkaServer(Path(folder, "kafka"))
        closing.callback(kafka.kill)
        print(f"| Commands, on {os.cpu_count()} cores | |\n|---|---|")
        row("`streamrec --help`", time_command("--help"))
        row("`streamrec demo` to its first feed", time_command("demo", "--once", until="Feed of"))
        for live in options.live:
            traffic = Traffic(options.titles, live, 25_000, time.time())
            with bench(kafka, folder, f"{live:,} live posts", traffic) as site:
                site.posts()
                votes = traffic.votes(2 * options.votes)
                site.textbook(site.votes(islice(votes, options.votes), 1))
                site.votes(votes, 2)
                site.feeds(2)
                site.feeds(1)
                site.reads(options.seconds)
                site.http()
                site.commands()
                site.restart(0)
                site.memory()
                site.recall()
        if options.history:
            traffic = Traffic(
                options.titles, options.history // 10, options.history * 9 // 10, time.time()
            )
            with bench(kafka, folder, f"{options.history:,} posts in history", traffic) as site:
                site.posts()
                site.votes(traffic.votes(2 * options.history, mean_age_days=90), 1)
                site.start_up()


if __name__ == "__main__":
    main()
