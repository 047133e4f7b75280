"""What grows with the votes of the history: a worker's memory and start, and Redis.

usage: python -m benchmarks.growth --titles posts.csv [--votes 500000 5000000]

The site has 50,000 posts over 80 days, and 50,000 users, of whom half have been away for a week.
Votes are simulated, and added to one store from each size to the next.
"""

import argparse
import csv
import re
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.timing import time_command
from streamrec import Post, Recommender, Vote
from tests.servers import STREAMREC, Process, RedisServer, eventually

POSTS = USERS = 50_000
DAY = 86_400


def send_posts(site, titles, now):
    with Path(titles).open(newline="", encoding="utf-8") as file:
        rows = list(islice(csv.DictReader(file), POSTS))
    np.random.default_rng(0).shuffle(rows)
    created = np.linspace(now - 80 * DAY, now - 3_600, POSTS)
    site.ingest(
        Post(
            f"p{i}", row["title"], created[i], row["community"], row["domain"], author=f"u{i // 2}"
        )
        for i, row in enumerate(rows)
    )
    return created


def send_votes(site, created, count, skew, seed):
    """Users from the second half vote only on posts that are over 9 days old."""
    random = np.random.default_rng(seed)
    for start in range(0, count, 200_000):
        size = min(count - start, 200_000)
        posts = random.integers(0, POSTS, size)
        users = (USERS // 2 * random.random(size) ** skew).astype(int)
        users += USERS // 2 * ((posts < POSTS * 70 // 80) & (random.random(size) < 4 / 7))
        times, values = (
            created[posts] + random.random(size) * 3_600,
            random.choice([1] * 9 + [-1], size),
        )
        columns = (column.tolist() for column in (users, posts, values, times))
        site.ingest(
            Vote(f"u{u}", f"p{p}", value, at) for u, p, value, at in zip(*columns, strict=True)
        )


def run_worker(server):
    """Seconds to its first feed, and its peak once it has refitted and refreshed every feed."""
    client, meta = server.client, "streamrec:meta"
    feeds, weights = client.hmget(meta, "feeds", "weights_version")
    started = time.monotonic()
    worker = Process([STREAMREC, "worker", "--redis-url", server.url], server.folder / "worker.log")
    try:
        eventually(lambda: client.hget(meta, "feeds") != feeds, 900)
        seconds = time.monotonic() - started
        eventually(lambda: not client.exists("streamrec:due", "streamrec:leased"), 1_800)
        eventually(lambda: client.hget(meta, "weights_version") != weights, 1_800)
        status = Path(f"/proc/{worker.child.pid}/status").read_text()
        return seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1_024 / 1e6
    finally:
        worker.stop()


def used_without_feeds(client):
    """Feeds go by users, and not by votes."""
    for pattern in ("feed", "recent"):
        while keys := list(islice(client.scan_iter(f"streamrec:{pattern}:*", 5_000), 5_000)):
            client.delete(*keys)
    client.delete("streamrec:changes")  # format 1's log of the last two minutes
    return client.info("memory")["used_memory"]


def main(options, server):
    client, sent, before = server.client, 0, None
    print("| Votes | First feed | Worker's peak | Redis | Each added vote | Feeds of users away |")
    print("|--:|--:|--:|--:|--:|--:|")
    with Recommender(redis_url=server.url) as site:
        created = send_posts(site, options.titles, time.time())
        for votes in options.votes:
            send_votes(site, created, votes - sent, options.skew, seed=votes)
            sent = votes
            seconds, peak_mb = run_worker(server)
            away = client.exists(*(f"streamrec:feed:u{i}" for i in range(USERS // 2, USERS)))
            used = used_without_feeds(client)
            each = f"{(used - before[0]) / (votes - before[1]):.1f} B" if before else ""
            before = used, votes
            worker = f"{seconds:.2f} s | {peak_mb:.0f} MB"
            print(
                f"| {votes:,} | {worker} | {used / 1e6:,.0f} MB | {each} | {away:,} |", flush=True
            )
            if options.evaluate:
                run = time_command(STREAMREC, "evaluate", "--redis-url", server.url)
                print(f"| `evaluate` on that store | {run} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", required=True, help="CSV with title, community and domain")
    parser.add_argument("--votes", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--skew", type=float, default=1, help="over 1, few users cast most votes")
    parser.add_argument("--evaluate", action="store_true", help="also time the evaluation job")
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(folder)
        try:
            main(parser.parse_args(), redis)
        finally:
            redis.kill()
