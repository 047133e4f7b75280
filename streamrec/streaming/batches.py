"""A batch of messages, and what the agents read from it."""

import asyncio
import base64
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import msgspec

from streamrec.events.change_records import is_deletion
from streamrec.events.facts import FACTS, LASTING_KINDS, Erasure, Fact, Kept, decode_fact
from streamrec.events.validation import Ignored, Rejection, RowReader, decode_message
from streamrec.pipeline.ingest import Place, Refusals
from streamrec.store.effects import Input
from streamrec.store.notices.rejections import Rejected

_MOST_KEPT_BYTES = 100_000
_TOMBSTONE = (
    "the message is null: a tombstone, which does not say what was deleted. Set the connector's "
    "tombstones.on.delete=false, and on a flattening transform "
    "delete.tombstone.handling.mode=rewrite"
)

logger = logging.getLogger(__name__)


class Message(Protocol):
    """The part of Kafka's record that is used."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def timestamp(self) -> float: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...


class LocalMessage(NamedTuple):
    """A message that came by no broker. Like Kafka's, its timestamp is in milliseconds."""

    value: bytes
    timestamp: float
    partition: int = 0
    offset: int = 0
    key: bytes | None = None


@dataclass
class Batch:
    """One fetch from one topic, named without its prefix.

    `done` ends when it has been applied, with the shards that did not take it.
    """

    topic: str
    messages: Sequence[Message]
    place: Place | None = None
    done: asyncio.Future[Refusals] = field(default_factory=asyncio.Future)


Submit = Callable[[Batch], Awaitable[Refusals]]


class Decoded(NamedTuple):
    """A batch's valid events, and the rest with their messages."""

    events: list[Input]
    rejected: list[tuple[Message, Rejection]]


def decode(
    topic: str,
    messages: Sequence[Message],
    now: float,
    *,
    has_own_hashes: bool = True,
    read_row: RowReader | None = None,
) -> Decoded:
    """Validate each message. 'The future' begins at its own time, so a replay judges alike."""
    decoded, ignored = Decoded([], []), Ignored()
    if topic == FACTS:
        for key, fact in read_facts(messages):
            if isinstance(fact, LASTING_KINDS):
                decoded.events.append(Kept(key, fact, has_own_hashes))
            elif isinstance(fact, Erasure):
                decoded.events.append(fact)
        return decoded
    for place, message in enumerate(messages):
        if message.value is None and (message.key or b"")[:1] in (b"{", b"\0"):
            if not (place and _is_tombstone_of(messages[place - 1], message)):
                decoded.rejected.append((message, Rejection(None, _TOMBSTONE)))
            continue
        sent_at = message.timestamp / 1_000
        events, rejected = decode_message(
            message.value, topic, sent_at if 0 < sent_at < now else now, ignored, read_row
        )
        decoded.events.extend(events)
        if rejected:
            decoded.rejected.extend((message, rejection) for rejection in rejected)
    if ignored.names:
        decoded.events.append(ignored)
    return decoded


def _is_tombstone_of(record: Message, tombstone: Message) -> bool:
    """Debezium follows a deletion with one, which says nothing more."""
    return record.key == tombstone.key and is_deletion(record.value)


def read_facts(messages: Sequence[Message]) -> Iterator[tuple[str, Fact]]:
    """The facts with their keys. Only workers write them, so another record gets no dead letter."""
    for message in messages:
        if message.key and message.value:
            try:
                yield message.key.decode(), decode_fact(message.value)
            except msgspec.DecodeError, UnicodeError:
                logger.warning("the record at offset %d of the facts is not one", message.offset)


def sourced(topic: str, message: Message, rejection: Rejection) -> Rejected:
    """A rejection with its place in the log, for the store's counts and examples."""
    source = f"{topic}, partition {message.partition}, offset {message.offset}"
    return Rejected(rejection, source, message.timestamp / 1_000)


def dead_letter(topic: str, message: Message, rejection: Rejection) -> bytes:
    """The record for the dead-letter topic. Of an array, it holds only the bad element."""
    value = rejection.event or b""
    kept = value[:_MOST_KEPT_BYTES]
    return msgspec.json.encode(
        {
            "topic": topic,
            "partition": message.partition,
            "offset": message.offset,
            "reason": rejection.reason,
            "value": kept.decode(errors="replace"),
            "value_base64": base64.b64encode(kept).decode(),
            "truncated": len(kept) < len(value),
        }
    )
