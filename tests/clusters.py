"""A real Redis Cluster on loopback, and what an operator does to one."""

import shutil
from pathlib import Path

import redis
from redis.crc import key_slot

from tests.servers import ROOT, RedisServer, eventually, free_port

REDIS_8, VALKEY_9 = (
    shutil.which(name) or ROOT / ".cache/tools/bin" / name
    for name in ("redis-server-8", "valkey-server-9")
)
SLOTS = 16_384


def ask(server, *command):
    """The reply as it came: with two words apart, redis-py parses nothing."""
    return server.raw.execute_command("CLUSTER", *command)


class Cluster:
    """Its primaries have equal ranges of slots. `count` is the number of shards of its stores."""

    def __init__(self, folder, count, *options, primaries=3, replicas=0, program=REDIS_8):
        self.folder, self.count, self.program, self.nodes = Path(folder), count, program, []
        self.options = [
            *("--cluster-enabled", "yes", "--cluster-node-timeout", 3_000),
            *("--cluster-require-full-coverage", "no", "--cluster-allow-replica-migration", "no"),
            *("--cluster-replica-validity-factor", 0, "--repl-diskless-sync-delay", 0, *options),
        ]
        try:
            self._form(primaries, replicas)
        except BaseException:
            self.kill()
            raise
        self.url, self.raw = self.nodes[0].url, self.nodes[0].raw

    def _form(self, primaries, replicas):
        for number in range(primaries):
            node, ends = self._launch(), [SLOTS * n // primaries for n in (number, number + 1)]
            ask(node, "SET-CONFIG-EPOCH", number + 1)
            ask(node, "ADDSLOTSRANGE", ends[0], ends[1] - 1)
        followers = [(self._launch(), primary) for primary in self.nodes[:] * replicas]
        self._meet()
        for replica, primary in followers:
            ask(replica, "REPLICATE", primary.id)
        self.settle()

    def _launch(self):
        folder, bus_port = self.folder / f"node-{len(self.nodes)}", free_port()
        node = RedisServer(folder, *self.options, "--cluster-port", bus_port, program=self.program)
        self.nodes.append(node)
        node.bus_port, node.id = bus_port, ask(node, "MYID").decode()
        return node

    def _meet(self):
        for number, node in enumerate(self.nodes):
            for other in self.nodes[:number]:
                ask(node, "MEET", "127.0.0.1", other.port, other.bus_port)
        eventually(
            lambda: all(b.id.encode() in ask(a, "NODES") for a in self.nodes for b in self.nodes)
        )

    def settle(self):
        """Wait until the nodes agree, and the replicas are in step."""

        def agree():
            views = [ask(node, "SLOTS") for node in self.running()]
            owners = {tuple((s[0], s[1], s[2][1]) for s in sorted(view)) for view in views}
            links = [
                node.raw.info("replication").get("master_link_status") for node in self.running()
            ]
            is_ok = all(
                b"cluster_state:ok" in ask(node, "INFO") and b"fail" not in ask(node, "NODES")
                for node in self.running()
            )
            return len(owners) == 1 and is_ok and "down" not in links

        eventually(agree, ignoring=[redis.RedisError])

    def running(self):
        return [node for node in self.nodes if node.child.poll() is None and not node.is_frozen]

    def shards(self, prefix):
        """Each shard's primary, and the start of its keys."""
        ranges, by_port = ask(self.running()[0], "SLOTS"), {n.port: n for n in self.nodes}
        slots = [key_slot(str(number).encode()) for number in range(self.count)]
        ports = [next(r[2][1] for r in ranges if r[0] <= slot <= r[1]) for slot in slots]
        return [(by_port[port], f"{prefix}:{{{number}}}") for number, port in enumerate(ports)]

    def replica_of(self, primary):
        ports = {node: node.raw.info("replication").get("master_port") for node in self.running()}
        return next((node for node, port in ports.items() if port == primary.port), None)

    def add_primary(self):
        """One with no slot."""
        node = self._launch()
        self._meet()
        self.settle()
        return node

    def move_whole(self, shard, target):
        """Atomic slot migration."""
        slot, source = key_slot(str(shard).encode()), self.shards("")[shard][0]
        if self.program == VALKEY_9:
            ask(source, "MIGRATESLOTS", "SLOTSRANGE", slot, slot, "NODE", target.id)
        else:
            ask(target, "MIGRATION", "IMPORT", slot, slot)
        eventually(lambda: self.shards("")[shard][0] is target)
        self.settle()

    def move_key_by_key(self, shard, target, halfway=lambda: None):
        """As `redis-cli --cluster reshard` does."""
        slot, source = key_slot(str(shard).encode()), self.shards("")[shard][0]
        ask(target, "SETSLOT", slot, "IMPORTING", source.id)
        ask(source, "SETSLOT", slot, "MIGRATING", target.id)
        keys = sorted(ask(source, "GETKEYSINSLOT", slot, 10**6))
        for part, then in (
            (keys[: len(keys) // 2], halfway),
            (keys[len(keys) // 2 :], lambda: None),
        ):
            source.raw.migrate("127.0.0.1", target.port, part, 0, 10_000)
            then()
        for node in (target, source):
            ask(node, "SETSLOT", slot, "NODE", target.id)
        self.settle()

    def kill(self):
        for node in self.nodes:
            node.kill()
