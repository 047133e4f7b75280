"""One run of the follower: it checks, copies what is stale, and then follows.

The order of a round is: read the changed rows, write their events to the memory's outbox, have the
events acknowledged, and only then confirm the position.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from streamrec.errors import LogError, StoreUnavailable
from streamrec.events.kinds import DAY_SECONDS, Event
from streamrec.events.mapping import Mapping
from streamrec.sources.database import setup
from streamrec.sources.database.connection import (
    Changed,
    Connection,
    Interrupted,
    connect,
    one,
)
from streamrec.sources.database.memory import Erasure, Memory
from streamrec.sources.database.outlet import Outlet
from streamrec.sources.database.reading import Reader
from streamrec.sources.database.stream import Stream
from streamrec.store.notices.followers import Report

_LOOK_SECONDS = 1
_SAVE_SECONDS = 5
_COMPARE_SECONDS = 15
_RENEWING = "none yet"
_END_OF_LOG = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
_IS_IN_THE_WAY = """
SELECT true FROM pg_locks
WHERE NOT granted AND locktype = 'relation' AND %s = ANY (pg_blocking_pids(pid))"""

logger = logging.getLogger(__name__)


@dataclass
class Job:
    """What is asked of the follower, and what its runs have done so far."""

    parameters: dict[str, Any]
    mapping: Mapping
    slot: str | None = None
    once: bool = False
    copies_again: bool = False
    erases_missing: bool = False

    has_begun: bool = False
    sent: int = 0
    rejected: int = 0


class Run:
    """From one check of the database to the next fault or change."""

    def __init__(
        self,
        job: Job,
        name: str,
        control: Connection,
        reading: Connection,
        outlet: Outlet,
        memory: Memory,
    ) -> None:
        self._job, self._name, self._control = job, name, control
        self._outlet, self._memory, self._progress = outlet, memory, memory.progress
        self._reader_process = reading.info.backend_pid
        setup.read_slot(control, name)  # another follower's publication must be left alone
        setup.guard(control, name)
        self._plan = setup.prepare(control, job.mapping, name)
        self._shape = setup.fingerprint(control, self._plan, name)
        self._destination, self._history_seconds = outlet.describe()
        self._compared_at = time.monotonic()
        self._reader = Reader(reading, self._plan, memory, self._history_seconds)
        self._report, self._looked_at = Report(name, "copying"), 0.0
        self._tidying: Iterator[None] | None = None
        self._stream: Stream | None = None

    def go(self) -> None:
        """It returns only if the job is to be done once."""
        job, news = self._job, self._reader.news
        confirmed = self._find_place()
        job.has_begun, job.copies_again = True, False
        try:
            self._save()
            if self._progress.stale:
                self._copy()
            with closing(connect(job.parameters, replication="database")) as replication:
                self._stream = Stream(replication, self._name, confirmed)
                self._follow(self._stream)
            self._finish()
        finally:
            job.sent += news.sent
            job.rejected += news.rejected

    def _find_place(self) -> int:
        """Decide what must be copied, and return the position from which to follow."""
        control, progress, sections = self._control, self._progress, list(self._job.mapping)
        inputs = self._shape, self._job.mapping, self._history_seconds
        source = blake2b(repr(inputs).encode(), digest_size=16).hexdigest()
        destination, slot = self._destination, setup.read_slot(control, self._name)
        end, is_new = one(control, _END_OF_LOG), not progress.source
        is_overtaken = (  # a follower with another file has sent what this one does not know
            slot and slot.position > progress.position and progress.source not in ("", _RENEWING)
        )
        is_asked = self._job.copies_again or destination != progress.destination
        if is_overtaken or (is_asked and not is_new):
            logger.info("sending everything again")
            progress.stale, progress.resends = sections, True
        progress.destination = destination
        if (is_new or is_overtaken) and slot and slot.is_published and not slot.is_lost:
            logger.warning(
                "the slot is here, but not the follower's latest file, so it copies again; "
                "give every run the same --data-dir"
            )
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
        progress.stale, progress.blind_until = list(self._job.mapping), 0
        progress.source = _RENEWING
        self._memory.commit()
        logger.info("making the slot %s, which waits for open transactions", self._name)
        progress.position, progress.source = setup.renew_slot(self._control, self._name), source
        return progress.position

    def _copy(self) -> None:
        progress, reader, began = self._progress, self._reader, time.monotonic()
        self._look()
        setup.await_earlier_commits(self._control)
        for query in self._plan.queries:
            if query.name in progress.stale:
                count, sent, started = 0, reader.news.sent, time.monotonic()
                erases = self._job.erases_missing
                with closing(reader.copy(query, self._learn_erasures, erases_most=erases)) as pages:
                    for count in pages:  # noqa: B007
                        self._save()
                        self._report.lag_seconds = round(time.monotonic() - began, 3)
                        self._look()
                progress.stale.remove(query.name)
                self._save()
                figures = f"{count:,}", f"{reader.news.sent - sent:,}", time.monotonic() - started
                logger.info("copied [%s]: %s rows, %s events, %.2f s", query.name, *figures)
        progress.resends = False
        self._save()
        self._outlet.inlet.train_after(reader.news.sent)

    def _follow(self, stream: Stream) -> None:
        progress, report, saved_at = self._progress, self._report, 0.0
        # A commit makes PostgreSQL flush its log, which a site may have told it not to wait for.
        end = one(self._control, f"{_END_OF_LOG}, pg_current_xact_id()")
        until = end if self._job.once else math.inf
        clock_lead = one(self._control, "SELECT date_part('epoch', now())") - time.time()
        report.state, report.lag_seconds, self._looked_at = "following", 0.0, 0.0
        logger.info("following the slot %s", self._name)
        while stream.position < until and not progress.stale:
            is_blind = stream.position < progress.blind_until
            changes = stream.read(until)
            if changes.keys:
                self._reader.refresh(changes, is_blind=is_blind)
            progress.stale = self._plan.resting_on(changes.truncated)
            is_due = stream.position >= until or time.monotonic() > saved_at + _SAVE_SECONDS
            if changes.transactions or is_due:
                progress.position = max(progress.position, stream.position)
                self._save()
                stream.confirm(stream.position, asks=not changes.transactions)
                saved_at = time.monotonic()
            now = time.time() + clock_lead
            report.lag_seconds = round(max(now - (changes.committed_at or now), 0), 3)
            self._look()
            if self._tidying:
                with suppress(StoreUnavailable):
                    next(self._tidying, None)
        stream.close()
        self._stream = None
        if progress.stale:
            raise Changed("a table was truncated")

    def _finish(self) -> None:
        self._report.state, self._report.lag_seconds = "done", 0.0
        for _ in range(2):  # a pass that is under way may have begun before the last erasure
            self._looked_at = 0.0
            self._look()
            for _ in self._tidying or ():
                pass
        self._save()

    def _save(self) -> None:
        self._memory.commit(self._write)

    def _write(self, events: list[Event]) -> None:
        self._outlet.inlet.write(events)
        if self._stream:
            self._stream.confirm()

    def _look(self) -> None:
        """Now and then: make way for a migration, notice one, report, and begin to tidy."""
        if time.monotonic() < self._looked_at + _LOOK_SECONDS:
            return
        control, progress, self._looked_at = self._control, self._progress, time.monotonic()
        if setup.fingerprint(control, self._plan, self._name) != self._shape:
            setup.guard(control, self._name)
            raise Changed("the tables or the publication have changed")
        if progress.stale and one(control, _IS_IN_THE_WAY, self._reader_process):
            raise Interrupted("the copy has made way for a change to a table")
        if self._looked_at > self._compared_at + _COMPARE_SECONDS:
            self._compared_at = self._looked_at
            with suppress(LogError, StoreUnavailable):  # one broker or shard may be away
                if self._outlet.describe() != (self._destination, self._history_seconds):
                    raise Changed("the store, the topics or the history window have changed")
        self._report.rejected = self._job.rejected + self._reader.news.rejected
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
            for users in self._memory.tidy(began - self._history_seconds):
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
