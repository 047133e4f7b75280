"""Due feeds: leased, ranked, stored, published, and only then released."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from streamrec.ranking.favourites import Favourite
from streamrec.ranking.ranker import FeedItem
from streamrec.ranking.records import Reader
from streamrec.store.lookups import is_erased
from streamrec.store.mirror import Mirror

_encode = msgspec.json.Encoder().encode
_SPARE_BATCH = 40  # small, so that a vote never waits long behind feeds that have merely aged


class _StoredItem(msgspec.Struct, gc=False):
    post_id: str
    reason: int


class _StoredFeed(msgspec.Struct, gc=False):
    user_id: str
    version: int
    generated_at: float
    favourites: dict[str, Favourite]
    items: list[_StoredItem]


class _PublishedFeed(msgspec.Struct, gc=False):
    user_id: str
    version: int
    generated_at: float
    items: list[FeedItem]


class Refreshed(NamedTuple):
    """One user's new feed. With no history `stored` is empty, and an erasure is a tombstone."""

    user_id: str
    stored: bytes = b""
    message: bytes | None = None
    version: int = 0
    digest: str = ""
    is_changed: bool = True
    active_at: float = 0.0


class Batch(NamedTuple):
    """The feeds of one lease."""

    token: str
    feeds: list[Refreshed]
    stored: list[bool]
    marked_at: list[float]
    """When each of the users who were due, rather than merely aged, became so."""

    def messages(self) -> Iterator[tuple[bytes, bytes | None]]:
        """The key and the value of each record to publish."""
        for feed, stored in zip(self.feeds, self.stored, strict=True):
            if stored and feed.is_changed:
                yield feed.user_id.encode(), feed.message


def refresh_feeds(mirror: Mirror, now: float, limit: int, *, spare: bool = True) -> Batch:
    """Lease, rank and store up to `limit` feeds. Publish the batch's messages, then release it."""
    store, settings = mirror.store, mirror.store.settings
    terms = {
        "limit": limit,
        "publishes": bool(settings.kafka),
        "spare": _SPARE_BATCH if spare else 0,
        "lease_seconds": settings.lease_seconds,
        "refresh_seconds": settings.refresh_seconds,
    }
    token, packed = store.run("lease", now, terms)
    leased: list[Any] = msgspec.msgpack.decode(packed)
    if not leased:
        return Batch(token.decode(), [], [], [])
    feeds = []
    with mirror.lock:
        mirror.catch_up(now)
        for user_id, _, published, has_history, preferences, seen in leased:
            reader = mirror.reader(user_id, preferences, seen)
            feeds.append(
                _refresh(mirror, user_id, reader, published, now)
                if has_history
                else Refreshed(user_id, is_changed=is_erased(store, reader.user))
            )
    states = [
        (feed.user_id, f"{feed.version}:{'' if feed.is_changed else feed.digest}", feed.active_at)
        for feed in feeds
    ]
    claim = {"token": token.decode(), "feeds": states}
    stored = store.run("store_feeds", now, claim, *(feed.stored for feed in feeds))
    return Batch(
        token.decode(), feeds, list(map(bool, stored)), [float(u[1]) for u in leased if u[1]]
    )


def release(mirror: Mirror, batch: Batch, now: float, *, published: bool = True) -> None:
    """End a batch's lease. Whatever was not published becomes due again."""
    states = [
        (feed.user_id, feed.digest and f"{feed.version}:{feed.digest}", stored and published)
        for feed, stored in zip(batch.feeds, batch.stored, strict=True)
    ]
    count = sum(1 for _ in batch.messages()) if published else 0
    mirror.store.run("release", now, {"token": batch.token, "feeds": states, "published": count})


def _refresh(mirror: Mirror, user_id: str, reader: Reader, published: str, now: float) -> Refreshed:
    settings, ranker = mirror.store.settings, mirror.ranker
    ranked = ranker.rank(reader, settings.strategy, settings.feed_size, now)
    ids = ranker.ids(ranked)
    items = list(map(_StoredItem, ids, ranked.reasons.tolist()))
    # A restarted Redis may have lost its record of a publication, so its run is part of the digest.
    content = "\n".join([mirror.store.run_id, *ids]).encode() + ranked.reasons.tobytes()
    digest = blake2b(content, digest_size=8).hexdigest()
    previous, _, published_digest = published.partition(":")
    is_changed, version, message = digest != published_digest, int(previous), None
    if is_changed:
        version = max(version + 1, int(now * 1e6))
        message = _encode(_PublishedFeed(user_id, version, now, ranker.items(ranked, ids)))
    stored = _encode(
        _StoredFeed(user_id, version, now, ranker.favourites(settings.strategy), items)
    )
    active_at = max(ranker.last_active_at(), reader.preferences.timestamp)
    return Refreshed(user_id, stored, message, version, digest, is_changed, active_at or now)
