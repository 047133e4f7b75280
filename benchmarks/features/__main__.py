"""Each feature through each interface, on sites of several sizes. The traffic is simulated.

usage: python -m benchmarks.features --titles posts.csv [--live 2500 100000 1000000]
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import batched
from pathlib import Path

import httpx

from benchmarks.features import reads, writes
from benchmarks.traffic import Traffic
from streamrec import Recommender
from tests.servers import KafkaServer, RedisServer
from tests.stack import Stack


class Site:
    """Twice as many votes as live posts, and a tenth as many users, from a floor."""

    def __init__(self, closing, kafka, live, options):
        self.folder = Path(closing.enter_context(tempfile.TemporaryDirectory()))
        server = RedisServer(self.folder, "--appendonly", "yes")
        closing.callback(server.kill)
        self.stack = Stack(kafka, server, f"features{live}", self.folder)
        closing.callback(self.stack.close)
        settings = {"redis_url": server.url, "prefix": self.stack.prefix}
        settings |= {"title_model": options.title_model} if options.title_model else {}
        self.options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        self.library = closing.enter_context(Recommender(**settings))
        self.traffic = Traffic(options.titles, live, live // 4, time.time(), 5_000 + live // 10)
        kinds = {"post": self.traffic.posts(), "vote": self.traffic.votes(50_000 + 2 * live)}
        for kind, messages in kinds.items():
            for part in batched(messages, 100_000, strict=False):
                self.send([json.loads(value) | {"type": kind} for _, value in part])
        self.send(reads.preferences(self.traffic))
        self.refresh()
        self.api = self.stack.launch("serve", "--port", 0, "--kafka=", *self.options)
        client = httpx.Client(
            base_url=self.stack.address_of(self.api), trust_env=False, timeout=300
        )
        self.http = closing.enter_context(client)

    def send(self, events):
        assert not self.library.ingest(events).rejected

    def refresh(self):
        """Only the readers get stored feeds."""
        due = f"{self.stack.prefix}:due"
        self.stack.redis.unlink(due)
        self.stack.redis.zadd(due, dict.fromkeys(reads.USERS + reads.CHOOSY, 0))
        self.library.maintain()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", required=True, help="CSV with title, community and domain")
    parser.add_argument("--live", type=int, nargs="+", default=[2_500, 100_000, 1_000_000])
    parser.add_argument("--title-model")
    options, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as ending:
        kafka = KafkaServer(Path(folder, "kafka"))
        ending.callback(kafka.kill)
        for live in options.live:
            with ExitStack() as closing:
                site = Site(closing, kafka, live, options)
                for measure in (reads.measure, writes.measure):
                    for feature, interface, ms in measure(site):
                        times[feature, interface].append(ms)
    sizes = " | ".join(f"{live:,} live posts" for live in options.live)
    print(f"| Median read, or mean event, in ms | Through | {sizes} |")
    print("|---|---|" + "--:|" * len(options.live))
    for names, row in sorted(times.items()):
        print("|", " | ".join([*names, *(f"{float(f'{ms:.2g}'):,g}" for ms in row)]), "|")


if __name__ == "__main__":
    main()
