"""Moving an old file's times to the present, by one offset."""

import math
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from streamrec.events.kinds import NO_TIME, Action, Event, Post
from streamrec.events.validation import MAX_SKEW_SECONDS
from streamrec.sources.files.reader import EventFile

HEADROOM_SECONDS = 3_600
"""Left free after a file that is imported alone, as another file may end later."""


def latest_time(event: Event) -> float:
    """The last moment that the event names."""
    if isinstance(event, Post):
        return max(event.created_at, event.updated_at or NO_TIME)
    return event.timestamp


def shift(event: Event, offset_seconds: float) -> Event:
    """The event at another time. An action with no time keeps none."""
    if isinstance(event, Post):
        updated_at = event.updated_at and event.updated_at + offset_seconds
        created_at = event.created_at + offset_seconds
        return structs.replace(event, created_at=created_at, updated_at=updated_at)
    if isinstance(event, Action) and event.timestamp == NO_TIME:
        return event
    return structs.replace(event, timestamp=event.timestamp + offset_seconds)


def make_rereadable(source: EventFile, folder: Path) -> None:
    """Copy a pipe to disk, since finding the offset takes a pass of its own."""
    if source.file.size_bytes() is None:
        path = folder / source.topic
        with source.file.open() as pipe, path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        source.file = source.file._replace(path=str(path))


def find_offset(sources: list[EventFile], now: float) -> int | None:
    """The seconds that bring the files' newest event to now. None if no event has a time."""
    quiet = (replace(source, report=lambda _: None) for source in sources)
    latest = max((latest_time(event) for source in quiet for event in source), default=NO_TIME)
    if latest == NO_TIME:
        return None
    return max(0, math.floor(now - latest) - HEADROOM_SECONDS * (len(sources) == 1))


def shifted(source: EventFile, offset_seconds: float, now: float) -> Iterator[Event]:
    """The file's events, moved. One that an earlier import's offset moves past now is rejected."""
    for event in source:
        ahead = latest_time(event) + offset_seconds - now
        if ahead > MAX_SKEW_SECONDS:
            source.reject(
                f"the stored shift puts this {ahead / 3_600:,.1f} hours in the future; import it "
                "then, or import all files in one run under a new --prefix or --data-dir"
            )
        else:
            yield shift(event, offset_seconds)
