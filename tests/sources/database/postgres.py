"""A real PostgreSQL server on loopback, for tests and benchmarks."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.servers import ROOT, Process, eventually, free_port

READY = {"wal_level": "logical", "max_slot_wal_keep_size": "1GB"}


def programs():
    """The folder in POSTGRES_BIN, or else that of the server that scripts/need installs."""
    if folder := os.environ.get("POSTGRES_BIN"):
        return Path(folder)
    subprocess.run([ROOT / "scripts/need", "postgres-18"], check=True)
    path = f"{os.environ['PATH']}:{ROOT}/.cache/tools/bin"
    return Path(shutil.which("postgres-18", path=path)).resolve().parent


class PostgresServer(Process):
    """`admin` needs no password. Every other role does."""

    def __init__(self, **settings):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="streamrec-pg-")), free_port()
        data, folder, as_user = self.folder / "data", programs(), []
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            as_user = [
                "setpriv",
                f"--reuid={user.pw_uid}",
                f"--regid={user.pw_gid}",
                "--clear-groups",
            ]
        initdb = [folder / "initdb", "-NU", "admin", "-E", "UTF8", "--no-locale", data]
        subprocess.run([*as_user, *initdb], check=True, capture_output=True, cwd="/")
        (data / "pg_hba.conf").write_text(
            "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        local = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "port": self.port}
        with (data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in (local | settings).items())
        super().__init__([*as_user, folder / "postgres", "-D", data], self.folder / "postgres.log")

    def start(self):
        super().start()
        eventually(lambda: self.run("SELECT 1"), ignoring=[psycopg.OperationalError])

    def stop(self):
        self.child.send_signal(signal.SIGINT)  # its children are in groups of their own
        self.child.wait(60)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres", user="admin"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def run(self, *statements, database="postgres"):
        """Run each by itself, and return the last one's rows."""
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.description and cursor.fetchall()

    def create(self, schema):
        """A new database with these tables."""
        name = f"site_{uuid.uuid4().hex[:8]}"
        self.run(f"CREATE DATABASE {name}")
        self.run(schema, database=name)
        return Database(self, name)


class Database:
    def __init__(self, server, name):
        self.server, self.name, self.url = server, name, server.url(name)
        self.slot = f"streamrec_{name}"
        self.connect()

    def connect(self):
        self.connection = psycopg.connect(self.url, autocommit=True)

    def __call__(self, statement, *values):
        cursor = self.connection.execute(statement, values or None)
        return cursor.description and cursor.fetchall()

    def slots(self, column="slot_name"):
        rows = self(f"SELECT {column} FROM pg_replication_slots WHERE database = %s", self.name)
        return [value for (value,) in rows]

    def drop_slots(self):
        eventually(lambda: not any(self.slots("active")))
        self.slots("pg_drop_replication_slot(slot_name)")

    def drop(self):
        self.drop_slots()
        self.connection.close()
        self.server.run(f"DROP DATABASE {self.name} WITH (FORCE)")
