"""The live posts in one order of merit, overall and within each tag and author."""

from collections.abc import Callable

import numpy as np

from streamrec.ranking.site import CHANGES_KEPT, Site
from streamrec.ranking.tables import Array, Tables, kernel

_ALWAYS_FRESH_POSTS = 500
_SECONDS_PER_POST = 4e-5
_MOST_ARRIVALS = 200


class Shortlist:
    """Lets a feed start from a few hundred candidates, however many posts are live.

    It only chooses candidates, which are then scored on present counts. So a large site's list may
    be a few seconds old.
    """

    def __init__(self, site: Site, now: float, merit: Callable[[Array], Array]) -> None:
        rows = site.live_rows(now)
        self.rows: Array = rows[np.argsort(-merit(rows))]
        self._site, self._built_at = site, now
        self._post_changes, self._vote_changes = site.post_changes, site.vote_changes
        tables = site.tables
        self.communities: Array = tables.posts["community"][self.rows]
        self.first_author = len(tables.tags)
        self.starts = np.zeros(self.first_author + len(tables.users) + 2, np.int32)
        size = _index(tables, self.rows, self.first_author, self.starts, self.rows[:0])
        np.cumsum(self.starts, out=self.starts)
        self.pool = np.empty(size, np.int32)
        """The posts of key k are `pool[starts[k]:starts[k + 1]]`. Authors follow the tags."""
        if size:
            _index(tables, self.rows, self.first_author, self.starts, self.pool)

    def is_stale(self, now: float) -> bool:
        """Whether so much has changed that a rebuild is worth its cost."""
        posts = self._site.post_changes - self._post_changes
        changes = posts + self._site.vote_changes - self._vote_changes
        if len(self.rows) <= _ALWAYS_FRESH_POSTS:
            return changes > 0 or abs(now - self._built_at) > 1
        lifetime = max(len(self.rows) * _SECONDS_PER_POST, 0.5) * (1 if changes else 10)
        return (
            abs(now - self._built_at) > lifetime
            or posts > _MOST_ARRIVALS
            or changes > min(max(len(self.rows) // 20, 400), CHANGES_KEPT)
        )

    def of_key(self, key: int) -> Array:
        """The posts of one tag or author, best first."""
        return self.pool[self.starts[key] : self.starts[key + 1]]

    def arrivals(self) -> Array:
        """The posts that have come or changed since this list was made."""
        return _last(self._site.arrivals, self._site.post_changes - self._post_changes)

    def voted_on(self) -> Array:
        """The posts whose votes have changed since this list was made."""
        return _last(self._site.voted_on, self._site.vote_changes - self._vote_changes)


def _last(rows: Array, count: int) -> Array:
    return rows[max(len(rows) - count, 0) :]


@kernel
def _file(key: int, row: int, starts: Array, pool: Array) -> int:
    if len(pool):
        pool[starts[key + 1]] = row
        starts[key + 1] += 1
    else:
        starts[key + 2] += 1
    return 1


@kernel
def _index(tables: Tables, rows: Array, first_author: int, starts: Array, pool: Array) -> int:
    """A counting sort: with an empty pool it counts, and with a full-sized one it fills."""
    size = 0
    for row in rows:
        post = tables.posts[row]
        for tag in (post.community, post.domain, post.cluster):
            if tag:
                size += _file(int(tag), int(row), starts, pool)
        if post.author:
            size += _file(first_author + post.author, int(row), starts, pool)
        for term in post.terms:
            if term == 0:
                break
            size += _file(int(term), int(row), starts, pool)
    return size
