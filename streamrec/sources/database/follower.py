"""The follower: it checks, copies what is stale, and then follows.

The order of a round is: read the changed rows, write their events to the memory's outbox, have the
events acknowledged, and only then confirm the position.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from streamrec.errors import InvalidArgument, StoreUnavailable, StreamrecError
from streamrec.events.kinds import DAY_SECONDS, Event
from streamrec.events.mapping import Mapping
from streamrec.settings import Settings
from streamrec.sources.database import setup
from streamrec.sources.database.connection import (
    Connection,
    Interrupted,
    connect,
    database_errors,
    one,
)
from streamrec.sources.database.memory import Erasure, Memory, open_memory
from streamrec.sources.database.outlet import Outlet
from streamrec.sources.database.reading import Reader
from streamrec.sources.database.stream import Stream
from streamrec.store.followers import Report, forget_report
from streamrec.streaming.inlet import open_inlet

_LOOK_SECONDS = 1
_SAVE_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 15
_END_OF_LOG = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
_IS_IN_THE_WAY = """
SELECT true FROM pg_locks
WHERE NOT granted AND locktype = 'relation' AND %s = ANY (pg_blocking_pids(pid))"""

logger = logging.getLogger(__name__)


class _Changed(Exception):
    """What a run rests on is no longer so, and the next begins at once."""


@dataclass
class Follower:
    """One site's database, and where its events go."""

    parameters: dict[str, Any]
    mapping: Mapping
    settings: Settings
    slot: str | None = None
    once: bool = False
    copies_again: bool = False
    erases_missing: bool = False

    sent: int = 0
    rejected: int = 0
    has_begun: bool = False

    def follow(self) -> None:
        """Go on for ever, or with `once` until caught up. Once it has begun, it outlasts faults."""
        pause, unpaused_at = 0.0, 0.0
        while True:
            try:
                return self._run()
            except _Changed as change:
                logger.info("%s", change)
            except StreamrecError as error:
                if self.once or not self.has_begun or isinstance(error, InvalidArgument):
                    raise
                is_new = time.monotonic() > unpaused_at + 4 * _LONGEST_PAUSE_SECONDS
                pause = 0.5 if is_new else min(2 * pause, _LONGEST_PAUSE_SECONDS)
                logger.warning("%s\nTrying again in %g s.", error, pause)
                time.sleep(pause)
                unpaused_at = time.monotonic()

    def remove(self) -> Iterator[str]:
        """Take away all that following has made, apart from the events. Yield what that was."""
        with database_errors(), connect(self.parameters) as connection:
            name, path = self._places(connection)
            yield from (f"the {kind} {name}" for kind in setup.remove(connection, name))
        if path.exists():
            for file in (path, path.with_name(f"{path.name}-journal")):
                file.unlink(missing_ok=True)
            yield str(path)
            if not self.settings.kafka or self.settings.redis_url:
                with open_inlet(self.settings) as inlet:
                    forget_report(inlet.store, name)

    def _run(self) -> None:
        with (
            database_errors(),
            connect(self.parameters) as control,
            connect(self.parameters) as reading,
            open_inlet(self.settings) as inlet,
        ):
            name, path = self._places(control)
            outlet = Outlet(self.settings, inlet)
            with open_memory(path) as memory:
                try:
                    with database_errors():
                        _Run(self, name, control, reading, outlet, memory).go()
                except StreamrecError as error:
                    if self.has_begun:
                        outlet.report(Report(name, "stopped", problem=str(error)))
                    raise

    def _places(self, connection: Connection) -> tuple[str, Path]:
        name = setup.slot_name(self.slot, self.settings.prefix, connection.info.dbname)
        return name, Path(self.settings.data_dir or ".").expanduser() / f"follow-{name}.sqlite"


class _Run:
    """From one check of the database to the next fault or change."""

    def __init__(
        self,
        follower: Follower,
        name: str,
        control: Connection,
        reading: Connection,
        outlet: Outlet,
        memory: Memory,
    ) -> None:
        self._follower, self._name, self._control = follower, name, control
        self._outlet, self._memory, self._progress = outlet, memory, memory.progress
        self._reader_process = reading.info.backend_pid
        setup.read_slot(control, name)  # another follower's publication must be left alone
        setup.guard(control, name)
        self._plan = setup.prepare(control, follower.mapping, name)
        self._shape = setup.fingerprint(control, self._plan, name)
        self._reader = Reader(reading, self._plan, memory, outlet.history_seconds)
        self._report, self._looked_at = Report(name, "copying"), 0.0
        self._tidying: Iterator[None] | None = None
        self._stream: Stream | None = None

    def go(self) -> None:
        follower, news = self._follower, self._reader.news
        confirmed = self._find_place()
        follower.has_begun, follower.copies_again = True, False
        try:
            self._save()
            if self._progress.stale:
                self._copy()
            with closing(connect(follower.parameters, replication="database")) as replication:
                self._stream = Stream(replication, self._name, confirmed)
                self._follow(self._stream)
        finally:
            follower.sent += news.sent
            follower.rejected += news.rejected

    def _find_place(self) -> int:
        """Decide what must be copied, and return the position from which to follow."""
        control, progress, sections = self._control, self._progress, list(self._follower.mapping)
        inputs = self._shape, self._follower.mapping, self._outlet.history_seconds
        source = blake2b(repr(inputs).encode(), digest_size=16).hexdigest()
        destination, slot = self._outlet.identity(), setup.read_slot(control, self._name)
        end, is_new = one(control, _END_OF_LOG), not progress.source
        if not is_new and (self._follower.copies_again or destination != progress.destination):
            logger.info("sending everything again")
            progress.stale, progress.resends = sections, True
        progress.destination = destination
        if is_new and slot and slot.is_published and not slot.is_lost:
            logger.warning("the slot is here, but not the follower's file, so it copies again")
            progress.stale, progress.blind_until = sections, end
            progress.position = slot.position
        elif not slot or slot.is_lost:
            if not is_new:
                logger.warning("the slot was lost or dropped, so the tables are compared again")
            return self._renew(source)
        elif source != progress.source or not slot.position <= progress.position <= end:
            logger.info("the tables, the mapping, the history window or the slot have changed")
            return self._renew(source)
        progress.source = source
        return slot.position

    def _renew(self, source: str) -> int:
        progress = self._progress
        progress.stale, progress.blind_until = list(self._follower.mapping), 0
        progress.source = "none yet"
        self._memory.commit()
        logger.info("making the slot %s, which waits for open transactions", self._name)
        progress.position, progress.source = setup.renew_slot(self._control, self._name), source
        return progress.position

    def _copy(self) -> None:
        progress, reader, began = self._progress, self._reader, time.monotonic()
        setup.await_earlier_commits(self._control)
        for query in self._plan.queries:
            if query.name in progress.stale:
                count, sent, started = 0, reader.news.sent, time.monotonic()
                erases = self._follower.erases_missing
                with closing(reader.copy(query, self._learn_erasures, erases_most=erases)) as pages:
                    for count in pages:  # noqa: B007
                        self._save()
                        self._report.lag_seconds = time.monotonic() - began
                        self._look()
                progress.stale.remove(query.name)
                self._save()
                figures = f"{count:,}", f"{reader.news.sent - sent:,}", time.monotonic() - started
                logger.info("copied [%s]: %s rows, %s events, %.2f s", query.name, *figures)
        progress.resends = False
        self._save()
        self._outlet.inlet.train_after(reader.news.sent)

    def _follow(self, stream: Stream) -> None:
        progress, report, saved_at, once = self._progress, self._report, 0.0, self._follower.once
        # A commit makes PostgreSQL flush its log, which a site may have told it not to wait for.
        end = one(self._control, f"{_END_OF_LOG}, pg_current_xact_id()")
        report.state, report.lag_seconds, self._looked_at = "following", 0.0, 0.0
        logger.info("following the slot %s", self._name)
        while True:
            is_blind = stream.position < progress.blind_until
            changes = stream.read()
            if changes.keys:
                self._reader.refresh(changes, is_blind=is_blind)
            progress.stale = [
                query.name
                for query in self._plan.queries
                if any(link.table.oid in changes.truncated for link in (query.own, *query.watches))
            ]
            is_done = once and stream.position >= end
            if changes.transactions or is_done or time.monotonic() > saved_at + _SAVE_SECONDS:
                progress.position, saved_at = (
                    max(progress.position, stream.position),
                    time.monotonic(),
                )
                self._save()
                stream.confirm(stream.position, asks=not changes.transactions)
            now = time.time() + stream.clock_lead
            report.lag_seconds = max(now - (changes.committed_at or now), 0)
            if progress.stale:
                stream.close()
                raise _Changed("a table was truncated")
            if is_done:
                break
            self._look()
            if self._tidying:
                with suppress(StoreUnavailable):
                    next(self._tidying, None)
        stream.close()
        self._stream, report.state, report.lag_seconds, self._looked_at = None, "done", 0.0, 0.0
        self._look()
        for _ in self._tidying or ():
            pass
        self._save()

    def _save(self) -> None:
        self._memory.commit(self._write)

    def _write(self, events: list[Event]) -> None:
        self._outlet.write(events, self._reader.news.rejected)
        if self._stream:
            self._stream.confirm()

    def _look(self) -> None:
        """Now and then: make way for a migration, notice one, report, and begin to tidy."""
        if time.monotonic() < self._looked_at + _LOOK_SECONDS:
            return
        control, progress, self._looked_at = self._control, self._progress, time.monotonic()
        if setup.fingerprint(control, self._plan, self._name) != self._shape:
            setup.guard(control, self._name)
            raise _Changed("the tables or the publication have changed")
        if progress.stale and one(control, _IS_IN_THE_WAY, self._reader_process):
            raise Interrupted("the copy has made way for a change to a table")
        if self._outlet.identity() != progress.destination:
            raise _Changed("the store or the topics are new")
        self._report.lag_bytes = max(one(control, _END_OF_LOG) - progress.position, 0)
        self._outlet.report(self._report)
        (tidied_at, known), erasures = progress.tidied, self._outlet.count_erasures()
        if not self._tidying and (
            erasures not in (None, known) or time.time() > tidied_at + DAY_SECONDS
        ):
            self._tidying = self._tidy(known if erasures is None else erasures)

    def _tidy(self, erasures: int) -> Iterator[None]:
        began = time.time()
        try:
            for users in self._memory.tidy(began - self._outlet.history_seconds):
                self._learn_erasures(users)
                yield
            self._progress.tidied = began, erasures
        finally:
            self._tidying = None

    def _learn_erasures(self, users: set[str]) -> None:
        """Obey those that reached the store by another way, such as HTTP."""
        known = self._memory.erasures(found := self._outlet.erasures(users))
        for user, at in found.items():
            if user not in known or known[user].at < at:
                self._memory.erase(user, Erasure(at, user in known and known[user].is_gone))
