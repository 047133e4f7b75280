"""What each kind of interaction says of a user's taste on this site, against an upvote.

A like is telling if the user's next one resembles it more than someone else's of that moment does.
"""

import numpy as np

from streamrec.ranking.kernels import Array
from streamrec.ranking.site.records import CLICK, COUNTED_KINDS
from streamrec.ranking.site.tables import picked
from streamrec.ranking.taste import USUAL_WORTHS

_TRAITS = ("community", "domain", "author", "cluster")
_PRIOR_MATCHES = 30.0  # how much evidence the usual worths are worth
_LEAST, _MOST = 0.1, 2.0


def fit_worths(posts: Array, actions: Array) -> Array:
    """From a slice's actions. A kind that the site has little of keeps its usual worth."""
    values = actions["value"]
    liked = picked(
        actions, np.flatnonzero(((values == 1) | (values >= CLICK)) & (actions["row"] > 0))
    )
    if not (liked["value"] >= CLICK).any():
        return USUAL_WORTHS
    liked = picked(liked, np.argsort(liked["time"], kind="stable"))
    by_user = np.argsort(liked["user"], kind="stable")
    rows, users = liked["row"], liked["user"]
    # Each like's successor is the user's next on another post, so one post's likes share theirs.
    starts = np.flatnonzero(
        np.diff(rows[by_user], prepend=-1) | np.diff(users[by_user], prepend=-1)
    )
    following = np.searchsorted(starts, np.arange(len(liked)), "right")
    has_next = following < len(starts)
    this, own = by_user[has_next], by_user[starts[following[has_next]]]
    other = np.maximum(own - 1, 0)
    is_fair = (
        (users[this] == users[own]) & (users[other] != users[this]) & (rows[other] != rows[this])
    )
    this, own, other = (rows[each[is_fair]] for each in (this, own, other))
    lead = np.zeros(len(this))
    for column in (posts[trait] for trait in _TRAITS):
        lead += (column[this] > 0) * (
            (column[own] == column[this]) * 1.0 - (column[other] == column[this])
        )
    kinds = np.maximum(liked["value"][by_user[has_next][is_fair]] - CLICK + 1, 0)
    counts, leads = (np.bincount(kinds, weights, 1 + COUNTED_KINDS) for weights in (None, lead))
    usual = np.concatenate([[1], USUAL_WORTHS])
    expected = counts * max(leads.sum(), 0) / max(counts @ usual, 1)
    worths = (leads + _PRIOR_MATCHES * usual) / (expected + _PRIOR_MATCHES)
    return np.asarray(np.clip(worths[1:] / max(worths[0], _LEAST), _LEAST, _MOST), np.float32)
