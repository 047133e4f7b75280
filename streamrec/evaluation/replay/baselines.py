"""Simple feeds to measure the strategies against."""

from collections import defaultdict

import numpy as np

from streamrec.evaluation.replay.timeline import kind_of, liking
from streamrec.events.kinds import Action, Post, Vote
from streamrec.feed.content.eligibility import needs
from streamrec.ranking.hot import hot_scores
from streamrec.ranking.kernels import Array
from streamrec.ranking.strategies.lemmy_hot import lemmy_scores

_TREND_HALF_LIFE_SECONDS = 7_200


class Baselines:
    """Newest, trending, Lemmy's hot, and hot within the user's communities."""

    def __init__(self, posts: list[Post], live_seconds: float) -> None:
        """The posts are in time order. None is used before `add_post` has been called for it."""
        self._live_seconds, self._known = live_seconds, 0
        self._ids = [post.post_id for post in posts]
        self._rows = {post_id: row for row, post_id in enumerate(self._ids)}
        self._created = np.array([post.created_at for post in posts])
        self._public = np.array([not needs(post) for post in posts])
        communities = [post.community or "" for post in posts]
        self._community = np.unique_inverse(communities).inverse_indices
        self._net = np.zeros(len(posts))
        self._trend = np.full(len(posts), -np.inf)
        self._values = defaultdict[str, dict[tuple[int, str], int]](dict)
        self._written = defaultdict[str, list[int]](list)

    def add_post(self, post: Post) -> None:
        """Make the next post known."""
        if post.author:
            self._written[post.author].append(self._known)
        self._known += 1

    def add_action(self, action: Action) -> None:
        """Count an action in place of the user's earlier one of its kind."""
        row, values = self._rows[action.post_id], self._values[action.user_id]
        key, value = (row, kind_of(action)), liking(action)
        if isinstance(action, Vote):
            self._net[row] += value - values.get(key, 0)
        values[key] = value
        if value > 0:
            self._trend[row] = np.logaddexp2(
                self._trend[row], action.timestamp / _TREND_HALF_LIFE_SECONDS
            )

    def history_size(self, user_id: str) -> int:
        """How many votes, interactions and posts the user has."""
        return len(self._values[user_id]) + len(self._written[user_id])

    def live_rows(self, now: float) -> range:
        """The places in the list of the posts that are live."""
        return range(
            int(np.searchsorted(self._created, now - self._live_seconds, "right")), self._known
        )

    def feeds(self, user_id: str, now: float, limit: int) -> dict[str, list[str]]:
        """Each simple feed's top posts."""
        values, written, live = self._values[user_id], self._written[user_id], self.live_rows(now)
        rows = np.arange(live.start, live.stop)[::-1]
        hidden = written + [row for (row, _), value in values.items() if value]
        rows = rows[self._public[rows] & ~np.isin(rows, hidden)]
        liked = written + [row for (row, _), value in values.items() if value > 0]
        is_theirs = np.isin(self._community[rows], self._community[liked])
        net, created = self._net[rows], self._created[rows]
        scores = {
            "newest": created,
            "trending": self._trend[rows],
            "Lemmy's hot": lemmy_scores(net, now - created),
            "subscribed hot": hot_scores(net, created) + 1_000 * is_theirs,
        }
        return {
            name: [self._ids[row] for row in rows[_best(score, limit)]]
            for name, score in scores.items()
        }


def _best(scores: Array, limit: int) -> Array:
    """The places of the highest scores, the earlier first in a tie, without sorting them all."""
    least = np.partition(scores, -limit)[-limit] if len(scores) > limit else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:limit]]
