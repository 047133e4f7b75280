import os
import subprocess
import uuid

import pytest
from hypothesis import HealthCheck, settings

from streamrec.cli.memory import collect_by_the_clock
from tests.servers import ROOT, STREAMREC, KafkaServer, RedisServer
from tests.sites import Site
from tests.stack import Stack

WAITING = (
    "faults.py",
    "test_facts.py",
    "test_stream.py",
    "test_deployment.py",
    "test_operation.py",
    "test_page_faults.py",
    "test_secure_connections.py",
    "test_kernels.py",
)
QUICK_TO_FORGET = """
log.retention.check.interval.ms=1000
log.initial.task.delay.ms=0
log.cleaner.backoff.ms=500
"""

# A broker that lives for minutes spends more on optimising its code than it gains.
os.environ["JDK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
collect_by_the_clock()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The long files that mostly wait go first, so that the others fill their time."""
    items.sort(key=lambda item: not any(part in item.nodeid for part in WAITING))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """One real broker for the whole run. Tests keep apart by their `prefix`."""
    server = KafkaServer(tmp_path_factory.mktemp("kafka"), QUICK_TO_FORGET)
    yield server
    server.kill()


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path / "redis")
    yield server
    server.kill()


@pytest.fixture
def prefix():
    return f"t{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture
def command(tmp_path):
    """Run `streamrec` in a scratch folder, and return the finished process."""

    def run(*arguments, env=None, **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("STREAMREC_")}
        return subprocess.run(
            [STREAMREC, *map(str, arguments)],
            cwd=tmp_path,
            env=environment | (env or {}),
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )

    return run


@pytest.fixture
def stack(kafka, redis_server, prefix, tmp_path):
    stack = Stack(kafka, redis_server, prefix, tmp_path, "--partitions", 2)
    yield stack
    stack.close()


@pytest.fixture
def site(redis_server, request):
    """It starts at one time, as standings and the chances of new posts go by the hour."""
    is_real = request.node.get_closest_marker("real_time")
    site = Site(redis_server.url, None if is_real else 1_790_000_000.0)
    yield site
    site.close()
