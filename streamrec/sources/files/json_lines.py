"""Rows from JSON Lines."""

import reprlib
from functools import lru_cache

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.sources.files.columns import Layout, find_layout
from streamrec.sources.files.fields import Reading
from streamrec.sources.files.lines import Lines
from streamrec.sources.files.rows import UNDECODABLE, Rows


def read_json_lines(lines: Lines, topic: str, reading: Reading) -> Rows:
    """Each object's keys are its own header."""

    @lru_cache(64)
    def layout_of(keys: tuple[str, ...]) -> tuple[Layout, list[tuple[str, str]]]:
        layout = find_layout(keys, topic, reading.columns)
        return layout, [(field, keys[position]) for field, position in layout.positions.items()]

    decode = msgspec.json.Decoder().decode
    for number, line in lines:
        try:
            row = decode(line)
            if type(row) is not dict:
                raise InvalidEvent(f"a row is a JSON object, not {reprlib.repr(row)}")
            layout, keys = layout_of(tuple(row))
        except UnicodeError:
            yield number, None, UNDECODABLE
        except InvalidEvent as error:
            yield number, None, str(error)
        except (msgspec.DecodeError, RecursionError) as error:
            if not line.isspace():
                yield number, None, f"not valid JSON: {error}"
        else:
            yield number, layout, {field: row[key] for field, key in keys}
