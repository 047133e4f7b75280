"""Due feeds: leased, stored, and released once they are published."""

from typing import NamedTuple

from streamrec.settings import Settings
from streamrec.store.shards.shard import Shard
from streamrec.store.users.histories import Context

_SPARE_BATCH = 40  # small, so that a vote never waits long behind feeds that have merely aged


class Leased(NamedTuple):
    """A user whose feed this process is to refresh. Without a history, they have no context."""

    user_id: str
    marked_at: float | None
    """When the feed became due, unless it has merely aged."""
    version: int
    digest: str
    """Of what was last published."""
    is_erased: bool
    context: Context | None
    run: str
    """Of their shard."""


class Refreshed(NamedTuple):
    """One user's new feed, and the values to publish. With no history `stored` is empty."""

    messages: list[bytes | None]
    stored: bytes = b""
    favourites: str = ""
    version: int = 0
    digest: str = ""
    acted_at: float = 0.0


class Lease:
    """Some users of a shard, whom no other process refreshes until their release or its time."""

    def __init__(
        self, shard: Shard, settings: Settings, now: float, limit: int, *, takes_aged: bool
    ) -> None:
        self.shard = shard
        terms = {
            "limit": limit,
            "publishes": bool(settings.kafka),
            "spare": _SPARE_BATCH if takes_aged else 0,
            "lease_seconds": settings.lease_seconds,
            "refresh_seconds": settings.refresh_seconds,
        }
        token, leased = shard.run("outbox/lease", now, terms)
        self._token, self.users, run = token.decode(), list[Leased](), shard.server_run()
        for user, marked_at, context, published, is_erased in leased:
            version, _, digest = published.decode().partition(":")
            self.users.append(
                Leased(
                    user.decode(), float(marked_at) if marked_at else None, int(version), digest,
                    bool(is_erased), context and Context(*context), run,
                )
            )  # fmt: skip
        self._ids = [user.user_id for user in self.users]
        self._stored: list[Refreshed | None] = [None] * len(self.users)

    def store(self, feeds: list[Refreshed], now: float) -> list[tuple[bytes, bytes | None]]:
        """Store each user's feed if the lease still holds, and return the records to publish."""
        states = [
            (
                f"{feed.version}:{'' if feed.messages else feed.digest}",
                feed.favourites,
                feed.acted_at,
            )
            for user, feed in zip(self.users, feeds, strict=True)
        ]
        claim = {"token": self._token, "users": self._ids, "feeds": states}
        held = self.shard.run("outbox/store_feeds", now, claim, *(feed.stored for feed in feeds))
        self._stored = [feed if holds else None for feed, holds in zip(feeds, held, strict=True)]
        return [
            (user.user_id.encode(), message)
            for user, feed in zip(self.users, self._stored, strict=True)
            for message in (feed.messages if feed else ())
        ]

    def release(self, now: float, published: int | None) -> None:
        """End the lease. Unless so many records were published, every user becomes due again."""
        states = [
            (feed.digest and f"{feed.version}:{feed.digest}", True, user.is_erased)
            if feed and published is not None
            else ("", False, False)
            for user, feed in zip(self.users, self._stored, strict=True)
        ]
        claim = {
            "token": self._token,
            "users": self._ids,
            "feeds": states,
            "published": published or 0,
        }
        self.shard.run("outbox/release", now, claim)
