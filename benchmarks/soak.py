"""Every fault, again and again in a seeded order, under load. Any difference fails the run.

usage: python -m benchmarks.soak [--cluster] [--events 10000000] [--faults 100] [--seed 0]
"""

import argparse
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests import faults
from tests.clusters import Cluster
from tests.servers import KafkaServer, RedisServer
from tests.stack import Stack

USERS, POSTS, SHARDS, FEED_SIZE = 500, 3_000, 4, 25
EVENTS_OF_FORMAT_1 = 50_000
COSTLY = (
    faults.redis_comes_back_empty,
    faults.shard_is_emptied,
    faults.leading_shard_is_full_and_the_others_are_emptied,
    faults.trainer_killed,
    faults.trainer_frozen_past_its_lease,
)
"""These replay the whole log or wait for two refits, so they strike only in the first quarter."""

MOST_FILE_GROWTH_BYTES = 30_000_000


def schedule(kinds, count, seed):
    """Rounds in which each kind comes once."""
    draw, chosen = random.Random(seed), []
    while len(chosen) < count:
        is_early = not chosen or len(chosen) + len(kinds) <= count / 4
        chosen += [f for f in draw.sample(kinds, len(kinds)) if is_early or f not in COSTLY]
    return chosen[:count]


def moving_to(stack):
    def site_moves_to_the_cluster(trial):
        earlier, workers = trial.stack, trial.workers
        trial.stack = stack
        trial.workers = trial.start(2)
        trial.until(lambda: all(stack.page(f"user-{i}-")["items"] for i in range(20)))
        traffic, trial.traffic = trial.traffic, ()  # they must have no lag, as docs/cluster.md says
        time.sleep(1)
        earlier.flush()
        earlier.settle(trial.patience_seconds)
        assert [worker.stop(10) for worker in workers] == [0, 0]
        trial.traffic = traffic
        earlier.redis_server.kill()

    return site_moves_to_the_cluster


def rewrite_files(trial):
    """Between faults, as one of them cuts such a file. Otherwise restarts would get ever slower."""
    store = trial.stack.redis_server
    clients = [server.raw for server in getattr(store, "nodes", [store])]
    for client in clients:
        sizes = client.info("persistence")
        if sizes["aof_current_size"] > sizes["aof_base_size"] + MOST_FILE_GROWTH_BYTES:
            client.bgrewriteaof()
    trial.until(lambda: not any(c.info("persistence")["aof_rewrite_in_progress"] for c in clients))


def resident_mb(process):
    status = Path(f"/proc/{process.child.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1_024 / 1e6


def memory_mb(trial):
    """The veteran's, the other worker's, and the primaries' by their own count and the kernel's."""
    primaries = {server for server, _ in trial.stack.redis_server.shards("")}
    used = sum(server.raw.info("memory")["used_memory"] for server in primaries) / 1e6
    return *map(resident_mb, trial.workers), used, sum(map(resident_mb, primaries))


def soak(options, folder, closing):
    """Return how many differences there were."""

    def stack_on(server, name, *settings):
        closing.callback(server.kill)
        (folder / name).mkdir()
        stack = Stack(kafka, server, "soak", folder / name, "--feed-size", FEED_SIZE, *settings)
        closing.callback(lambda: [process.kill() for process in stack.processes])
        return stack

    if not faults.unpack_format_1(folder / "release"):
        sys.exit(f"the upgrade needs commit {faults.FORMAT_1}, which this checkout lacks")
    started, kafka = time.monotonic(), KafkaServer(folder / "kafka")
    closing.callback(kafka.kill)
    stack = stack_on(RedisServer(folder / "redis", *faults.REDIS_OPTIONS), "single")
    opening, kinds = [faults.store_is_upgraded], faults.FAULTS
    if options.cluster:
        cluster = Cluster(folder, SHARDS, *faults.REDIS_OPTIONS, replicas=1)
        opening.append(moving_to(stack_on(cluster, "cluster", "--shards", SHARDS)))
        kinds = kinds + faults.CLUSTER_FAULTS
    planned = [*opening, *schedule(kinds, options.faults - len(opening), options.seed)]

    trial = faults.Trial(stack, options.seed, 200, USERS, POSTS, release=folder / "release")
    trial.patience_seconds, counts, differences = 600, trial.model.counts, 0
    with trial.load(EVENTS_OF_FORMAT_1):
        pass
    trial.until(lambda: stack.lag() == 0)
    print("  # seconds     events  differences  MB: veteran  other  Redis  resident  fault")
    checked, struck, found = Counter(), Counter(), []
    try:
        for number, fault in enumerate(planned):
            share = -((counts.total() - options.events) // (len(planned) - number))
            before, found = found, trial.run(fault, max(share, 1) if number else 10_000)
            if fault is opening[-1]:
                trial.veteran = trial.workers[0]
            checked, differences = counts.copy(), differences + len(found)
            struck[fault.__name__] += 1
            print(
                f"{number + 1:3} {time.monotonic() - started:7.0f} {counts.total():10,}",
                "{:12} {:12.0f} {:6.0f} {:6.1f} {:9.0f} ".format(len(found), *memory_mb(trial)),
                fault.__name__,
                *(f"\n    {str(difference)[:500]}" for difference in found[:10]),
                flush=True,
            )
            if before and found:  # they would show again after every later fault
                break
            rewrite_files(trial)
    finally:
        for title, tally in (("events", checked), ("faults", struck)):
            print(f"\n{tally.total():10,} {title}")
            print(*(f"{count:10,}   {name}" for name, count in tally.most_common()), sep="\n")
        print(f"\n{differences:10,} differences", flush=True)
    return differences


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cluster", action="store_true", help="three primaries with replicas")
    parser.add_argument("--events", type=int, default=10_000_000, help="at least so many")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"Logs and data are in {folder}, and stay there if the run fails.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the servers must end too
    with ExitStack() as closing:
        if soak(options, folder, closing):
            return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
