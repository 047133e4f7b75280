"""Every fault, again and again in a seeded order, under load. Any difference fails the run.

usage: python -m benchmarks.soak [--rounds 3] [--seed 0] [--cluster]
"""

import argparse
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.clusters import Cluster
from tests.faults import CLUSTER_FAULTS, FAULTS, REDIS_OPTIONS, Trial
from tests.servers import KafkaServer, RedisServer
from tests.stack import Stack


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cluster", action="store_true", help="three primaries with replicas")
    options = parser.parse_args()
    faults, differences = (FAULTS + CLUSTER_FAULTS * options.cluster) * options.rounds, 0
    random.Random(options.seed).shuffle(faults)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        kafka = KafkaServer(Path(folder, "kafka"))
        closing.callback(kafka.kill)
        if options.cluster:
            server = Cluster(folder, 4, *REDIS_OPTIONS, replicas=1)
        else:
            server = RedisServer(Path(folder, "redis"), *REDIS_OPTIONS)
        closing.callback(server.kill)
        stack = Stack(kafka, server, "soak", Path(folder), "--shards", 4 if options.cluster else 1)
        closing.callback(lambda: [process.kill() for process in stack.processes])
        trial = Trial(stack, options.seed, events_per_second=1_500, users=2_000, posts=3_000)
        for fault in faults:
            differences += (found := trial.run(fault))
            print(
                f"{fault.__name__}: {found} differences after {len(trial.sent):,} events",
                flush=True,
            )
    print(f"{len(trial.sent):,} events, {len(faults)} faults, {differences} differences")
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
