"""Each fault under load, on real Kafka and Redis with two workers."""

import pytest

from tests.faults import FAULTS, REDIS_OPTIONS, Trial, trainer_frozen_past_its_lease, trainer_killed
from tests.servers import RedisServer
from tests.stack import Stack

LONG = (trainer_killed, trainer_frozen_past_its_lease)


@pytest.fixture(scope="module")
def trial(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    server = RedisServer(folder / "redis", *REDIS_OPTIONS)
    stack = Stack(kafka, server, "faults", folder, "--partitions", 4)
    try:
        yield Trial(stack, seed=1)
    finally:
        stack.close()
        server.kill()


@pytest.mark.parametrize(
    "fault", [pytest.param(f, marks=[pytest.mark.slow] * (f in LONG)) for f in FAULTS]
)
def test_nothing_is_lost(trial, fault):
    assert trial.run(fault) == []
