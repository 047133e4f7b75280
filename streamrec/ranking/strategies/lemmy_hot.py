"""Lemmy's hot: `log10(max(2, net + 2)) / (hours + 2) ** 1.8` for a week, and then 0."""

import numpy as np

from streamrec.ranking.hot import SCORE_PER_HOUR
from streamrec.ranking.kernels import Array
from streamrec.ranking.request import Request
from streamrec.ranking.strategies.base import Hot

_GRAVITY = 1.8
_WEEK_HOURS = 168


def lemmy_scores(net: Array, age_seconds: Array) -> Array:
    """Lemmy's order in points of hot score: the age at which a post with no votes ranks the same.

    So an hour of handicap costs such a post an hour, as under Reddit's hot. The posts that Lemmy
    gives 0 come last, the newest first.
    """
    hours = age_seconds / 3_600
    votes = np.log2(np.maximum(net * (hours < _WEEK_HOURS), 0) + 2.0)
    scores: Array = SCORE_PER_HOUR * (2 - (hours + 2) / votes ** (1 / _GRAVITY))
    return scores


class LemmyHot(Hot):
    """Unlike under Reddit's hot, posts change places as time passes."""

    def merit(self, rows: Array, now: float) -> Array:
        posts = self.site.tables.posts
        return lemmy_scores(posts["ups"][rows] - posts["downs"][rows], now - posts["created"][rows])

    def propose(self, request: Request, depth: int) -> None:
        """Time only lowers a merit, so the one that a post was listed with is an upper bound."""
        super().propose(request, depth)
        if request.count >= depth > 0:
            merits = self.merit(request.slate.rows[: request.count], request.now)
            rivals = request.shortlist.above(np.sort(merits)[-depth])
            request.consider(rivals, len(rivals))
