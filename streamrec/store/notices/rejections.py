"""Rejected events: counts by cause, and each cause's latest examples.

An example may hold any user's id in any spelling, so lua/kinds/rejected.lua drops them all at each
erasure. It also refuses one that was sent before an erasure, or that names an erased user.
"""

import re
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from streamrec.events.faults import cause_of
from streamrec.events.kinds import DAY_SECONDS
from streamrec.events.validation import Rejection
from streamrec.store.base import KeyedHash, Store
from streamrec.store.scripts import EXAMPLES_EACH
from streamrec.store.shards.shard import Shard, raw

EXAMPLE_SECONDS = DAY_SECONDS
_KEPT_CHARACTERS = 400
_SEARCHED_CHARACTERS = _KEPT_CHARACTERS + 6 * 256  # an id that the cut splits is still found
_QUOTED = re.compile(r'(?="((?:[^"\\]|\\.)+)")')
_BARE = [re.compile(each) for each in (r"[^\W_]+", r"\w+", r"[\w.@-]+", r"[^\s\"',:{}\[\]]+")]


class Rejected(NamedTuple):
    """A rejection, the way by which its event came, and when that was sent."""

    rejection: Rejection
    source: str
    at: float


class Example(msgspec.Struct):
    """The start of a rejected event. Its source is `HTTP`, `library` or a place in a topic."""

    at: float
    source: str
    reason: str
    event: str


class Cause(msgspec.Struct):
    """Why events were rejected, how many, and the latest of them, newest first."""

    cause: str
    count: int
    examples: list[Example]


def tallies(rejected: Iterable[Rejected], hashed: KeyedHash, now: float) -> list[list[Any]]:
    """The input of lua/kinds/rejected.lua."""
    by_cause = defaultdict[str, list[Rejected]](list)
    for each in rejected:
        by_cause[cause_of(each.rejection.reason)].append(each)
    return [
        [cause, len(own), [_example(each, hashed, now) for each in own[-EXAMPLES_EACH:]]]
        for cause, own in by_cause.items()
    ]


def note_rejections(store: Store, rejected: Sequence[Rejected]) -> None:
    """Count events that reach no log. A shard that is down goes without."""
    if rejected:
        causes = tallies(rejected, store.hashed, now := store.clock.for_writing())
        store.shards.attempt(lambda shard: shard.run("note_rejections", now, causes))


def read_rejections(shard: Shard, now: float) -> list[Cause]:
    """The commonest cause first."""
    causes = []
    with shard.using() as redis:
        counts = redis.hgetall(shard.key("rejections"))
        reads = redis.pipeline(transaction=False)
        for name in counts:
            reads.mget([shard.key(f"rejected:{name.decode()}:{i}") for i in range(EXAMPLES_EACH)])
        for (name, count), records in zip(counts.items(), reads.execute(), strict=True):
            found = [msgspec.json.decode(record, type=Example) for record in records if record]
            examples = [example for example in found if example.at > now - EXAMPLE_SECONDS]
            causes.append(Cause(name.decode(), int(count), sorted(examples, key=lambda e: -e.at)))
    return sorted(causes, key=lambda cause: (-cause.count, cause.cause))


def _example(rejected: Rejected, hashed: KeyedHash, now: float) -> list[Any]:
    """Its time, its seconds to live, its record, and the hashes of all that may be an id in it."""
    rejection, at = rejected.rejection, min(rejected.at, now)
    text, reason = _text(rejection.event), _text(rejection.reason)[:_KEPT_CHARACTERS]
    kept = text[:_KEPT_CHARACTERS] + "…" * (len(text) > _KEPT_CHARACTERS)
    record = msgspec.json.encode(Example(at, rejected.source, reason, kept)).decode()
    hashes = [raw(hashed(name)) for name in _names(text) | _names(reason)]
    return [at, int(at + EXAMPLE_SECONDS - now), record, hashes]


def _text(event: Any) -> str:
    if not isinstance(event, bytes):
        try:
            event = event.encode() if isinstance(event, str) else msgspec.json.encode(event)
        except TypeError, ValueError, RecursionError:
            event = reprlib.repr(event).encode(errors="replace")
    text: str = event[: 4 * _SEARCHED_CHARACTERS].decode(errors="replace")
    return text[:_SEARCHED_CHARACTERS]


def _names(text: str) -> set[str]:
    names = {name for pattern in _BARE for name in pattern.findall(text)}
    for quoted in _QUOTED.findall(text):
        names.add(quoted)
        with suppress(msgspec.DecodeError):
            names.add(msgspec.json.decode(f'"{quoted}"'))
    return names
