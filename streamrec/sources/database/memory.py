"""What the follower has sent, in one SQLite file. From it comes what is news, and what is gone.

Events enter the outbox in the transaction that records them as sent, and leave it once they are
acknowledged. So a kill never leaves the file wrong about what the store will hold.
"""

import secrets
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamrec.errors import SourceError
from streamrec.events.kinds import Event
from streamrec.events.mapping import KINDS
from streamrec.sources.database.queries import Values
from streamrec.store.base import KeyedHash

Subject = tuple[str, str]
"""A user and a post or community. One of them may be empty."""

SECTIONS = {name: number for number, name in enumerate(KINDS)}

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON; PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS progress (only_row INTEGER PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS outbox (events);
CREATE TABLE IF NOT EXISTS erased (hash PRIMARY KEY, at, is_gone) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS sent (
  section, user, item, digest, born, version, copy, PRIMARY KEY (section, user, item)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS links (
  link, key, vals, digest, user, kept_from, PRIMARY KEY (link, key, vals, digest, user)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_user ON links (user) WHERE user <> '';
COMMIT;"""
_OF_USER = f"section IN {tuple(SECTIONS.values())} AND user = ? AND user <> ''"
_PAGE = 5_000
_decode_events = msgspec.json.Decoder(list[Event]).decode


class Progress(msgspec.Struct):
    """Where the follower stands."""

    secret: str
    position: int = 0
    """The slot is never confirmed past it."""
    source: str = ""
    destination: str = ""
    stale: list[str] = []
    """The sections that must be copied."""
    resends: bool = False
    """Whether that copy also sends what has not changed."""
    blind_until: int = 0
    """Changes before this position may be to rows that were sent, and are not remembered."""
    copy: int = 0
    version: float = 0.0
    tidied: tuple[float, int] = (0.0, 0)
    """When it last began to look for rows that are too old or erased, and the erasures then."""


class Sent(NamedTuple):
    """A subject's last event. One that took a row back has no digest."""

    digest: int | None
    born: float
    """The row's own time, or 0."""
    version: float


class Erasure(NamedTuple):
    """When a user was erased, and whether the site still says that the account is gone."""

    at: float
    is_gone: bool


class Memory:
    """Only one process can have it open. Nothing is written before `commit`."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        self._db = sqlite3.connect(path, timeout=2)
        try:
            self._db.executescript(_SCHEMA)
            kept = self._db.execute("SELECT value FROM progress").fetchone()
            erased = self._db.execute("SELECT * FROM erased").fetchall()
        except sqlite3.Error:
            self._db.close()
            raise
        new = Progress(secrets.token_hex(16))
        self.progress = msgspec.json.decode(kept[0], type=Progress) if kept else new
        self._hashed = KeyedHash(self.progress.secret)
        self._erased = {user_hash: Erasure(at, is_gone) for user_hash, at, is_gone in erased}

    def next_version(self) -> float:
        """The present, or if the clock has been set back, just after the last event."""
        self.progress.version = max(time.time(), self.progress.version + 1e-6)
        return self.progress.version

    def count(self, section: str, *, unseen: bool = False) -> int:
        """The rows of a section that stand, or those of them that this copy has not seen."""
        query = "SELECT count(*) FROM sent WHERE section = ? AND digest NOT NULL AND copy <> ?"
        copy = self.progress.copy if unseen else -1
        return int(self._db.execute(query, (SECTIONS[section], copy)).fetchone()[0])

    def is_empty(self, section: str) -> bool:
        """Whether nothing of a section is remembered."""
        query = "SELECT 1 FROM sent WHERE section = ? LIMIT 1"
        return not self._db.execute(query, (SECTIONS[section],)).fetchone()

    def recall(self, section: str, subjects: Collection[Subject]) -> dict[Subject, Sent]:
        """What was last sent about those of these subjects that are known."""
        rows = self._db.execute(
            "SELECT user, item, digest, born, version FROM json_each(?) CROSS JOIN sent "
            "ON section = ? AND user = json_extract(value, '$[0]') "
            "AND item = json_extract(value, '$[1]')",
            (_text(list(subjects)), SECTIONS[section]),
        )
        return {(row[0], row[1]): Sent(*row[2:]) for row in rows}

    def record(self, section: str, rows: Iterable[tuple[str, str, Any, float, float]]) -> None:
        """Each row is a subject, and then what was sent about it."""
        marks = f"{SECTIONS[section]}, ?, ?, ?, ?, ?, {self.progress.copy}"
        self._db.executemany(f"REPLACE INTO sent VALUES ({marks})", rows)

    def unseen(self, section: str) -> Iterator[list[Subject]]:
        """The subjects that this copy has not found: those that stood, or in a resending all."""
        query = (
            "SELECT user, item FROM sent WHERE section = ? AND (user, item) > (?, ?) "
            "AND (digest NOT NULL OR ?) AND copy <> ? ORDER BY user, item LIMIT ?"
        )
        page, limits = [("", "")], (self.progress.resends, self.progress.copy, _PAGE)
        while page := self._db.execute(query, (SECTIONS[section], *page[-1], *limits)).fetchall():
            yield page

    def take_links(
        self, link: str, current: dict[Values, tuple[Values, int] | None], forced: set[Values]
    ) -> set[Values]:
        """Forget the rows that are `forced` or not as remembered. Return old and new values."""
        known: dict[Values, set[tuple[Values, int]]] = {key: set() for key in current}
        keys = {_text(key): key for key in current}
        for key, values, digest in self._db.execute(
            "SELECT links.key, vals, digest FROM json_each(?) CROSS JOIN links "
            "ON link = ? AND links.key = value",
            (_text(list(keys)), link),
        ):
            known[keys[key]].add((tuple(msgspec.json.decode(values)), digest))
        changed = {
            key: row
            for key, row in current.items()
            if key in forced or known[key] != {row} - {None}
        }
        self._db.executemany(
            "DELETE FROM links WHERE link = ? AND key = ?", ((link, _text(key)) for key in changed)
        )
        rows = [*filter(None, changed.values()), *(row for key in changed for row in known[key])]
        return {values for values, _ in rows}

    def add_links(self, link: str, rows: list[tuple[Any, ...]], kept_from: float) -> None:
        """Each row has its key, values, digest and user. One with no `kept_from` never expires."""
        known = f"SELECT 1 FROM sent WHERE {_OF_USER} LIMIT 1"
        erased = self.erasures(row[3] for row in rows)
        gone = {user for user in erased if not self._db.execute(known, (user,)).fetchone()}
        self._db.executemany(
            "REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?)",
            (
                (link, _text(key), _text(values), digest, user, kept_from)
                for key, values, digest, user in rows
                if user not in gone
            ),
        )

    def drop_links(self, link: str) -> None:
        """Before a copy, which finds them again."""
        self._db.execute("DELETE FROM links WHERE link = ?", (link,))

    def erasures(self, users: Iterable[str]) -> dict[str, Erasure]:
        """Of those of these users who were ever erased."""
        erased, hashed = self._erased, self._hashed
        return {u: found for u in set(users) if (found := erased.get(hashed(u)))} if erased else {}

    def erase(self, user: str, erasure: Erasure) -> None:
        """Keep only a keyed hash of a user, and what they did after the erasure."""
        user_hash = self._hashed(user)
        self._erased[user_hash] = erasure
        self._db.execute("REPLACE INTO erased VALUES (?, ?, ?)", (user_hash, *erasure))
        for rows in (
            f"sent WHERE {_OF_USER} AND version <= ?",
            "links WHERE user = ? AND user <> '' AND kept_from <= ?",
        ):
            self._db.execute(f"DELETE FROM {rows}", (user, erasure.at))

    def tidy(self, horizon: float) -> Iterator[set[str]]:
        """Drop, a page at a time, what has left the history window. Yield each page's users."""
        for table, key, column in (
            ("sent", "section, user, item", "born"),
            ("links", "link, key, vals", "kept_from"),
        ):
            start, after = (-1, "", ""), f"({key}) > (?, ?, ?)"
            listing = f"SELECT user, {key} FROM {table} WHERE {after} ORDER BY {key} LIMIT {_PAGE}"
            while page := self._db.execute(listing, start).fetchall():
                self._db.execute(
                    f"DELETE FROM {table} WHERE {after} AND ({key}) <= (?, ?, ?) "
                    f"AND {column} > 0 AND {column} <= ?",
                    (*start, *page[-1][1:], horizon),
                )
                start = page[-1][1:]
                yield {row[0] for row in page} - {""}

    def post(self, events: bytes) -> None:
        """Put a JSON array of events in the outbox."""
        self._db.execute("INSERT INTO outbox VALUES (?)", (events,))

    def commit(self, write: Callable[[list[Event]], None] | None = None) -> None:
        """Write everything to disk, and then send what is in the outbox."""
        self._db.execute("REPLACE INTO progress VALUES (1, ?)", (_text(self.progress),))
        self._db.commit()
        first = "SELECT rowid, events FROM outbox ORDER BY rowid LIMIT 1"
        while write and (row := self._db.execute(first).fetchone()):
            write(_decode_events(row[1]))
            self._db.execute("DELETE FROM outbox WHERE rowid = ?", row[:1])

    def close(self) -> None:
        """What was not committed is lost."""
        self._db.close()


@contextmanager
def open_memory(path: Path) -> Iterator[Memory]:
    """The memory in a file, whose errors inside the block become ours."""
    try:
        memory = Memory(path)
        try:
            yield memory
        finally:
            memory.close()
    except sqlite3.DatabaseError as error:
        advice = {
            sqlite3.SQLITE_BUSY: "another follower is using it",
            sqlite3.SQLITE_NOTADB: "it is damaged; delete it, and the follower copies again",
            sqlite3.SQLITE_CORRUPT: "it is damaged; delete it, and the follower copies again",
        }.get(getattr(error, "sqlite_errorcode", 0), error)
        raise SourceError(f"cannot use {path}: {advice}") from None


def _text(value: Any) -> str:
    return msgspec.json.encode(value).decode()
