"""Change records as events, by a mapping whose sections read one table each. SQLite runs them."""

import re
import sqlite3
import threading
import weakref
from typing import Any

from streamrec.errors import InvalidArgument, InvalidEvent
from streamrec.events.change_records import (
    UNAVAILABLE,
    Change,
    in_seconds,
    read_change,
    refuse_unavailable,
    whole_rows,
)
from streamrec.events.kinds import KINDS_BY_TOPIC, KINDS_BY_TYPE, NO_TIME, Event
from streamrec.events.mapping import (
    KINDS,
    TIMES,
    Section,
    event_of,
    read_mapping,
    retraction,
    types_of,
)
from streamrec.events.validation import RowReader, checked_time

Row = dict[str, Any]

_QUOTED_NAME = re.compile(r"""('[^']*')|"([^"]*)\"""")
_CASCADE_SECONDS = 60  # an erasure must outlast the undoing of the rows that go with the account


class _Expression:
    """SQL on one row. A bare column is passed on as it is, so it may be a list."""

    def __init__(self, database: sqlite3.Connection, table: str, sql: str) -> None:
        # SQLite would take an unknown "name" for a string.
        sql = _QUOTED_NAME.sub(lambda match: match[1] or f"`{match[2]}`", sql).strip()
        self.columns, self._database = list[str](), database
        while True:
            row = ", ".join(["0", *(f"? AS `{column}`" for column in self.columns)])
            self._query = f"SELECT ({sql}\n) FROM (SELECT {row}) AS `{table}`"
            try:
                database.execute(self._query, [None] * len(self.columns))
                break
            except sqlite3.OperationalError as error:
                column = str(error).removeprefix("no such column: ").removeprefix(f"{table}.")
                if column == str(error) or column in self.columns:
                    raise
                self.columns.append(column)
        self._is_bare = self.columns == [sql.replace("`", "").removeprefix(f"{table}.")]

    def of(self, row: Row) -> Any:
        values = [row[column] for column in self.columns]
        if self._is_bare:
            return values[0]
        try:
            return self._database.execute(self._query, values).fetchone()[0]
        except (sqlite3.Error, OverflowError, ValueError) as error:
            raise InvalidEvent(
                f"{', '.join(self.columns)}: the mapping fails on it: {error}"
            ) from None


class _Rule:
    """One alternative of a section."""

    def __init__(self, database: sqlite3.Connection, section: Section) -> None:
        self.section, self.table = section, section.table.rpartition(".")[2].strip('"')
        self._where = _Expression(database, self.table, section.where)
        self._fields = {f: _Expression(database, self.table, s) for f, s in section.fields.items()}
        self._flags = {field for field, type_ in types_of(section.name).items() if type_ is bool}
        self.columns = {c for each in (self._where, *self._fields.values()) for c in each.columns}
        self.key = {c for field in section.subject for c in self._fields[field].columns}

    def fits(self, change: Change) -> bool:
        """Whether a record is of its table, and has the columns that it needs."""
        needed = self.key if change.operation == "d" else self.columns
        return change.table == self.table and change.row.keys() >= needed

    def events(self, change: Change, now: float) -> list[Event]:
        """With no old row to tell, a row that does not count takes back one that may have."""
        name, row = self.section.name, change.row
        before = change.before if change.before and self._is_whole(change.before) else None
        if before:
            row = {c: before.get(c) if value == UNAVAILABLE else value for c, value in row.items()}
        old, new = (
            before and self._read(before),
            None if change.operation == "d" else self._read(row),
        )
        if (before and new == old) or (not new and change.operation in ("c", "r")):
            return []
        gone = [] if new else [self._subject(row)]
        if old and before and self._subject(before) != self._subject(row):
            gone = [self._subject(before)]
        version = change.at or now
        if self.section.is_action:
            own = checked_time("timestamp", self._own_time(row), now)
            version = change.action_time(own) or (NO_TIME if change.operation == "r" else now)
        elif name == "account" and change.operation == "d":
            version += _CASCADE_SECONDS
        events = [retraction(name, subject, version, now) for subject in gone]
        if new and not new.get("deleted"):
            refuse_unavailable(new, self.table)
        if new and (event := event_of(name, new, version, now)):
            events.append(event)
        return events

    def _is_whole(self, row: Row) -> bool:
        """An old row that is only a key has null or zero for the rest."""
        return row.keys() >= self.columns and all(row[column] for column in self.key)

    def _own_time(self, row: Row) -> Any:
        time = self._fields.get("timestamp")
        return in_seconds(time.of(row)) if time and row.keys() >= {*time.columns} else None

    def _read(self, row: Row) -> Row | None:
        if not self._where.of(row):
            return None
        fields = {field: expression.of(row) for field, expression in self._fields.items()}
        for field, value in fields.items():
            if field in self._flags and type(value) is int:
                fields[field] = bool(value)
            elif field == "value" and type(value) is bool:
                fields[field] = 1 if value else -1
            elif field in TIMES:
                fields[field] = in_seconds(value)
        return fields

    def _subject(self, row: Row) -> list[Any]:
        if missing := sorted(column for column in self.key if row[column] in (None, "", 0)):
            raise InvalidEvent(f"{missing[0]}: the row lacks it; {whole_rows(self.table)}")
        return [self._fields[field].of(row) for field in self.section.subject]


def row_reader(source: str) -> RowReader:
    """By a mapping, a function from a record to its events. None leaves it to be read as is."""
    database, lock = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
    sections = []
    weakref.finalize(lock, database.close)  # the lock lasts as long as the function
    for name, alternatives in read_mapping(source, for_debezium=True).items():
        try:
            sections.append([_Rule(database, section) for section in alternatives])
        except sqlite3.Error as error:
            raise InvalidArgument(
                f"mapping: a change record has one row, so [{name}] must read one table, in SQL "
                f"that SQLite knows: {error}"
            ) from None

    def fitting(change: Change) -> list[_Rule]:
        first = (next((rule for rule in each if rule.fits(change)), None) for each in sections)
        return [rule for rule in first if rule]

    def guess_table(change: Change, topic: str) -> str | None:
        """An erasure is too grave to rest on a guess."""
        rules = [rule for each in sections for rule in each if rule.section.name != "account"]
        on_topic = [rule for rule in rules if KINDS[rule.section.name] in KINDS_BY_TOPIC[topic]]
        tables = sorted({rule.table for rule in on_topic if change.row.keys() >= rule.columns})
        if len(tables) > 1:
            raise InvalidEvent(
                f"__table: this could be a row of {' or '.join(tables)}; set "
                "add.fields=table,op,source.ts_us,ts_us on Debezium's transform"
            )
        return next(iter(tables), None)

    def read(fields: Row, topic: str, now: float) -> list[Event] | None:
        change = read_change(fields)
        if not change.table and str(fields.get("type")) not in KINDS_BY_TYPE:
            change = change._replace(table=guess_table(change, topic))
        rules = fitting(change)
        if rules:
            with lock:
                return [event for rule in rules for event in rule.events(change, now)]
        lacking = [
            sorted(rule.columns - change.row.keys())
            for each in sections
            for rule in each
            if rule.table == change.table
        ]
        if lacking:
            fewest: list[str] = min(lacking, key=len)
            raise InvalidEvent(
                f"{', '.join(fewest)}: the mapping reads it, and this record of "
                f"{change.table} lacks it; check the connector's column.include.list"
            )
        return None

    return read
