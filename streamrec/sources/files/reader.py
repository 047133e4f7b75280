"""Valid events from a file, in constant memory."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec

from streamrec.errors import InvalidEvent, SourceError
from streamrec.events.kinds import KINDS_BY_TYPE, NO_TIME, Event, Preferences, Vote
from streamrec.events.validation import parse_row
from streamrec.sources.files.cells import NULLS, Fields, Reading
from streamrec.sources.files.columns import Layout
from streamrec.sources.files.declared import PREFERENCE_LISTS, event_fields, preference_fields
from streamrec.sources.files.fields import interaction_fields, post_fields, vote_fields
from streamrec.sources.files.formats.choice import read_rows
from streamrec.sources.files.joining import join_preferences
from streamrec.sources.files.lines import File, open_bytes
from streamrec.sources.files.meanings import MEANINGS, UnknownMeaning
from streamrec.sources.files.survey import survey

_CONTENTS = {
    "posts": (post_fields, {"post", "post_deleted"}),
    "votes": (vote_fields, {"vote"}),
    "interactions": (interaction_fields, {"interaction"}),
    "preferences": (preference_fields, {"preferences"}),
    "events": (event_fields, set(KINDS_BY_TYPE)),
}
"""How each file's rows become fields, and the `type`s that they may state."""

_MOST_UNKNOWN = 20
_NAMING = ("user_id", "post_id", "title")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass
class EventFile:
    """Iterate over it for the events. The counts and `line` follow along."""

    file: File
    topic: str
    """One of `columns.CONTENTS`."""
    reading: Reading
    report: Callable[[str], None]
    """Is given `file:line: cause` for each bad row."""
    settled: dict[str, Any] = field(default_factory=dict)
    """Options that the posts' own rows have settled. The files of one run share it."""

    line: int = 0
    rejected: int = 0
    skipped: int = 0
    untimed: int = 0
    notes: dict[str, str] = field(default_factory=dict)
    """What the user should hear once the file has been read."""

    _layout: Layout | None = None
    """Of the last good row."""

    def __iter__(self) -> Iterator[Event]:
        return self._joined() if self.topic == "preferences" else self._events()

    def reject(self, reason: str) -> None:
        """Count and report the row that was read last."""
        self.rejected += 1
        self.report(f"{self.file.name}:{self.line}: {reason}")

    def _events(self) -> Iterator[Event]:
        topic, now, self.notes, unknown = self.topic, time.time(), {}, Counter[str]()
        reading = replace(self.reading, notes=self.notes, **self.settled)
        to_fields, types = _CONTENTS[topic]
        other_types = tuple(KINDS_BY_TYPE.keys() - types)
        with open_bytes(self.file) as stream, SpooledTemporaryFile(1 << 20) as ahead:
            rows = read_rows(stream, self.file.name, topic, self.reading)
            rows, reading = survey(rows, self.file.name, topic, reading, ahead)
            self.settled["ids"] = reading.ids
            if topic == "events":  # they are as a producer would send them
                reading = replace(reading, ids=self.reading.ids or "exact")
            for self.line, layout, cells in rows:
                if layout is None or isinstance(cells, str):
                    self.reject(str(cells))
                    continue
                if layout.has_comments and not (reading.comments_as_upvotes and topic == "votes"):
                    raise SourceError(
                        f"{self.file.name}:{self.line}: these are comments, not {topic}; pass them "
                        "as --votes with --comments-as-upvotes to count each as an upvote"
                    )
                try:
                    tag = cells.get("type")
                    if tag and tag in other_types and not reading.rules.of_kind(tag):
                        raise InvalidEvent(
                            f"type: {tag!r} is not for a file of {topic}; --events takes any mix"
                        )
                    if (fields := to_fields(cells, layout, reading)) is None:
                        self.skipped += 1
                        continue
                    event = _validated(fields, now)
                except InvalidEvent as error:
                    self._fail(error, cells, unknown)
                    continue
                if fields.get("timestamp") == NO_TIME:
                    self.untimed += 1
                self._layout = layout
                yield event

    def _fail(self, error: InvalidEvent, cells: Fields, unknown: Counter[str]) -> None:
        if margin := _margin(cells, is_first=not (self._layout or self.rejected)):
            self.notes[margin] = f"line {self.line} is a row of {margin}, and was left out"
            return
        self.reject(str(error))
        if isinstance(error, UnknownMeaning) and (
            error.shown in unknown or len(unknown) < _MOST_UNKNOWN
        ):
            unknown[error.shown] += 1
        if len(unknown) > 1:
            found = ", ".join(f"{shown} ({count:,})" for shown, count in unknown.items())
            self.notes["meanings"] = (
                f"no meaning is known for {found}; give each one with --map VALUE=MEANING, "
                f"out of {', '.join(MEANINGS)}"
            )

    def _joined(self) -> Iterator[Event]:
        rows = (
            (self.line, event, _has_single_items(self._layout))
            for event in self._events()
            if isinstance(event, Preferences) and self._layout
        )
        untimed = 0
        for line, fields in join_preferences(rows, self.file.name):
            self.line = line
            try:
                yield parse_row(fields, time.time())
                untimed += fields["timestamp"] == NO_TIME
            except InvalidEvent as error:
                self.reject(f"with the user's other rows, {error}")
        self.untimed = untimed


def _validated(fields: Fields, now: float) -> Event:
    """A vote's fields are tidy by now, and most need only the check of their declared limits."""
    if len(fields) == 5 and "value" in fields and fields.get("timestamp", math.inf) <= now:
        try:
            return msgspec.convert(fields, Vote)
        except msgspec.ValidationError:
            pass
    return parse_row(fields, now)


def _margin(cells: Fields, *, is_first: bool) -> str | None:
    """What a bad row holds if it is a spreadsheet's own, above or below the data."""
    named = [str(cells[name]) for name in _NAMING if cells.get(name) not in NULLS]
    if len(named) == 1 and _TOTAL.fullmatch(named[0]):
        return "totals"
    text = "".join(cell if type(cell) is str else "0" for cell in cells.values())
    is_wordy = text and not named and not any(map(str.isdigit, text)) and not cells.get("type")
    return "units" if is_first and is_wordy else None


def _has_single_items(layout: Layout) -> bool:
    """Whether every list comes from a column with a name in the singular, such as `community`."""
    names = [layout.names[name] for name in PREFERENCE_LISTS if name in layout.names]
    return bool(names) and not any(name.endswith("s") for name in names)
