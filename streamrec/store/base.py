"""An open store: its connection, its format, its windows and its scripts."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import msgspec
from redis import ResponseError

from streamrec.errors import StoreError, StoreUnavailable
from streamrec.settings import Settings, Windows
from streamrec.store.connection import connect, redis_errors
from streamrec.store.embedded import EmbeddedRedis
from streamrec.store.scripts import source

FORMAT_VERSION = 1
AWAITING_WORKER = "the store is new, and no worker has yet compared it with Kafka"


def refuse_if_unavailable(reason: bytes | None) -> None:
    """Raise if the store gives a reason why it must not be served from."""
    if reason:
        raise StoreUnavailable(f"feeds are unavailable: {reason.decode()}")


class Store:
    """The Redis at `redis_url`, or else an embedded one on `data_dir`, or else a temporary one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.windows = Windows()
        self._embedded: EmbeddedRedis | None = None
        self._scripts: dict[str, Any] = {}
        if not (url := settings.redis_url):
            self._embedded = EmbeddedRedis(settings.data_dir)
            url = self._embedded.url
        self.url = url
        self.keeps_feeds = True
        """Whether events make stored feeds due. No one could read a library's temporary store."""
        self.redis = connect(url, settings)
        try:
            self.prepare()
            self._set_windows()
        except BaseException:
            self.close()
            raise

    def prepare(self) -> None:
        """Check the server, and create what is missing. Call it again after Redis has failed."""
        with redis_errors():
            self._check_server()
            if not self.redis.hexists(self.key("meta"), "id"):
                self._create()
            meta = self.redis.hmget(self.key("meta"), "format", "id", "secret")
            if int(meta[0]) != FORMAT_VERSION:
                raise StoreError(
                    f"Redis holds format {int(meta[0])}, and this release reads format "
                    f"{FORMAT_VERSION}. Run the release that wrote it, or a later one."
                )
            self._id, self.secret = meta[1], bytes.fromhex(meta[2].decode())
            self.windows = Windows(*map(float, self.redis.hmget(self.key("site"), Windows._fields)))
            self.install_function()

    def install_function(self) -> None:
        """Load the read function if Redis lacks it or has another version."""
        with redis_errors():
            libraries = self.redis.function_list("streamrec", withcode=True)
            if not libraries or source("feed").encode() not in libraries[0]:
                self.redis.function_load(source("feed"), replace=True)

    def key(self, name: str) -> str:
        """The full name of a key."""
        return f"{self.settings.prefix}:{name}"

    def run(self, script: str, now: float, value: Any = None, *blobs: bytes) -> Any:
        """Run one of the Lua scripts, with `value` as its input."""
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(source(script))
        arguments = [self.key(""), self._id, float(now), msgspec.msgpack.encode(value), *blobs]
        with redis_errors():
            try:
                return self._scripts[script](args=arguments)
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

    def tidy(self, now: float) -> bool:
        """Take one small step of erasure and one of expiry. Return whether more may be left."""
        return bool(self.run("erase", now) | self.run("expire", now))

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
        self.redis.close()
        if self._embedded:
            self._embedded.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_server(self) -> None:
        info = self.redis.info()
        self.run_id: str = str(info.get("run_id"))
        if int(str(info["redis_version"]).partition(".")[0]) < 7:
            raise StoreError(f"Redis {info['redis_version']} is too old: run 7.0 or later")
        if info.get("cluster_enabled"):
            raise StoreError("Redis Cluster is not supported: use one primary, with Sentinel")
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise StoreError(
                f"Redis's maxmemory-policy is {policy}, which could drop votes. "
                "Fix it with: CONFIG SET maxmemory-policy noeviction, and in redis.conf."
            )

    def _create(self) -> None:
        meta = {
            "format": str(FORMAT_VERSION),
            "id": secrets.token_hex(8),
            "secret": secrets.token_hex(16),
            "head": f"0-{secrets.randbelow(10**15)}",  # no two stores' logs begin alike
        }
        site = {
            name: str(seconds)
            for name, seconds in self.settings.windows(self.windows)._asdict().items()
        }
        if self.settings.kafka:
            site["unavailable"] = AWAITING_WORKER
        encode = msgspec.json.encode
        self.redis.eval(source("create"), 0, self.key(""), encode(meta), encode(site))

    def _set_windows(self) -> None:
        """The store's windows stand unless they are set, so that a default never expires data."""
        if (wanted := self.settings.windows(self.windows)) != self.windows:
            self.windows = wanted
            with redis_errors():
                self.redis.hset(self.key("site"), mapping=wanted._asdict() | {"revived": 0})
