"""A row's cells as any kind of event, read by the types that `events.kinds` declares."""

import re
import reprlib
from collections.abc import Callable
from typing import Any

from msgspec import DecodeError, inspect, json, structs

from streamrec.errors import InvalidEvent
from streamrec.events.kinds import (
    KINDS_BY_TOPIC,
    KINDS_BY_TYPE,
    NO_TIME,
    Event,
    Id,
    Preferences,
    Time,
)
from streamrec.sources.files.cells import (
    NULLS,
    Fields,
    Reading,
    read_flag,
    read_id,
    read_list,
    read_seconds,
    read_text,
)
from streamrec.sources.files.columns import DEBEZIUM_MARKS, Layout
from streamrec.sources.files.meanings import read_number

_Reader = Callable[[Fields, str, Reading], Any]

_PAIR = re.compile(r"""["']?(.{1,256}?)["']? ?[:=]([^:=]+)""")


def event_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields:
    """The event that the row's `type` names, or else the one that its fields can only be."""
    if (tag := cells.get("type")) in NULLS:
        filled = {name for name, cell in cells.items() if cell not in NULLS}
        tags = [tag for tag, own in _OWN_FIELDS.items() if not own.isdisjoint(filled)]
        if len(tags) != 1:
            raise InvalidEvent(f"type is missing; it is one of {', '.join(KINDS_BY_TYPE)}")
        tag = tags[0]
    kind = KINDS_BY_TYPE.get(str(tag).strip().lower())
    return _fields(kind, cells, reading) if kind else {"type": tag}  # validation explains that


def preference_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields:
    """A user's preferences, with ids spelled as a file of posts gives them."""
    fields = _fields(Preferences, {"user_id": reading.user} | cells, reading)
    for name in ("subscribed_communities", "muted_communities", "muted_authors"):
        items = fields.get(name, ())
        items = items if name == "muted_authors" else map(read_text, items)
        fields[name] = [read_id(item, name, reading) for item in items]
    return {"timestamp": NO_TIME} | fields


def _fields(kind: type[Event], cells: Fields, reading: Reading) -> Fields:
    fields = {name: cells[name] for name in DEBEZIUM_MARKS if name in cells}
    for name, read in _READERS[kind].items():
        if cells.get(name) not in NULLS:
            fields[name] = read(cells, name, reading)
    return fields | {"type": kind.__struct_config__.tag}


def _plain(cells: Fields, name: str, reading: Reading) -> Any:
    return cells[name]


def _id(cells: Fields, name: str, reading: Reading) -> Any:
    return read_id(cells[name], name, reading)


def _flag(cells: Fields, name: str, reading: Reading) -> bool:
    return read_flag(cells, name)


def _list(cells: Fields, name: str, reading: Reading) -> Any:
    cell = cells[name]
    items = read_list(cell) if type(cell) is str else cell if type(cell) is list else [cell]
    return [item if type(item) is str else read_id(item, name, reading) for item in items]


def _number(cells: Fields, name: str, reading: Reading) -> Any:
    if type(cell := cells[name]) not in (str, float) or (number := read_number(str(cell))) is None:
        return cell
    return int(number) if number.is_integer() else number


def _numbers_by_name(cells: Fields, name: str, reading: Reading) -> Any:
    """An object as JSON or pandas write it, or pairs such as `news=6; baking=-2`."""
    if type(cell := cells[name]) is dict:  # Parquet gives every row every key
        return {key: value for key, value in cell.items() if value is not None}
    if type(cell) is not str:
        return cell or {}
    try:
        return json.decode(cell, type=dict[str, Any])
    except DecodeError, RecursionError, UnicodeError:
        pairs = [_PAIR.fullmatch(pair.strip()) for pair in re.split("[,;|]", cell.strip("{}; "))]
    numbers = {pair[1]: read_number(pair[2]) for pair in pairs if pair}
    if not all(pairs) or None in numbers.values():
        raise InvalidEvent(f"{name}: {reprlib.repr(cell)} is not pairs such as news=6; baking=-2")
    return numbers


def _reader(annotation: Any) -> _Reader:
    if annotation in (Time, Time | None):
        return read_seconds
    if annotation in (Id, Id | None):
        return _id
    info = inspect.type_info(annotation)
    while isinstance(info, inspect.Metadata | inspect.UnionType):
        info = info.type if isinstance(info, inspect.Metadata) else info.types[0]
    if isinstance(info, inspect.LiteralType):
        return _number if type(info.values[0]) is int else _plain
    readers: dict[type, _Reader] = {
        inspect.BoolType: _flag,
        inspect.IntType: _number,
        inspect.FloatType: _number,
        inspect.ListType: _list,
        inspect.VarTupleType: _list,
        inspect.DictType: _numbers_by_name,
    }
    return readers.get(type(info), _plain)


_READERS = {
    kind: {field.name: _reader(field.type) for field in structs.fields(kind)}
    for kind in KINDS_BY_TYPE.values()
}
TIME_FIELDS = {
    kind: [name for name, read in readers.items() if read is read_seconds]
    for kind, readers in _READERS.items()
}
PREFERENCE_LISTS = [name for name, read in _READERS[Preferences].items() if read is _list]
_OWN_FIELDS = {
    str(first.__struct_config__.tag): set(_READERS[first]).difference(
        *(names for kind, names in _READERS.items() if kind is not first)
    )
    for first, *_ in KINDS_BY_TOPIC.values()
}
"""Of each kind whose `type` a producer may leave out, the fields that no other kind has."""
