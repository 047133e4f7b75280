"""Users' ledgers, as the byte strings that `ranking.site.history` reads."""

import math
import secrets
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from streamrec.errors import StoreUnavailable
from streamrec.ranking.site.records import END
from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard

SLICE_ACTIONS = 400_000
"""About the most actions that a slice holds."""

_ENTRY = struct.Struct("<db")
_USERS_PER_CALL = 500
_MOST_ENTRIES_EACH = 20_000  # in a slice, so that a bot cannot fill it


class Context(NamedTuple):
    """What a feed needs of a user. A long history that is not at hand is None."""

    history: bytes | None
    preferences: bytes | None
    seen: bytes
    reset_at: bytes | None


class Recent(NamedTuple):
    """The histories of the users who were active last, in that order within each shard."""

    histories: bytes
    users: list[str]
    whole_after: float
    """No one else has been active since this time. Infinite if that cannot be told now."""
    latest: float


def scan_history(store: Store, user_id: str, shorten: Callable[[bytes], bytes]) -> bytes:
    """A long ledger, shortened. Redis keeps that up to date for the next feeds, if it can."""
    shard, claim = store.shards.of(user_id), {"user": user_id, "token": secrets.token_hex(8)}

    def keep(*history: bytes) -> None:
        if not store.reads_only:
            with suppress(StoreUnavailable):
                shard.run("reading/keep_recent", 0, claim, *history)

    keep()
    history = shorten(b"".join(text for _, _, text in scan(shard, [user_id])))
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
        [user for part in parts for user in part.users],
        max(part.whole_after for part in parts) if is_whole else math.inf,
        max(part.latest for part in parts),
    )


def _read_recent(
    shard: Shard,
    pages: Iterator[dict[str, float]],
    most_users: int,
    most_entries: int,
    since: float,
    pause: Callable[[], None],
) -> Recent:
    users, parts, entries, latest = list[str](), [], 0, 0.0
    for page in pages:
        names, finished = list(page)[: most_users - len(users)], 0
        latest = max([latest, *(time for time in page.values() if time < math.inf)])
        for done, scanned, text in scan(shard, names, for_models=True):
            parts.append(text)
            pause()
            finished, entries = done, entries + scanned
            if entries >= most_entries:
                break
        users += names[: finished + 1]
        if finished < len(page):
            return Recent(b"".join(parts), users, list(page.values())[finished], latest)
    return Recent(b"".join(parts), users, since, latest)


def _latest_users(shard: Shard, since: float, is_fed: bool) -> Iterator[dict[str, float]]:
    """Users by their last activity, in pages. From Kafka, that is unknown until their next feed."""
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


def scan(
    shard: Shard, users: Sequence[str], *, for_models: bool = False
) -> Iterator[tuple[int, int, bytes]]:
    """Parts of the users' histories, each with the users finished so far and its own entries."""
    finished, cursor, of_one = 0, "0", 0
    while finished < len(users):
        page = {
            "users": users[finished : finished + _USERS_PER_CALL],
            "cursor": cursor,
            "for_models": for_models,
        }
        done, next_cursor, entries, text = shard.run("reading/ledgers", 0, page)
        finished, cursor, of_one = (
            finished + done,
            next_cursor.decode(),
            0 if done else of_one + entries,
        )
        if for_models and of_one > _MOST_ENTRIES_EACH:
            finished, cursor, of_one, text = finished + 1, "0", 0, text + END
        yield finished, entries, text


def read_entries(histories: bytes) -> Iterator[tuple[int, str, str, float, int]]:
    """Each entry as its user's place, its letter, its post's id, its time and its value."""
    user = start = 0
    while start < len(histories):
        if (end := histories.index(END, start)) == start:
            user, start = user + 1, start + 1
        else:
            field = histories[start:end].decode()
            time, value = _ENTRY.unpack_from(histories, end + 1)
            yield user, field[0], field[1:], time, value
            start = end + _ENTRY.size + 2
