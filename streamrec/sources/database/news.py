"""From rows as they are now to the events that the store lacks.

Each event is dated after the last one about its subject, so the later state always wins.
"""

import logging
from collections.abc import Collection, Iterable
from enum import Enum, auto
from hashlib import blake2b
from typing import Any

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.events.kinds import Event, Interaction, Post, Preferences, Vote
from streamrec.events.mapping import event_of, retraction
from streamrec.sources.database.memory import Erasure, Memory, Sent, Subject
from streamrec.sources.database.queries import Query, Values

Row = tuple[Any, ...]

_MOST_WARNINGS = 50
_SURELY_SHORT = 64  # characters of an id
_MOST_ITEMS: dict[str, Any] = {
    field.name: getattr(field.type, "max_length", None)
    for kind in (Post, Preferences)
    for field in msgspec.inspect.type_info(kind).fields  # type: ignore[attr-defined]
}

logger = logging.getLogger(__name__)


class Occasion(Enum):
    """Why rows were read."""

    FIRST_COPY = auto()
    """Nothing of the section is remembered."""
    COPY = auto()
    CHANGE = auto()
    BLIND_CHANGE = auto()
    """The store may hold an earlier state that is not remembered."""


class News:
    """Puts events in the memory's outbox, and records them as sent."""

    def __init__(self, memory: Memory) -> None:
        self.sent = self.rejected = 0
        self.revived = set[Values]()
        """Accounts that were gone and are back."""
        self._memory = memory

    def take(
        self,
        query: Query,
        rows: list[Row],
        asked: Collection[Values],
        occasion: Occasion,
        horizon: float,
    ) -> set[Values]:
        """Take back those of `asked` that have no row. Return the subjects that had news."""
        memory, name, size = self._memory, query.name, len(query.section.subject)
        found: dict[Subject, Row | None] = dict.fromkeys(subject_of(query, s) for s in asked)
        if size == 2:
            found.update({row[:2]: row for row in rows})
        else:
            found.update({subject_of(query, row): row for row in rows})
        known = {} if occasion is Occasion.FIRST_COPY else memory.recall(name, found)
        batch = _Batch(query, occasion, memory, horizon)
        if name == "account":
            self._accounts(batch, found, known)
        else:
            batch.erased = memory.erasures(user for user, _ in found)
            standing = batch.action if query.section.is_action else batch.state
            for subject, row in found.items():
                last = known.get(subject)
                try:
                    if row is None or not standing(subject, row, last):
                        batch.absence(subject, last)
                except InvalidEvent as error:
                    self._reject(name, error)
                    if last:
                        batch.absence(subject, last)
        memory.record(name, batch.records)
        if batch.events:
            memory.post(msgspec.json.encode(batch.events))
            self.sent += len(batch.events)
        return set() if batch.is_copy else {values_of(record[:2]) for record in batch.records}

    def _accounts(
        self, batch: _Batch, found: dict[Subject, Row | None], known: dict[Subject, Sent]
    ) -> None:
        memory, erased = self._memory, self._memory.erasures(user for user, _ in found)
        for (user, _), row in found.items():
            erasure = erased.get(user)
            if row and not any(row[2:]):
                if erasure and erasure.is_gone:
                    memory.erase(user, Erasure(erasure.at, is_gone=False))
                    self.revived.add((user,))
                elif not erasure and (batch.is_copy or (user, "") not in known):
                    batch.records.append((user, "", 1, 0, 0))
            elif batch.resends or not (erasure and erasure.is_gone):
                try:
                    batch.events.append(retraction("account", [user], batch.now, batch.now))
                    memory.erase(user, Erasure(batch.now, is_gone=True))
                except InvalidEvent as error:
                    self._reject("account", error)

    def _reject(self, name: str, error: InvalidEvent) -> None:
        self.rejected += 1
        if self.rejected <= _MOST_WARNINGS or self.rejected % 1_000 == 0:
            logger.warning("a row of [%s] is left out (%d so far): %s", name, self.rejected, error)


class _Batch:
    """The events and the records of some rows of one section."""

    def __init__(self, query: Query, occasion: Occasion, memory: Memory, horizon: float) -> None:
        self.events, self.erased = list[Event](), dict[str, Erasure]()
        self.records = list[tuple[str, str, Any, float, float]]()
        self.now = memory.next_version()
        self.is_copy = occasion in (Occasion.FIRST_COPY, Occasion.COPY)
        self.resends = self.is_copy and memory.progress.resends
        self._is_blind = occasion is Occasion.BLIND_CHANGE
        self._query, self._memory, self._horizon = query, memory, horizon
        self._name: Any = query.name

    def action(self, subject: Subject, row: Row, last: Sent | None) -> bool:
        """A vote or an interaction keeps its own time, unless that would lose to the last one."""
        user, post, born = row[:3]
        value: Any = row[3] if len(row) == 4 else 1
        time = born if born or self.is_copy else self.now
        if not (
            0 < len(user) < _SURELY_SHORT > len(post) > 0
            and 0 <= time <= self.now
            and value in (1, -1, 0)
        ):
            fields = {"user_id": user, "post_id": post, "value": value}
            event_of(self._name, fields, time, self.now)
            time = self.now
        if (erasure := self.erased.get(user)) and (erasure.is_gone or time <= erasure.at):
            return False
        if self._is_blind:
            time = self.now
        elif last and last[:2] == (value, born):
            time = last.version
            if not self.resends:
                return self._keep(subject, last)
        elif last and time <= last.version:
            time = self.now
        self.records.append((user, post, value, born, time))
        if self._name == "vote":
            self.events.append(Vote(user, post, value, time))
        else:
            self.events.append(Interaction(user, post, self._name, time))
        return True

    def state(self, subject: Subject, row: Row, last: Sent | None) -> bool:
        """Anything else is sent whole, and dated now."""
        erasure, query = self.erased.get(subject[0]), self._query
        if erasure and (erasure.is_gone or (self.is_copy and not last)):
            return False
        id_, born, *others = row
        fields = dict(zip(query.others, map(_in_order, others), strict=True))
        content = blake2b(msgspec.json.encode(fields), digest_size=8).digest()
        digest = int.from_bytes(content, signed=True)
        if last and last[:2] == (digest, born) and not self.resends:
            return self._keep(subject, last)
        fields[query.section.subject[0]] = id_
        if query.is_windowed:
            fields["created_at"] = born or None
        self._leave_out_erased(fields, born)
        for name, items in fields.items():
            if isinstance(items, list) and len(items) > (most := _MOST_ITEMS[name]):
                logger.warning("%s: only the first %d of %d are kept", name, most, len(items))
                del items[most:]
        event = event_of(self._name, fields, self.now, self.now)
        assert event
        self.events.append(event)
        self.records.append((*subject, digest, born, self.now))
        return True

    def absence(self, subject: Subject, last: Sent | None) -> None:
        """Take back a row, unless it was never sent or has only grown too old."""
        if last and 0 < last.born <= self._horizon:
            return
        may_stand = last and (last.digest is not None or self.resends)
        if may_stand or (self._is_blind and subject[0] not in self.erased):
            self.events.append(retraction(self._name, values_of(subject), self.now, self.now))
            self.records.append((*subject, None, self.now, self.now))

    def _keep(self, subject: Subject, last: Sent) -> bool:
        if self.is_copy:
            self.records.append((*subject, *last))
        return True

    def _leave_out_erased(self, fields: dict[str, Any], born: float) -> None:
        """A later event would bring their id back."""
        if author := fields.get("author"):
            erasure = self._memory.erasures([author]).get(author)
            if erasure and (erasure.is_gone or born <= erasure.at):
                del fields["author"]
        if muted := fields.get("muted_authors"):
            gone = {user for user, each in self._memory.erasures(muted).items() if each.is_gone}
            fields["muted_authors"] = [user for user in muted if user not in gone]


def subject_of(query: Query, values: Row) -> Subject:
    """A subject as the memory has it, from a row or from its values."""
    if query.section.is_action:
        return values[0], values[1]
    return (values[0], "") if query.section.subject == ("user_id",) else ("", values[0])


def values_of(subject: Iterable[Any]) -> Values:
    """The reverse."""
    return tuple(filter(None, subject))


def _in_order(value: Any) -> Any:
    return sorted({*value} - {None, ""}) if isinstance(value, list) else value
