"""Speed and memory on the real stack: Apache Kafka, Redis with its append-only file, and workers.

usage: python -m benchmarks --titles posts.csv [--only PART ...]
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks import commands, footprint, latency, paper_scale, throughput
from benchmarks.running_site import running_site
from benchmarks.table import Table
from benchmarks.traffic import Traffic
from tests.servers import KafkaServer

PARTS = ("live", "history", "commands", "paper")


def measure_live(site, options):
    throughput.posts(site)
    votes = site.traffic.votes(2 * options.votes)
    rate = throughput.votes(site, islice(votes, options.votes), workers=1)
    for call in ("HINCRBY", "script"):
        throughput.textbook(site, rate, call)
    throughput.votes(site, votes, workers=2)
    throughput.feeds(site, workers=2)
    throughput.feeds(site, workers=1)
    latency.function_reads(site)
    for rate in options.rates:
        latency.steady_load(site, options.seconds, rate)
    latency.endpoints(site)
    site.restart(0)
    footprint.redis_bytes(site)
    throughput.candidate_recall(site)


def measure_history(site):
    throughput.posts(site)
    throughput.votes(site, site.traffic.votes(2 * len(site.traffic.rows), 90), workers=1)
    footprint.worker_start(site)


def measure_stack(table, options):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        kafka = KafkaServer(Path(folder, "kafka"))
        closing.callback(kafka.kill)
        for live in options.live if "live" in options.only else ():
            table.section(f"{live:,} live posts")
            traffic = Traffic(options.titles, live, 25_000, time.time())
            with running_site(kafka, traffic, table) as site:
                measure_live(site, options)
        if "history" in options.only:
            table.section(f"{options.history:,} posts in history")
            live = options.history // 10
            traffic = Traffic(options.titles, live, options.history - live, time.time())
            with running_site(kafka, traffic, table) as site:
                measure_history(site)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", required=True, help="CSV with title, community and domain")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--live", type=int, nargs="+", default=[2_500, 100_000], help="posts")
    parser.add_argument("--history", type=int, default=1_000_000, help="posts")
    parser.add_argument("--votes", type=int, default=600_000, help="in each backlog")
    parser.add_argument("--rates", type=int, nargs="+", default=[200, 500, *latency.RATES])
    parser.add_argument("--seconds", type=int, default=60, help="of steady load")
    options, table = parser.parse_args(), Table()
    print(f"Simulated traffic, on {os.cpu_count()} cores.")
    if {"live", "history"} & {*options.only}:
        measure_stack(table, options)
    if "commands" in options.only:
        commands.start_up(table)
        for votes in (100_000, 1_000_000):
            commands.on_files(table, options.titles, votes)
    if "paper" in options.only:
        paper_scale.measure(table)
    table.print_targets()


if __name__ == "__main__":
    main()
