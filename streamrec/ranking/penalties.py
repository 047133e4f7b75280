"""What the blend takes off a post's log odds of a like, by rule or by a second model."""

import math

import numpy as np

from streamrec.ranking.kernels import Array, kernel, rough_kernel
from streamrec.ranking.signals.dislikes import DISLIKED_AUTHOR, DISLIKED_KIND, DISLIKED_TITLE
from streamrec.ranking.signals.track_record import POPULAR_WORDS

LOGITS_PER_POINT = 1.5
"""Puts log odds on the scale of hot scores, so that handicaps feel alike under every strategy."""

_SUSPICION, _STUFFING, _FATIGUE = 6.0, 5.0, 0.3
_DOWNVOTE_COST = 12.0  # in likes


@kernel
def charge_gaming(
    posts: Array, authors: Array, tastes: Array, stuffed_from: Array,
    rows: Array, signals: Array, logits: Array,
) -> None:  # fmt: skip
    """For a stuffed title, and for a suspect whom the reader, if there is one, has never liked."""
    for i, row in enumerate(rows):
        author = posts[row].author
        logits[i] -= _STUFFING * max(signals[i, POPULAR_WORDS] / stuffed_from[0] - 1, 0)
        if authors[author].is_suspect and not (len(tastes) and tastes[author].liked):
            logits[i] -= _SUSPICION


@rough_kernel
def _linear(weights: Array, signals: Array) -> np.float32:
    total: np.float32 = weights[-1]
    for column in range(len(signals)):
        total += weights[column] * signals[column]
    return total


@kernel
def charge_distaste(
    ignored: Array, aversion: Array, trust: float, fixed: float, fatigue: float,
    rows: Array, signals: Array, logits: Array, scores: Array,
) -> None:  # fmt: skip
    """For showings that led to nothing, the log odds of a downvote, and resembling what got one.

    `scores` gets what is left, in points.
    """
    for i, row in enumerate(rows):
        x, cost = signals[i], _FATIGUE * fatigue * ignored[row] * math.sqrt(ignored[row])
        cost += fixed * (5 * x[DISLIKED_TITLE] + 2 * x[DISLIKED_KIND] + 2 * x[DISLIKED_AUTHOR])
        if trust:
            odds = min(_linear(aversion, x), np.float32(20))
            cost += trust * _DOWNVOTE_COST * math.log1p(math.exp(odds))
        scores[i] = np.rint((logits[i] - cost) * (1e4 / LOGITS_PER_POINT)) / 1e4
