"""A site on the real stack, with the controls and gauges that measurements need."""

import tempfile
import time
from contextlib import ExitStack, contextmanager
from hashlib import sha1
from pathlib import Path

from streamrec import Producer
from streamrec.store.scripts import source
from tests.servers import ROOT, RedisServer, eventually
from tests.stack import Stack

LUA = ROOT / "streamrec/store/lua"


class RunningSite:
    def __init__(self, stack, traffic, table):
        self.stack, self.traffic, self.redis, self.workers = stack, traffic, stack.redis, []
        self.row = table.row
        Producer(stack.kafka.address, prefix=stack.prefix).close()  # creates the topics

    def key(self, name):
        return f"{self.stack.prefix}:{name}"

    def produce(self, topic, messages):
        for count, (key, value) in enumerate(messages, 1):
            self.stack.producer.produce(f"{self.stack.prefix}.{topic}", value, key)
            if count % 50_000 == 0:
                self.stack.flush()
        self.stack.flush()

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

    def wait_for_one_feed(self):
        """A worker ranks only after it has loaded and clustered every post so far."""
        self.redis.zadd(self.key("due"), {"user0": 0})
        eventually(
            lambda: all(self.redis.zscore(self.key(s), "user0") is None for s in ("due", "leased")),
            300,
        )

    def start_idle_workers(self, count):
        self.restart(count)
        self.wait_for_one_feed()
        eventually(lambda: self.stack.members() == count)
        self.stack.settle(600)
        time.sleep(1)
        eventually(lambda: not self.redis.exists(self.key("trainer")), 300)


@contextmanager
def running_site(kafka, traffic, table):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        server = RedisServer(folder, "--appendonly", "yes", "--slowlog-max-len", 1_000)
        closing.callback(server.kill)
        stack = Stack(kafka, server, f"bench{len(traffic.rows)}", Path(folder))
        closing.callback(lambda: [process.kill() for process in stack.processes])
        yield RunningSite(stack, traffic, table)
        table.row("Slowest script calls, by the clock", slowest_scripts(server.client))


def slowest_scripts(client):
    """They include any time for which the system took Redis off its core."""
    scripts = [str(path.relative_to(LUA).with_suffix("")) for path in LUA.rglob("*.lua")]
    names = {sha1(source(name).encode()).hexdigest().encode(): name for name in scripts}
    slowest = {}
    for call in sorted(client.slowlog_get(1_000), key=lambda call: -call["duration"]):
        if call["command"].startswith((b"EVALSHA", b"FCALL")):
            slowest.setdefault(names.get(call["command"].split()[1], "feed"), call["duration"])
    return ", ".join(f"{name} {micros / 1_000:.0f} ms" for name, micros in slowest.items())
