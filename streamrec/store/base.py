"""An open store: its shards, its format, its secret and its windows."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from typing import Any, Self

from streamrec.errors import InvalidArgument, StoreError, StoreUnavailable
from streamrec.events.serving import Arm
from streamrec.feed.arms import Plan
from streamrec.settings import Settings, Windows
from streamrec.store import migration, serving, windows
from streamrec.store.clock import Clock
from streamrec.store.server.connection import redis_errors
from streamrec.store.server.embedded import EmbeddedRedis
from streamrec.store.shards import layout
from streamrec.store.shards.fleet import Fleet
from streamrec.store.shards.shard import Shard, Standing, install_function, refuse_if_unavailable
from streamrec.store.shards.totals import Totals

FORMAT_VERSION = 2


class NoStore(StoreUnavailable):
    """Redis holds nothing under this prefix, and a command that only reads makes nothing."""


class KeyedHash:
    """What stands for a user's id in erasure records and in workers' memory."""

    def __init__(self, secret: str) -> None:
        self.secret, self._keyed = secret, blake2b(key=bytes.fromhex(secret), digest_size=8)

    def __call__(self, user_id: str) -> bytes:
        state = self._keyed.copy()
        state.update(user_id.encode())
        return state.digest()


class Store:
    """The Redis at `redis_url`, or else an embedded one on `data_dir`, or else a temporary one.

    Opening it brings it to the present format. With `reads_only`, it is otherwise left as it is.
    """

    hashed: KeyedHash

    def __init__(
        self,
        settings: Settings,
        clock: Callable[[], float] | None = None,
        *,
        reads_only: bool = False,
        any_format: bool = False,
    ) -> None:
        self.settings, self.reads_only, self._any_format = settings, reads_only, any_format
        self.windows, self.plan = Windows(), Plan()
        self._own_default: Arm | None = None
        self.clock = Clock(self, clock)
        self.keeps_feeds = bool(settings.redis_url or settings.data_dir)
        """Whether events make stored feeds due. No one could read a library's temporary store."""
        self.identity = {"secret": secrets.token_hex(16), "site": secrets.token_hex(8)}
        """What all the shards have in common. It outlasts them in a process that has seen it."""
        self._embedded: EmbeddedRedis | None = None
        if not (url := settings.redis_url):
            self._embedded = EmbeddedRedis(settings.data_dir)
            url = self._embedded.url
        self.url = url
        try:
            self.cluster, shards = layout.find_shards(url, settings)
            self.shards = Fleet(shards, settings.topic("posts"))
            self.totals = Totals(self.shards)
            for shard in shards:
                shard.on_emptied = self.prepare
            self.prepare()
            if not reads_only:
                windows.widen(self)
            if (
                settings.strategy
                and not reads_only
                and (settings.kafka or not self.is_fed_by_kafka())
            ):
                serving.set_default(self, Arm(settings.strategy, settings.strategy))
            elif settings.strategy:
                self._own_default = Arm(settings.strategy, settings.strategy)
        except BaseException:
            self.close()
            raise

    @classmethod
    def for_deciding(cls, settings: Settings, *, creates: bool = False) -> Self:
        """For an operator's command, which changes neither the windows nor the default strategy."""
        settings = replace(settings, live_days=None, history_days=None, strategy=None)
        return cls(settings, reads_only=not creates)

    @property
    def own_plan(self) -> Plan:
        """The site's plan. A process that only looks on has its own setting as the default."""
        return self.plan._replace(default=self._own_default) if self._own_default else self.plan

    def prepare(self) -> None:
        """Check the servers, and create what is missing. Call it again after Redis has failed."""
        self.shards.each(Shard.check_server)
        standings = self._look()
        if not self.reads_only:
            self._install_function()
            windows.agree(standings)
        meta = next(iter(standings.values())).meta
        if (int(meta["format"]) < FORMAT_VERSION or "migration" in meta) and not self._any_format:
            with redis_errors():
                migration.begin(self)
                self._look()
                self._install_function()
                migration.finish(self)

    def is_fed_by_kafka(self) -> bool:
        """Whether workers with Kafka have used this store."""
        return "kafka" in self.shards.any(Shard.look).meta

    def require_whole(self) -> None:
        """Refuse to pass off part of the state as all of it."""
        for standing in self.shards.every(Shard.look).values():
            refuse_if_unavailable(standing.unavailable)

    def close(self) -> None:
        """Disconnect, and stop the embedded server if this process owns one."""
        if hasattr(self, "shards"):
            self.clock.leave()
            self.shards.close()
        if self._embedded:
            self._embedded.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _look(self) -> dict[Shard, Standing]:
        """Go by the shards that there are, and make the others."""
        standings = self.shards.each(Shard.look)
        if not any(standing.meta for standing in standings.values()):
            self._create_first()
            standings = self.shards.every(Shard.look)
        made = self._adopt(standings)
        if len(made) < len(standings) and not self.reads_only:
            site = windows.fields(max(made.values(), key=windows.version))
            self.shards.attempt(lambda shard: self._create(shard, site), standings.keys() - made)
            made = self._adopt(self.shards.each(Shard.look))
        return made

    def _adopt(self, standings: dict[Shard, Standing]) -> dict[Shard, Standing]:
        if not (made := {shard: found for shard, found in standings.items() if found.meta}):
            raise StoreUnavailable("Redis has just been emptied")
        first = min(made.values(), key=lambda standing: standing.meta.get("awaits") == "worker")
        if (version := first.count("format")) > FORMAT_VERSION:
            raise StoreError(
                f"Redis holds format {version}, and this release reads format "
                f"{FORMAT_VERSION}. Run the release that wrote it, or a later one."
            )
        layout.check_count(first.count("shards") or 1, len(self.shards))
        topics = first.meta.get("topics", own := self.settings.topic(""))
        if self.settings.kafka and topics != own:
            raise InvalidArgument(
                f"topic_prefix: this store is filled from the topics {topics}*, and this process "
                f"would use {own}*. Give every process the same."
            )
        self.identity = {name: first.meta[name] for name in layout.IDENTITY if name in first.meta}
        self.identity.setdefault("site", first.meta["id"])
        self.hashed = KeyedHash(first.meta["secret"])
        self.windows = max(made.values(), key=windows.version).windows
        self.plan = serving.plan_of(*map(first.site.get, serving.PLAN_FIELDS))
        self.clock.compare(first.server_time, is_replay="replay" in first.meta)
        for shard, standing in made.items():
            shard.id = standing.meta["id"]
        return made

    def _create_first(self) -> None:
        """Shard 0 decides between processes that begin at once. One that is down may hold data."""
        settings = self.settings
        self.shards.every(Shard.look)
        if self.reads_only and settings.redis_url:
            raise NoStore(
                f"Redis holds no store with the prefix {settings.prefix}. Check redis_url and "
                "prefix, or start a worker."
            )
        self.identity = {name: self.identity[name] for name in ("secret", "site")}
        if settings.kafka and not self.reads_only:
            self.identity |= {"kafka": "1", "topics": settings.topic("")}
        if self.clock.is_own:
            self.identity["replay"] = "1"
        wanted = self.windows if self.reads_only else settings.windows(self.windows)
        self._create(self.shards[0], wanted._asdict())

    def _create(self, shard: Shard, site: dict[str, Any]) -> None:
        count = {"shards": len(self.shards)}
        layout.create(shard, self.identity | count | {"format": FORMAT_VERSION}, site | count)

    def _install_function(self) -> None:
        """Also on a primary that has no shard yet, so that it can answer as soon as it has."""

        def install(shard: Shard) -> None:
            with shard.using() as redis:
                install_function(redis)

        self.shards.attempt(install)
        if self.cluster:
            with suppress(StoreUnavailable), redis_errors():
                for primary in self.cluster.primaries():
                    if not any(primary.has(shard.slot) for shard in self.shards):
                        with self.cluster.node(primary.address) as node:
                            install_function(node)
