"""A batch of messages, and what the agents read from it."""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import msgspec

from streamrec.events.kinds import Event
from streamrec.events.validation import Rejection, decode_message
from streamrec.pipeline.ingest import Offsets

_MOST_KEPT_BYTES = 100_000


class Message(Protocol):
    """The part of Kafka's record that is used."""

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


@dataclass
class Batch:
    """One fetch from one topic, named without its prefix. `done` ends when it has been applied."""

    topic: str
    messages: Sequence[Message]
    offsets: Offsets = field(default_factory=dict)
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)


Submit = Callable[[Batch], Awaitable[None]]


class Decoded(NamedTuple):
    """A batch's valid events, and the rest with their messages."""

    events: list[Event]
    rejected: list[tuple[Message, Rejection]]


def decode(batch: Batch, now: float) -> Decoded:
    """Validate each message. 'The future' begins at its own time, so a replay judges alike."""
    decoded = Decoded([], [])
    for message in batch.messages:
        sent_at = message.timestamp / 1_000
        events, rejected = decode_message(
            message.value, batch.topic, sent_at if 0 < sent_at < now else now
        )
        decoded.events.extend(events)
        if rejected:
            decoded.rejected.extend((message, rejection) for rejection in rejected)
    return decoded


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
