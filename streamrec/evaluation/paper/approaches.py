"""The paper's three approaches: which posts count, what is clustered, and who is tested."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from streamrec.errors import TooLittleData
from streamrec.evaluation.paper.data import PaperData
from streamrec.evaluation.paper.kmeans import Centres, Labels, kmeans, members
from streamrec.evaluation.paper.published import KS
from streamrec.evaluation.paper.scores import (
    WITHHOLD_ONE_IN,
    Trial,
    active_users,
    upvotes,
    withhold,
)

TEST_ONE_USER_IN = 20
MIN_TESTED_USERS = 20
MIN_CLUSTERED = 2 * max(KS)
CONTROL_DRAWS = 5

Recommend = Callable[[Labels, Centres], tuple[csr_array, csr_array]]
"""From labels and centres to the `chosen` and `pools` of `Trial.count`."""


def voters(data: PaperData, random: Generator) -> dict[str, Any]:
    """Approach 1: users as their votes, on the posts that have more than one."""
    votes = data.votes[:, np.flatnonzero((data.votes != 0).sum(axis=0) > 1)]
    return _cluster_users(votes, lambda some: some, "posts with two or more votes", random)


def attributes(data: PaperData, random: Generator) -> dict[str, Any]:
    """Approach 2: users as their counts of upvotes for each domain and community."""
    posts = "posts with a community or a domain"
    votes, features = _upvoted(data.votes, data.attributes, posts)
    return _cluster_users(votes, lambda some: upvotes(some) @ features, posts, random)


def keywords(data: PaperData, random: Generator) -> dict[str, Any]:
    """Approach 3: posts as the stems in their titles. A user gets every cluster they upvoted in."""
    posts = "posts with a keyword in the title"
    votes, features = _upvoted(data.votes, data.stems, posts)
    tested = active_users(votes)
    _require(len(tested), MIN_TESTED_USERS, _users_to_test(posts))
    _require(features.shape[0], MIN_CLUSTERED, f"upvoted {posts}")
    trial = withhold(votes[tested], random)
    liked = upvotes(trial.known)

    def recommend(labels: Labels, centres: Centres) -> tuple[csr_array, csr_array]:
        pools = members(labels, len(centres))
        return liked @ pools > 0, pools

    return _measure(features, trial, recommend, random)


def _cluster_users(
    votes: csr_array, describe: Callable[[csr_array], csr_array], posts: str, random: Generator
) -> dict[str, Any]:
    """Cluster 95% of the users. Each of the rest gets what their nearest cluster upvoted."""
    able = active_users(votes)
    _require(len(able), MIN_TESTED_USERS * TEST_ONE_USER_IN, _users_to_test(posts))
    unable = np.setdiff1d(np.flatnonzero(np.diff(votes.indptr)), able)
    tested, *rest = np.split(random.permutation(able), [len(able) // TEST_ONE_USER_IN])
    rest.append(random.permutation(unable)[len(unable) // TEST_ONE_USER_IN :])
    training = votes[np.concatenate(rest)]
    trial = withhold(votes[tested], random)
    likers, newcomers = upvotes(training).T.tocsr(), describe(trial.known)

    def recommend(labels: Labels, centres: Centres) -> tuple[csr_array, csr_array]:
        k = len(centres)
        return members(centres.nearest(newcomers)[0], k) > 0, likers @ members(labels, k) > 0

    return _measure(describe(training), trial, recommend, random)


def _measure(
    rows: csr_array, trial: Trial, recommend: Recommend, random: Generator
) -> dict[str, Any]:
    """For each k, score the clusters, the same clusters with shuffled members, and blind sets."""
    results = []
    for k in KS:
        labels, centres = kmeans(rows, rows[random.choice(rows.shape[0], k, replace=False)])
        found, sizes = trial.count(*recommend(labels, centres))
        draws = range(CONTROL_DRAWS)
        shuffled = [trial.count(*recommend(random.permutation(labels), centres)) for _ in draws]
        del centres  # or the next k's would lie beside them
        blind = [trial.found_by_chance(sizes, random) for _ in draws]
        results.append(
            {
                "k": k,
                **trial.score(found, sizes),
                "largest_cluster": float(np.bincount(labels).max() / len(labels)),
                "shuffled_clusters": trial.score(*np.mean(shuffled, axis=0)),
                "random_posts": trial.score(np.mean(blind, axis=0), sizes),
            }
        )
    return {
        "clustered": rows.shape[0],
        "features": rows.shape[1],
        "tested_users": trial.known.shape[0],
        "posts": trial.known.shape[1],
        "results": results,
    }


def _upvoted(votes: csr_array, features: csr_array, posts: str) -> tuple[csr_array, csr_array]:
    """The votes and features of the upvoted posts that have any feature."""
    kept = np.flatnonzero(((votes > 0).sum(axis=0) > 0) & (np.diff(features.indptr) > 0))
    if not len(kept):
        raise TooLittleData(f"it needs upvoted {posts}, and there are none")
    features = features[kept]
    return votes[:, kept], features[:, np.unique(features.indices)].sorted_indices()


def _users_to_test(posts: str) -> str:
    return f"users with {WITHHOLD_ONE_IN} or more upvotes on {posts}"


def _require(have: int, need: int, what: str) -> None:
    if have < need:
        raise TooLittleData(f"it needs {need} {what}, and has {have}")
