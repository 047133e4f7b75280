"""Moving an old file's times to the present, by one offset."""

import math
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from msgspec import structs

from streamrec.events.kinds import NO_TIME, Event
from streamrec.events.validation import MAX_SKEW_SECONDS
from streamrec.sources.files.declared import TIME_FIELDS
from streamrec.sources.files.reader import EventFile
from streamrec.store import Store
from streamrec.store.notices import notes

_NOTE = "import-shift-seconds"
HEADROOM_SECONDS = 3_600
"""Left free after a file that is imported alone, as another file may end later."""


def latest_time(event: Event) -> float:
    """The last moment that the event names."""
    latest = NO_TIME
    for name in TIME_FIELDS[type(event)]:
        latest = max(latest, getattr(event, name) or NO_TIME)
    return latest


def shift(event: Event, offset_seconds: float) -> Event:
    """The event at another time. One with no time keeps none."""
    moved = {
        name: seconds + offset_seconds
        for name in TIME_FIELDS[type(event)]
        if (seconds := getattr(event, name))
    }
    return structs.replace(event, **moved)


def stored_offset(store: Store) -> int | None:
    """That of an earlier import, in seconds."""
    stored = notes.recall(store, _NOTE)
    return None if stored is None else int(stored)


def settle_offset(store: Store, sources: list[EventFile], scratch: Path) -> int:
    """It is stored before the first event, so a rerun agrees with an interrupted run."""
    if (stored := stored_offset(store)) is not None:
        return stored
    for source in sources:
        _make_rereadable(source, scratch)
    found = _find_offset(sources, time.time())
    return 0 if found is None else int(notes.remember(store, _NOTE, str(found)))


def _make_rereadable(source: EventFile, folder: Path) -> None:
    """Copy a pipe to disk, since finding the offset takes a pass of its own."""
    if source.file.size_bytes() is None:
        with source.file.open() as pipe, NamedTemporaryFile(dir=folder, delete=False) as copy:
            shutil.copyfileobj(pipe, copy)
        source.file = source.file._replace(path=copy.name)


def _find_offset(sources: list[EventFile], now: float) -> int | None:
    """The seconds that bring the files' newest event to now. None if no event has a time."""
    quiet = (replace(source, report=lambda _: None) for source in sources)
    latest = max((latest_time(event) for source in quiet for event in source), default=NO_TIME)
    if latest == NO_TIME:
        return None
    is_alone = len({source.topic for source in sources}) == 1
    return max(0, math.floor(now - latest) - HEADROOM_SECONDS * is_alone)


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
