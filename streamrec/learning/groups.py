"""Clusters of users, for the strategies `voters` and `attributes`."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from streamrec.ranking.kernels import Array
from streamrec.ranking.late import late
from streamrec.ranking.strategies.user_groups import (
    MOST_GROUPS,
    Groups,
    UserGroups,
    nearest,
    votes_of,
)

LEAST_UPVOTERS = 5
"""A group likes a post once so many members have upvoted it. Fewer would give their votes away."""

_USERS_PER_GROUP = 15
_TWINS_COSINE = 0.6
_MOST_FITTED_USERS = 2_000
_MOST_FEATURES = 20_000
_NO_KEY = np.iinfo(np.int64).max


class Grouping:
    """Fitted once. Its members' upvotes can then be brought up to date any number of times."""

    def __init__(self, strategy: type[UserGroups], posts: Array, actions: Array) -> None:
        self._strategy, self._centres = strategy, UserGroups.groups.centres
        self._members = self._likes = np.zeros(0, np.int64)
        """Each upvote on a live post: its user's key, and its row and group as one number."""
        counts = np.bincount(strategy.features(posts, votes_of(actions))[1], minlength=1)
        counts[0] = 0
        common = np.argsort(-counts, kind="stable")[:_MOST_FEATURES]
        self._features = np.sort(common[counts[common] > 1])
        if not len(self._features):
            return
        matrix = self._matrix(posts, votes_of(actions))
        normalize = late("sklearn.preprocessing").normalize
        matrix, sizes = normalize(matrix), matrix.getnnz(axis=1)
        signatures = matrix @ np.sqrt(np.arange(2, matrix.shape[1] + 2))
        distinct = np.unique(signatures, return_index=True)[1]  # or a crowd could fill the sample
        distinct = distinct[sizes[distinct] > 0]
        fitted = distinct[np.argsort(-sizes[distinct], kind="stable")[:_MOST_FITTED_USERS]]
        if groups := min(len(fitted), max(len(fitted) // _USERS_PER_GROUP, 6), MOST_GROUPS):
            kmeans = late("sklearn.cluster").KMeans(
                groups,
                n_init=max(20 // groups, 1),
                max_iter=10,
                random_state=0,
            )
            with threadpool_limits(1):
                centres = normalize(kmeans.fit(matrix[fitted]).cluster_centers_)
            # Near twins would split one taste into groups too small to like anything.
            self._centres = centres[~np.triu(centres @ centres.T > _TWINS_COSINE, 1).any(axis=0)]

    def __len__(self) -> int:
        return len(self._likes)

    def update(self, posts: Array, actions: Array, keys: Array, live_after: float) -> Groups:
        """Replace all that is known of the users with these keys by their actions."""
        known, votes = np.sort(np.append(keys, _NO_KEY)), votes_of(actions)
        kept = known[np.searchsorted(known, self._members)] != self._members  # `isin` sorts both
        self._members, self._likes = self._members[kept], self._likes[kept]
        if len(self._centres) and len(votes):
            groups = nearest(self._matrix(posts, votes) @ self._centres.T)[votes["user"]]
            is_live = posts["created"][votes["row"]] > live_after
            counts = is_live & (votes["value"] > 0) & (groups >= 0)
            likes = votes["row"][counts].astype(np.int64) * MOST_GROUPS + groups[counts]
            self._members = np.concatenate([self._members, keys[votes["user"][counts]]])
            self._likes = np.concatenate([self._likes, likes])
        likes, upvoters = np.unique(self._likes, return_counts=True)
        rows, groups = np.divmod(likes[upvoters >= LEAST_UPVOTERS], MOST_GROUPS)
        liked = [rows[groups == group].astype(np.int32) for group in range(len(self._centres))]
        return Groups(self._features, self._centres, liked)

    def _matrix(self, posts: Array, votes: Array) -> Any:
        users, features, values = self._strategy.features(posts, votes)
        columns = np.searchsorted(self._features, features)
        known = self._features.take(columns, mode="clip") == features
        cells = values[known].astype(np.float32), (users[known], columns[known])
        shape = votes["user"].max() + 1, len(self._features)
        return late("scipy.sparse").csr_matrix(cells, shape)
