"""Simple feeds to measure the strategies against."""

from collections import defaultdict

import numpy as np

from streamrec.events.kinds import Post, Vote
from streamrec.feed.eligibility import needs
from streamrec.ranking.hot import hot_scores

_TREND_HALF_LIFE_SECONDS = 7_200


class Baselines:
    """Newest, trending, and hot within the communities where the user has upvoted or posted."""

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
        self._values = defaultdict[str, dict[int, int]](dict)
        self._written = defaultdict[str, list[int]](list)

    def add_post(self, post: Post) -> None:
        """Make the next post known."""
        if post.author:
            self._written[post.author].append(self._known)
        self._known += 1

    def add_vote(self, vote: Vote) -> None:
        """Count a vote in place of the user's earlier one."""
        row, values = self._rows[vote.post_id], self._values[vote.user_id]
        self._net[row] += vote.value - values.get(row, 0)
        values[row] = vote.value
        if vote.value > 0:
            self._trend[row] = np.logaddexp2(
                self._trend[row], vote.timestamp / _TREND_HALF_LIFE_SECONDS
            )

    def history_size(self, user_id: str) -> int:
        """How many posts the user has voted on or written."""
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
        hidden = written + [row for row, value in values.items() if value]
        rows = rows[self._public[rows] & ~np.isin(rows, hidden)]
        liked = written + [row for row, value in values.items() if value > 0]
        is_theirs = np.isin(self._community[rows], self._community[liked])
        scores = {
            "newest": self._created[rows],
            "trending": self._trend[rows],
            "subscribed hot": hot_scores(self._net[rows], self._created[rows]) + 1_000 * is_theirs,
        }
        return {
            name: [self._ids[row] for row in rows[np.argsort(-score, kind="stable")[:limit]]]
            for name, score in scores.items()
        }
