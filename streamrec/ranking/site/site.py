"""A site in memory: its live posts and some older ones, with their tallies. It holds no vote."""

import math
from copy import deepcopy, replace
from typing import NamedTuple

import numpy as np

from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.late import late
from streamrec.ranking.site.credence import Credence, weigh, weigh_all
from streamrec.ranking.site.history import read_actions
from streamrec.ranking.site.impressions import read_impressions
from streamrec.ranking.site.numbering import Numbering, keys_of
from streamrec.ranking.site.records import END, PostRecord, Posts, Tallies
from streamrec.ranking.site.tables import (
    FIRST_NAME,
    POST_CONTENT,
    Tables,
    credit,
    grown,
    new_tables,
    picked,
    read_tallies,
)
from streamrec.ranking.titles.clusters import Centroids, name_term
from streamrec.ranking.titles.keywords import MAX_TERMS

CHANGES_KEPT = 10_000

_GONE = PostRecord(0, 0)
_CLOCK_SLACK_SECONDS = 3_600
_MEAN_POSTS, _PRIOR_POSTS = 2_000, 10  # the mean vector is that of the newest, and some zeros


class Unembedded(NamedTuple):
    """A post that waits for its title's vector."""

    row: int
    post_id: str


class _Tags(dict[str, int]):
    """Gives each new name the next tag. Its first letter is its kind: `c`ommunity, `d`omain..."""

    def __init__(self) -> None:
        super().__init__(c=0, d=0)
        self.names: list[str] = []
        self.languages = dict[str, int]()

    def __missing__(self, name: str) -> int:
        self[name] = tag = FIRST_NAME + len(self.names)
        self.names.append(name[1:])
        if name[0] == "l":
            self.languages[name[1:]] = tag
        return tag


class _Gates(dict[tuple[tuple[str, ...], tuple[str, ...]], int]):
    """Gives each new pair of traits and needs its place in `pool`."""

    def __init__(self, tags: _Tags) -> None:
        self.pool, self._used, self._tags = np.zeros(1_024, np.int32), 1, tags

    def __missing__(self, key: tuple[tuple[str, ...], tuple[str, ...]]) -> int:
        gates = [*(self._tags[trait] for trait in key[0]), *(-self._tags[need] for need in key[1])]
        self[key] = start = self._used
        self._used += len(gates) + 1
        self.pool = grown(self.pool, self._used)
        self.pool[start : start + len(gates)] = gates
        return start


class Site:
    """Holds every post created after a time, and any older one that it is lent.

    It knows authors by their keyed hashes and posts by 64-bit hashes of their ids. Only live posts
    keep their text.
    """

    def __init__(
        self, live_seconds: float, holds_after: float = 0.0, *, embeds: bool = False
    ) -> None:
        late("scipy.linalg")  # or Numba would import it with its first loop, and not wait its turn
        self.live_seconds, self.holds_after = float(live_seconds), holds_after
        self.tables = new_tables(1_024)
        self.tables.totals["counts_after"] = holds_after
        self.ids, self.wordings = np.zeros((2, 1_024), object)
        self.centroids = Centroids.none()
        self.arrivals = self.voted_on = np.zeros(0, np.int32)
        """The rows of the posts that changed last, and of those whose votes did."""
        self.post_changes = self.vote_changes = self.expired = self.unclustered = 0
        self._rows, self._authors, self._tags = Numbering(), Numbering(), _Tags()
        self._gates = _Gates(self._tags)
        self._texts_after, self._embeds = -math.inf, embeds
        self.unembedded = dict[int, Unembedded]()
        """By row, the posts that have come or changed since they last got a vector."""

    def __len__(self) -> int:
        return len(self._rows)

    def set_posts(self, posts: Posts, now: float, *, are_lent: bool = False) -> None:
        """Take on some posts' present state."""
        self._forget_texts(now)
        keys, records = keys_of(posts.ids), [record or _GONE for record in posts.records]
        created = np.array([record.created_at for record in records])
        wanted = np.flatnonzero(
            are_lent | (created > self.holds_after) | (self._rows.find(keys) > 0)
        )
        rows, contents = self._rows.add(keys[wanted]), self._contents([records[i] for i in wanted])
        contents["author"] = self._authors.add(np.frombuffer(posts.authors, "<i8")[wanted])
        self._make_room()
        _set_contents(self.tables, rows, contents)
        _set_tallies(self.tables, rows, picked(read_tallies(posts.tallies, len(keys)), wanted))
        self.centroids.assign(self.tables.posts, rows)
        ids, has_text = posts.ids.split(END), created[wanted] > self._texts_after
        for row, i in zip(rows[has_text].tolist(), wanted[has_text].tolist(), strict=True):
            self.ids[row], self.wordings[row] = ids[i].decode(), records[i].wording
        for row, i in zip(rows.tolist(), wanted.tolist(), strict=True) if self._embeds else ():
            self.unembedded[row] = Unembedded(row, ids[i].decode())
        if not are_lent:
            self.arrivals = np.concatenate([self.arrivals, rows])[-CHANGES_KEPT:]
            self.post_changes += len(rows)

    def set_tallies(self, tallies: Tallies) -> None:
        """Take on some posts' present tallies."""
        rows = self.rows_of(tallies.ids)
        _set_tallies(self.tables, rows, read_tallies(tallies.tallies, len(rows)))
        self.voted_on = np.concatenate([self.voted_on, rows])[-CHANGES_KEPT:]
        self.vote_changes += len(rows)

    def set_vectors(self, posts: list[Unembedded], vectors: Array) -> None:
        """Take on some titles' vectors. A post that has changed meanwhile still waits."""
        if not self.tables.vectors.size:
            room = np.zeros((len(self.tables.posts), vectors.shape[1]), np.int8)
            self.tables = replace(self.tables, vectors=room)
        table = self.tables.vectors
        table[[post.row for post in posts]] = vectors
        for post in posts:
            if self.unembedded.get(post.row) is post:
                del self.unembedded[post.row]
        newest = table[max(len(self) - _MEAN_POSTS, 1) : len(self)]
        table[0] = np.round(newest.sum(axis=0) / (newest.any(axis=1).sum() + _PRIOR_POSTS))

    def set_rules(self, rules: dict[str, tuple[str, ...]]) -> None:
        """Take on the needs of all the posts of some `c`ommunities and `a`uthors."""
        for name, needs in rules.items():
            is_author, gates = name[0] == "a", self._gates[(), needs] if needs else 0
            row = self._authors.add(_hashes([name[1:]]))[0] if is_author else self._tags[name]
            self._make_room()
            (self.tables.authors if is_author else self.tables.tags)["gates"][row] = gates

    def expire(self, horizon: float) -> None:
        """Forget the posts from before a time. Their rows stay in use."""
        created = self.posts["created"]
        rows = np.flatnonzero((created > 0) & (created <= horizon)).astype(np.int32)
        _set_contents(self.tables, rows, np.zeros(len(rows), POST_CONTENT))
        self.expired += len(rows)

    def use_centroids(self, centroids: Centroids) -> None:
        """Go by a new model. The posts keep their clusters until `recluster` reaches them."""
        self.centroids, self.unclustered = centroids, len(self)

    def recluster(self, most: int | None = None) -> None:
        """Put some more posts in their nearest clusters, the newest first."""
        end = self.unclustered
        if end:
            self.unclustered = max(end - (most or end), 0)
            self.centroids.assign(
                self.tables.posts, np.arange(self.unclustered, end, dtype=np.int32)
            )

    def use_credence(self, credence: Credence) -> None:
        """Weigh every tally anew."""
        weigh_all(replace(self.tables, posts=self.posts), credence)

    def set_suspects(self, hashes: bytes) -> None:
        """Take on the keyed hashes of all the accounts that are suspected of lifting each other."""
        authors = self._authors.add(np.frombuffer(hashes, "<i8"))
        self._make_room()
        self.tables.posts["merit_at"] = 0
        self.tables.authors["is_suspect"] = False
        self.tables.authors["is_suspect"][authors] = True

    @property
    def posts(self) -> Array:
        """The used rows of the post table."""
        return self.tables.posts[: len(self._rows)]

    def can_serve(self, now: float) -> bool:
        """Whether it has all that is live then, which it may not after a clock has gone back."""
        return max(self._texts_after, self.holds_after) <= self.live_after(now)

    def live_after(self, now: float) -> float:
        """Posts created after this time can be recommended."""
        return max(now - self.live_seconds, 0.0)

    def live_rows(self, now: float) -> Array:
        """The posts that can be recommended."""
        return np.flatnonzero(self.posts["created"] > self.live_after(now)).astype(np.int32)

    def rows_of(self, ids: bytes) -> Array:
        """The row of each post, or 0 if it is not held. The ids have END between them."""
        return self._rows.find(keys_of(ids))

    def actions_of(self, history: bytes) -> Array:
        """The actions in one user's history, or in several users'."""
        return read_actions(history, self._rows)

    def impressions_of(self, pages: bytes) -> Array:
        """What one user was shown."""
        return read_impressions(pages, self._rows)

    def numbering(self) -> Numbering:
        """A copy of the posts' rows, for reading long histories while the site moves on."""
        return deepcopy(self._rows)

    def tags_of(self, names: list[str], kind: str = "") -> Array:
        """Each name's tag, or 0 if no post has it."""
        return np.array([self._tags.get(kind + name, 0) for name in names], np.int32)

    def authors_of(self, hashes: list[str]) -> Array:
        """The number of each author, by their keyed hash in hexadecimal, or 0 if unknown."""
        return self._authors.find(_hashes(hashes))

    def foreign_tags(self, languages: list[str]) -> list[int]:
        """The tags of the languages that match none of these. `pt` and `pt-br` match each other."""
        own = {f"{language}-" for language in languages}
        wider = {name[: i + 1] for name in own for i, letter in enumerate(name) if letter == "-"}
        return [
            tag
            for name, tag in self._tags.languages.items()
            if f"{name}-" not in wider and not f"{name}-".startswith(tuple(own))
        ]

    def name_of(self, tag: int) -> str:
        """The community or domain that a tag stands for."""
        return self._tags.names[tag - FIRST_NAME] if tag else ""

    def _forget_texts(self, now: float) -> None:
        horizon = now - self.live_seconds - _CLOCK_SLACK_SECONDS
        if horizon > self._texts_after + _CLOCK_SLACK_SECONDS:
            self._texts_after, old = horizon, np.flatnonzero(self.posts["created"] <= horizon)
            self.ids[old] = self.wordings[old] = ""

    def _contents(self, records: list[PostRecord]) -> Array:
        contents = np.zeros(len(records), POST_CONTENT)
        communities = [f"c{record.community}" for record in records]
        domains = [f"d{record.domain}" for record in records]
        for kind, (field, names) in enumerate([("community", communities), ("domain", domains)]):
            contents[field] = list(map(self._tags.__getitem__, names))
            contents["name_terms"][:, kind] = list(map(name_term, names))
        contents["created"] = np.maximum([record.created_at for record in records], 0)
        contents["link"] = [int(record.byline.link or record.link, 16) for record in records]
        contents["own_link"] = [int(record.link, 16) for record in records]
        contents["gates"] = [
            self._gates[(*r.traits, f"l{r.language}") if r.language else r.traits, r.needs]
            for r in records
        ]
        contents["is_question"] = ["?" in record.title for record in records]
        contents["title_length"] = [len(record.title) for record in records]
        terms = "".join([record.terms.ljust(4 * MAX_TERMS, "0") for record in records])
        contents["terms"] = np.frombuffer(bytes.fromhex(terms), "<u2").reshape(-1, MAX_TERMS)
        return contents

    def _make_room(self) -> None:
        old, rows = self.tables, len(self._rows)
        self.ids, self.wordings = grown(self.ids, rows), grown(self.wordings, rows)
        self.tables = Tables(
            grown(old.posts, rows),
            grown(old.authors, len(self._authors)),
            grown(old.tags, FIRST_NAME + len(self._tags)),
            self._gates.pool,
            old.totals,
            grown(old.vectors, rows),
        )


def _hashes(texts: list[str]) -> Array:
    return np.frombuffer(bytearray.fromhex("".join(texts)), "<i8")


@kernel
def _set_contents(tables: Tables, rows: Array, contents: Array) -> None:
    for i in range(len(rows)):
        post, new = tables.posts[rows[i]], contents[i]
        credit(tables, post, -1, -1.0 * post.likes)
        post.created, post.gates = new.created, new.gates
        post.link, post.own_link = new.link, new.own_link
        post.community, post.domain, post.author = new.community, new.domain, new.author
        post.is_question, post.title_length = new.is_question, new.title_length
        for place in range(len(new.terms)):
            post.terms[place] = new.terms[place]
        post.name_terms[0], post.name_terms[1] = new.name_terms[0], new.name_terms[1]
        post.signals_at = post.merit_at = 0
        credit(tables, post, 1, 1.0 * post.likes)


@kernel
def _set_tallies(tables: Tables, rows: Array, tallies: Array) -> None:
    for i in range(len(rows)):
        if rows[i]:
            post, new = tables.posts[rows[i]], tallies[i]
            post.ups, post.downs, post.trend_at = new.ups, new.downs, new.trend_at
            post.unproven_likes, post.unproven_downs = new.unproven_likes, new.unproven_downs
            for k in range(len(new.trend)):
                post.trend[k], post.unproven_trend[k] = new.trend[k], new.unproven_trend[k]
                post.stir[0, k], post.stir[1, k] = new.stir[0, k], new.stir[1, k]
                post.interactions[k] = new.interactions[k]
            weigh(tables, post, True)
