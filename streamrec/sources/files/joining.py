"""A user's preferences from several rows, such as one for each subscription, in any order."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby

import msgspec

from streamrec.errors import SourceError
from streamrec.events.kinds import NO_TIME, Preferences
from streamrec.sources.files.cells import Fields
from streamrec.sources.files.declared import PREFERENCE_LISTS

_decode = msgspec.json.Decoder(Preferences).decode


def join_preferences(
    rows: Iterable[tuple[int, Preferences, bool]], name: str
) -> Iterator[tuple[int, Fields]]:
    """From lines, their preferences and whether those hold one item, each event's line and fields.

    A dated row of whole lists is a version, and stands alone. The others are sorted on disk.
    """
    try:
        with closing(sqlite3.connect("")) as parts:
            parts.execute("CREATE TABLE parts (user, line, event)")
            for line, event, is_item in rows:
                if is_item or event.timestamp == NO_TIME:
                    row = event.user_id, line, msgspec.json.encode(event)
                    parts.execute("INSERT INTO parts VALUES (?, ?, ?)", row)
                else:
                    yield line, msgspec.to_builtins(event)
            in_order = parts.execute("SELECT * FROM parts ORDER BY user, line")
            for _, group in groupby(in_order, lambda row: row[0]):
                _, lines, events = zip(*group, strict=True)
                yield lines[0], _joined(list(map(_decode, events)))
    except sqlite3.Error as error:
        raise SourceError(f"{name}: cannot sort its rows in a temporary file: {error}") from None


def _joined(parts: list[Preferences]) -> Fields:
    fields: Fields = {}
    for part in sorted(parts, key=lambda part: part.timestamp):
        fields |= msgspec.to_builtins(part)
    for name in PREFERENCE_LISTS:
        fields[name] = list(dict.fromkeys(item for part in parts for item in getattr(part, name)))
    fields["handicaps"] = {key: hours for part in parts for key, hours in part.handicaps.items()}
    return fields | {"show_nsfw": all(part.show_nsfw for part in parts)}
