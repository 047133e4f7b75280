"""The slot's changes, as PostgreSQL's `pgoutput` sends them. They hold only rows' keys."""

import select
import struct
import time
from collections import defaultdict
from dataclasses import dataclass, field

import psycopg
from psycopg.pq import ExecStatus

from streamrec.sources.database.connection import Connection, Interrupted
from streamrec.sources.database.queries import Values

_EPOCH = 946_684_800  # PostgreSQL's, in Unix seconds
_MOST_KEYS = 20_000
_ROUND_SECONDS = 0.05  # a trickle of changes shares the fixed cost of a round
_IDLE_SECONDS = 0.25
_SILENT_SECONDS = 120


@dataclass
class Changes:
    """Rows that were inserted, updated or deleted, by their table's oid."""

    keys: defaultdict[int, set[Values]] = field(default_factory=lambda: defaultdict(set))
    truncated: set[int] = field(default_factory=set)
    transactions: set[int] = field(default_factory=set)
    committed_at: float | None = None
    """Of the first, by the database's clock."""


class Stream:
    """It confirms only what it is told to, so whatever else it gave comes again after a restart."""

    def __init__(self, connection: Connection, name: str, confirmed: int) -> None:
        self.position = self._confirmed = confirmed
        """In the log. `read` has given every transaction before it whole."""
        self._wire, self._open = connection.pgconn, (0, 0.0)
        self._heard_at = self._began_at = time.monotonic()
        options = f"proto_version '1', publication_names '\"{name}\"'"
        self._wire.send_query(f'START_REPLICATION SLOT "{name}" LOGICAL 0/0 ({options})'.encode())
        self._flush()
        self._expect(ExecStatus.COPY_BOTH)

    def read(self, until: float) -> Changes:
        """The next changes before a position, if any come soon. A transaction may come in parts."""
        changes, count, started = Changes(), 0, time.monotonic()
        round_end = self._began_at + _ROUND_SECONDS
        while count < _MOST_KEYS and self.position < until:
            size, message = self._wire.get_copy_data(1)
            if size < 0:
                self._expect(None)
            if size:
                count += self._take(bytes(message), changes)
                self._heard_at = time.monotonic()
                continue
            is_ready = changes.transactions and not self._open[0]
            left = (round_end if is_ready else started + _IDLE_SECONDS) - time.monotonic()
            if not select.select([self._wire.socket], [], [], max(left, 0))[0]:
                break
            self._wire.consume_input()
        self._began_at = time.monotonic()
        if self._began_at > self._heard_at + _SILENT_SECONDS:
            raise Interrupted(f"PostgreSQL has been silent for {_SILENT_SECONDS} seconds")
        return changes

    def confirm(self, position: int | None = None, *, asks: bool = False) -> None:
        """Let the server drop its log before a position. With none, only show that we are here."""
        self._confirmed = position or self._confirmed
        now = round((time.time() - _EPOCH) * 1e6)
        self._wire.put_copy_data(struct.pack(">cQQQq?", b"r", *[self._confirmed] * 3, now, asks))
        self._flush()

    def close(self) -> None:
        """Return once the server has taken the last confirmation and let go of the slot."""
        self._wire.put_copy_end()
        self._flush()
        while self._wire.get_copy_data(0)[0] >= 0:
            pass
        while self._wire.get_result():
            pass

    def _take(self, message: bytes, changes: Changes) -> int:
        """Note one message. Return how many keys it had."""
        if message[:1] == b"k":
            sent, _, wants_reply = struct.unpack_from(">Qq?", message, 1)
            if not self._open[0]:
                self.position = max(self.position, sent)
            if wants_reply:
                self.confirm()
            return 0
        kind, body = message[25:26], message[26:]
        if kind == b"B":
            _, committed_at, xid = struct.unpack(">QqI", body)
            self._open = xid, _EPOCH + committed_at / 1e6
        elif kind == b"C":
            self.position, self._open = (
                max(self.position, *struct.unpack_from(">Q", body, 9)),
                (0, 0),
            )
        elif kind in (b"I", b"U", b"D", b"T"):
            changes.transactions.add(self._open[0])
            changes.committed_at = changes.committed_at or self._open[1]
            (number,) = struct.unpack_from(">I", body)
            if kind == b"T":
                changes.truncated.update(struct.unpack_from(f">{number}I", body, 5))
            else:
                changes.keys[number].update(_keys(body, 4))
            return 1
        return 0

    def _flush(self) -> None:
        while self._wire.flush():
            select.select([], [self._wire.socket], [], 1)

    def _expect(self, status: ExecStatus | None) -> None:
        result = self._wire.get_result()
        if not result or result.status != status:
            words = result and result.error_field(psycopg.pq.DiagnosticField.MESSAGE_PRIMARY)
            raise Interrupted(
                f"PostgreSQL: {(words or b'the stream ended').decode(errors='replace')}"
            )


def _keys(body: bytes, at: int) -> list[Values]:
    """A row's key, after its old one if that differs. A long value is only in the old one."""
    keys: list[Values] = []
    while at < len(body):
        count, values = struct.unpack_from(">H", body, at + 1)[0], list[str]()
        at += 3
        for place in range(count):
            kind, at = body[at : at + 1], at + 1
            if kind == b"t":
                end = at + 4 + struct.unpack_from(">I", body, at)[0]
                values.append(body[at + 4 : end].decode())
                at = end
            elif kind == b"u" and keys:
                values.append(keys[0][place])
        keys.append(tuple(values))
    return keys
