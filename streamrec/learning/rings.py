"""Groups of accounts that act on the same posts, which few others do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamrec.events.kinds import DAY_SECONDS
from streamrec.ranking.kernels import Array
from streamrec.ranking.late import late

_LEAST_MEMBERS, _LEAST_POSTS = 4, 3
_NEIGHBOURS = 3  # in a post's order of actions: only such pairs are compared
_MOST_PAIRS, _PAIRS_AT_ONCE = 20_000, 2_000
_LEAST_COSINE = 0.25
_LEAST_OWN_SHARE = 0.6  # of the actions on its posts
_MOST_OF_CROWD = 1 / 3  # of a community's accounts: a larger group is simply that community...
_LOCKSTEP, _LEAST_IN_LOCKSTEP = 0.7, 8  # ...unless this share of so many act on each of its posts
_NEW_SECONDS = 14 * DAY_SECONDS
_ELDER_SECONDS = 2 * DAY_SECONDS


class Accounts(NamedTuple):
    """What is known of each before rings are looked for."""

    first: Array
    """The time of its first action."""
    is_founder: Array
    was_earned: Array
    was_suspected: Array


class Ring(NamedTuple):
    """Some accounts, and whether they wrote the posts that they lift."""

    members: Array
    is_mutual: bool


def find_rings(
    posts: Array, votes: Array, outside: Array, writers: Array, accounts: Accounts
) -> Iterator[Ring]:
    """Among likes, or among downvotes, in time order and one for each account and post.

    `outside` counts each post's others. `writers` has each post's account, or -1. Old accounts that
    act alike merely share a taste, unless they mainly serve themselves.
    """
    count, users, rows = len(accounts.first), votes["user"], votes["row"]
    acted = late("scipy.sparse").csr_matrix(
        (np.ones(len(votes), np.float32), (users, rows)), (count, len(posts))
    )
    everyone = outside + np.bincount(rows, minlength=len(posts))
    pairs = np.unique(posts["community"][rows].astype(np.int64) * count + users)
    crowds = np.bincount(pairs // count, minlength=posts["community"].max() + 1)
    for members in _groups(acted, *_likely_pairs(users, rows, count)):
        # Anyone can be copied, so one who had a standing before the others came is none of them.
        is_elder = accounts.first[members] < np.median(accounts.first[members]) - _ELDER_SECONDS
        members = members[~(is_elder & accounts.was_earned[members])]
        chosen, own = np.unique(acted[members].indices, return_counts=True)
        is_theirs = own >= max(_LEAST_MEMBERS - 1, len(members) / 4)
        is_theirs &= own >= _LEAST_OWN_SHARE * everyone[chosen]
        theirs = chosen[is_theirs]
        if len(theirs) < _LEAST_POSTS or len(members) < _LEAST_MEMBERS:
            continue
        is_young = accounts.first > posts["created"][theirs].min() - _NEW_SECONDS
        is_new = np.mean((is_young & ~accounts.is_founder | accounts.was_suspected)[members]) > 0.5
        is_mutual = bool(np.isin(writers[theirs], members).mean() >= 0.5)
        is_aimed = np.bincount(posts["author"][theirs])[1:].max(initial=0) >= len(theirs) / 2
        is_mainly = own[is_theirs].sum() >= own.sum() / 3
        if len(members) < _MOST_OF_CROWD * np.median(crowds[posts["community"][theirs]]) or (
            votes["value"][0] < 0
        ):
            is_ring = is_mutual or is_aimed or is_mainly if is_new else is_mutual and is_mainly
        else:
            is_ring = is_new and is_mutual and own[is_theirs].mean() >= _LOCKSTEP * len(members)
            is_ring = is_ring and len(members) >= _LEAST_IN_LOCKSTEP
        if is_ring and len(members) < _MOST_OF_CROWD * count:
            yield Ring(members, is_mutual)


def _groups(acted: Any, first: Array, second: Array) -> Iterator[Array]:
    """The accounts that are linked by such of these pairs as act alike."""
    sizes, shared = acted.getnnz(axis=1), np.zeros(len(first))
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        shared[part] = acted[first[part]].multiply(acted[second[part]]).getnnz(axis=1)
    cosines = shared / np.sqrt(sizes[first] * 1.0 * sizes[second])
    close = (shared >= _LEAST_POSTS) & (cosines >= _LEAST_COSINE)
    links = late("scipy.sparse").csr_matrix(
        (shared[close], (first[close], second[close])), (len(sizes), len(sizes))
    )
    groups = late("scipy.sparse.csgraph").connected_components(links, directed=False)[1]
    for group in np.flatnonzero(np.bincount(groups) >= _LEAST_MEMBERS):
        yield np.flatnonzero(groups == group)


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
