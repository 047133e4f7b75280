"""Groups of accounts that act on the same posts, which few others do."""

import numpy as np

from streamrec.ranking.kernels import Array

LEAST_MEMBERS, _LEAST_POSTS = 4, 3
_NEIGHBOURS = 3  # in a post's order of actions: only such pairs are compared
_MOST_PAIRS, _PAIRS_AT_ONCE = 20_000, 2_000
_LEAST_COSINE = 0.3
_LEAST_OWN_SHARE = 0.6  # of the actions on its posts
_MOST_OF_COMMUNITY = 1 / 3  # of its accounts: a larger group is simply that community


def find_rings(posts: Array, votes: Array, writers: Array, is_founder: Array) -> Array:
    """Each account's ring, or -1.

    `votes` are in time order, one for each account and post. `writers` has each post's account, or
    -1. Founders who act alike merely share a taste, unless they serve themselves or one author.
    """
    from scipy.sparse import csr_matrix  # only the trainer pays for these imports
    from scipy.sparse.csgraph import connected_components

    count, users = len(is_founder), votes["user"]
    targets = 2 * votes["row"].astype(np.int64) + (votes["value"] < 0)
    acted = csr_matrix((np.ones(len(votes), np.float32), (users, targets)), (count, 2 * len(posts)))
    sizes, (first, second) = acted.getnnz(axis=1), _likely_pairs(users, targets, count)
    shared = np.zeros(len(first))
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        shared[part] = acted[first[part]].multiply(acted[second[part]]).getnnz(axis=1)
    cosines = shared / np.sqrt(sizes[first] * 1.0 * sizes[second])
    close = (shared >= _LEAST_POSTS) & (cosines >= _LEAST_COSINE)
    links = csr_matrix((shared[close], (first[close], second[close])), (count, count))
    groups = connected_components(links, directed=False)[1]

    everyone = np.bincount(targets, minlength=2 * len(posts))
    pairs = np.unique(posts["community"][votes["row"]].astype(np.int64) * count + users)
    accounts = np.bincount(pairs // count, minlength=posts["community"].max() + 1)
    rings = np.full(count, -1)
    for group in np.flatnonzero(np.bincount(groups) >= LEAST_MEMBERS):
        members = np.flatnonzero(groups == group)
        chosen, own = np.unique(acted[members].indices, return_counts=True)
        is_theirs = (own >= max(LEAST_MEMBERS - 1, len(members) / 4)) & (
            own >= _LEAST_OWN_SHARE * everyone[chosen]
        )
        rows = chosen[is_theirs] // 2
        if len(rows) < _LEAST_POSTS or own[is_theirs].sum() < own.sum() / 3:
            continue
        is_new = is_founder[members].mean() < 0.5
        most_by_one = np.bincount(posts["author"][rows])[1:].max(initial=0)
        is_self_serving = max(np.isin(writers[rows], members).sum(), most_by_one) >= len(rows) / 2
        is_few = len(members) < _MOST_OF_COMMUNITY * np.median(accounts[posts["community"][rows]])
        if is_few and (is_new or is_self_serving):
            rings[members] = group
    return rings


def _likely_pairs(users: Array, targets: Array, count: int) -> tuple[Array, Array]:
    """Those that have most often acted one soon after the other, for how much they do."""
    order = np.argsort(targets, kind="stable")
    users, targets, keys = users[order].astype(np.int64), targets[order], []
    for gap in range(1, _NEIGHBOURS + 1):
        same = targets[gap:] == targets[:-gap]
        one, other = users[gap:][same], users[:-gap][same]
        keys.append(np.minimum(one, other) * count + np.maximum(one, other))
    pairs, meetings = np.unique(np.concatenate(keys), return_counts=True)
    first, second = np.divmod(pairs[meetings > 1], count)
    sizes = np.bincount(users, minlength=count)
    odds = meetings[meetings > 1] / np.sqrt(sizes[first] * 1.0 * sizes[second])
    best = np.argsort(-odds, kind="stable")[:_MOST_PAIRS]
    return first[best], second[best]
