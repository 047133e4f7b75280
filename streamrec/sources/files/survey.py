"""What one row cannot settle and the rows together can, found out before any of them counts."""

import pickle
import re
import reprlib
import time
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

from streamrec.errors import SourceError
from streamrec.events.kinds import DAY_SECONDS, Preferences
from streamrec.sources.files.cells import (
    BLANKS,
    FLOAT_ID,
    NULLS,
    PLACEHOLDERS,
    Fields,
    Reading,
    read_text,
)
from streamrec.sources.files.columns import SPARE
from streamrec.sources.files.declared import TIME_FIELDS
from streamrec.sources.files.formats.rows import Row, Rows
from streamrec.sources.files.meanings import read_number
from streamrec.sources.files.times import date_orders, read_time

HEAD_ROWS = 1_000
_TIME_CELLS = {"deleted_at", *chain.from_iterable(TIME_FIELDS.values())}
_VOTES = (None, "value", "vote", "votevalue", "direction", "dir")  # any other may be a scale
_PREFERENCES = [
    name for name in Preferences.__struct_fields__ if name not in ("user_id", "timestamp")
]
_DECIMAL = re.compile(r"[0-9]+\.(?!0$)[0-9]+")
_YEAR_2000 = 946_684_800


def survey(
    rows: Rows, name: str, topic: str, reading: Reading, ahead: IO[bytes]
) -> tuple[Rows, Reading]:
    """The same rows, and how to read them. A file that needs an option is refused.

    Most files are judged by their first rows. While more rows could change the answer, they are
    read ahead into the empty file `ahead`.
    """
    head = list(islice(rows, HEAD_ROWS))
    _note_look_alikes(_cells(head), reading)
    if topic in ("preferences", "events"):
        _note_unknown_columns(_cells(head), name, topic, reading)
    elif topic == "posts":
        if _has_ids_with_points(_cells(head)):
            reading = replace(reading, ids=reading.ids or "exact")
    elif column := _time_column(_cells(head), name, reading):
        head, rows = list(_timed_by(column, iter(head))), _timed_by(column, rows)
    dates, values = _Dates(reading), _Values(head, topic, reading)
    dates.see(_cells(head))
    values.see(_cells(head))
    chunks = 0
    while (dates.is_open() or values.is_open()) and (chunk := list(islice(rows, HEAD_ROWS))):
        dates.see(_cells(chunk))
        values.see(_cells(chunk))
        pickle.dump(chunk, ahead)
        chunks += 1
    ahead.seek(0)
    held = chain.from_iterable(pickle.load(ahead) for _ in range(chunks))
    values.refuse_ratings(name)
    return chain(head, held, rows), replace(reading, date_order=dates.order())


def _cells(rows: list[Row]) -> list[Fields]:
    return [cells for _, _, cells in rows if not isinstance(cells, str)]


class _Dates:
    """Whether 01/02/2024 has the day first. It has if some date must, and no date cannot."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._has_any, self._proven = reading, False, set[str]()

    def see(self, rows: list[Fields]) -> None:
        for cells in () if self._reading.date_order else rows:
            for name in _TIME_CELLS & cells.keys():
                if orders := date_orders(cells[name]):
                    self._has_any = True
                    self._proven |= orders if len(orders) == 1 else set()

    def is_open(self) -> bool:
        return self._has_any and len(self._proven) < 2

    def order(self) -> str | None:
        if len(self._proven) > 1:
            self._reading.notes["dates"] = "some dates have the day first, and others the month"
        return next(iter(self._proven)) if len(self._proven) == 1 else self._reading.date_order


class _Values:
    """Whether the votes are ratings, in which 1 is the worst and not an upvote."""

    def __init__(self, head: list[Row], topic: str, reading: Reading) -> None:
        layouts = [layout for _, layout, _ in head if layout]
        names = layouts[0].names if layouts else {}
        self._applies = topic == "votes" and not (
            reading.rules.has_scale
            or reading.comments_as_upvotes
            or any(layout.has_comments for layout in layouts)
        )
        is_lemmy = (names.get("user_id"), names.get("value")) == ("personid", "score")
        self._is_scale = self._applies and names.get("value") not in _VOTES and not is_lemmy
        self._votes, self._has_downvotes = 0, False
        self._ratings, self._seen = 0, set[float]()

    def see(self, rows: list[Fields]) -> None:
        texts = Counter(str(cells.get("value")) for cells in rows if self._applies)
        for text, count in texts.items():
            if (number := read_number(text)) is None:
                continue
            if number in (-1, 0, 1):
                self._votes += count
                self._has_downvotes |= number < 0
            elif number > 0:
                self._ratings += count
            if len(self._seen) < 100:
                self._seen.add(number)

    def is_open(self) -> bool:
        """The file may be sorted by its ratings."""
        return self._is_scale and not (self._has_downvotes or self._are_ratings())

    def refuse_ratings(self, name: str) -> None:
        if not self._are_ratings():
            return
        low, high = min(self._seen), max(self._seen)
        top = next((top for top in (1, 5, 10, 100) if high <= top), high)
        good, bad = f"{0.8 * top:g}", f"{0.4 * top:g}"
        rules = f"--map {good}..=up --map ..{bad}=down --map {bad}..{good}=skip"
        raise SourceError(
            f"{name}: these are ratings or counts from {low:g} to {high:g}, not votes of 1 and -1; "
            f"say what they mean, as in {rules}"
        )

    def _are_ratings(self) -> bool:
        """A few odd numbers among votes are only bad rows."""
        are_most = self._ratings > self._votes and len(self._seen - {-1, 0, 1}) > 1
        if self._has_downvotes:
            return self._is_scale and are_most
        return are_most or (self._is_scale and 10 * self._ratings > self._votes)


def _time_column(rows: list[Fields], name: str, reading: Reading) -> str | None:
    """Where no column has a time's name, the one that holds times."""
    filled, timed = Counter[str](), Counter[str]()
    for cells in rows:
        for key, cell in cells.items():
            if key.startswith(SPARE) and cell not in BLANKS:
                filled[key] += 1
                timed[key] += _is_time(cell, reading)
    found = [key.removeprefix(SPARE) for key in filled if timed[key] >= 0.9 * filled[key]]
    if len(found) > 1:
        raise SourceError(
            f"{name}: timestamp could be {found[0]!r} or {found[1]!r}; "
            "choose with --column timestamp=NAME"
        )
    if not found:
        return None
    reading.notes["times"] = (
        f"the times are from {found[0]!r}; --column timestamp=NAME changes that"
    )
    return SPARE + found[0]


def _is_time(cell: Any, reading: Reading) -> bool:
    try:
        seconds = read_time(cell, reading.date_order, reading.time_zone, reading.serial_dates)
    except ValueError:
        return bool(date_orders(cell))
    return _YEAR_2000 < seconds < time.time() + DAY_SECONDS


def _timed_by(column: str, rows: Rows) -> Rows:
    for row in rows:
        if not isinstance(cells := row[2], str) and column in cells:
            cells["timestamp"] = cells[column]
        yield row


def _has_ids_with_points(posts: list[Fields]) -> bool:
    """pandas writes a whole column as floats. `1.0` beside `1` or `1.1` is an id as it stands."""
    ids = [cell for cells in posts if type(cell := cells.get("post_id")) is str]
    whole = {match[1] for cell in ids if (match := FLOAT_ID.fullmatch(cell))}
    return bool(whole) and any(cell in whole or _DECIMAL.fullmatch(cell) for cell in ids)


def _note_look_alikes(rows: list[Fields], reading: Reading) -> None:
    for name in ("community", "user_id", "author"):
        first: dict[str, str] = {}
        for text in [read_text(cell) for cells in rows if type(cell := cells.get(name)) is str]:
            if text in PLACEHOLDERS and text not in NULLS:
                reading.notes[f"{name} placeholder"] = (
                    f"{name}: {text!r} was read as a name; if it means none, leave the cell empty"
                )
            key = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
            if (other := first.setdefault(key, text)) != text:
                reading.notes[name] = (
                    f"{name}: {reprlib.repr(other)} and {reprlib.repr(text)} count as two; "
                    "spell them alike if they are one"
                )


def _note_unknown_columns(rows: list[Fields], name: str, topic: str, reading: Reading) -> None:
    """A misspelt preference would be lost, and a file of nothing else would clear them all."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    unknown = [key.removeprefix(SPARE)[:50] for key in keys if key.startswith(SPARE)][:20]
    if not unknown:
        return
    listed = ", ".join(map(repr, unknown))
    if topic == "preferences" and keys.keys().isdisjoint(_PREFERENCES):
        raise SourceError(
            f"{name}: no preference is among {listed}; say which one a column holds, as in "
            f"--column subscribed_communities=NAME. They are {', '.join(_PREFERENCES)}"
        )
    reading.notes["unknown"] = f"ignored {listed}; --column FIELD=NAME reads one as a field"
