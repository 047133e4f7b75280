"""Rows from JSON Lines."""

import json
import re
import reprlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.columns import Layout, count_known, find_layout
from streamrec.sources.files.formats.rows import UNDECODABLE, Row, Rows, is_decoration
from streamrec.sources.files.lines import Lines

decode_loosely = json.JSONDecoder(parse_constant=lambda _: None).raw_decode
"""Reads a value from a place in a text, with the NaN that Python writes for an empty cell."""

_LAST_COMMA = re.compile(r",\s*\}$")


def object_reader(topic: str, reading: Reading) -> Callable[[int, Any], Row]:
    """A function from a line number and a JSON value to a row. An object's keys are its header."""

    @lru_cache(64)
    def layout_of(keys: tuple[str, ...]) -> tuple[Layout, list[tuple[str, str]]]:
        layout = find_layout(keys, topic, reading.columns)
        return layout, [(field, keys[position]) for field, position in layout.positions.items()]

    def to_row(number: int, value: Any) -> Row:
        if type(value) is not dict:
            return number, None, f"a row is a JSON object, not {reprlib.repr(value)}"
        try:
            layout, keys = layout_of(tuple(value))
        except InvalidEvent as error:
            return number, None, str(error)
        if not layout.names and (key := _key_of_rows(value)):
            return number, None, f"the rows are inside {key!r}; take them out with jq -c '.{key}[]'"
        return number, layout, {field: value[key] for field, key in keys}

    return to_row


def _key_of_rows(document: dict[str, Any]) -> str | None:
    lists = ((key, value) for key, value in document.items() if type(value) is list and value)
    return next((key[:50] for key, value in lists if type(value[0]) is dict), None)


def is_row(line: str, topic: str, reading: Reading) -> bool:
    """Whether a line is a whole object with an event's fields."""
    value = _nearly_json(line)
    return type(value) is dict and count_known(list(value), topic, reading.columns) >= 2


def read_json_lines(lines: Lines, topic: str, reading: Reading) -> Rows:
    """A bad line costs no other."""
    decode, to_row = msgspec.json.Decoder().decode, object_reader(topic, reading)
    for number, line in lines:
        try:
            value = decode(line)
        except UnicodeError:
            yield number, None, UNDECODABLE
        except (msgspec.DecodeError, RecursionError) as error:
            if (value := _nearly_json(line)) is not None:
                yield whole_text(to_row(number, value))
            elif not is_decoration(line):
                yield number, None, f"not valid JSON: {error}"
        else:
            yield to_row(number, value)


def whole_text(row: Row) -> Row:
    """The row of `decode_loosely`, unless it has undecodable bytes or half of an escaped emoji."""
    try:
        msgspec.json.encode(row[2])
    except UnicodeError:
        return row[0], None, UNDECODABLE
    except RecursionError as error:
        return row[0], None, f"not valid JSON: {error}"
    return row


def _nearly_json(line: str) -> Any:
    """The value of a line with a NaN, or with a comma before or after its last brace."""
    text = _LAST_COMMA.sub("}", line.strip().removesuffix(","))
    try:
        value, end = decode_loosely(text)
    except ValueError, RecursionError:
        return None
    return value if end == len(text) else None
