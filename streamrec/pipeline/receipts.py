"""What became of a batch of valid events."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from streamrec.errors import StoreUnavailable
from streamrec.events.kinds import Event, is_too_old
from streamrec.store import Store
from streamrec.store.users.people import count_erased


class Counts(NamedTuple):
    """Those that are too old for the history window, or that an erasure refuses, change nothing."""

    accepted: int
    too_old: int
    erased: int


def count_outcomes(store: Store, events: Sequence[Event]) -> Counts:
    """Behind Kafka, events are safe while Redis is away, and then none is known to be refused."""
    horizon, erased = store.clock.unshared() - store.windows.history_seconds, 0
    current = [event for event in events if not is_too_old(event, horizon)]
    with suppress(StoreUnavailable):
        erased = count_erased(store, current)
    return Counts(len(current) - erased, len(events) - len(current), erased)
