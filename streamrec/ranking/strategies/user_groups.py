"""The paper's first two approaches: posts upvoted by the user's cluster of users."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request
from streamrec.ranking.site import Site
from streamrec.ranking.strategies.base import Favouring
from streamrec.ranking.tables import OF_USER, Array, Tables, grown, kernel

_MOST_GROUPS = 50  # each has a bit of one integer
_USERS_PER_GROUP = 5
_MOST_FITTED_USERS = 2_000
_MOST_FEATURES = 20_000
_MOST_VOTES = 500_000
_LATEST_VOTES = 200


class UserGroups(Favouring):
    """Clusters are refitted, in the process that uses them, when the votes have grown by 5%.

    Everyone's group is as of the last refit, apart from the asking user's. Their upvotes are not.
    """

    reason = Reason.GROUP

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._fitted_at = -1
        self._liked_by = np.zeros(0, np.int64)
        """For each post, a bit for each group with a member who upvoted it."""
        self._centres = np.zeros((0, 0), np.float32)

    @abstractmethod
    def features(self, votes: Array) -> tuple[Array, Array, Array]:
        """The users, feature numbers and values that these votes add up to."""

    def favoured(self, request: Request) -> Callable[[Array], Array]:
        if self.site.vote_changes > self._fitted_at + len(self.site.entries) // 20:
            self._refit()
        if not len(self._centres) or (group := self._group_of(request.user)) < 0:
            return lambda rows: np.zeros(len(rows), bool)
        self._follow_upvotes()
        return lambda rows: (self._liked_by[rows] >> group & 1).astype(bool)

    def _refit(self) -> None:
        from scipy.sparse import csr_matrix
        from sklearn.cluster import MiniBatchKMeans
        from sklearn.preprocessing import normalize

        self._fitted_at, self._marked = self.site.vote_changes, (0, -1)
        users, features, values = self.features(_votes(self.site.entries[-_MOST_VOTES:]))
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
        self._groups = np.empty(len(sizes), np.int64)
        for start in range(0, len(sizes), 50_000):
            part = slice(start, start + 50_000)
            self._groups[part] = _nearest(matrix[part] @ self._centres.T)

    def _group_of(self, user: int) -> int:
        """The nearest group by the user's latest votes, or -1."""
        tables, indices = self.site.tables, np.zeros(_LATEST_VOTES, np.int32)
        _list_entries(tables, user, indices)
        _, features, values = self.features(_votes(tables.entries.take(indices)))
        columns = np.searchsorted(self._features, features)
        known = self._features.take(columns, mode="clip") == features
        return int(_nearest((self._centres[:, columns[known]] @ values[known])[None])[0])

    def _follow_upvotes(self) -> None:
        """A vote that is taken back has every post marked afresh."""
        site, dead = self.site, int(self.site.tables.totals["dead"][0])
        if self._marked[1] != dead:
            self._liked_by, self._marked = self._liked_by[:0], (0, dead)
        self._liked_by = grown(self._liked_by, len(site.posts))
        _mark(site.entries[self._marked[0] :], self._groups, self._liked_by)
        self._marked = len(site.entries), dead


def _votes(entries: Array) -> Array:
    return entries.take(np.flatnonzero(np.abs(entries["value"]) == 1))


@kernel
def _list_entries(tables: Tables, user: int, indices: Array) -> None:
    indices[0] = tables.users[user].newest
    for i in range(1, len(indices)):
        indices[i] = tables.entries[indices[i - 1]].older[OF_USER]


@kernel
def _mark(entries: Array, groups: Array, liked_by: Array) -> None:
    for entry in entries:
        if entry.value == 1 and entry.user < len(groups) and groups[entry.user] >= 0:
            liked_by[entry.post] |= 1 << groups[entry.user]


def _nearest(similarities: Any) -> Array:
    return np.where(similarities.max(axis=1) > 0, similarities.argmax(axis=1), -1)


class Voters(UserGroups):
    """Approach 1: a user is their votes, 1 or -1 for each post."""

    def features(self, votes: Array) -> tuple[Array, Array, Array]:
        return votes["user"], votes["post"], votes["value"]


class Attributes(UserGroups):
    """Approach 2: a user is their count of upvotes for each community and domain."""

    def features(self, votes: Array) -> tuple[Array, Array, Array]:
        ups, posts = votes.take(np.flatnonzero(votes["value"] > 0)), self.site.tables.posts
        tags = np.concatenate([posts[name][ups["post"]] for name in ("community", "domain")])
        return np.tile(ups["user"], 2), tags, np.ones(len(tags))
