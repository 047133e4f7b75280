"""Refreshing stored and published feeds."""

import random
from collections.abc import Callable
from hashlib import sha256
from itertools import islice

import msgspec

from streamrec.errors import StoreUnavailable
from streamrec.feed.ranker import FeedItem, Ranked
from streamrec.feed.serving import serve
from streamrec.pipeline.follow import Mirror
from streamrec.ranking.request import Reader
from streamrec.store import Store
from streamrec.store.scripts import DORMANT_SECONDS
from streamrec.store.shards.shard import Shard
from streamrec.store.users.histories import read_entries
from streamrec.store.users.outbox import Lease, Leased, Refreshed
from streamrec.store.users.people import is_erased

Publish = Callable[[list[tuple[bytes, bytes | None]]], None]
"""Returns once these keys and values are safe. A value of None is a tombstone."""

FEEDS_PER_LEASE = 50
_FEEDS_PER_LATE_LEASE = 200  # cheaper for each feed, which matters more once they are late
_LATE_SECONDS = 0.5

_encode = msgspec.json.Encoder().encode


class _StoredItem(msgspec.Struct, omit_defaults=True, gc=False):
    post_id: str
    reason: int
    because_post_id: str | None = None


class _StoredFeed(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    user_id: str
    version: int
    generated_at: float
    favourites: msgspec.Raw
    model: int
    experiment: str | None = None
    items: msgspec.Raw
    """The read function decodes only up to the items that it needs."""
    lists: list[msgspec.Raw] = []
    """Each arm's own items, which the read function drafts after its filters."""


class _PublishedFeed(msgspec.Struct, gc=False):
    user_id: str
    version: int
    generated_at: float
    items: list[FeedItem]
    arm: str | None
    model: int
    receipt: str


def lease_size(delay_seconds: float, feeds_per_second: float, lease_seconds: float) -> int:
    """How many users to lease next. If leases lapsed, workers would redo each other's for ever.

    >>> lease_size(0.1, 1_000, 30), lease_size(5, 1_000, 30), lease_size(5, 40, 2)
    (50, 200, 20)
    """
    usual = _FEEDS_PER_LATE_LEASE if delay_seconds > _LATE_SECONDS else FEEDS_PER_LEASE
    return min(usual, max(int(feeds_per_second * lease_seconds / 4), 5))


def refresh(
    mirror: Mirror, limit: int, publish: Publish, *, takes_aged: bool = True
) -> list[Leased]:
    """Lease up to `limit` users, rank, store, publish, and only then release. Return the users."""
    store = mirror.store
    if not mirror.is_loaded:  # a lease would lapse meanwhile
        mirror.catch_up(store.clock.for_writing())
    now, published = store.clock.for_writing(), dict[Shard, int]()
    if not (leases := _lease(store, now, limit, takes_aged=takes_aged)):
        return []
    users = [user for lease in leases.values() for user in lease.users]
    try:
        ranked = iter(_rank(mirror, users, now))
        feeds = {shard: list(islice(ranked, len(lease.users))) for shard, lease in leases.items()}
        records = store.shards.each(lambda shard: leases[shard].store(feeds[shard], now), leases)
        publish([record for part in records.values() for record in part])
        published = {shard: len(part) for shard, part in records.items()}
    finally:
        store.shards.each(lambda shard: leases[shard].release(now, published.get(shard)), leases)
    return users


def _lease(store: Store, now: float, limit: int, *, takes_aged: bool) -> dict[Shard, Lease]:
    """From one shard after another, in an order by which none is favoured."""
    leases, failures = dict[Shard, Lease](), []
    for shard in random.sample(list(store.shards), len(store.shards)):
        try:
            lease = Lease(shard, store.settings, now, limit, takes_aged=takes_aged and not leases)
        except StoreUnavailable as error:
            failures.append(error)
            continue
        if lease.users:
            leases[shard] = lease
        if (limit := limit - len(lease.users)) <= 0:
            break
    if len(failures) == len(store.shards):
        raise failures[0]
    return leases


def _rank(mirror: Mirror, users: list[Leased], now: float) -> list[Refreshed]:
    with mirror.lock:
        mirror.catch_up(now)
        known = [(user.user_id, user.context) for user in users if user.context]
        readers = iter(mirror.readers(known, now))
        feeds = [_feed(mirror, u, next(readers), now) if u.context else None for u in users]
    # A late worker's feed may have overtaken an erased user's tombstone, so that is sent again.
    return [
        feed or Refreshed([None] * (user.is_erased or is_erased(mirror.store, user.user_id)))
        for user, feed in zip(users, feeds, strict=True)
    ]


def _stored(ranked: Ranked, ids: list[str]) -> msgspec.Raw:
    return msgspec.Raw(
        _encode(list(map(_StoredItem, ids, ranked.reasons, ranked.because_ids, strict=True)))
    )


def _feed(mirror: Mirror, user: Leased, reader: Reader, now: float) -> Refreshed:
    ranker, assignment = mirror.copy.ranker, mirror.copy.plan.assign(user.user_id)
    size, experiment = mirror.store.settings.feed_size, assignment.experiment
    ranked, ids, lists, model, receipt = serve(ranker, reader, user.user_id, assignment, size, now)
    items = _stored(ranked, ids)
    # A restarted Redis may have lost its record of a publication, so its run is part of the digest.
    content = (user.run + receipt.partition(".")[2]).encode() + bytes(items)
    digest, version = sha256(content).hexdigest()[:16], user.version
    messages: list[bytes | None] = [None] * user.is_erased
    if digest != user.digest or user.is_erased:
        version, whence = max(version + 1, int(now * 1e6)), (assignment.name, model, receipt)
        messages.append(
            _encode(_PublishedFeed(user.user_id, version, now, ranker.items(ranked, ids), *whence))
        )
    favourites = _encode(ranker.favourites())
    feed = _StoredFeed(
        user_id=user.user_id,
        version=version,
        generated_at=now,
        favourites=msgspec.Raw(favourites),
        model=model,
        experiment=experiment.id if experiment else None,
        items=items,
        lists=[_stored(each, ranker.ids(each)) for each in lists],
    )
    acted_at = max(reader.actions["time"].tolist(), default=0.0)
    if acted_at < now - DORMANT_SECONDS:  # an undo is activity too, but no action
        acted_at = max((entry.time for entry in read_entries(reader.history)), default=0.0)
    return Refreshed(messages, _encode(feed), favourites.decode(), version, digest, acted_at)
