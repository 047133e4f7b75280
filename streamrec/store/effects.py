"""What each kind of event hands to its effect in lua/kinds/, and on which shards."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import msgspec

from streamrec.events.facts import Erasure, Kept, Muted, sealed
from streamrec.events.kinds import (
    Community,
    Event,
    Interaction,
    Post,
    PostDeleted,
    Preferences,
    Seen,
    Shown,
    Suspension,
    TasteReset,
    UserErased,
    Vote,
    key_of,
)
from streamrec.events.precedence import precedence
from streamrec.events.serving import Default, Experiment, Serving
from streamrec.events.validation import Ignored
from streamrec.feed.content import eligibility
from streamrec.feed.content.describe import describe_post, describe_preferences
from streamrec.feed.receipts import read_receipt
from streamrec.ranking.site.impressions import pack_page
from streamrec.ranking.site.records import INTERACTIONS, VOTED
from streamrec.store.base import KeyedHash
from streamrec.store.shards.fleet import shard_number
from streamrec.store.shards.shard import raw

Input = Event | Kept | Erasure | Ignored

_CALL_BUDGET = 1_000  # about 10 ms of Redis
_VOTE = struct.Struct("<db?8s")  # a ledger entry, the flag that it may get, and its user's hash


class Effect(NamedTuple):
    """The name and arguments of an effect, for its user's own shard and for the others."""

    user_id: str | None
    own: list[Any] | None
    others: list[Any] | None = None
    cost: int = 1
    """To Redis, in votes."""


class Votes(msgspec.Struct):
    """The input of lua/kinds/vote.lua: votes, or interactions of one kind."""

    has_marks: bool
    letter: str
    posts: list[str] = []
    runs: list[int] = []
    users: list[str] = []
    newest: list[str] = []
    oldest: list[str] = []


class Call(msgspec.Struct):
    """The input of apply.lua."""

    effects: list[list[Any]] = []
    votes: list[Votes] = []
    batch: str = ""
    number: int = 0
    is_last: bool = False
    secret: str = ""
    sent_at: float = 0.0
    topic: str = ""
    offsets: list[tuple[str, int, int]] = []
    rejected: list[list[Any]] = []
    too_old: int = 0
    keeps_feeds: bool = True


class Share(NamedTuple):
    """One shard's part of a batch: effects with their costs, and actions by their letter."""

    effects: list[tuple[list[Any], int]]
    actions: dict[str, list[Vote]]


def _post(hashed: KeyedHash, event: Post | PostDeleted) -> Iterator[Effect]:
    author = event.author if isinstance(event, Post) else None
    author_hash = hashed(author) if author else b""
    record = msgspec.json.encode(describe_post(event, author_hash)).decode()
    start, cost = ["post", event.post_id, record], 3 + len(record) // 500
    if author:
        user_hash = raw(author_hash)
        yield Effect(author, [*start, author, user_hash], [*start, "", user_hash], cost)
    else:
        yield Effect(None, None, start, cost)


def _preferences(hashed: KeyedHash, event: Preferences) -> Iterator[Effect]:
    preferences, names = sealed(event, hashed)
    yield from _sealed_preferences(hashed, preferences)
    for name in names:
        yield from _timed(hashed, name)


def _sealed_preferences(hashed: KeyedHash, event: Preferences) -> Iterator[Effect]:
    record, user = msgspec.json.encode(describe_preferences(event)).decode(), event.user_id
    yield Effect(
        user, ["preferences", user, raw(hashed(user)), record], cost=1 + len(record) // 200
    )


def _seen(hashed: KeyedHash, event: Seen) -> Iterator[Effect]:
    user, ids = event.user_id, event.post_ids
    yield Effect(
        user, ["seen", user, raw(hashed(user)), event.timestamp, ids], cost=1 + len(ids) // 3
    )


def _shown(hashed: KeyedHash, event: Shown) -> Iterator[Effect]:
    user, page = event.user_id, pack_page(event.timestamp, event.post_ids)
    if event.post_ids:
        arguments = ["shown", user, raw(hashed(user)), event.timestamp, raw(page)]
        if found := read_receipt(event):
            arguments += found[0], raw(msgspec.msgpack.encode(found[1]))
        yield Effect(user, arguments, cost=2 + len(page) // 500)


def _user_erased(hashed: KeyedHash, event: UserErased) -> Iterator[Effect]:
    user, ending = event.user_id, [raw(hashed(event.user_id)), event.timestamp]
    yield Effect(user, ["user_erased", user, *ending], ["erased", *ending])


def _erasure(_: KeyedHash, fact: Erasure) -> Iterator[Effect]:
    yield Effect(None, None, ["erased", raw(fact.user_hash), fact.timestamp])


def _timed(hashed: KeyedHash, event: TasteReset | Muted) -> Iterator[Effect]:
    user = event.user_id
    yield Effect(user, [event.__struct_config__.tag, user, raw(hashed(user)), event.timestamp])


def _rule(event: Community | Suspension) -> str:
    return msgspec.json.encode([eligibility.rule(event), *precedence(event)]).decode()


def _community(_: KeyedHash, event: Community) -> Iterator[Effect]:
    yield Effect(None, None, ["community", event.community, _rule(event)])


def _suspension(hashed: KeyedHash, event: Suspension) -> Iterator[Effect]:
    user, ending = event.user_id, [raw(hashed(event.user_id)), _rule(event)]
    yield Effect(user, ["suspension", user, *ending], ["suspension", "", *ending])


def _serving(_: KeyedHash, record: Serving) -> Iterator[Effect]:
    yield Effect(None, None, ["serving", msgspec.json.encode(record).decode()])


def _ignored(hashed: KeyedHash, ignored: Ignored) -> Iterator[Effect]:
    for name, kind in ignored.names.items():
        yield Effect(name, ["ignored", name, raw(hashed(name)), kind])


def _kept(hashed: KeyedHash, kept: Kept) -> Iterator[Effect]:
    event, name = kept.event, key_of(kept.event)
    if kept.has_own_hashes or not isinstance(event, Preferences):
        yield from _LASTING[type(event)](hashed, event)
    user, subject = name, hashed(name)
    if isinstance(event, Community | Serving):  # it is no user, and no erasure concerns it
        user, subject = "", blake2b(name.encode(), digest_size=8).digest()
    kind = event.__struct_config__.tag
    yield Effect(name, ["kept", user, raw(subject), kind, kept.key, *precedence(event)])


_Effects = dict[type, Callable[[KeyedHash, Any], Iterable[Effect]]]
_LASTING: _Effects = {
    Preferences: _sealed_preferences,
    TasteReset: _timed,
    Muted: _timed,
    Suspension: _suspension,
    Community: _community,
    Default: _serving,
    Experiment: _serving,
}
_EFFECTS: _Effects = _LASTING | {
    Post: _post,
    PostDeleted: _post,
    Preferences: _preferences,
    Seen: _seen,
    Shown: _shown,
    UserErased: _user_erased,
    Erasure: _erasure,
    Kept: _kept,
    Ignored: _ignored,
}


def share_out(events: Sequence[Input], hashed: KeyedHash, shards: int) -> list[Share]:
    """Each shard's part, in the order of their numbers."""
    actions = {VOTED: [event for event in events if type(event) is Vote]}
    others = [event for event in events if type(event) is not Vote]
    if unknown := set(map(type, others)) - _EFFECTS.keys() - {Interaction}:
        raise TypeError(f"the store has no effect for {unknown.pop().__name__}")
    shares = [Share([], {}) for _ in range(shards)]
    for event in others:
        if type(event) is Interaction:
            letter, value = INTERACTIONS[event.kind]
            entry: Any = value * (not event.undone)
            vote = Vote(event.user_id, event.post_id, entry, event.timestamp)
            actions.setdefault(letter, []).append(vote)
            continue
        for user, own, elsewhere, cost in _EFFECTS[type(event)](hashed, event):
            home = None if user is None else shard_number(user, shards)
            for number, share in enumerate(shares):
                if arguments := own if number == home else elsewhere:
                    share.effects.append((arguments, cost))
    for letter, votes in actions.items():
        for number, part in _by_shard(votes, shards).items():
            shares[number].actions[letter] = part
    return shares


def _by_shard(votes: list[Vote], shards: int) -> dict[int, list[Vote]]:
    if shards == 1:
        return {0: votes} if votes else {}
    parts = defaultdict[int, list[Vote]](list)
    for vote in votes:
        parts[shard_number(vote.user_id, shards)].append(vote)
    return parts


def calls(
    share: Share, hashed: KeyedHash, live_seconds: float, marked_at: float | None
) -> Iterator[tuple[Call, list[bytes]]]:
    """At least one call, each too short to hold Redis up, with each kind's packed actions.

    With no time to mark them at, the voters enter `active` and `oldest` only with their next feed.
    """
    call, packed, cost = Call(), list[bytes](), 0
    for arguments, own_cost in share.effects:
        if cost >= _CALL_BUDGET:
            yield call, []
            call, cost = Call(), 0
        call.effects.append(arguments)
        cost += own_cost
    for letter, votes in share.actions.items():
        room = _CALL_BUDGET - cost if cost < _CALL_BUDGET else _CALL_BUDGET
        for part, entries in _vote_calls(letter, votes, hashed, live_seconds, room, marked_at):
            if cost >= _CALL_BUDGET:
                yield call, packed
                call, packed, cost = Call(), [], 0
            call.votes.append(part)
            packed.append(entries)
            cost += len(part.users)
    yield call, packed


def _vote_calls(
    letter: str,
    votes: list[Vote],
    hashed: KeyedHash,
    live_seconds: float,
    room: int,
    now: float | None,
) -> Iterator[tuple[Votes, bytes]]:
    """A user's marks go with their first vote. They take each vote's post to have been live."""
    moments = [] if now is None else [(vote.user_id, vote.timestamp or now) for vote in votes]
    moments.sort(key=itemgetter(1))
    last, first = dict(moments), dict(reversed(moments))
    votes.sort(key=attrgetter("post_id"))  # a tally and the hot sets move once for each run
    hashes, pack = dict[str, bytes](), _VOTE.pack
    cuts = [0, *range(room, len(votes), _CALL_BUDGET), len(votes)] if votes else []
    for start, end in pairwise(cuts):
        part, call = votes[start:end], Votes(now is not None, letter)
        for post_id, run in groupby([vote.post_id for vote in part]):
            call.posts.append(post_id)
            call.runs.append(len(list(run)))
        call.users = [vote.user_id for vote in part]
        for user in set(call.users).difference(hashes):
            hashes[user] = hashed(user)
            if call.has_marks:
                call.newest += repr(last[user]), user
                call.oldest += str(int(first[user] - live_seconds) - 1), user
        yield call, b"".join([pack(v.timestamp, v.value, True, hashes[v.user_id]) for v in part])
