"""Events into the store. Every way in ends here."""

import secrets
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec

from streamrec.errors import InvalidArgument, StoreUnavailable
from streamrec.events.kinds import is_too_old
from streamrec.events.validation import Ignored
from streamrec.pipeline.expire import make_room, tidy
from streamrec.store import Store
from streamrec.store.effects import Call, Input, calls, share_out
from streamrec.store.notices.rejections import Rejected, tallies
from streamrec.store.shards.shard import Shard

Offsets = Mapping[str, tuple[int, int]]
"""For each `topic:partition`, the offset at which a batch begins and the one after its end."""

Refusals = dict[Shard, StoreUnavailable]


class Rewound(StoreUnavailable):
    """The offsets in Redis do not go on into a batch, so the source must seek to them."""


class Behind(Rewound):
    """A shard lacks what came before the batch."""


class Place(NamedTuple):
    """Where in Kafka a batch is from, and for which shards it was fetched, if not for all."""

    topic: str
    offsets: Offsets
    shards: Collection[Shard] | None = None


class _Job(NamedTuple):
    """Applies one shard's part of a batch."""

    run: Callable[[], None]
    has_events: bool


def ingest(
    store: Store,
    events: Sequence[Input],
    *,
    rejected: Sequence[Rejected] = (),
    sent_at: float | None = None,
) -> None:
    """Apply valid events that came by no log.

    If a shard is unavailable, the others still take their part.
    """
    now = store.clock.for_writing()
    terms = Call(sent_at=sent_at or now)
    jobs = _jobs(store, events, rejected, terms, now)
    is_for_all = rejected or terms.too_old

    def apply(shard: Shard) -> None:
        try:
            jobs[shard].run()
            make_room(store, shard, now)
        except StoreUnavailable:
            if jobs[shard].has_events or not shard.has_peers:
                raise

    try:
        store.shards.every(
            apply, [s for s in jobs if jobs[s].has_events or is_for_all] or list(jobs)[:1]
        )
    finally:
        store.totals.settle()


def ingest_from_log(
    store: Store,
    events: Sequence[Input],
    place: Place,
    *,
    rejected: Sequence[Rejected] = (),
    sent_at: float | None = None,
    await_turn: Callable[[], object] = lambda: None,
) -> Refusals:
    """Apply a batch with its offsets. Return why each shard that did not take it did not.

    The batch is sorted before `await_turn` is called, while Redis is busy with the one before.
    A vote's post may still be on its way in another partition, so no vote has to give way here.
    """
    now = store.clock.for_writing()
    offsets = [(partition, *ends) for partition, ends in place.offsets.items()]
    terms = Call(sent_at=sent_at or now, topic=place.topic, offsets=offsets)
    jobs = _jobs(store, events, rejected, terms, now, await_turn)
    outcomes = store.shards.attempt(lambda shard: jobs[shard].run(), place.shards)
    return {shard: error for shard, error in outcomes.items() if error}


def note_ignored(store: Store, ignored: Ignored) -> None:
    """Tell `status` of fields that were dropped before their events reached Kafka."""
    shares = share_out([ignored], store.hashed, len(store.shards))
    effects = {
        s: [effect for effect, _ in share.effects]
        for s, share in zip(store.shards, shares, strict=True)
    }
    now = store.clock.for_writing()
    store.shards.attempt(
        lambda shard: shard.run("note_ignored", now, effects[shard]), filter(effects.get, effects)
    )


def _jobs(
    store: Store,
    events: Sequence[Input],
    rejected: Sequence[Rejected],
    terms: Call,
    now: float,
    await_turn: Callable[[], object] = lambda: None,
) -> dict[Shard, _Job]:
    """It completes the terms."""
    horizon = now - store.windows.history_seconds
    current = [event for event in events if not is_too_old(event, horizon)]
    terms.too_old, terms.rejected = len(events) - len(current), tallies(rejected, store.hashed, now)
    hashed, live_seconds, jobs = store.hashed, store.windows.live_seconds, {}
    terms.batch, terms.secret = secrets.token_hex(8), hashed.secret[:8]
    terms.keeps_feeds = store.keeps_feeds
    for shard, share in zip(
        store.shards, share_out(current, hashed, len(store.shards)), strict=True
    ):
        parts = calls(share, hashed, live_seconds, None if terms.offsets else now)
        run = partial(_apply, shard, parts, terms, now, await_turn, tidies=bool(share.effects))
        jobs[shard] = _Job(run, any(share))
    return jobs


def _apply(
    shard: Shard,
    parts: Iterator[tuple[Call, list[bytes]]],
    terms: Call,
    now: float,
    await_turn: Callable[[], object],
    *,
    tidies: bool,
) -> None:
    """Each call checks the offsets, and only the last advances them. Repeating changes nothing."""

    def send(part: Call, votes: list[bytes], number: int, *, is_last: bool) -> bool:
        call = msgspec.structs.replace(
            terms, effects=part.effects, votes=part.votes, number=number, is_last=is_last
        )
        if not is_last:
            call.rejected = []
        return _is_untidy(shard.run("apply", now, call, *votes))

    # Two calls at a time, so that Redis finds the next one waiting.
    with ThreadPoolExecutor(2) as threads:
        under_way = deque[Future[bool]]()
        for number, (this, following) in enumerate(pairwise(chain(parts, [None]))):
            assert this
            await_turn()
            while len(under_way) > (4 if following else 0):
                under_way.popleft().result()
            if following:
                under_way.append(threads.submit(send, *this, number, is_last=False))
            elif send(*this, number, is_last=True) and tidies:
                while tidy(shard, now):
                    pass


def _is_untidy(outcome: bytes) -> bool:
    """Whether steps are left to take. It raises if the call was not applied."""
    if outcome == b"behind":
        raise Behind("Redis has lost writes or lacks what came before these events; send again")
    if outcome == b"ahead":
        raise Rewound("Redis holds later Kafka offsets than this worker had reached")
    if outcome == b"around the log":
        raise InvalidArgument(
            "this Redis is filled from Kafka, and a rebuild would lose events that went around the "
            "log. Send them with streamrec.Producer, or give the command --kafka."
        )
    return outcome == b"untidy"
