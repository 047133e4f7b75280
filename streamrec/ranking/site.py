"""A site in memory: every post and vote of the history window, as arrays."""

from collections.abc import Sequence

import numpy as np

from streamrec.ranking import ledger
from streamrec.ranking.clusters import Centroids, name_term
from streamrec.ranking.keywords import MAX_TERMS
from streamrec.ranking.numbering import Numbering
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

CHANGES_KEPT = 10_000

_VOTES = np.dtype([("user", "<i8"), ("time", "<f8"), ("value", "i1")])  # records.VOTE_ENTRY
_GONE = PostRecord(0, 0)
_CLOCK_SLACK_SECONDS = 3_600


class _Tags(dict[str, int]):
    """Gives each new community or domain the next tag. A name starts with `c` or `d`."""

    def __init__(self) -> None:
        super().__init__(c=0, d=0)
        self.names: list[str] = []

    def __missing__(self, name: str) -> int:
        self[name] = tag = FIRST_NAME + len(self.names)
        self.names.append(name[1:])
        return tag


class Site:
    """Follows change sets.

    It knows users by their keyed hashes and posts by the 64-bit hashes of their ids. Only live
    posts keep their text.
    """

    def __init__(self, live_seconds: float) -> None:
        self.live_seconds = float(live_seconds)
        self.tables = new_tables(1_024, 1_024, 1_024, FIRST_NAME + 1_024)
        self.ids, self.wordings = np.zeros((2, 1_024), object)
        self.centroids = Centroids.none()
        self.arrivals = self.voted_on = np.zeros(0, np.int32)
        """The rows of the posts that changed last, and of those whose votes did."""
        self.post_changes = 0
        self.vote_changes = 0
        self._rows, self._users, self._tags = Numbering(), Numbering(), _Tags()
        self._texts_after = 0.0
        self._gone = 0

    def apply(self, changes: Changes, now: float) -> None:
        """Take on the state that a change set describes."""
        horizon = now - self.live_seconds - _CLOCK_SLACK_SECONDS
        if horizon > self._texts_after + _CLOCK_SLACK_SECONDS:
            self._texts_after, old = horizon, np.flatnonzero(self.posts["created"] <= horizon)
            self.ids[old] = self.wordings[old] = ""
        if changes.posted:
            self._set_posts(changes)
        if changes.voted:
            self._set_votes(changes)
        for key in np.frombuffer(changes.forgotten, "<i8").tolist():
            self._users.forget(key)

    def drop_votes(self, post_ids: Sequence[str]) -> None:
        """Remove every vote on these posts."""
        ledger.drop_votes(self.tables, self.rows_of(post_ids))

    def use_centroids(self, centroids: Centroids) -> None:
        """Put every post in its nearest cluster of a new model."""
        self.centroids = centroids
        centroids.assign(self.tables.posts, np.arange(len(self.posts), dtype=np.int32))

    @property
    def posts(self) -> Array:
        """The used rows of the post table."""
        return self.tables.posts[: len(self._rows)]

    @property
    def entries(self) -> Array:
        """The used rows of the entry table."""
        return self.tables.entries[: int(self.tables.totals["entries"][0]) + 1]

    def needs_reloading(self, now: float) -> bool:
        """Whether the clock has gone back to forgotten texts, or expired rows waste much room."""
        totals = self.tables.totals[0]
        return bool(
            self._texts_after > max(now - self.live_seconds, 0)
            or totals["dead"] > 1_000 + totals["entries"] // 3
            or self._gone > 1_000 + len(self._rows) // 3
        )

    def live_after(self, now: float) -> float:
        """Posts created after this time can be recommended."""
        return max(now - self.live_seconds, self._texts_after)

    def live_rows(self, now: float) -> Array:
        """The posts that can be recommended."""
        return np.flatnonzero(self.posts["created"] > self.live_after(now)).astype(np.int32)

    def rows_of(self, post_ids: Sequence[str]) -> Array:
        """Each post's row, or 0 if it is unknown."""
        return np.fromiter(map(self._rows.find, map(hash, post_ids)), np.int32, len(post_ids))

    def user_of(self, hashed: bytes) -> int:
        """A user's row, or 0 if they are unknown."""
        return self._users.find(int.from_bytes(hashed, "little", signed=True))

    def community_tag(self, community: str) -> int:
        """A community's tag, or 0 if no post has named it."""
        return self._tags.get(f"c{community}", 0)

    def name_of(self, tag: int) -> str:
        """The community or domain that a tag stands for."""
        return self._tags.names[tag - FIRST_NAME] if tag else ""

    def _set_votes(self, changes: Changes) -> None:
        votes = np.frombuffer(changes.votes, _VOTES)
        rows, users = self._rows.add(_keys(changes.voted)), self._users.add(votes["user"])
        self._make_room(len(rows))
        ledger.set_votes(self.tables, users, rows, votes["value"].copy(), votes["time"].copy())
        self.voted_on = np.concatenate([self.voted_on, rows])[-CHANGES_KEPT:]
        self.vote_changes += len(rows)

    def _set_posts(self, changes: Changes) -> None:
        rows = self._rows.add(_keys(changes.posted))
        records = [record or _GONE for record in changes.posts]
        self._gone += sum(record is _GONE for record in records)
        contents = self._contents(records)
        contents["author"] = self._users.add(np.frombuffer(changes.authors, "<i8"))
        self._make_room(len(rows))
        ledger.set_posts(self.tables, rows, contents)
        self.centroids.assign(self.tables.posts, rows)
        for i in np.flatnonzero(contents["created"] > self._texts_after).tolist():
            self.ids[rows[i]], self.wordings[rows[i]] = changes.posted[i], records[i].wording
        self.arrivals = np.concatenate([self.arrivals, rows])[-CHANGES_KEPT:]
        self.post_changes += len(rows)

    def _contents(self, records: list[PostRecord]) -> Array:
        contents = np.zeros(len(records), POST_CONTENT)
        communities = [f"c{record.community}" for record in records]
        domains = [f"d{record.domain}" for record in records]
        for kind, (field, names) in enumerate([("community", communities), ("domain", domains)]):
            contents[field] = list(map(self._tags.__getitem__, names))
            contents["name_terms"][:, kind] = list(map(name_term, names))
        contents["created"] = np.maximum([record.created_at for record in records], 0)
        contents["link"] = [int(record.link, 16) for record in records]
        contents["private"] = [record.subscribers_only for record in records]
        contents["is_question"] = ["?" in record.title for record in records]
        contents["title_length"] = [len(record.title) for record in records]
        terms = "".join([record.terms.ljust(4 * MAX_TERMS, "0") for record in records])
        contents["terms"] = np.frombuffer(bytes.fromhex(terms), "<u2").reshape(-1, MAX_TERMS)
        return contents

    def _make_room(self, new_entries: int) -> None:
        old, rows = self.tables, len(self._rows)
        self.ids, self.wordings = grown(self.ids, rows), grown(self.wordings, rows)
        entries = grown(old.entries, len(self.entries) + new_entries)
        self.tables = Tables(
            grown(old.posts, rows),
            entries,
            grown(old.users, len(self._users)),
            grown(old.tags, FIRST_NAME + len(self._tags)),
            old.slots if entries is old.entries else new_slots(len(entries)),
            old.totals,
        )
        if self.tables.slots is not old.slots:
            ledger.reindex(self.tables)


def _keys(post_ids: Sequence[str]) -> Array:
    return np.fromiter(map(hash, post_ids), np.int64, len(post_ids))
