"""The follower's dealings with Kafka and the store."""

import time
from contextlib import suppress

from streamrec.errors import StoreUnavailable
from streamrec.settings import Settings
from streamrec.store.notices.followers import Report, write_report
from streamrec.store.shards.shard import Shard
from streamrec.store.users.people import read_erasures
from streamrec.streaming.inlet import Inlet


class Outlet:
    """With Kafka the store is optional: while there is none, nothing is told to it or asked."""

    def __init__(self, settings: Settings, inlet: Inlet) -> None:
        self.inlet, self._settings = inlet, settings
        self._store = inlet.store if settings.redis_url or not settings.kafka else None
        inlet.write([])  # it fails now if it never could

    def describe(self) -> tuple[str, float]:
        """What differs once the events sent are no longer there, and the seconds of history."""
        if self._store:
            self._store.prepare()
        windows = self._store.windows if self._store else self._settings.windows()
        if self._settings.kafka:
            return self.inlet.producer.log_identity(), windows.history_seconds
        standings = self.inlet.store.shards.every(Shard.look).values()
        return " ".join(each.meta.get("id", "") for each in standings), windows.history_seconds

    def report(self, report: Report) -> None:
        """Tell `status`, if it can be told."""
        report.at = time.time()
        if self._store:
            with suppress(StoreUnavailable):
                write_report(self._store, report)

    def count_erasures(self) -> int | None:
        """A number that changes when someone is erased, by whatever way. None if it is unknown."""
        if self._store:
            with suppress(StoreUnavailable):
                standings = self._store.shards.every(Shard.look).values()
                return sum(standing.count("erasures") for standing in standings)
        return None

    def erasures(self, users: set[str]) -> dict[str, float]:
        """When those of these users were erased who ever were."""
        return read_erasures(self._store, users) if self._store else {}
