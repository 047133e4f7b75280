"""Connections to the site's database, and its errors without the password."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from streamrec.errors import InvalidArgument, SourceError

Connection = psycopg.Connection[tuple[Any, ...]]

APPLICATION = "streamrec"

_DEFAULTS = {
    "application_name": APPLICATION,
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "keepalives_count": 4,
}
_SESSION = {
    "lock_timeout": "500ms",  # under deadlock_timeout, so that it gives way, and not a migration
    "idle_in_transaction_session_timeout": "5min",
    "statement_timeout": "0",
    "row_security": "off",  # an error, where rows would silently be missing
    "jit": "off",
    "TimeZone": "UTC",
    "DateStyle": "ISO",
}
_MISPLACED_AT = re.compile(r"\w+://(?:[^@/]*@[^/?]*@|[^@/]*/[^?]*@)")


class Interrupted(SourceError):
    """The database is down, busy or changing. The same may work later."""


class Changed(Exception):
    """What a run rests on is no longer so, and the next begins at once."""


def read_url(url: str) -> dict[str, Any]:
    """The parameters in a URL. libpq's own complaints would quote a part of the password."""
    try:
        if not _MISPLACED_AT.match(url):
            parameters = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(parameters.get("port", ""))):
                return parameters
    except psycopg.Error, ValueError:
        pass
    raise InvalidArgument(
        "write the database as postgresql://USER:PASSWORD@HOST:PORT/NAME, with %40 for an @, "
        "%2F for a / and %25 for a % in the password, or put the password in PGPASSWORD"
    )


def connect(parameters: dict[str, Any], **more: Any) -> Connection:
    """A connection on which nothing waits long for a lock."""
    options: dict[str, Any] = _DEFAULTS | parameters | more | {"client_encoding": "UTF8"}
    connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SESSION.items()))
    return connection


def one(connection: Connection, query: str, *values: Any) -> Any:
    """The first value of a query's first row, or None."""
    row = connection.execute(query, values or None).fetchone()
    return row and row[0]


@contextmanager
def database_errors() -> Iterator[None]:
    """Turn the driver's errors into ours. Their details may quote a row, and are left out."""
    try:
        yield
    except psycopg.Error as error:
        words = " ".join((error.diag.message_primary or str(error)).split())
        words += f". {error.diag.message_hint}" if error.diag.message_hint else ""
        may_pass = isinstance(error, psycopg.OperationalError) or error.sqlstate == "25P03"
        raise (Interrupted if may_pass else SourceError)(f"PostgreSQL: {words}") from None


@contextmanager
def snapshot(connection: Connection, committed: Collection[int] = ()) -> Iterator[None]:
    """A read-only transaction that sees the transactions with these ids.

    The log has a commit before other sessions do: for a moment, or until a standby has answered.
    """
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        with connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            _, end, running = one(connection, "SELECT pg_current_snapshot()::text").split(":")
            unseen = {int(xid) % 2**32 for xid in running.split(",") if xid}
            if not any(xid in unseen or (xid - int(end)) % 2**32 < 2**31 for xid in committed):
                yield
                return
        time.sleep(0.005)
    raise Interrupted("a commit is still waiting for a synchronous standby")
