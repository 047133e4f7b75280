"""What the blend takes off a post's log odds of a like, by rule or by a second model."""

import math

import numpy as np

from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.signals.dislikes import DISLIKED_AUTHOR, DISLIKED_KIND, DISLIKED_TITLE
from streamrec.ranking.signals.track_record import POPULAR_WORDS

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


@kernel
def charge_distaste(
    ignored: Array, odds: Array, trust: float, fixed: float, fatigue: float,
    rows: Array, signals: Array, logits: Array,
) -> None:  # fmt: skip
    """For showings that led to nothing, the log odds of a downvote, and resembling what got one."""
    for i, row in enumerate(rows):
        x, cost = signals[i], _FATIGUE * fatigue * ignored[row] * math.sqrt(ignored[row])
        cost += fixed * (5 * x[DISLIKED_TITLE] + 2 * x[DISLIKED_KIND] + 2 * x[DISLIKED_AUTHOR])
        if trust:
            cost += trust * _DOWNVOTE_COST * math.log1p(math.exp(min(odds[i], np.float32(20))))
        logits[i] -= cost
