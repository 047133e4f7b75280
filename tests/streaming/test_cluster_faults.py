"""Each fault under load, on three primaries with replicas that allow no rewrite of their files."""

import pytest

from tests.clusters import Cluster
from tests.faults import (
    CLUSTER_FAULTS,
    FAULTS,
    REDIS_OPTIONS,
    Trial,
    kafka_restarts,
    trainer_frozen_past_its_lease,
    workers_join_and_leave,
)
from tests.stack import Stack


@pytest.fixture(scope="module")
def trial(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster-faults")
    cluster = Cluster(folder, 4, *REDIS_OPTIONS, "--rename-command", "BGREWRITEAOF", "", replicas=1)
    stack = Stack(kafka, cluster, "cluster-faults", folder, "--partitions", 4, "--shards", 4)
    try:
        yield Trial(stack, seed=2)
    finally:
        stack.close()
        cluster.kill()


# These are left to `python -m benchmarks.soak --cluster`.
SLOW = (kafka_restarts, workers_join_and_leave, trainer_frozen_past_its_lease)


@pytest.mark.parametrize("fault", CLUSTER_FAULTS + [f for f in FAULTS if f not in SLOW])
def test_nothing_is_lost(trial, fault):
    assert trial.run(fault) == []
    trial.stack.redis_server.settle()
