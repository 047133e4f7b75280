"""One shard: the keys that a Lua call may change together, and the server that has them now."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
from redis import RedisError, ResponseError
from redis.crc import key_slot

from streamrec.errors import StoreError, StoreUnavailable
from streamrec.settings import Windows
from streamrec.store.scripts import FUNCTION_VERSION, source
from streamrec.store.server.connection import Unreachable, redis_errors

_WATCH_SECONDS = 0.2


class Standing(NamedTuple):
    """A shard's small hashes at one moment. Those of a shard that was emptied are empty."""

    meta: dict[str, str]
    site: dict[str, str]
    offsets: dict[str, int]
    """The next offset to apply, by `topic:partition`."""
    is_blank: bool
    """Whether it holds no post, user or erasure."""
    server_time: float

    @property
    def windows(self) -> Windows:
        """How long its posts are live and kept."""
        return Windows(*(float(self.site[name]) for name in Windows._fields))

    @property
    def unavailable(self) -> str:
        """The reason why it must not be served from, if there is one."""
        return self.site.get("unavailable", "") if self.meta else "Redis is empty"

    def count(self, name: str) -> int:
        """One of its counters."""
        return int(self.meta.get(name, 0))


class Shard:
    """One of several that stops answering fails at once, until its own thread gets an answer."""

    def __init__(self, client: Any, prefix: str, number: int, *, has_peers: bool) -> None:
        self.redis, self.number, self.has_peers = client, number, has_peers
        self.slot = key_slot(prefix.encode())
        self.on_emptied: Callable[[], None] = lambda: None
        self.id = ""
        """Of the state that this process goes by. Scripts refuse any other."""
        self._prefix, self._run = prefix, ""
        self._scripts: dict[str, Any] = {}
        self._connections, self._checked_at = 0, -1
        self._outage, self._watching, self._closed = "", threading.Lock(), threading.Event()
        client.connection_pool.connection_kwargs["redis_connect_func"] = self._on_connect

    def __str__(self) -> str:
        return f"shard {self.number}" if self.has_peers else "Redis"

    def key(self, name: str) -> str:
        """The full name of a key."""
        return f"{self._prefix}:{name}"

    @contextmanager
    def using(self) -> Iterator[Any]:
        """The client, whose errors become ours."""
        if outage := self._outage:
            raise Unreachable(outage)
        try:
            with redis_errors():
                yield self.redis
        except Unreachable as error:
            if self.has_peers and self._watching.acquire(blocking=False):
                self._outage = f"{self}: {error}"
                threading.Thread(target=self._watch, daemon=True).start()
            raise

    def run(self, script: str, now: float, value: Any = None, *blobs: bytes) -> Any:
        """Run one of the Lua scripts, with `value` as its input."""
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(source(script))
        arguments = [self.id, float(now), msgspec.msgpack.encode(value), *blobs]
        with self.using():
            try:
                return self._scripts[script](self.declared_keys, arguments)
            except ResponseError as error:
                if str(error).startswith("EMPTIED"):
                    self.on_emptied()
                raise

    @property
    def declared_keys(self) -> list[str]:
        """With one that never exists, a cluster refuses the call while the slot is half moved."""
        return [self.key("meta"), self.key("never")]

    def look(self) -> Standing:
        """Read its standing, in one round trip."""
        with self.using() as redis:
            reads = redis.pipeline(transaction=False)
            for name in ("meta", "site", "offsets"):
                reads.hgetall(self.key(name))
            reads.exists(*map(self.key, ("history", "active", "erased", "prefs:", "names"))).time()
            *hashes, filled, (seconds, micros) = reads.execute()
        meta, site, offsets = ({k.decode(): v.decode() for k, v in h.items()} for h in hashes)
        numbers = {partition: int(offset) for partition, offset in offsets.items()}
        return Standing(
            meta if "id" in meta else {}, site, numbers, not filled, seconds + micros / 1e6
        )

    def server_run(self) -> str:
        """Changes when it restarts, fails over, moves or is emptied, and may have lost writes."""
        if self._checked_at != self._connections:
            self.check_server()
        return f"{self._run} {self.id}"

    def check_server(self) -> None:
        """Refuse a server that could lose or not hold the data."""
        connections = self._connections
        with self.using() as redis:  # the key leads to the slot's present primary
            _, info = redis.pipeline(transaction=False).exists(self.key("meta")).info().execute()
        run = f"{info.get('run_id')} {info.get('master_replid')}".encode()
        self._run, self._checked_at = blake2b(run, digest_size=6).hexdigest(), connections
        if int(str(info["redis_version"]).partition(".")[0]) < 7:
            raise StoreError(f"Redis {info['redis_version']} is too old: run 7.0 or later")
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise StoreError(
                f"Redis's maxmemory-policy is {policy}, which could drop votes. "
                "Fix it with: CONFIG SET maxmemory-policy noeviction, and in redis.conf."
            )

    def close(self) -> None:
        """Disconnect."""
        self._closed.set()
        self.redis.close()

    def _on_connect(self, connection: Any) -> None:
        self._connections = time.monotonic_ns()
        connection.on_connect()

    def _watch(self) -> None:
        while self._outage and not self._closed.wait(_WATCH_SECONDS):
            with suppress(RedisError, OSError, ValueError):  # also if it is closed meanwhile
                self.redis.exists(self.key("meta"))
                self._outage = ""
        self._watching.release()
        if self._closed.is_set():
            self.redis.close()


def raw(data: bytes) -> msgspec.Raw:
    """Lua reads no binary type of msgpack, so bytes in a script's input go as a string."""
    return msgspec.Raw(b"\xdb" + len(data).to_bytes(4) + data)


def install_function(client: Any) -> None:
    """Load the read function, unless the server has this release's or a later one's."""
    try:
        installed = client.fcall_ro("streamrec_version", 0)
    except ResponseError as error:
        if "not found" not in str(error):
            raise
        installed = 0
    if installed < FUNCTION_VERSION:
        client.function_load(source("reading/feed"), replace=True)


def refuse_if_unavailable(reason: str | bytes | None) -> None:
    """Raise if a shard gives a reason why it must not be served from."""
    if reason:
        words = reason.decode() if isinstance(reason, bytes) else reason
        raise StoreUnavailable(f"feeds are unavailable: {words}")
