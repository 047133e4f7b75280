"""Real Redis and Kafka servers on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

ROOT = Path(__file__).parent.parent
STREAMREC = str(Path(sys.executable).with_name("streamrec"))
REDIS_SERVER = shutil.which("redis-server") or shutil.which("valkey-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60, ignoring=()):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignoring):
            if result := check():
                return result
        time.sleep(0.05)
    result = check()
    assert result, f"still not true after {seconds} s"
    return result


class Process:
    """A child in a process group of its own, with its output in a file."""

    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = list(map(str, command)), Path(log), env or {}
        self.start()

    def start(self):
        self.is_frozen = False
        environment = {k: v for k, v in os.environ.items() if not k.startswith("STREAMREC_")}
        with self.log.open("ab") as output:
            self.child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment | self.env,
                start_new_session=True,
            )

    def signal(self, number):
        self.is_frozen = number == signal.SIGSTOP
        if self.child.poll() is None:
            os.killpg(self.child.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.child.wait()

    def stop(self, seconds=30):
        self.signal(signal.SIGCONT)
        self.child.terminate()
        try:
            return self.child.wait(seconds)
        finally:
            self.kill()

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for_port(self, port, seconds=120):
        def listening():
            assert self.child.poll() is None, self.output()
            with socket.create_connection(("127.0.0.1", port), timeout=1):
                return True

        eventually(listening, seconds, ignoring=[OSError])


class RedisServer(Process):
    def __init__(self, folder, *options, program=REDIS_SERVER):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.folder, self.port = Path(folder), free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(port=self.port, host="127.0.0.1", decode_responses=True)
        self.raw = redis.Redis(
            port=self.port, host="127.0.0.1", protocol=2, retry=Retry(NoBackoff(), 1)
        )
        command = [program, "--bind", "127.0.0.1", "--port", self.port, "--dir", folder]
        super().__init__([*command, "--save", "", *options], self.folder / "redis.log")

    def start(self):
        super().start()
        self.wait_for_port(self.port)

    def kill(self):
        self.client.close()
        self.raw.close()
        super().kill()

    def shards(self, prefix):
        """Each shard's server, and the start of its keys."""
        return [(self, prefix)]


class KafkaServer(Process):
    def __init__(self, folder, properties="", port=None):
        folder, self.port = Path(folder), port or free_port()
        folder.mkdir(parents=True, exist_ok=True)
        self.address = f"127.0.0.1:{self.port}"
        (folder / "extra.properties").write_text(properties)
        env = {"KAFKA_DATA": str(folder), "KAFKA_PROPERTIES": str(folder / "extra.properties")}
        super().__init__([ROOT / "scripts/kafka", self.port], folder / "kafka.log", env)

    def start(self):
        super().start()
        self.wait_for_port(self.port, seconds=600)
