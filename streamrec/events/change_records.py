"""What Kafka Connect puts around a row: Schema Registry's framing, an envelope, a change record."""

import base64
import math
import re
import reprlib
from contextlib import suppress
from typing import Any, NamedTuple

from streamrec.errors import InvalidEvent
from streamrec.events.deleted_rows import TICKS, is_deleted_row

UNAVAILABLE = "__debezium_unavailable_value"

_READING_SHARE = 1 / 20
_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_DELETION = re.compile(rb'"(?:__)?op"\s*:\s*"d"|"__deleted"\s*:\s*"?true')


class Change(NamedTuple):
    """One row's change."""

    table: str | None
    operation: str
    """`c`reate, `u`pdate, `d`elete, or `r`ead in a snapshot."""
    row: dict[str, Any]
    """The new one, or as much of a deleted one as the database logs."""
    before: dict[str, Any] | None
    at: float | None

    def action_time(self, own: Any) -> Any:
        """When a vote or an interaction counts from, given its row's own time.

        Where the clocks are too coarse to order a transaction, a new row beats an older one's undo.
        """
        if self.operation == "r" or not self.at:
            return own
        if type(own) not in (int, float) or own < self.at - 1:
            return self.at
        return math.nextafter(max(self.at, own), math.inf)


def unframed(message: bytes) -> bytes:
    """The JSON after Schema Registry's five bytes, which begin with a zero."""
    if message[5:].lstrip()[:1] in (b"{", b"[") and b"\0" not in message[5:]:
        return message[5:]
    if len(message) < 6 or message[1]:  # no schema's id is that high, but UTF-16 can look so
        return message
    raise InvalidEvent(
        "this is Avro or Protobuf in Schema Registry's framing (schema "
        f"{int.from_bytes(message[1:5])}), and only JSON is read. Set the connector's "
        "value.converter to "
        "org.apache.kafka.connect.json.JsonConverter, or serialise with JSON Schema."
    )


def is_envelope(fields: dict[str, Any]) -> bool:
    """Whether it is what `JsonConverter` writes with `schemas.enable`."""
    return fields.keys() == {"schema", "payload"}


def payload_of(envelope: dict[str, Any]) -> Any:
    """The value in an envelope, with its decimals as numbers and its times in seconds."""
    return _decoded(envelope["payload"], envelope["schema"])


def is_whole_change(fields: dict[str, Any]) -> bool:
    """Whether it is one of Debezium's records, not flattened."""
    is_event = "user_id" in fields or "post_id" in fields or "community" in fields
    return "op" in fields and ("before" in fields or "after" in fields) and not is_event


def read_change(fields: dict[str, Any]) -> Change:
    """A whole record, or a flattened one."""
    if not is_whole_change(fields):
        at = _time(_seconds(fields, "__source_"), _seconds(fields, "__"))
        operation = "d" if is_deleted_row(fields) else str(fields.get("__op", "u")).lower()
        table = fields.get("__table") or fields.get("__source_table")
        return Change(table and str(table), operation, fields, None, at)
    source = fields["source"] if type(fields.get("source")) is dict else {}
    table, operation = source.get("table"), fields["op"]
    if operation == "t":
        raise InvalidEvent(
            f"op: the table {reprlib.repr(table)} was truncated, and the record does not say which "
            "rows went. Delete rows instead, or use streamrec follow."
        )
    if operation not in ("c", "r", "u", "d"):
        raise InvalidEvent(f"op: {reprlib.repr(operation)} is none of c, r, u, d")
    before, side = fields.get("before"), "before" if operation == "d" else "after"
    if type(row := fields.get(side)) is not dict:
        raise InvalidEvent(f"{side}: {reprlib.repr(row)} is not a row; check the replica identity")
    at = _time(_seconds(source, ""), _seconds(fields, ""))
    is_update = operation == "u" and type(before) is dict
    return Change(table and str(table), operation, row, before if is_update else None, at)


def in_seconds(time: Any) -> Any:
    """Connect writes a time with no zone as milli-, micro- or nanoseconds."""
    if type(time) is int and 10**11 <= time < 10**20:
        return time / next(ticks for _, ticks in TICKS if time >= 10**8 * ticks)
    return time


def refuse_unavailable(fields: dict[str, Any], table: str | None) -> None:
    """PostgreSQL leaves a long value out of an update that does not change it."""
    for name, value in fields.items():
        if value in (UNAVAILABLE, [UNAVAILABLE]):
            raise InvalidEvent(
                f"{name}: the database did not log this long value; {whole_rows(table)}"
            )


def whole_rows(table: str | None) -> str:
    """The remedy for a record that lacks values."""
    return f"run ALTER TABLE {(table or 'NAME')[:200]} REPLICA IDENTITY FULL"


def is_deletion(message: bytes | None) -> bool:
    """Whether Debezium would follow this record with a tombstone."""
    return bool(message and _DELETION.search(message))


def _time(committed: float | None, read: float | None) -> float | None:
    """A transaction's changes share its commit's time, so a bit of the connector's orders them."""
    at = committed or read
    return at and at + max((read or at) - at, 0) * _READING_SHARE


def _seconds(fields: dict[str, Any], prefix: str) -> float | None:
    for unit, ticks in TICKS:
        if value := fields.get(name := f"{prefix}ts_{unit}"):
            try:
                return float(value) / ticks
            except TypeError, ValueError, OverflowError:
                raise InvalidEvent(f"{name}: {reprlib.repr(value)} is not a time") from None
    return None


def _decoded(value: Any, schema: Any) -> Any:
    """A schema that is not as Connect writes them leaves its value as it is."""
    with suppress(LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        if type(value) is dict and schema["type"] == "struct":
            parts = {part["field"]: part for part in schema["fields"]}
            if schema.get("name", "").endswith("VariableScaleDecimal"):
                return _decimal(value["value"], value["scale"])
            return {name: _decoded(inner, parts.get(name)) for name, inner in value.items()}
        if type(value) is int and schema.get("name", "").endswith("Timestamp"):
            return in_seconds(value)
        if type(value) is str and schema.get("name") == _DECIMAL:
            return _decimal(value, schema["parameters"]["scale"])
    return value


def _decimal(text: str, scale: Any) -> float:
    unscaled = int.from_bytes(base64.b64decode(text), signed=True)
    number = unscaled / 10.0 ** int(scale) if int(scale) else unscaled
    return int(number) if number == int(number) else number
