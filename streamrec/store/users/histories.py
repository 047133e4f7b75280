"""Users' ledgers, as the byte strings that `ranking.site.history` reads."""

import math
import secrets
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from streamrec.errors import StoreUnavailable
from streamrec.ranking.site.history import entry_end
from streamrec.ranking.site.records import END
from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard

SLICE_ACTIONS = 400_000
"""About the most actions that a slice holds."""

_ENTRY, _TIME = struct.Struct("<db"), struct.Struct("<d")
_USERS_PER_CALL = 500
_MOST_ENTRIES_EACH = 20_000  # in a slice, so that a bot cannot fill it


class Context(NamedTuple):
    """What a feed needs of a user. A long history that is not at hand is None."""

    history: bytes | None
    preferences: bytes | None
    seen: bytes
    reset_at: bytes | None
    pages: bytes


class Recent(NamedTuple):
    """The histories of the users who were active last, in that order within each shard."""

    histories: bytes
    pages: bytes
    """What those users were shown last."""
    users: list[str]
    whole_after: float
    """No one else has been active since this time. Infinite if that cannot be told now."""
    latest: float


class Entry(NamedTuple):
    """An entry of a ledger. `user` is a place among those whose histories were read."""

    user: int
    letter: str
    post_id: str
    time: float
    value: int
    first: float


class _Part(NamedTuple):
    finished: int
    """The users so far."""
    entries: int
    histories: bytes
    pages: bytes


def read_history(shard: Shard, user_id: str) -> bytes:
    """A whole ledger."""
    return b"".join(part.histories for part in _scan(shard, [user_id]))


def read_heeded(shard: Shard, users: Sequence[str]) -> bytes:
    """Some users' histories: none of one who is suspended, and not all of a bot's."""
    return b"".join(part.histories for part in _scan(shard, users, for_models=True))


def scan_history(store: Store, user_id: str, shorten: Callable[[bytes], bytes]) -> bytes:
    """A long ledger, shortened. Redis keeps that up to date for the next feeds, if it can."""
    shard, claim = store.shards.of(user_id), {"user": user_id, "token": secrets.token_hex(8)}

    def keep(*history: bytes) -> None:
        if not store.reads_only:
            with suppress(StoreUnavailable):
                shard.run("reading/keep_recent", 0, claim, *history)

    keep()
    history = shorten(read_history(shard, user_id))
    keep(history)
    return history


def read_recent(
    store: Store,
    most_users: int,
    most_entries: int,
    since: float = 0,
    *,
    pause: Callable[[], None] = lambda: None,
) -> Recent:
    """A bounded slice of the ledger: about `most_entries`, or everyone active since a time."""
    standings, count = store.shards.each(Shard.look), len(store.shards)
    bounds = math.ceil(most_users / count), math.ceil(most_entries / count)
    parts = [
        _read_recent(
            shard, _latest_users(shard, since, "kafka" in standing.meta), *bounds, since, pause
        )
        for shard, standing in standings.items()
    ]
    is_whole = count == 1 or sum(not s.unavailable for s in standings.values()) == count
    return Recent(
        b"".join(part.histories for part in parts),
        b"".join(part.pages for part in parts),
        [user for part in parts for user in part.users],
        max(part.whole_after for part in parts) if is_whole else math.inf,
        max(part.latest for part in parts),
    )


def _read_recent(
    shard: Shard,
    batches: Iterator[dict[str, float]],
    most_users: int,
    most_entries: int,
    since: float,
    pause: Callable[[], None],
) -> Recent:
    users, parts, entries, latest = list[str](), list[_Part](), 0, 0.0
    for batch in batches:
        names, finished = list(batch)[: most_users - len(users)], 0
        latest = max([latest, *(time for time in batch.values() if time < math.inf)])
        for part in _scan(shard, names, for_models=True):
            parts.append(part)
            pause()
            finished, entries = part.finished, entries + part.entries
            if entries >= most_entries:
                break
        users += names[: finished + 1]
        if finished < len(names):  # the last one's history is cut short
            parts.append(_Part(0, 0, END, END))
        if finished < len(batch):
            since = list(batch.values())[finished]
            break
    histories, pages = b"".join(p.histories for p in parts), b"".join(p.pages for p in parts)
    return Recent(histories, pages, users, since, latest)


def _latest_users(shard: Shard, since: float, is_fed: bool) -> Iterator[dict[str, float]]:
    """Users by their last activity, in batches. From Kafka, that is unknown until their feed."""
    met = set[bytes]()
    for name in ("due", "leased", "active") if is_fed else ("active",):
        for start in count(0, _USERS_PER_CALL):
            with shard.using() as redis:
                found = redis.zrevrange(
                    shard.key(name), start, start + _USERS_PER_CALL - 1, withscores=True
                )
            times = {user: time if name == "active" else math.inf for user, time in found}
            yield {
                user.decode(): at for user, at in times.items() if at >= since and user not in met
            }
            met.update(times)
            if len(found) < _USERS_PER_CALL or min(times.values()) < since:
                break


def _scan(shard: Shard, users: Sequence[str], *, for_models: bool = False) -> Iterator[_Part]:
    finished, cursor, of_one = 0, "0", 0
    while finished < len(users):
        page = {
            "users": users[finished : finished + _USERS_PER_CALL],
            "cursor": cursor,
            "for_models": for_models,
        }
        done, next_cursor, entries, text, pages = shard.run("reading/ledgers", 0, page)
        finished, cursor, of_one = (
            finished + done,
            next_cursor.decode(),
            0 if done else of_one + entries,
        )
        if for_models and of_one > _MOST_ENTRIES_EACH:
            finished, cursor, of_one, text, pages = finished + 1, "0", 0, text + END, pages + END
        yield _Part(finished, entries, text, pages)


def read_entries(histories: bytes) -> Iterator[Entry]:
    """Each entry, undone or not."""
    user = start = 0
    while start < len(histories):
        if (end := histories.index(END, start)) == start:
            user, start = user + 1, start + 1
        else:
            field = histories[start:end].decode()
            time, value = _ENTRY.unpack_from(histories, end + 1)
            start = entry_end(histories, end)
            first = _TIME.unpack_from(histories, start - 9)[0] if start - end > 12 else time
            yield Entry(user, field[0], field[1:], time, value, first)
