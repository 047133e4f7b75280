"""What PostgreSQL's catalog says of a table, and of a query."""

from collections import defaultdict
from typing import NamedTuple

from psycopg import sql

from streamrec.sources.database.connection import Connection, one


class Table(NamedTuple):
    """Names are quoted for SQL where they need it."""

    oid: int
    name: str
    alias: str
    types: dict[str, str]
    """Of each column."""
    key: tuple[str, ...]
    """The columns that the log gives of a changed row, in the table's order."""
    unfit: tuple[str, ...]
    """It and its partitions, where their replica identity is not that key."""


class Described(NamedTuple):
    """A query's result types, and the columns that it reads, by their table's oid."""

    types: list[str]
    columns: dict[int, set[str]]


_PARTS = """
SELECT format('%%s.%%I', c.relnamespace::regnamespace, c.relname), quote_ident(c.relname),
  c.relkind = 'p' OR (c.relkind = 'r' AND c.relpersistence = 'p'),
  c.relreplident IN ('d', 'i'),
  ARRAY(
    SELECT quote_ident(a.attname) FROM pg_index i
    JOIN pg_attribute a ON a.attrelid = c.oid
      AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
    WHERE i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
      AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END
    ORDER BY a.attnum)
FROM pg_class c
WHERE c.oid = %(oid)s OR c.oid IN (SELECT relid FROM pg_partition_tree(%(oid)s::oid))
ORDER BY c.oid <> %(oid)s, c.oid"""
_COLUMNS = """
SELECT quote_ident(attname), format_type(atttypid, -1) FROM pg_attribute
WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_READS = """
SELECT d.refobjid, quote_ident(a.attname) FROM pg_depend d
JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
JOIN pg_attribute a ON d.refclassid = 'pg_class'::regclass
  AND a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
WHERE r.ev_class = %s"""


def read_table(connection: Connection, name: str) -> Table | None:
    """A table that has a log, by its name as SQL spells it."""
    if not (oid := one(connection, "SELECT to_regclass(%s)::oid", name)):
        return None
    parts = connection.execute(_PARTS, {"oid": oid}).fetchall()
    full_name, alias, is_logged, _, key = parts[0]
    unfit = tuple(part for part, _, _, is_keyed, own in parts if not is_keyed or {*own} != {*key})
    types = {row[0]: row[1] for row in connection.execute(_COLUMNS, [oid])}
    return Table(oid, full_name, alias, types, tuple(key), unfit) if is_logged else None


def with_partitions(connection: Connection, tables: list[int]) -> list[int]:
    """The oids of these tables, and of their partitions."""
    query = "SELECT relid::oid FROM unnest(%s::oid[]) whole, pg_partition_tree(whole)"
    return [*tables, *(part for (part,) in connection.execute(query, [tables]))]


def read_storage(connection: Connection, tables: list[int]) -> list[tuple[str, int | None]]:
    """Each table's name and file as they are now, whatever the transaction's snapshot."""
    query = "SELECT t::regclass::text, pg_relation_filenode(t) FROM unnest(%s::oid[]) t"
    return connection.execute(query, [tables]).fetchall()


def describe(connection: Connection, values: list[str], source: str) -> Described:
    """PostgreSQL works it out for a temporary view, which needs no rights and is never kept."""
    with connection.transaction(force_rollback=True):
        named = ", ".join(f"{value} AS v{number}" for number, value in enumerate(values))
        connection.execute(  # a binary result makes it one statement
            f"CREATE TEMPORARY VIEW streamrec_probe AS SELECT {named} FROM {source}", binary=True
        )
        oid = one(connection, "SELECT 'pg_temp.streamrec_probe'::regclass::oid")
        columns = defaultdict[int, set[str]](set)
        for table, column in connection.execute(_READS, [oid]):
            columns[table].add(column)
        return Described([row[1] for row in connection.execute(_COLUMNS, [oid])], columns)


def literal(value: object) -> str:
    """A value as SQL. Queries take no parameters, so that a mapping's % is only a %."""
    return sql.Literal(value).as_string()
