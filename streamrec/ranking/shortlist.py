"""The live posts in one order of merit, overall and within each tag and author."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count
from operator import neg

import numpy as np

from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.site.site import CHANGES_KEPT, Site
from streamrec.ranking.titles.keywords import MAX_TERMS

Merit = Callable[[Array, float], Array]
"""How good each of some posts is at a time, for no one in particular."""

ALWAYS_FRESH_POSTS = 500
_SECONDS_PER_POST = 4e-5
_MOST_ARRIVALS = 200
_SLICE_POSTS = 4_096
_RENEW_FROM = 0.6  # of a list's life
_SOUGHT = 300  # about how many posts a feed takes from a list
_CROWD_KEYS = 2  # a post's community and its author
_ALL_KEYS = _CROWD_KEYS + 2 + MAX_TERMS  # and its topics: domain, cluster and terms


class Shortlists:
    """Makes the next shortlist in steps as the present one ages, so that no feed waits long."""

    def __init__(self, site: Site, merit: Merit, *, has_topics: bool = False) -> None:
        self._site, self._merit, self._keys = site, merit, _ALL_KEYS if has_topics else _CROWD_KEYS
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
            self._steps, self._done = self._next.build(self._merit, self._keys), 0.0
        coming, self._next = self._next, None  # one whose step fails is begun afresh
        while self._done < min(owed, 1):
            self._done = next(self._steps)
        if present and owed < 1:
            self._next = coming
            return present
        self._present, self._steps = coming, iter(())
        return self._present


class Shortlist:
    """Lets a feed start from a few hundred candidates, however many posts are live.

    It only chooses candidates, which are then scored on present counts. So a large site's list may
    be a few seconds old.
    """

    def __init__(self, site: Site, now: float) -> None:
        self.rows, self.first_author = site.live_rows(now), len(site.tables.tags)
        self.starts = np.zeros(self.first_author + len(site.tables.authors) + 2, np.int32)
        self._site, self._begun_at = site, now
        self._post_changes, self._vote_changes = site.post_changes, site.vote_changes

    def build(self, merit: Merit, keys_each: int) -> Iterator[float]:
        """Take a step at a time, and give the share that is done. The list is of use once all is.

        It is a counting sort, of keys that are noted once, as posts may change between the steps.
        """
        parts = [slice(i, i + _SLICE_POSTS) for i in range(0, len(self.rows), _SLICE_POSTS)]
        done = (step / (2 * len(parts) + 1) for step in count(1))
        rows, starts, first_author = self.rows, self.starts, self.first_author
        merits, keys = np.empty(len(rows)), np.zeros((len(rows), keys_each), np.int32)
        for part in parts:
            merits[part] = merit(rows[part], self._begun_at)
            _note_keys(self._site.tables.posts, rows[part], first_author, keys[part], starts)
            yield next(done)
        order = np.argsort(-merits)
        self.rows, self._merits = rows[order], merits[order]
        self.crowds = np.empty((len(rows), 2), np.int32)
        """Each post's community and author, in the list's order."""
        self.pool = np.empty(np.cumsum(starts, out=starts)[-1], np.int32)
        """The posts of key k are `pool[starts[k]:starts[k + 1]]`. Authors follow the tags."""
        yield next(done)
        for part in parts:
            _file(rows, keys, order[part], first_author, starts, self.pool, self.crowds[part])
            yield next(done)

    def age(self, now: float) -> float:
        """How much of its life has passed. At 1, enough has changed to pay for a new list."""
        seconds, posts = abs(now - self._begun_at), self._site.post_changes - self._post_changes
        changes = posts + self._site.vote_changes - self._vote_changes
        if len(self.rows) <= ALWAYS_FRESH_POSTS:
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

    @cached_property
    def _places(self) -> Array:
        places = np.full(len(self._site) + 1, -1, np.int32)  # the last stands for every later post
        places[self.rows] = np.arange(len(self.rows))
        return places

    def above(self, merit: float) -> Array:
        """The posts that had more than this merit when the list was made."""
        return self.rows[: bisect_left(self._merits, -merit, key=neg)]

    def of_key(self, key: int) -> Array:
        """The posts of one tag or author, best first."""
        return self.pool[self.starts[key] : self.starts[key + 1]]

    def among(self, rows: Array) -> tuple[Array, Array]:
        """Those of these posts that are listed, best first, and their `crowds`."""
        places = np.sort(self._places.take(rows, mode="clip"))
        places = places[places.searchsorted(0) :]
        return self.rows.take(places), self.crowds.take(places, axis=0)

    def covering(self, communities: Array) -> tuple[Array, Array]:
        """The same for some communities' posts, or for all if those are too common to pick out."""
        tags = communities[communities < self.first_author]
        if int((self.starts[tags + 1] - self.starts[tags]).sum()) ** 2 > _SOUGHT * len(self.rows):
            return self.rows, self.crowds
        return self.among(np.concatenate([self.rows[:0], *map(self.of_key, tags.tolist())]))

    def arrivals(self) -> Array:
        """The posts that have come or changed since this list was made."""
        return _last(self._site.arrivals, self._site.post_changes - self._post_changes)

    def voted_on(self) -> Array:
        """The posts whose votes have changed since this list was made."""
        return _last(self._site.voted_on, self._site.vote_changes - self._vote_changes)


def _last(rows: Array, most: int) -> Array:
    return rows[max(len(rows) - most, 0) :]


@kernel
def _note_keys(posts: Array, rows: Array, first_author: int, keys: Array, starts: Array) -> None:
    """A tag or an author that is newer than the list is left out."""
    for i in range(len(rows)):
        post, own = posts[rows[i]], keys[i]
        own[0] = post.community * (post.community < first_author)
        if 0 < post.author < len(starts) - 2 - first_author:
            own[1] = first_author + post.author
        if len(own) == _ALL_KEYS:
            own[2], own[3] = post.domain * (post.domain < first_author), post.cluster
            for place in range(MAX_TERMS):
                own[4 + place] = post.terms[place]
        for key in own:
            if key:
                starts[key + 2] += 1


@kernel
def _file(
    rows: Array, keys: Array, order: Array, first_author: int,
    starts: Array, pool: Array, crowds: Array,
) -> None:  # fmt: skip
    for place in range(len(order)):
        own = keys[order[place]]
        crowds[place, 0], crowds[place, 1] = own[0], max(own[1] - first_author, 0)
        for key in own:
            if key:
                pool[starts[key + 1]] = rows[order[place]]
                starts[key + 1] += 1
