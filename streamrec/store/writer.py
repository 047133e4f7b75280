"""Events into the store."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import msgspec

from streamrec.errors import StoreUnavailable
from streamrec.events.kinds import Event, Post, PostDeleted, Preferences, Seen, Vote, is_too_old
from streamrec.ranking.records import VOTE_ENTRY, describe_post, describe_preferences, user_hasher
from streamrec.store.base import Store

NO_OFFSET = -1

Offsets = Mapping[str, tuple[int, int]]
"""For each `topic:partition`, the offset that must be stored now and the one to store."""

_CALL_BUDGET = 1_000  # in votes: about 10 ms of Redis


class Rewound(StoreUnavailable):
    """Redis holds other offsets than a batch expected, so the source must seek to them."""


class _Call(msgspec.Struct):
    """The input of apply.lua."""

    sent_at: float
    offsets: list[tuple[str, int, int]] = []
    rejected: int = 0
    marks: str = "due"
    voters: list[str] = []
    voted: list[str] = []
    posts: list[tuple[str, str, str, str]] = []
    preferences: list[tuple[str, str, str]] = []
    seen: list[tuple[str, str, float, list[str]]] = []
    erasures: list[tuple[str, str, float]] = []


def write(
    store: Store,
    events: Sequence[Event],
    now: float,
    *,
    offsets: Offsets | None = None,
    sent_at: float | None = None,
    rejected: int = 0,
) -> int:
    """Apply valid events, and return how many were too old for the history window.

    A large batch takes several calls, so that none blocks Redis. Each checks the offsets and only
    the last advances them; applying an event twice changes nothing.
    """
    horizon = now - store.windows.history_seconds
    current = [event for event in events if not is_too_old(event, horizon)]
    # apply.lua moves a post in the hot sets once for each run of votes on it.
    current.sort(key=lambda event: event.post_id if type(event) is Vote else "")

    def apply(call: _Call, entries: bytes, is_last: bool) -> None:
        call.offsets = [
            (partition, stored, reached if is_last else NO_OFFSET)
            for partition, (stored, reached) in (offsets or {}).items()
        ]
        call.marks = "due" if store.keeps_feeds else "active"
        call.rejected = rejected if is_last else 0
        if not store.run("apply", now, call, entries):
            raise Rewound("Redis holds other Kafka offsets than this worker had reached")
        while call.erasures and store.run("erase", now):
            pass

    # Two calls at a time, so that Redis finds the next one waiting.
    with ThreadPoolExecutor(2) as threads:
        under_way = deque[Future[None]]()
        for call, entries, is_last in _calls(store, current, sent_at or now):
            while len(under_way) > (0 if is_last else 4):
                under_way.popleft().result()
            if is_last:
                apply(call, entries, is_last)
            else:
                under_way.append(threads.submit(apply, call, entries, is_last))
    return len(events) - len(current)


def _calls(
    store: Store, events: list[Event], sent_at: float
) -> Iterator[tuple[_Call, bytes, bool]]:
    hashed, pack = user_hasher(store.secret), VOTE_ENTRY.pack
    call, entries, cost = _Call(float(sent_at)), list[bytes](), 0
    for event in events:
        if cost >= _CALL_BUDGET:
            yield call, b"".join(entries), False
            call, entries, cost = _Call(call.sent_at), [], 0
        if isinstance(event, Vote):
            call.voters.append(event.user_id)
            call.voted.append(event.post_id)
            entries.append(pack(hashed(event.user_id), event.timestamp, event.value))
            cost += 1
        elif isinstance(event, Post | PostDeleted):
            author = getattr(event, "author", None) or ""
            record = _json(describe_post(event))
            call.posts.append((event.post_id, record, author, hashed(author).hex()))
            cost += 2 + len(record) // 500
        elif isinstance(event, Preferences):
            record = _json(describe_preferences(event))
            call.preferences.append((event.user_id, hashed(event.user_id).hex(), record))
            cost += 1 + len(record) // 200
        elif isinstance(event, Seen):
            user = event.user_id
            call.seen.append((user, hashed(user).hex(), event.timestamp, event.post_ids))
            cost += 1 + len(event.post_ids) // 3
        else:
            call.erasures.append((event.user_id, hashed(event.user_id).hex(), event.timestamp))
            cost += 1
    yield call, b"".join(entries), True


def _json(record: Any) -> str:
    return msgspec.json.encode(record).decode()
