"""The edge: JSON or objects in, valid events and reasons for the rest out."""

import json
import re
import reprlib
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple, get_args

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.events.change_records import (
    Change,
    in_seconds,
    is_envelope,
    is_whole_change,
    payload_of,
    read_change,
    refuse_unavailable,
    unframed,
    whole_rows,
)
from streamrec.events.deleted_rows import as_removal, is_deleted_json, is_deleted_row
from streamrec.events.kinds import KINDS_BY_TOPIC, Event, Id, Interaction, Post, Time, Vote

MAX_MESSAGE_BYTES = 1_000_000
MAX_EVENTS_PER_MESSAGE = 10_000
MAX_NESTING = 32
MAX_SKEW_SECONDS = 600

MILLISECONDS_FROM = 1e11
_UNIX_SECONDS = re.compile(r"[0-9]{9,}(\.[0-9]+)?")
_find_names = re.compile(rb'"([^"]*)"\s*:').findall
_decode_vote = msgspec.json.Decoder(Vote).decode

RowReader = Callable[[dict[str, Any], str, float], list[Event] | None]
"""From a record of a site's own table, its topic and the time, to its events. None if it is not."""


class Rejection(NamedTuple):
    """An event that was refused, its place in the batch, and why."""

    event: Any
    reason: str
    position: int = 0


class Ignored:
    """Collects the names of fields that no event has, such as a misspelt `muted_author`."""

    MOST = 20

    def __init__(self) -> None:
        self.names = dict[str, str]()
        """Each name, and the `type` of an event that had it."""
        self._shapes = set[tuple[bytes, ...]]()

    def is_news(self, vote: bytes) -> bool:
        """Whether a flat vote may have a field to note, and no earlier one had the same fields."""
        if vote.count(b":") <= 4 + (b'"type"' in vote):
            return False
        known = len(self._shapes)
        self._shapes.add(tuple(_find_names(vote)))
        return len(self._shapes) > known

    def note(self, names: set[str], kind: type[Event]) -> None:
        """Those that begin with two underscores are an exporter's own."""
        for name in sorted(names):
            if len(self.names) < self.MOST and not name.startswith("__"):
                self.names.setdefault(name[:256], str(kind.__struct_config__.tag))


class _Schema:
    """One kind of event, with its fields sorted by how their spellings are normalised."""

    def __init__(self, kind: type[Event]) -> None:
        fields = msgspec.structs.fields(kind)
        self.kind = kind
        self.names = {field.name for field in fields} | {"type"}
        self.naming = [field.name for field in fields if field.type == Id]
        """The fields that say what an event is about."""
        self.optional = [field.name for field in fields if not field.required]
        self.ids = [field.name for field in fields if field.type in (Id, Id | None)]
        self.times = [field.name for field in fields if field.type in (Time, Time | None)]
        self.id_lists = [
            field.name
            for field in fields
            if {list[Id], tuple[Id, ...]} & {*get_args(field.type)[:1]}
        ]


_SCHEMAS: dict[str | None, dict[str | None, _Schema]] = {None: {}}
for _topic, _kinds in KINDS_BY_TOPIC.items():
    _tagged: dict[str | None, _Schema] = {str(k.__struct_config__.tag): _Schema(k) for k in _kinds}
    _SCHEMAS[_topic] = _tagged | {None: _Schema(_kinds[0])}
    _SCHEMAS[None] |= _tagged


def parse_time(text: str) -> float:
    """Read Unix seconds or ISO 8601. A time with no offset is in UTC.

    >>> parse_time("2023-11-14T22:13:20.5Z")
    1700000000.5
    """
    if _UNIX_SECONDS.fullmatch(text):
        return float(text)
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def parse_event(
    fields: Any, topic: str | None, now: float, ignored: Ignored | None = None
) -> Event:
    """Validate one decoded JSON value, which it may change. With no topic, `type` is required."""
    schema = _schema_of(fields, topic)
    if not fields.keys() <= schema.names:
        _check_nesting([fields[name] for name in fields.keys() - schema.names])
        if ignored:
            ignored.note(fields.keys() - schema.names, schema.kind)
        if is_deleted_row(fields):
            removal = as_removal(fields, schema.kind, partial(checked_time, now=now))
            return parse_event(removal, topic, now)
    for name in schema.optional:
        if fields.get(name, 0) in (None, ""):
            del fields[name]
    for name in schema.ids:
        if type(fields.get(name)) is int:
            fields[name] = str(fields[name])
    for name in schema.id_lists:
        if type(fields.get(name)) is list:
            fields[name] = [str(id_) if type(id_) is int else id_ for id_ in fields[name]]
    for name in schema.times:
        if name in fields:
            fields[name] = checked_time(name, fields[name], now)
    try:
        event = msgspec.convert(fields, schema.kind)
    except msgspec.ValidationError as error:
        raise InvalidEvent(_explain(error, fields)) from None
    if type(event) is Post and event.subscribers_only and not event.community:
        raise InvalidEvent("subscribers_only: the post needs a community to have subscribers")
    return event


def parse_row(fields: Any, now: float) -> Event:
    """Validate an event that was made from rows, and so has met no limit on its message's size."""
    event = parse_event(fields, None, now)
    if len(msgspec.json.encode(event)) > MAX_MESSAGE_BYTES:
        raise InvalidEvent(f"as a message it is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
    return event


def decode_message(
    message: bytes | None,
    topic: str | None,
    now: float,
    ignored: Ignored | None = None,
    read_row: RowReader | None = None,
) -> tuple[list[Event], list[Rejection]]:
    """Read one JSON event or an array of them. A bad event costs none of its neighbours.

    Each may be wrapped as Kafka Connect and Debezium do.
    """
    is_plain = not read_row or b'"__' not in (message or b"")
    if topic == "votes" and is_plain and (vote := _tidy_vote(message, now, ignored)):
        return [vote], []
    try:
        parts = _split(unframed(message) if message and not message[0] else message)
    except InvalidEvent as error:
        return [], [Rejection(message, str(error))]
    events, rejected = [], []
    for position, part in enumerate(parts):
        try:
            events += _events_of(_load(part), topic, now, ignored, read_row)
        except InvalidEvent as error:
            rejected.append(Rejection(part, str(error), position))
    return events, rejected


def validate(
    candidates: Iterable[Any], now: float, ignored: Ignored | None = None
) -> tuple[list[Event], list[Rejection]]:
    """Check event objects, or dictionaries with a `type`, by the same rules as their JSON."""
    events, rejected = [], []
    for position, candidate in enumerate(candidates):
        try:
            message = msgspec.json.encode(candidate, enc_hook=_plain)
            vote = b'"type":"vote"' in message and _tidy_vote(message, now, ignored)
            events.append(vote or parse_event(_load(message), None, now, ignored))
        except (InvalidEvent, TypeError, UnicodeError, RecursionError) as error:
            rejected.append(Rejection(candidate, str(error), position))
    return events, rejected


def _events_of(
    fields: Any, topic: str | None, now: float, ignored: Ignored | None, read_row: RowReader | None
) -> list[Event]:
    if type(fields) is dict and is_envelope(fields):
        _check_nesting([fields])
        fields = payload_of(fields)
    if type(fields) is not dict:
        return [parse_event(fields, topic, now)]
    if read_row and topic and (events := read_row(fields, topic, now)) is not None:
        return events
    is_whole = is_whole_change(fields)
    if not is_whole and "__table" not in fields and "__deleted" not in fields:
        return [parse_event(fields, topic, now, ignored)]
    change = read_change(fields)
    schema = _schema_of(change.row, topic)
    if missing := [name for name in schema.naming if name not in change.row]:
        table = f"the table {reprlib.repr(change.table)}" if change.table else "this table"
        raise InvalidEvent(
            f"{missing[0]}: {table} has no such column; give the workers a mapping that has a "
            "section for it, as the setting mapping"
        )
    if change.operation != "d":
        refuse_unavailable({n: v for n, v in change.row.items() if n in schema.names}, change.table)
    for name in filter(change.row.get, schema.times):
        change.row[name] = checked_time(name, in_seconds(change.row[name]), now)
    return [parse_event(_dated(change, schema) if is_whole else fields, topic, now, ignored)]


def _dated(change: Change, schema: _Schema) -> dict[str, Any]:
    """The row of a whole change record whose columns are an event's fields, dated by the change."""
    row = change.row
    if schema.kind in (Vote, Interaction):
        row["timestamp"] = change.action_time(row.get("timestamp")) or 0
    elif change.at:
        name = "updated_at" if schema.kind is Post else "timestamp"
        own = row.get(name)
        row[name] = max(change.at, own) if isinstance(own, int | float) else change.at
    if change.operation != "d":
        return row
    if missing := [name for name in schema.naming if row[name] in (None, "", 0)]:
        raise InvalidEvent(f"{missing[0]}: the deleted row lacks it; {whole_rows(change.table)}")
    return row | {"__deleted": True}


def _tidy_vote(message: bytes | None, now: float, ignored: Ignored | None) -> Vote | None:
    """A vote that needs no normalising, which most do not. This is four times as fast."""
    if not message or len(message) > 1_000:
        return None
    if ignored and ignored.is_news(message):
        return None
    try:
        text = message.decode()
        if text.count("{") > 1 or "[" in text or is_deleted_json(text):
            return None
        vote = _decode_vote(text)
    except msgspec.DecodeError, ValueError:
        return None
    return vote if vote.timestamp <= now + MAX_SKEW_SECONDS else None


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays, which is what a DataFrame yields."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} cannot be part of an event")
    return value.tolist()


def _load(message: bytes | None, decode: Callable[[bytes], Any] = msgspec.json.decode) -> Any:
    if not message:
        raise InvalidEvent("the message is empty or null; send a JSON object or an array of them")
    if len(message) > MAX_MESSAGE_BYTES:
        raise InvalidEvent(f"the message is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
    try:
        return decode(message)
    except RecursionError:
        raise InvalidEvent(f"the JSON is nested over {MAX_NESTING} levels deep") from None
    except (msgspec.DecodeError, ValueError) as error:
        raise InvalidEvent(f"not valid JSON: {error}") from None


def _split(message: bytes | None) -> list[bytes | None]:
    """The bytes of each event."""
    if not message or not message.lstrip().startswith(b"["):
        return [message]
    parts: list[bytes | None] = _load(message, _elements)
    if len(parts) > MAX_EVENTS_PER_MESSAGE:
        raise InvalidEvent(f"the array is over the limit of {MAX_EVENTS_PER_MESSAGE:,} events")
    return parts


def _elements(array: bytes) -> list[bytes]:
    try:
        return list(map(bytes, msgspec.json.decode(array, type=list[msgspec.Raw])))
    except msgspec.DecodeError:  # a NaN or half an emoji must cost only the event that holds it
        values = json.loads(array.decode(errors="surrogateescape"))
        return [json.dumps(value).encode() for value in values]


def _schema_of(fields: Any, topic: str | None) -> _Schema:
    if type(fields) is not dict:
        raise InvalidEvent(f"an event is a JSON object, not {reprlib.repr(fields)}")
    try:
        return _SCHEMAS[topic][fields.get("type")]
    except KeyError, TypeError:
        tags = ", ".join(tag for tag in _SCHEMAS[topic] if tag)
        raise InvalidEvent(f"type: {reprlib.repr(fields.get('type'))} is none of {tags}") from None


def _check_nesting(values: list[Any]) -> None:
    for _ in range(MAX_NESTING):
        nested = (v.values() if type(v) is dict else v for v in values if type(v) in (dict, list))
        values = [inner for outer in nested for inner in outer]
        if not values:
            return
    raise InvalidEvent(f"the JSON is nested over {MAX_NESTING} levels deep")


def checked_time(name: str, value: Any, now: float) -> Any:
    if type(value) is str:
        try:
            value = parse_time(value)
        except ValueError, OverflowError:
            shown = reprlib.repr(value)
            raise InvalidEvent(f"{name}: {shown} is neither Unix seconds nor ISO 8601") from None
    if type(value) in (float, int) and value > now + MAX_SKEW_SECONDS:
        if value >= MILLISECONDS_FROM:
            shown = reprlib.repr(value)
            raise InvalidEvent(f"{name}: {shown} looks like milliseconds; send Unix seconds")
        raise InvalidEvent(
            f"{name}: {value} is {value - now:,.0f} seconds in the future; check the sender's clock"
        )
    return value


def _explain(error: msgspec.ValidationError, fields: dict[str, Any]) -> str:
    problem, _, path = str(error).rpartition(" - at `")
    name = re.search(r"\$\.(\w+)", path)
    if not problem or not name:
        return str(error)
    if name[1] == "value":
        problem = "expected 1, -1, or 0 to undo"
    return f"{name[1]}: {reprlib.repr(fields.get(name[1]))} is not allowed: {problem[:200]}"
