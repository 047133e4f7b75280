"""A mapping's sections as queries on one database."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, get_origin

import psycopg

from streamrec.errors import SourceError
from streamrec.events.mapping import TIMES, Mapping, Section, types_of
from streamrec.sources.database.catalog import Table, describe, literal, read_table
from streamrec.sources.database.connection import Connection

Values = tuple[str, ...]
"""Some columns of a row, as text."""

_NUMBERS = ("smallint", "integer", "bigint", "numeric", "real", "double precision")
_SPELT_ALIKE = ("smallint", "integer", "bigint", "uuid", "text", "character varying")


class Link(NamedTuple):
    """How a table's changed rows lead to a section's subjects.

    The log gives only a row's key. Unless that holds the `values`, the follower remembers them for
    when the row is gone, with a digest that tells which changes matter.
    """

    name: str
    table: Table
    values: list[str]
    """The subject, in the section's own table. In another, the columns that join it."""
    types: list[str]
    places: list[int] | None
    """Of the values in the key."""
    digested: list[str]
    join: str | None = None

    def selection(self) -> str:
        """A row's key, values and digest."""
        digest = f"hashtextextended(ROW({', '.join(self.digested)})::text, 0)"
        return f"{_key(self.table)}, {self.texts()}, {digest}"

    def texts(self) -> str:
        """A row's values."""
        return f"ARRAY[{', '.join(f'{value}::text' for value in self.values)}]"

    def has_key(self, keys: Collection[Values]) -> str:
        """A condition on its table."""
        table = self.table
        columns = [f"{table.alias}.{column}" for column in table.key]
        return _is_among(columns, [table.types[column] for column in table.key], keys)


class Query:
    """One section's rows: the subject, the row's own time or 0, and the other fields."""

    def __init__(self, connection: Connection, section: Section) -> None:
        self.section, self.name, self.table = (
            section,
            section.name,
            _table(connection, section.table),
        )
        self._fields = {field: f"({sql}\n)" for field, sql in section.fields.items()}
        self._where = f"({section.where}\n)"
        described = describe(connection, [*self._fields.values()], self._from(self._where))
        self.columns = described.columns
        """All that it reads, by table."""
        types = dict(zip(self._fields, described.types, strict=True))
        self._time = next((field for field in TIMES if field in types), None)
        self._time_type = types.get(self._time or "", "")
        self.others = [field for field in types if field not in (*section.subject, self._time)]
        self._results = [_cast(self.name, f, self._fields[f], types[f]) for f in self.others]
        subject = [self._fields[field] for field in section.subject]
        bare = [
            section.fields[f].strip().removeprefix(f"{self.table.alias}.") for f in section.subject
        ]
        self.own = Link(
            self.name,
            self.table,
            subject,
            [types[field] for field in section.subject],
            _places(self.table, bare),
            [*self._fields.values(), self._where],
        )
        self.watches = [self._watch(connection, *each) for each in section.watch.items()]
        describe(connection, ["1"], f"({self.rows(0)}) checked")

    @property
    def is_windowed(self) -> bool:
        """Whether its rows have times, and so leave the history window."""
        return self._time is not None

    def rows(self, horizon: float, subjects: Collection[Values] | None = None) -> str:
        """The latest row of each subject. Their order keeps a copy's writes together."""
        subject, time = ", ".join(self.own.values), "0::float8"
        if self._time:
            time = self._fields[self._time]
            if self._time_type not in _NUMBERS:
                time = f"date_part('epoch', {time}::timestamptz)"
            time = f"coalesce({time}::float8, 0)"
        ids = [f"{value}::text" for value in self.own.values]
        is_unique = len({*self.own.places} if self.own.places else ()) == len(self.table.key)
        distinct, order = ("", "") if is_unique else (f"DISTINCT ON ({subject})", f", {time} DESC")
        if distinct and self.name == "community":  # of two with one name, one that hides wins
            order += "".join(f", {flag} DESC" for flag in self._results)
        return (
            f"SELECT {distinct} {', '.join([*ids, time, *self._results])} "
            f"FROM {self._from(self._counts(horizon, subjects))} ORDER BY {subject}{order}"
        )

    def links(self, link: Link, horizon: float, subjects: Collection[Values] | None = None) -> str:
        """The rows of a link's table on which these subjects rest, with any user that they name."""
        user, author = self._fields.get("user_id", "''"), self.section.fields.get("author")
        counts = self._counts(horizon, subjects)
        if not link.join:
            return f"SELECT {link.selection()}, {user}::text FROM {self._from(counts)}"
        if author and author in link.join:  # a post outlasts its author, and needs its other links
            user = self._fields["author"]
        is_named = f"picked.streamrec_user = ANY ({_key(link.table)} || {link.texts()})"
        return (
            f"SELECT DISTINCT {link.selection()}, "
            f"CASE WHEN {is_named} THEN picked.streamrec_user ELSE '' END "
            f"FROM {link.table.name} AS {link.table.alias}, {self._joined(link, counts, user)}"
        )

    def links_by_key(self, link: Link, horizon: float, keys: Collection[Values]) -> str:
        """The same of the rows with these keys."""
        counts = "true" if link.join else self._counts(horizon)
        return (
            f"SELECT {link.selection()} FROM {link.table.name} AS {link.table.alias} "
            f"WHERE {link.has_key(keys)} AND {counts}"
        )

    def joined_keys(self, link: Link, horizon: float, values: Collection[Values]) -> str:
        """The keys of the section's rows that join a watched row with these values."""
        columns = ", ".join(value.rpartition(f"{link.table.alias}.")[2] for value in link.values)
        watched = f"({_rows_of(link.types, values)}) AS {link.table.alias} ({columns})"
        own = self._joined(link, self._counts(horizon), "''")
        return f"SELECT DISTINCT {_key(self.table)} FROM {watched}, {own}"

    def _from(self, condition: str) -> str:
        return f"{self.table.name} AS {self.table.alias} WHERE {condition}"

    def _joined(self, link: Link, condition: str, user: str) -> str:
        """The section's own SQL gets a subquery, where a bare name cannot mean the other table."""
        table = self.table
        key = ", ".join(f"{table.alias}.{column}" for column in table.key)
        copy = ", ".join(f"streamrec_{place}" for place in range(len(table.key)))
        return (
            f"(SELECT {key}, {user}::text FROM {self._from(condition)}) "
            f"AS picked ({copy}, streamrec_user), "
            + self._from(f"({key}) = ({copy}) AND {link.join}")
        )

    def _counts(self, horizon: float, subjects: Collection[Values] | None = None) -> str:
        conditions = [self._where, *(f"{value} IS NOT NULL" for value in self.own.values)]
        if self._time:
            time = self._fields[self._time]
            is_recent = f"{time}::timestamptz > to_timestamp({horizon})"
            if self._time_type in _NUMBERS:
                is_recent = f"{time} > {int(horizon)}"
            conditions.append(f"({is_recent} OR {time} IS NULL)")
        if subjects is not None:
            conditions.append(_is_among(self.own.values, self.own.types, subjects))
        return " AND ".join(conditions)

    def _watch(self, connection: Connection, name: str, condition: str) -> Link:
        table, join = _table(connection, name), f"({condition}\n)"
        if table.alias == self.table.alias:
            raise LookupError(f"it cannot watch {name}, which has its own table's name")
        read = self.columns[table.oid]
        both = f"{table.name} AS {table.alias}, {self._from(join)}"
        for oid, columns in describe(connection, ["1"], both).columns.items():
            self.columns[oid] = self.columns[oid] | columns
        joining = [
            column for column in table.types if self._joins_by(connection, table, join, column)
        ]
        if not joining:
            raise LookupError(f"the condition of watch.{name} must use a column of {name}")
        is_lookup = len(table.key) == 1 and bool(read - {*table.key})
        return Link(
            f"{self.name} {table.name}",
            table,
            [f"{table.alias}.{column}" for column in joining],
            [table.types[column] for column in joining],
            None if is_lookup else _places(table, joining),
            [f"{table.alias}.{column}" for column in sorted(read | {*joining})],
            join,
        )

    def _joins_by(self, connection: Connection, table: Table, join: str, column: str) -> bool:
        """Whether the condition fails without this column of the watched row."""
        if column not in self.columns[table.oid]:
            return False
        others = ", ".join(each for each in table.types if each != column)
        lacking = f"(SELECT {others} FROM {table.name}) AS {table.alias}"
        try:
            describe(connection, ["1"], f"{lacking}, {self._from(join)}")
        except psycopg.errors.UndefinedColumn:
            return True
        return False


class Plan(NamedTuple):
    """A mapping, fitted to a database."""

    queries: list[Query]
    tables: dict[int, Table]
    """Those whose changes are followed."""
    columns: dict[int, set[str]]

    def resting_on(self, tables: set[int]) -> list[str]:
        """The sections that follow any of these tables."""
        return [
            query.name
            for query in self.queries
            if any(link.table.oid in tables for link in (query.own, *query.watches))
        ]


def make_plan(connection: Connection, mapping: Mapping) -> Plan:
    """Take the first alternative of each section whose tables and columns are there."""
    queries = [_first_fit(connection, alternatives) for alternatives in mapping.values()]
    columns = defaultdict[int, set[str]](set)
    for query in queries:
        for oid, names in query.columns.items():
            columns[oid] |= names
    links = [link for query in queries for link in (query.own, *query.watches)]
    for link in links:
        columns[link.table.oid] |= {*link.table.key}
    return Plan(queries, {link.table.oid: link.table for link in links}, columns)


def _first_fit(connection: Connection, alternatives: list[Section]) -> Query:
    faults = []
    for section in alternatives:
        try:
            return Query(connection, section)
        except LookupError as error:
            faults.append(str(error))
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            if isinstance(error, psycopg.errors.InsufficientPrivilege):
                raise
            faults.append(error.diag.message_primary or str(error))
    raise SourceError(
        f"the mapping's [{alternatives[0].name}] does not fit the database "
        f"{connection.info.dbname}: {'; or else '.join(dict.fromkeys(faults))}"
    )


def _table(connection: Connection, name: str) -> Table:
    if not (table := read_table(connection, name)):
        raise LookupError(f"there is no table {name} (a view or an unlogged table has no log)")
    if not table.key:
        raise LookupError(
            f"{table.name} has no primary key that identifies its rows in the log; add one with "
            f"ALTER TABLE {table.name} ADD PRIMARY KEY (...), which must not be deferrable"
        )
    return table


def _key(table: Table) -> str:
    """A row's key, spelt as the log spells it."""
    return f"ARRAY[{', '.join(f'concat({table.alias}.{column})' for column in table.key)}]"


def _places(table: Table, columns: list[str]) -> list[int] | None:
    if all(column in table.key and table.types[column] in _SPELT_ALIKE for column in columns):
        return [table.key.index(column) for column in columns]
    return None


def _cast(name: str, field: str, sql: str, sql_type: str) -> str:
    wanted = types_of(name)[field]
    if field == "value":
        return f"{sql}::integer" if sql_type != "boolean" else f"(2 * {sql}::integer - 1)"
    if wanted is bool:
        return f"coalesce({sql}::boolean, false)"
    casts = {list: "text[]", tuple: "text[]", dict: "jsonb"}
    return f"{sql}::{casts.get(get_origin(wanted) or str, 'text')}"


def _rows_of(types: Sequence[str], rows: Collection[Values]) -> str:
    """One array for each column, from which the planner knows how many rows there are."""
    arrays = [literal(list(column)) for column in zip(*rows, strict=True)]
    typed = (f"{array}::{type_}[]" for array, type_ in zip(arrays, types, strict=True))
    return f"SELECT * FROM unnest({', '.join(typed)})"


def _is_among(values: Sequence[str], types: Sequence[str], rows: Collection[Values]) -> str:
    return f"({', '.join(values)}) IN ({_rows_of(types, rows)})"
