"""Events into the store. Every way in ends here."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise

from streamrec.errors import InvalidArgument, StoreUnavailable
from streamrec.events.kinds import Event, UserErased, is_too_old
from streamrec.pipeline.expire import make_room
from streamrec.store import Store
from streamrec.store.effects import Call, calls

NO_OFFSET = -1

Offsets = Mapping[str, tuple[int, int]]
"""For each `topic:partition`, the offset that must be stored now and the one to store."""


class Rewound(StoreUnavailable):
    """Redis holds other offsets than a batch expected, so the source must seek to them."""


def ingest(
    store: Store,
    events: Sequence[Event],
    *,
    rejected: int = 0,
    offsets: Offsets | None = None,
    sent_at: float | None = None,
    await_turn: Callable[[], object] = lambda: None,
) -> int:
    """Apply valid events, and return how many were too old for the history window.

    A large batch takes several calls, so that none blocks Redis. Each checks the offsets and only
    the last advances them; applying an event twice changes nothing. The batch is sorted before
    `await_turn` is called, so that Redis can be busy with the one before it.
    """
    now = store.clock.for_writing()
    horizon = now - store.windows.history_seconds
    current = [event for event in events if not is_too_old(event, horizon)]

    def apply(call: Call, votes: bytes, *, is_last: bool) -> None:
        call.offsets = [
            (partition, stored, reached if is_last else NO_OFFSET)
            for partition, (stored, reached) in (offsets or {}).items()
        ]
        call.sent_at, call.keeps_feeds = float(sent_at or now), store.keeps_feeds
        call.rejected = rejected if is_last else 0
        _check(store.run("apply", now, call, votes))

    # Two calls at a time, so that Redis finds the next one waiting.
    with ThreadPoolExecutor(2) as threads:
        under_way = deque[Future[None]]()
        for this, following in pairwise(
            chain(calls(store, current, now, with_marks=not offsets), [None])
        ):
            assert this
            await_turn()
            while len(under_way) > (4 if following else 0):
                under_way.popleft().result()
            if following:
                under_way.append(threads.submit(apply, *this, is_last=False))
            else:
                apply(*this, is_last=True)
    if UserErased in map(type, current):
        while store.run("erase", now):
            pass
    if not offsets:  # from Kafka, a vote's post may still be on its way in another partition
        make_room(store, now)
    return len(events) - len(current)


def _check(outcome: bytes) -> None:
    if outcome == b"rewound":
        raise Rewound("Redis holds other Kafka offsets than this worker had reached")
    if outcome == b"around the log":
        raise InvalidArgument(
            "this Redis is filled from Kafka, and a rebuild would lose events that went around the "
            "log. Send them with streamrec.Producer, or give the command --kafka."
        )
