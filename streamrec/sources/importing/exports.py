"""Dating rows by their export, since a table does not say when a row was removed or restored."""

import json

from msgspec import structs

from streamrec.events.kinds import Event, Post, PostDeleted, Preferences
from streamrec.sources.importing.shift import latest_time
from streamrec.store import Store
from streamrec.store.notices import notes

_VERSIONS_NOTE = "import-export-versions"


def as_of(event: Event, version: float) -> Event:
    """A post, its deletion or preferences, raised to at least this version."""
    if isinstance(event, Post) and latest_time(event) < version:
        return structs.replace(event, updated_at=version)
    if isinstance(event, PostDeleted | Preferences) and event.timestamp < version:
        return structs.replace(event, timestamp=version)
    return event


def shifted_version(store: Store, exported_at: float, offset_seconds: float, now: float) -> float:
    """An export's version on a store whose times are shifted.

    An export is later than its newest row, so the offset may put it in the future, where no event
    may be. It then gets the present, or less if a later export has come first. The store remembers
    each one's version, which keeps them in order and makes a rerun the same.
    """
    versions: dict[float, float] = dict(json.loads(notes.recall(store, _VERSIONS_NOTE) or "[]"))
    if exported_at not in versions:
        version = min(exported_at + offset_seconds, now)
        later = [known for time, known in versions.items() if time > exported_at]
        if later and version >= min(later):
            earlier = [known for time, known in versions.items() if time < exported_at]
            version = (max([min(later) - 1, *earlier]) + min(later)) / 2
        versions[exported_at] = version
        notes.note(store, _VERSIONS_NOTE, json.dumps(list(versions.items())))
    return versions[exported_at]
