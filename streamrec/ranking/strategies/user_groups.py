"""The paper's first two approaches: posts upvoted by the user's cluster of users."""

from abc import abstractmethod
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request
from streamrec.ranking.site import Site
from streamrec.ranking.strategies.base import Favouring
from streamrec.ranking.tables import OF_USER, WROTE, Array

_MOST_GROUPS = 50
_USERS_PER_GROUP = 5
_MOST_FITTED_USERS = 2_000
_MOST_FEATURES = 20_000
_MOST_VOTES = 500_000


class UserGroups(Favouring):
    """Clusters are refitted, in the process that uses them, when the votes have grown by 5%.

    Everyone's group is as of the last refit, apart from the asking user's. Their upvotes are not.
    """

    reason = Reason.GROUP

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._fitted_at = self._liked_for = -1
        self._centres = np.zeros((0, 0), np.float32)

    @abstractmethod
    def features(self, votes: Array) -> tuple[Array, Array, Array]:
        """The users, feature numbers and values that these votes add up to."""

    def favours(self, request: Request, rows: Array) -> Array:
        if self.site.vote_changes > self._fitted_at + len(self.site.entries) // 20:
            self._refit()
        if not request.has_history or not len(self._centres):
            return np.zeros(len(rows), bool)
        favoured: Array = np.isin(rows, self._liked_by(self._group_of(request.user)), kind="table")
        return favoured

    def _votes(self, entries: Array) -> Array:
        votes: Array = entries[(entries["value"] != 0) & (entries["value"] != WROTE)]
        return votes

    def _refit(self) -> None:
        from scipy.sparse import csr_matrix
        from sklearn.cluster import MiniBatchKMeans
        from sklearn.preprocessing import normalize

        self._fitted_at, self._liked_for = self.site.vote_changes, -1
        users, features, values = self.features(self._votes(self.site.entries[-_MOST_VOTES:]))
        counts = np.bincount(features, minlength=1)
        counts[0] = 0
        common = np.argsort(-counts, kind="stable")[:_MOST_FEATURES]
        self._features = np.sort(common[counts[common] > 1])
        self._centres = self._centres[:0]
        if not len(self._features):
            return
        matrix = csr_matrix((values.astype(np.float32), (users, features)))[:, self._features]
        matrix, sizes = normalize(matrix), matrix.getnnz(axis=1)
        fitted = np.argsort(-sizes, kind="stable")[: min(_MOST_FITTED_USERS, (sizes > 0).sum())]
        distinct = len(np.unique(matrix[fitted] @ np.sqrt(np.arange(2, matrix.shape[1] + 2))))
        groups = min(distinct, max(distinct // _USERS_PER_GROUP, 3), _MOST_GROUPS)
        kmeans = MiniBatchKMeans(
            groups, n_init=1, max_iter=10, reassignment_ratio=0, random_state=0
        )
        with threadpool_limits(1):
            self._centres = normalize(kmeans.fit(matrix[fitted]).cluster_centers_)
        self._groups = np.full(len(sizes) + 1, -1)  # the last is for users who came since
        for start in range(0, len(sizes), 50_000):
            part = slice(start, min(start + 50_000, len(sizes)))
            self._groups[part] = _nearest(matrix[part] @ self._centres.T)

    def _group_of(self, user: int) -> int:
        tables = self.site.tables
        links, indices = tables.entries["older"][:, OF_USER], [tables.users["newest"][user]]
        while indices[-1] and len(indices) < 200:
            indices.append(links[indices[-1]])
        _, features, values = self.features(self._votes(tables.entries[indices]))
        known = np.isin(features, self._features)
        columns = np.searchsorted(self._features, features[known])
        return int(_nearest((self._centres[:, columns] @ values[known])[None])[0])

    def _liked_by(self, group: int) -> Array:
        if group < 0:
            return np.zeros(0, np.int32)
        if self._liked_for != self.site.vote_changes:
            self._liked_for, entries = self.site.vote_changes, self.site.entries[-_MOST_VOTES:]
            is_up = entries["value"] == 1
            self._liked = entries["post"][is_up]
            self._likers = self._groups.take(entries["user"][is_up], mode="clip")
        liked: Array = self._liked[self._likers == group]
        return liked


def _nearest(similarities: Any) -> Array:
    return np.where(similarities.max(axis=1) > 0, similarities.argmax(axis=1), -1)


class Voters(UserGroups):
    """Approach 1: a user is their votes, 1 or -1 for each post."""

    def features(self, votes: Array) -> tuple[Array, Array, Array]:
        return votes["user"], votes["post"], votes["value"]


class Attributes(UserGroups):
    """Approach 2: a user is their count of upvotes for each community and domain."""

    def features(self, votes: Array) -> tuple[Array, Array, Array]:
        ups, posts = votes[votes["value"] > 0], self.site.tables.posts
        tags = np.concatenate([posts[name][ups["post"]] for name in ("community", "domain")])
        return np.tile(ups["user"], 2), tags, np.ones(len(tags))
