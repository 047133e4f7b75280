"""What each kind of event hands to its effect in lua/kinds/."""

import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Any

import msgspec

from streamrec.events.kinds import Event, Post, PostDeleted, Preferences, Seen, UserErased, Vote
from streamrec.feed.describe import describe_post, describe_preferences
from streamrec.store.base import Store

Effect = tuple[list[Any], int]
"""The arguments of the effect, and its cost to Redis, in votes."""

_CALL_BUDGET = 1_000  # about 10 ms of Redis
_VOTE = struct.Struct("<db8s")  # a ledger entry, and its user's keyed hash


class Votes(msgspec.Struct):
    """The input of lua/kinds/vote.lua."""

    has_marks: bool
    posts: list[str] = []
    runs: list[int] = []
    users: list[str] = []
    newest: list[str] = []
    oldest: list[str] = []


class Call(msgspec.Struct):
    """The input of apply.lua."""

    effects: list[list[Any]] = []
    votes: Votes | None = None
    sent_at: float = 0.0
    offsets: list[tuple[str, int, int]] = []
    rejected: int = 0
    keeps_feeds: bool = True


def _user(store: Store, user_id: str) -> list[Any]:
    """A user's id and hash. Lua reads no binary type of msgpack, so the hash goes as a string."""
    return [user_id, msgspec.Raw(b"\xa8" + store.hashed(user_id))]


def _post(store: Store, event: Post | PostDeleted) -> Effect:
    record = msgspec.json.encode(describe_post(event)).decode()
    author = _user(store, event.author) if isinstance(event, Post) and event.author else []
    return [event.post_id, record, *author], 3 + len(record) // 500


def _preferences(store: Store, event: Preferences) -> Effect:
    record = msgspec.json.encode(describe_preferences(event)).decode()
    return [*_user(store, event.user_id), record], 1 + len(record) // 200


def _seen(store: Store, event: Seen) -> Effect:
    arguments = [*_user(store, event.user_id), event.timestamp, event.post_ids]
    return arguments, 1 + len(event.post_ids) // 3


def _erasure(store: Store, event: UserErased) -> Effect:
    return [*_user(store, event.user_id), event.timestamp], 1


_EFFECTS: dict[type[Event], Callable[[Store, Any], Effect]] = {
    Post: _post,
    PostDeleted: _post,
    Preferences: _preferences,
    Seen: _seen,
    UserErased: _erasure,
}


def calls(
    store: Store, events: Sequence[Event], now: float, *, with_marks: bool
) -> Iterator[tuple[Call, bytes]]:
    """At least one call, each too short to hold Redis up, with its packed votes.

    Without marks, the voters enter `active` and `oldest` only with their next feed.
    """
    votes = [event for event in events if type(event) is Vote]
    others = [event for event in events if type(event) is not Vote]
    if unknown := set(map(type, others)) - _EFFECTS.keys():
        raise TypeError(f"the store has no effect for {unknown.pop().__name__}")
    call, cost = Call(), 0
    for event in others:
        if cost >= _CALL_BUDGET:
            yield call, b""
            call, cost = Call(), 0
        arguments, own_cost = _EFFECTS[type(event)](store, event)
        call.effects.append([event.__struct_config__.tag, *arguments])
        cost += own_cost
    room = max(_CALL_BUDGET - cost, 1)
    for part, packed in _vote_calls(store, votes, room, now if with_marks else None):
        call.votes = part
        yield call, packed
        call = Call()
    if not votes:
        yield call, b""


def _vote_calls(
    store: Store, votes: list[Vote], room: int, now: float | None
) -> Iterator[tuple[Votes, bytes]]:
    """A user's marks go with their first vote. They take each vote's post to have been live."""
    moments = [] if now is None else [(vote.user_id, vote.timestamp or now) for vote in votes]
    moments.sort(key=itemgetter(1))
    last, first = dict(moments), dict(reversed(moments))
    votes.sort(key=attrgetter("post_id"))  # a tally and the hot sets move once for each run
    hashes, live_seconds, pack = dict[str, bytes](), store.windows.live_seconds, _VOTE.pack
    cuts = [0, *range(room, len(votes), _CALL_BUDGET), len(votes)] if votes else []
    for start, end in pairwise(cuts):
        part, call = votes[start:end], Votes(has_marks=now is not None)
        for post_id, run in groupby([vote.post_id for vote in part]):
            call.posts.append(post_id)
            call.runs.append(len(list(run)))
        call.users = [vote.user_id for vote in part]
        for user in set(call.users).difference(hashes):
            hashes[user] = store.hashed(user)
            if call.has_marks:
                call.newest += repr(last[user]), user
                call.oldest += str(int(first[user] - live_seconds) - 1), user
        yield call, b"".join([pack(v.timestamp, v.value, hashes[v.user_id]) for v in part])
