"""The live posts in one order of merit, overall and within each tag and author."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from operator import neg

import numpy as np

from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.site.site import CHANGES_KEPT, Site
from streamrec.ranking.site.tables import Tables

Merit = Callable[[Array, float], Array]
"""How good each of some posts is at a time, for no one in particular."""

_ALWAYS_FRESH_POSTS = 500
_SECONDS_PER_POST = 4e-5
_MOST_ARRIVALS = 200
_SLICE_POSTS = 4_096
_RENEW_FROM = 0.6  # of a list's life


class Shortlists:
    """Makes the next shortlist in slices as the present one ages, so that no feed waits long."""

    def __init__(self, site: Site, merit: Merit) -> None:
        self._site, self._merit = site, merit
        self._present: Shortlist | None = None
        self._next: Shortlist | None = None

    def at(self, now: float) -> Shortlist:
        """A list that has not outlived its life."""
        present = self._present
        owed = (present.age(now) - _RENEW_FROM) / (1 - _RENEW_FROM) if present else 1
        if present and owed < min(_SLICE_POSTS / (len(present.rows) + 1), 1):
            return present
        if not self._next or self._next.age(now) >= _RENEW_FROM:
            self._next = Shortlist(self._site, now)
        self._next.weigh(self._merit, min(owed, 1))
        if present and owed < 1:
            return present
        self._present, self._next = self._next, None
        self._present.finish()
        return self._present


class Shortlist:
    """Lets a feed start from a few hundred candidates, however many posts are live.

    It only chooses candidates, which are then scored on present counts. So a large site's list may
    be a few seconds old.
    """

    def __init__(self, site: Site, now: float) -> None:
        self.rows = site.live_rows(now)
        self._site, self._begun_at = site, now
        self._post_changes, self._vote_changes = site.post_changes, site.vote_changes
        self._merits, self._weighed = np.empty(len(self.rows)), 0

    def weigh(self, merit: Merit, share: float) -> None:
        """Go on until this share of the posts have their merit."""
        while self._weighed < share * len(self.rows):
            part = slice(self._weighed, self._weighed + _SLICE_POSTS)
            self._merits[part], self._weighed = merit(self.rows[part], self._begun_at), part.stop

    def finish(self) -> None:
        """Sort and index the posts, once all are weighed."""
        tables, order = self._site.tables, np.argsort(-self._merits)
        self.rows, self._merits = self.rows[order], self._merits[order]
        self.crowds = np.stack([tables.posts[f][self.rows] for f in ("community", "author")], 1)
        """Each post's community and author, in the list's order."""
        self.first_author = len(tables.tags)
        self.starts = np.zeros(self.first_author + len(tables.authors) + 2, np.int32)
        size = _index(tables, np.sort(self.rows), self.first_author, self.starts, self.rows[:0])
        np.cumsum(self.starts, out=self.starts)
        self.pool = np.empty(size, np.int32)
        """The posts of key k are `pool[starts[k]:starts[k + 1]]`. Authors follow the tags."""
        if size:
            _index(tables, self.rows, self.first_author, self.starts, self.pool)

    def age(self, now: float) -> float:
        """How much of its life has passed. At 1, enough has changed to pay for a new list."""
        seconds, posts = abs(now - self._begun_at), self._site.post_changes - self._post_changes
        changes = posts + self._site.vote_changes - self._vote_changes
        if len(self.rows) <= _ALWAYS_FRESH_POSTS:
            return max(changes, seconds)
        return max(
            seconds / (max(len(self.rows) * _SECONDS_PER_POST, 0.5) * (1 if changes else 10)),
            posts / _MOST_ARRIVALS,
            changes / min(max(len(self.rows) // 20, 400), CHANGES_KEPT),
        )

    @cached_property
    def copies(self) -> tuple[Array, Array]:
        """The posts that share their link with another: their sorted links, and their rows."""
        links = self._site.tables.posts["link"][self.rows]
        ordered = np.sort(links)
        places = np.flatnonzero(np.isin(links, ordered[1:][ordered[1:] == ordered[:-1]]))
        places = places[np.argsort(links[places], kind="stable")]
        return links[places], self.rows[places]

    def above(self, merit: float) -> Array:
        """The posts that had more than this merit when the list was made."""
        return self.rows[: bisect_left(self._merits, -merit, key=neg)]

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


@inner_kernel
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
                size += _file(wide(tag), row, starts, pool)
        if post.author:
            size += _file(first_author + post.author, row, starts, pool)
        for term in post.terms:
            if term == 0:
                break
            size += _file(wide(term), row, starts, pool)
    return size
