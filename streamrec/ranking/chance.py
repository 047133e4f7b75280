"""A chance for a new post that few have voted on. It depends on the user, the post and the hour.

Each hour, such posts and all users get new places on a circle. A user's post is the first that they
may see on the arc that follows them, and it is lifted to a place on their first page.
"""

import numpy as np

from streamrec.ranking.kernels import Array, kernel, wide
from streamrec.ranking.request import Request
from streamrec.ranking.shortlist import Shortlist
from streamrec.ranking.site.tables import Tables, all_likes
from streamrec.ranking.slate import Slate, consider

_NEW_SECONDS, _FEW_LIKES = 86_400, 3
_ARC = 0.1  # so a post reaches at most a tenth of the users in an hour
_FIRST_PLACE, _PLACES = 8, 16
_MOST_TRIES = 30


def _spots(keys: Array, hour: int) -> Array:
    """Numbers from 0 to 1 that are unrelated from key to key, and from hour to hour."""
    mixed = keys.astype(np.uint64) + np.uint64(hour * 0x9E3779B97F4A7C15 % 2**64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(factor)
    spots: Array = (mixed >> np.uint64(11)) / 2**53
    return spots


class Chances:
    """The circle of one shortlist's posts in one hour."""

    def __init__(self, shortlist: Shortlist, tables: Tables, now: float) -> None:
        self.shortlist, self.hour = shortlist, int(now // 3_600)
        rows = shortlist.rows[tables.posts["created"][shortlist.rows] > now - _NEW_SECONDS - 3_600]
        rows = rows[tables.posts["likes"][rows] < _FEW_LIKES]
        spots = _spots(tables.posts["own_link"][rows], self.hour)
        order = np.argsort(spots)
        self._spots, self._rows = spots[order], rows[order]
        self._turns = _spots(np.arange(2), self.hour).tolist()

    def draw(self, request: Request) -> tuple[int, int]:
        """Put the user's post on the slate. Return its row, or 0, and its place."""
        seed, (turn, other_turn) = request.reader.seed, self._turns
        spot, place = (seed * (1 + turn) / 1_000) % 1, (seed * (1 + other_turn) / 1_000) % 1
        arc = _ARC * request.tuning.chance * bool(seed)  # or all visitors would get one post
        row = _first_on_arc(
            request.tables, request.slate, self._spots, self._rows, spot, arc, request.now
        )
        return row, _FIRST_PLACE + int(place * _PLACES)


@kernel
def _first_on_arc(
    tables: Tables, slate: Slate, spots: Array, rows: Array, spot: float, arc: float, now: float
) -> int:
    first = np.searchsorted(spots, spot)
    for step in range(min(len(rows), _MOST_TRIES)):
        i = (first + step) % len(rows)
        if (spots[i] - spot) % 1 >= arc:
            break
        post = tables.posts[rows[i]]
        is_quiet = all_likes(post) < _FEW_LIKES and not post.dislikes and slate.ignored[rows[i]] < 2
        if (
            is_quiet
            and now - post.created < _NEW_SECONDS
            and not tables.authors[post.author].is_suspect
        ):
            consider(tables, slate, rows[i : i + 1], wide(1))
            if slate.rounds[rows[i]] > 0:
                return wide(rows[i])
    return 0
