"""The paper's first two approaches: posts upvoted in the user's cluster of users."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import NO_ROWS, Request
from streamrec.ranking.site.tables import picked
from streamrec.ranking.strategies.base import Favouring

MOST_GROUPS = 50


class Groups(NamedTuple):
    """Clusters of users, and what they like."""

    features: Array
    centres: Array
    liked: list[Array]
    """For each group, the sorted rows of the posts that enough of its members have upvoted."""


class UserGroups(Favouring):
    """Until it is given groups, it ranks by hot."""

    reason = Reason.GROUP
    groups = Groups(np.zeros(0, np.int32), np.zeros((0, 0), np.float32), [])

    @staticmethod
    @abstractmethod
    def features(posts: Array, votes: Array) -> tuple[Array, Array, Array]:
        """The users, feature numbers and values that these votes add up to."""

    def favoured(self, request: Request) -> Callable[[Array], Array]:
        (known, centres, liked), self._liked = self.groups, NO_ROWS
        if len(centres):
            _, features, values = self.features(request.tables.posts, votes_of(request.actions))
            columns = np.searchsorted(known, features)
            is_known = known.take(columns, mode="clip") == features
            if (group := nearest((centres[:, columns[is_known]] @ values[is_known])[None])[0]) >= 0:
                self._liked = liked[group]
        own = np.append(self._liked, np.int32(-1))
        return lambda rows: own[self._liked.searchsorted(rows)] == rows

    def searched(self, request: Request) -> Array:
        return request.shortlist.among(self._liked)[0]


def votes_of(actions: Array) -> Array:
    """The votes on posts that are held."""
    return picked(actions, np.flatnonzero((np.abs(actions["value"]) == 1) & (actions["row"] > 0)))


def nearest(similarities: Array) -> Array:
    """Each row's group, or -1 if it resembles none."""
    return np.where(similarities.max(axis=1) > 0, similarities.argmax(axis=1), -1)


class Voters(UserGroups):
    """Approach 1: a user is their votes, 1 or -1 for each post."""

    @staticmethod
    def features(posts: Array, votes: Array) -> tuple[Array, Array, Array]:
        return votes["user"], votes["row"], votes["value"]


class Attributes(UserGroups):
    """Approach 2: a user is their count of upvotes for each community and domain."""

    @staticmethod
    def features(posts: Array, votes: Array) -> tuple[Array, Array, Array]:
        ups = picked(votes, np.flatnonzero(votes["value"] > 0))
        tags = np.concatenate([posts[name][ups["row"]] for name in ("community", "domain")])
        return np.tile(ups["user"], 2), tags, np.ones(len(tags))
