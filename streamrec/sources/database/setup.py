"""The publication and the slot, which are all that the follower makes in the site's database."""

import logging
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

import psycopg

from streamrec.errors import InvalidArgument, SourceError
from streamrec.events.mapping import Mapping
from streamrec.sources.database.catalog import read_table
from streamrec.sources.database.connection import Connection, Interrupted, one
from streamrec.sources.database.queries import Plan, make_plan

_OPTIONS = "publish_via_partition_root = true"
# Autovacuum gives way only after a second, and waiting for its lock holds up no reader or writer.
_PATIENTLY = "SET LOCAL lock_timeout = '20s';"
_PUBLISHED = """
SELECT r.oid, r.prrelid, ARRAY(
    SELECT quote_ident(attname) FROM pg_attribute
    WHERE attrelid = r.prrelid AND attnum = ANY (r.prattrs::int2[]) ORDER BY attnum)
FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
WHERE p.pubname = %s AND p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate
  AND p.pubviaroot AND r.prqual IS NULL
ORDER BY r.oid"""
_SHAPES = """
SELECT c.oid, c.relname, c.relreplident,
  ARRAY(SELECT xmin::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
  ARRAY(SELECT DISTINCT indkey::text FROM pg_index
    WHERE indrelid = c.oid AND (indisprimary OR indisreplident) ORDER BY 1)
FROM pg_class c WHERE c.oid = ANY (%s::oid[]) ORDER BY c.oid"""
_MAY_REPLICATE = """
SELECT bool_or(rolsuper OR rolreplication) FILTER (WHERE rolname = current_user)
  OR coalesce(bool_or(pg_has_role(oid, 'member')) FILTER (WHERE rolname = 'rds_replication'), false)
FROM pg_roles"""

logger = logging.getLogger(__name__)


class Slot(NamedTuple):
    """A slot's confirmed position in the log, and whether it can be read."""

    position: int
    is_lost: bool
    is_published: bool
    """Whether the publication is known to be older than the position."""


def slot_name(chosen: str | None, prefix: str, database: str) -> str:
    """The name of the slot and the publication. A server's databases share their slots' names."""
    name = chosen or re.sub(r"[^a-z0-9_]", "_", f"{prefix}_{database}".lower())[:63]
    if not re.fullmatch(r"[a-z0-9_]{1,63}", name):
        raise InvalidArgument(f"--slot: {name!r} must be up to 63 of a-z, 0-9 and _")
    return name


def prepare(connection: Connection, mapping: Mapping, name: str) -> Plan:
    """Fit the mapping and publish its tables' keys, or say all the statements that are needed."""
    if connection.info.server_version < 150_000:
        raise SourceError("following needs PostgreSQL 15 or later, which can publish only keys")
    fixes = list(_server_fixes(connection))
    try:
        plan = make_plan(connection, mapping)
    except psycopg.errors.InsufficientPrivilege as error:
        user, database = _names(connection)
        schema = re.search(r"schema (\S+)$", error.diag.message_primary or "")
        right = f'USAGE ON SCHEMA "{schema[1]}"' if schema else f"TEMPORARY ON DATABASE {database}"
        raise _refusal([*fixes, f"GRANT {right} TO {user};"]) from None
    fixes += _table_fixes(connection, plan)
    if any(table.unfit for table in plan.tables.values()):
        raise _refusal(fixes)  # the publication would make its updates fail
    if _published(connection, name)[1] != {oid: list(t.key) for oid, t in plan.tables.items()}:
        tables = ",\n  ".join(f"ONLY {t.name} ({', '.join(t.key)})" for t in plan.tables.values())
        statements = [f'CREATE PUBLICATION "{name}" FOR TABLE\n  {tables}\n  WITH ({_OPTIONS});']
        if _has_publication(connection, name):
            statements.insert(0, f'DROP PUBLICATION "{name}";')
        try:
            with connection.transaction(force_rollback=bool(fixes)):
                connection.execute(" ".join([_PATIENTLY, *statements]))
        except psycopg.errors.InsufficientPrivilege:
            fixes += statements
    if fixes:
        raise _refusal(fixes)
    return plan


def guard(connection: Connection, name: str) -> None:
    """Stop publishing a table whose key has changed: PostgreSQL would refuse its updates."""
    for oid, key in _published(connection, name)[1].items():
        table = read_table(connection, one(connection, "SELECT %s::oid::regclass::text", oid))
        if table and (table.unfit or not table.key or (key and {*table.key} - {*key})):
            statement = f'ALTER PUBLICATION "{name}" DROP TABLE {table.name};'
            try:
                connection.execute(f"{_PATIENTLY} {statement}")
            except psycopg.errors.InsufficientPrivilege:
                raise SourceError(
                    f"the site cannot update {table.name}, whose key has changed. "
                    f"Run this at once, as its owner:\n{statement}"
                ) from None
            logger.warning("%s is no longer published, as its key has changed", table.name)


def fingerprint(connection: Connection, plan: Plan, name: str) -> str:
    """What differs after a migration, a restore, or any time in which a table was not published."""
    shapes = connection.execute(_SHAPES, [list(plan.columns)]).fetchall()
    return repr((_published(connection, name), shapes))


def read_slot(connection: Connection, name: str) -> Slot | None:
    """The slot, once the server has noticed that its last reader is gone."""
    query = """
        SELECT coalesce(confirmed_flush_lsn - '0/0', 0)::bigint,
          wal_status = 'lost' OR restart_lsn IS NULL OR confirmed_flush_lsn IS NULL
            OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
          (SELECT age(p.xmin) >= age(catalog_xmin) FROM pg_publication p WHERE pubname = slot_name),
          database = current_database() AND plugin = 'pgoutput', active_pid
        FROM pg_replication_slots s WHERE slot_name = %s"""
    for _ in range(50):
        if not (row := connection.execute(query, [name]).fetchone()):
            return None
        position, is_lost, is_published, is_ours, reader = row
        if not is_ours:
            raise SourceError(f"the slot {name} is for something else; name another with --slot")
        if not reader:
            return Slot(position, bool(is_lost), bool(is_published))
        time.sleep(0.1)
    raise Interrupted(
        f"another follower is reading the slot {name} (PostgreSQL's process {reader}); stop it, "
        "or name another slot with --slot"
    )


def renew_slot(connection: Connection, name: str) -> int:
    """Make the slot afresh. Return its position once all that came before can be read."""
    drop_slot(connection, name)
    with connection.transaction():
        connection.execute("SET LOCAL lock_timeout = 0")  # it waits for open transactions
        making = "SELECT (lsn - '0/0')::bigint FROM pg_create_logical_replication_slot(%s, %s)"
        position: int = one(connection, making, name, "pgoutput")
    return position


def await_earlier_commits(connection: Connection) -> None:
    """Wait until every transaction that has begun to write has ended."""
    newest = one(connection, "SELECT pg_current_xact_id()::text")
    while not one(connection, "SELECT pg_snapshot_xmin(pg_current_snapshot()) > %s::xid8", newest):
        time.sleep(0.02)


def drop_slot(connection: Connection, name: str) -> bool:
    """Return whether there was one."""
    if slot := read_slot(connection, name):
        connection.execute("SELECT pg_drop_replication_slot(%s)", [name])
    return slot is not None


def drop_publication(connection: Connection, name: str) -> bool:
    """Return whether there was one."""
    if is_there := _has_publication(connection, name):
        statement = f'DROP PUBLICATION "{name}";'
        try:
            connection.execute(statement)
        except psycopg.errors.InsufficientPrivilege:
            raise SourceError(
                f"only the publication is left. As its owner, run:\n{statement}"
            ) from None
    return is_there


def _has_publication(connection: Connection, name: str) -> bool:
    return bool(one(connection, "SELECT true FROM pg_publication WHERE pubname = %s", name))


def _published(connection: Connection, name: str) -> tuple[list[int], dict[int, list[str]]]:
    rows = connection.execute(_PUBLISHED, [name]).fetchall()
    return [entry for entry, *_ in rows], {table: columns for _, table, columns in rows}


def _names(connection: Connection) -> tuple[str, str]:
    query = "SELECT ARRAY[quote_ident(current_user), quote_ident(current_database())]"
    user, database = one(connection, query)
    return user, database


def _server_fixes(connection: Connection) -> Iterator[str]:
    def setting(name: str) -> str:
        return str(one(connection, "SELECT current_setting(%s)", name))

    if one(connection, "SELECT pg_is_in_recovery()"):
        raise Interrupted("this server is a standby; follow its primary")
    if setting("wal_level") != "logical":
        yield "ALTER SYSTEM SET wal_level = logical;  -- then restart PostgreSQL"
    for name in ("max_replication_slots", "max_wal_senders"):
        if setting(name) == "0":
            yield f"ALTER SYSTEM SET {name} = 10;  -- then restart PostgreSQL"
    if setting("max_slot_wal_keep_size") == "-1":
        yield (
            "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB';  -- the most disk that a stopped "
            "follower may take\nSELECT pg_reload_conf();"
        )
    if "*" in setting("synchronous_standby_names"):
        yield (
            "ALTER SYSTEM SET synchronous_standby_names = 'STANDBY';  -- name yours: with *, "
            "commits could wait for the follower\nSELECT pg_reload_conf();"
        )
    if not one(connection, _MAY_REPLICATE):
        yield f"ALTER ROLE {_names(connection)[0]} REPLICATION;"


def _table_fixes(connection: Connection, plan: Plan) -> Iterator[str]:
    user = _names(connection)[0]
    lacking = """
        SELECT format('%%s.%%I', relnamespace::regnamespace, relname), row_security_active(c.oid),
          ARRAY(SELECT quote_ident(attname) FROM pg_attribute
            WHERE attrelid = c.oid AND quote_ident(attname) = ANY (%s)
              AND NOT has_column_privilege(c.oid, attnum, 'SELECT') ORDER BY attnum)
        FROM pg_class c WHERE oid = %s"""
    for oid, columns in plan.columns.items():
        for table, is_filtered, missing in connection.execute(lacking, [list(columns), oid]):
            if missing:
                yield f"GRANT SELECT ({', '.join(missing)}) ON {table} TO {user};"
            if is_filtered:
                yield f"ALTER ROLE {user} BYPASSRLS;"
    for followed in plan.tables.values():
        for part in followed.unfit:
            yield (
                f"ALTER TABLE {part} REPLICA IDENTITY DEFAULT;  -- unless something else needs "
                "its whole old rows"
            )


def _refusal(fixes: list[str]) -> SourceError:
    statements = "\n".join(dict.fromkeys(fixes))
    return SourceError(
        f"PostgreSQL is not ready. In this database, as a superuser, run:\n{statements}"
    )
