"""An open store: its connection, its format, its windows and its scripts."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from typing import Any, Self

import msgspec
from redis import ResponseError

from streamrec.errors import StoreError, StoreUnavailable
from streamrec.settings import Settings, Windows
from streamrec.store import migration, windows
from streamrec.store.clock import Clock
from streamrec.store.scripts import FUNCTION_VERSION, source
from streamrec.store.server.connection import connect, redis_errors
from streamrec.store.server.embedded import EmbeddedRedis

FORMAT_VERSION = 2
AWAITING_WORKER = "the store is new, and no worker has yet compared it with Kafka"


class NoStore(StoreUnavailable):
    """Redis holds nothing under this prefix, and a command that only reads makes nothing."""


def refuse_if_unavailable(reason: bytes | None) -> None:
    """Raise if the store gives a reason why it must not be served from."""
    if reason:
        raise StoreUnavailable(f"feeds are unavailable: {reason.decode()}")


class Store:
    """The Redis at `redis_url`, or else an embedded one on `data_dir`, or else a temporary one.

    Opening it brings it to the present format. With `reads_only`, it is otherwise left as it is.
    """

    def __init__(
        self,
        settings: Settings,
        clock: Callable[[], float] | None = None,
        *,
        reads_only: bool = False,
        any_format: bool = False,
    ) -> None:
        self.settings, self.reads_only, self._any_format = settings, reads_only, any_format
        self.windows = Windows()
        self.clock = Clock(self, clock)
        self.keeps_feeds = bool(settings.redis_url or settings.data_dir)
        """Whether events make stored feeds due. No one could read a library's temporary store."""
        self._embedded: EmbeddedRedis | None = None
        self._scripts: dict[str, Any] = {}
        self._may_have_restarted = False
        if not (url := settings.redis_url):
            self._embedded = EmbeddedRedis(settings.data_dir)
            url = self._embedded.url
        self.url = url
        try:
            self.redis = connect(url, settings)
            self.redis.connection_pool.connection_kwargs["redis_connect_func"] = self._on_connect
            self.prepare()
            if not reads_only:
                windows.widen(self)
        except BaseException:
            self.close()
            raise

    def prepare(self) -> None:
        """Check the server, and create what is missing. Call it again after Redis has failed."""
        with redis_errors():
            self._check_server()
            if not self.redis.hexists(self.key("meta"), "id"):
                self._create()
            self._read_meta()
            if not self.reads_only:
                self._install_function()
            if self._is_outdated and not self._any_format:
                migration.begin(self)
                self._read_meta()
                self._install_function()
                migration.finish(self)

    def server_run(self) -> str:
        """Changes when Redis restarts, fails over or is emptied, and so may have lost writes."""
        if self._may_have_restarted:
            with redis_errors():
                self._check_server()
        return f"{self._run_id} {self._id.decode()}"

    def key(self, name: str) -> str:
        """The full name of a key."""
        return f"{self.settings.prefix}:{name}"

    def hashed(self, user_id: str) -> bytes:
        """The keyed hash that stands for a user's id in erasure records and workers' memory."""
        state = self._keyed.copy()
        state.update(user_id.encode())
        return state.digest()

    def run(self, script: str, now: float, value: Any = None, *blobs: bytes) -> Any:
        """Run one of the Lua scripts, with `value` as its input."""
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(source(script))
        arguments = [self._id, float(now), msgspec.msgpack.encode(value), *blobs]
        with redis_errors():
            try:
                return self._scripts[script]([self.key("meta")], arguments)
            except ResponseError as error:
                if str(error).startswith("EMPTIED"):
                    self.prepare()
                raise

    def is_fed_by_kafka(self) -> bool:
        """Whether workers with Kafka have used this store."""
        with redis_errors():
            return bool(self.redis.hexists(self.key("meta"), "kafka"))

    def require_whole(self) -> None:
        """Refuse to pass off part of the state as all of it."""
        with redis_errors():
            live_seconds, reason = self.redis.hmget(self.key("site"), "live_seconds", "unavailable")
        refuse_if_unavailable(reason if live_seconds else b"Redis is empty")

    @contextmanager
    def keeping(self, key: str, token: str, lease_ms: int) -> Iterator[None]:
        """Renew a lease in the background. It lapses soon after this process dies or freezes."""
        done, lease = threading.Event(), {"key": key, "token": token, "ms": lease_ms}

        def renew() -> None:
            while not done.wait(lease_ms / 4_000):
                with suppress(StoreError):
                    self.run("renew", 0, lease)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def note(self, name: str, value: str) -> None:
        """Keep a small note, such as how far an import has come."""
        with redis_errors():
            self.redis.hset(self.key("notes"), name, value)

    def recall(self, name: str) -> str | None:
        """Read a note."""
        with redis_errors():
            value = self.redis.hget(self.key("notes"), name)
        return None if value is None else str(value.decode())

    def remember(self, name: str, value: str) -> str:
        """Keep a note unless there is one, and return the one that stands."""
        with redis_errors():
            self.redis.hsetnx(self.key("notes"), name, value)
        return self.recall(name) or value

    def close(self) -> None:
        """Disconnect, and stop the embedded server if this process owns one."""
        if hasattr(self, "redis"):
            self.clock.leave()
            self.redis.close()
        if self._embedded:
            self._embedded.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _on_connect(self, connection: Any) -> None:
        self._may_have_restarted = True
        connection.on_connect()

    def _check_server(self) -> None:
        info = self.redis.info()
        self._run_id, self._may_have_restarted = str(info.get("run_id")), False
        if int(str(info["redis_version"]).partition(".")[0]) < 7:
            raise StoreError(f"Redis {info['redis_version']} is too old: run 7.0 or later")
        if info.get("cluster_enabled"):
            raise StoreError("Redis Cluster is not supported: use one primary, with Sentinel")
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise StoreError(
                f"Redis's maxmemory-policy is {policy}, which could drop votes. "
                "Fix it with: CONFIG SET maxmemory-policy noeviction, and in redis.conf."
            )

    def _read_meta(self) -> None:
        reads = self.redis.pipeline(transaction=False).time()
        reads.hmget(self.key("meta"), "format", "id", "secret", "migration", "replay")
        reads.hmget(self.key("site"), Windows._fields)
        (seconds, micros), (version, id_, secret, migrating, is_replay), stored = reads.execute()
        if int(version) > FORMAT_VERSION:
            raise StoreError(
                f"Redis holds format {int(version)}, and this release reads format "
                f"{FORMAT_VERSION}. Run the release that wrote it, or a later one."
            )
        self._id, self._is_outdated = id_, int(version) < FORMAT_VERSION or bool(migrating)
        self._keyed = blake2b(key=bytes.fromhex(secret.decode()), digest_size=8)
        self.windows = Windows(*map(float, stored))
        self.clock.compare(seconds + micros / 1e6, is_replay=bool(is_replay))

    def _install_function(self) -> None:
        """Load the read function, unless Redis has this release's or a later one's."""
        try:
            installed = self.redis.fcall_ro("streamrec_version", 0)
        except ResponseError:
            installed = 0
        if installed < FUNCTION_VERSION:
            self.redis.function_load(source("reading/feed"), replace=True)

    def _create(self) -> None:
        settings = self.settings
        if self.reads_only and settings.redis_url:
            raise NoStore(
                f"Redis holds no store with the prefix {settings.prefix}. Check redis_url and "
                "prefix, or start a worker."
            )
        meta = {
            "format": str(FORMAT_VERSION),
            "id": secrets.token_hex(8),
            "secret": secrets.token_hex(16),
            "head": "0",
        }
        wanted = self.windows if self.reads_only else settings.windows(self.windows)
        site = {name: str(seconds) for name, seconds in wanted._asdict().items()}
        if settings.kafka and not self.reads_only:
            site["unavailable"], meta["kafka"] = AWAITING_WORKER, "1"
        if self.clock.is_own:
            meta["replay"] = "1"
        keys, encode = (self.key("meta"), self.key("site")), msgspec.json.encode
        self.redis.eval(source("create"), 2, *keys, encode(meta), encode(site))
