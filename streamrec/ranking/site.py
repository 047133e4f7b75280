"""A site in memory: every post and vote of the history window, as arrays."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from streamrec.ranking import ledger
from streamrec.ranking.clusters import Centroids, name_term
from streamrec.ranking.keywords import MAX_TERMS
from streamrec.ranking.records import Changes, PostRecord
from streamrec.ranking.tables import (
    FIRST_NAME,
    POST_CONTENT,
    Array,
    Tables,
    grown,
    new_slots,
    new_tables,
)

VOTES = np.dtype([("user", "<i8"), ("time", "<f8"), ("value", "i1")])
"""An array of `records.VOTE_ENTRY`."""

Key = TypeVar("Key", bound=Hashable)
_GONE = PostRecord(0, 0)
CHANGES_KEPT = 10_000


class Numbering(dict[Key, int], Generic[Key]):
    """Gives each new key the next number."""

    def __init__(self, none: Key) -> None:
        super().__init__({none: 0})
        self.keys_in_order = [none]

    def __missing__(self, key: Key) -> int:
        self[key] = number = len(self.keys_in_order)
        self.keys_in_order.append(key)
        return number

    def numbers(self, keys: Sequence[Key]) -> Array:
        """The number of each key."""
        return np.fromiter(map(self.__getitem__, keys), np.int32, len(keys))


def user_key(hashed: bytes) -> int:
    """A user's keyed hash as `VOTES` reads it."""
    return int.from_bytes(hashed, "little", signed=True)


class Site:
    """Follows change sets. It knows users only by their keyed hashes."""

    def __init__(self, live_seconds: float) -> None:
        self.live_seconds = float(live_seconds)
        self.tables = new_tables(1_024, 1_024, 1_024, FIRST_NAME + 1_024)
        self.rows = Numbering("")
        self.users = Numbering(0)
        self.names = Numbering("")
        self.wordings: dict[int, str] = {}
        """For muting. Only live posts have one."""
        self.centroids = Centroids.none()
        self.arrivals = self.voted_on = np.zeros(0, np.int32)
        """The rows of the posts that changed last, and of those whose votes did."""
        self.post_changes = 0
        self.vote_changes = 0
        self._gone = 0

    def apply(self, changes: Changes, now: float) -> None:
        """Take on the state that a change set describes."""
        if changes.posted:
            self._set_posts(changes, now)
        if changes.voted:
            self.set_votes(self.rows.numbers(changes.voted), np.frombuffer(changes.votes, VOTES))
        for key in np.frombuffer(changes.forgotten, "<i8").tolist():
            self.users.keys_in_order[self.users.pop(key, 0)] = 0

    def set_votes(self, rows: Array, votes: Array) -> None:
        """Apply votes whose posts have rows already."""
        users = self.users.numbers(votes["user"].tolist())
        self._make_room(len(rows))
        ledger.set_votes(self.tables, users, rows, votes["value"].copy(), votes["time"].copy())
        self.voted_on = np.concatenate([self.voted_on, rows])[-CHANGES_KEPT:]
        self.vote_changes += len(rows)

    def drop_votes(self, post_ids: Sequence[str]) -> None:
        """Remove every vote on these posts."""
        ledger.drop_votes(self.tables, self.rows.numbers(post_ids))

    def use_centroids(self, centroids: Centroids) -> None:
        """Put every post in its nearest cluster of a new model."""
        self.centroids = centroids
        centroids.assign(self.tables.posts, np.arange(len(self.posts), dtype=np.int32))

    @property
    def posts(self) -> Array:
        """The used rows of the post table."""
        return self.tables.posts[: len(self.rows)]

    @property
    def entries(self) -> Array:
        """The used rows of the entry table."""
        return self.tables.entries[: int(self.tables.totals["entries"][0]) + 1]

    @property
    def is_mostly_dead(self) -> bool:
        """Whether a fresh copy would be much smaller, as expired rows are never reused."""
        totals = self.tables.totals[0]
        return bool(totals["dead"] > 1_000 + totals["entries"] // 3) or (
            self._gone > 1_000 + len(self.rows) // 3
        )

    def live_rows(self, now: float) -> Array:
        """The posts that are young enough to be recommended."""
        is_live = self.posts["created"] > max(now - self.live_seconds, 0)
        rows = np.flatnonzero(is_live).astype(np.int32)
        if len(self.wordings) > 1_000 + 1.2 * len(rows):
            self.wordings = {row: text for row, text in self.wordings.items() if is_live[row]}
        return rows

    def community_tag(self, community: str) -> int:
        """A community's tag, or 0 if no post has named it."""
        number = self.names.get(f"c{community}", 0)
        return number and FIRST_NAME + number

    def name_of(self, tag: int) -> str:
        """The community or domain that a tag stands for."""
        return self.names.keys_in_order[tag - FIRST_NAME][1:] if tag else ""

    def _set_posts(self, changes: Changes, now: float) -> None:
        rows = self.rows.numbers(changes.posted)
        records = [record or _GONE for record in changes.posts]
        self._gone += sum(record is _GONE for record in records)
        contents = np.zeros(len(rows), POST_CONTENT)
        contents["created"] = np.maximum([record.created_at for record in records], 0)
        contents["link"] = [int(record.link, 16) for record in records]
        contents["community"] = self._tags("c", [record.community for record in records])
        contents["domain"] = self._tags("d", [record.domain for record in records])
        contents["author"] = self.users.numbers(np.frombuffer(changes.authors, "<i8").tolist())
        contents["private"] = [record.subscribers_only for record in records]
        contents["is_question"] = ["?" in record.title for record in records]
        contents["title_length"] = [len(record.title) for record in records]
        terms = "".join([record.terms.ljust(4 * MAX_TERMS, "0") for record in records])
        contents["terms"] = np.frombuffer(bytes.fromhex(terms), "<u2").reshape(-1, MAX_TERMS)
        contents["name_terms"][:, 0] = [name_term("c", record.community) for record in records]
        contents["name_terms"][:, 1] = [name_term("d", record.domain) for record in records]
        self._make_room(len(rows))
        ledger.set_posts(self.tables, rows, contents)
        self.centroids.assign(self.tables.posts, rows)
        for row, record in zip(rows.tolist(), records, strict=True):
            if record.created_at > now - self.live_seconds:
                self.wordings[row] = record.wording
        self.arrivals = np.concatenate([self.arrivals, rows])[-CHANGES_KEPT:]
        self.post_changes += len(rows)

    def _tags(self, kind: str, names: list[str]) -> Array:
        numbers = self.names.numbers([name and kind + name for name in names])
        return np.where(numbers > 0, numbers + FIRST_NAME, 0)

    def _make_room(self, new_entries: int) -> None:
        old = self.tables
        entries = grown(old.entries, len(self.entries) + new_entries)
        self.tables = Tables(
            grown(old.posts, len(self.rows)),
            entries,
            grown(old.users, len(self.users.keys_in_order)),
            grown(old.tags, FIRST_NAME + len(self.names)),
            old.slots if entries is old.entries else new_slots(len(entries)),
            old.totals,
        )
        if self.tables.slots is not old.slots:
            ledger.reindex(self.tables)
