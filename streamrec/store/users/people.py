"""Reads of what the store holds on a user."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec

from streamrec.events.kinds import Event, Preferences, UserErased
from streamrec.ranking.reasons import CODES
from streamrec.ranking.site.impressions import unpack_page
from streamrec.ranking.site.records import INTERACTIONS, VOTED, WROTE
from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard, refuse_if_unavailable
from streamrec.store.users.exposures import read_own_exposures
from streamrec.store.users.histories import Entry, read_entries, read_history

_USERS_PER_CALL = 2_000
_KINDS = {letter: kind for kind, (letter, _) in INTERACTIONS.items()}


def read_preferences(store: Store, user_id: str) -> Preferences:
    """A user's preferences, which are empty until they send some. An erased author is left out."""
    shard = store.shards.of(user_id)
    with shard.using() as redis:
        reads = redis.pipeline(transaction=False).get(shard.key(f"prefs:{user_id}"))
        record, reason = reads.hget(shard.key("site"), "unavailable").execute()
    refuse_if_unavailable(reason)
    fields = msgspec.json.decode(record or b'{"timestamp": 0}')
    if hashes := list(map(bytes.fromhex, fields.get("muted_authors", ()))):
        fields["muted_authors"] = _names(store, hashes)
    return msgspec.convert(fields | {"user_id": user_id}, Preferences)


def _names(store: Store, hashes: list[bytes]) -> list[str]:
    """Every shard must answer, or preferences that are sent back would lose an author."""

    def read(shard: Shard) -> Any:
        refuse_if_unavailable(shard.look().unavailable)
        with shard.using() as redis:
            return redis.hmget(shard.key("names"), hashes)

    found = zip(*store.shards.every(read).values(), strict=True)
    return [name[8:].decode() for names in found for name in names if name]


def read_erasures(store: Store, users: Iterable[str]) -> dict[str, float]:
    """When those of these users were erased who ever were. Every shard has all erasures."""

    def read(shard: Shard) -> dict[str, float]:
        times = list[bytes | None]()
        with shard.using() as redis:
            ids = list(users) if redis.exists(shard.key("erased")) else []
            for start in range(0, len(ids), _USERS_PER_CALL):
                hashes = list(map(store.hashed, ids[start : start + _USERS_PER_CALL]))
                times += redis.hmget(shard.key("erased"), hashes)
        return {user: float(time) for user, time in zip(ids, times, strict=True) if time}

    return store.shards.any(read)


def is_erased(store: Store, user_id: str) -> bool:
    """Whether this user has ever been erased, as their own shard knows it."""
    shard = store.shards.of(user_id)
    with shard.using() as redis:
        return bool(redis.hexists(shard.key("erased"), store.hashed(user_id)))


def count_erased(store: Store, events: Sequence[Event]) -> int:
    """How many of these events an erasure refuses, whether it is stored or among them."""
    own: list[Any] = [event for event in events if hasattr(event, "user_id")]
    times = defaultdict(lambda: -1.0, read_erasures(store, {e.user_id for e in own}) if own else {})
    for event in own:
        if type(event) is UserErased:
            times[event.user_id] = max(times[event.user_id], event.timestamp)
    if not times:
        return 0
    return sum(type(e) is not UserErased and e.timestamp <= times[e.user_id] for e in own)


def read_active_users(store: Store, limit: int) -> list[str]:
    """The users who voted, posted or read last."""
    lists = store.shards.on_key(
        "active", lambda redis, key: redis.zrevrange(key, 0, limit - 1, True)
    )
    latest = sorted(((time, user) for users in lists for user, time in users), reverse=True)
    return [user.decode() for _, user in latest[:limit]]


def _dated(entry: Entry, **fields: object) -> dict[str, object]:
    first = {"first_timestamp": entry.first} if entry.first < entry.time else {}
    return {"post_id": entry.post_id, **fields, "timestamp": entry.time, **first}


def export(store: Store, user_id: str) -> dict[str, Any]:
    """All that is held on a user, ready for JSON. Who has muted them is those people's own."""
    shard, preferences = store.shards.of(user_id), read_preferences(store, user_id)
    ledger = {(e.letter, e.post_id): e for e in read_entries(read_history(shard, user_id))}
    actions = sorted(ledger.values(), key=attrgetter("time", "post_id", "letter"))
    key, user_hash = shard.key, store.hashed(user_id)
    with shard.using() as redis:
        reads = redis.pipeline(transaction=False).exists(key(f"prefs:{user_id}"))
        reads.zrange(key(f"seen:{user_id}"), 0, -1, withscores=True).get(key(f"feed:{user_id}"))
        reads.hget(key("hidden:"), user_id).hget(key("prefs:"), f"a{user_hash.hex()}")
        reads.zrange(key(f"shown:{user_id}"), 0, -1).sismember(key("earned"), user_id)
        reads.hexists(key("suspects"), user_id).hget(key("resets"), user_id).hget(
            key("erased"), user_hash
        )
        found = reads.zscore(key("active"), user_id).execute()
    has_preferences, seen, feed, favourites, rule, pages, is_earned, is_suspect, *times = found
    reset_at, erased_at, active_at = (None if time is None else float(time) for time in times)
    feed, favourites, rule = (
        text and msgspec.json.decode(text) for text in (feed, favourites, rule)
    )
    for item in chain(feed["items"], *feed.get("lists", ())) if feed else ():
        item["reason_code"] = CODES[item.pop("reason")]
    return {
        "user_id": user_id,
        "preferences": msgspec.structs.asdict(preferences) if has_preferences else None,
        "votes": [_dated(each, value=each.value) for each in actions if each.letter == VOTED],
        "interactions": [
            _dated(each, kind=_KINDS[each.letter], undone=not each.value)
            for each in actions
            if each.letter in _KINDS
        ],
        "posts": [
            {"post_id": e.post_id, "created_at": e.time} for e in actions if e.letter == WROTE
        ],
        "seen": [{"post_id": post_id.decode(), "timestamp": time} for post_id, time in seen],
        "shown": [{"post_ids": ids, "timestamp": time} for time, ids in map(unpack_page, pages)],
        "experiments": read_own_exposures(store, user_id),
        "standing": "suspected" if is_suspect else "earned" if is_earned else None,
        "taste_reset_at": reset_at,
        "suspension": rule and {"suspended": bool(rule[0]), "timestamp": rule[1]},
        "erased_at": erased_at,
        "active_at": active_at,
        "favourites": feed.pop("favourites") if feed else favourites or {},
        "feed": feed,
    }
