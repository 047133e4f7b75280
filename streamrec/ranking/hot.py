"""Reddit's hot formula, and votes as time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

EPOCH = 1_134_028_003
SECONDS_PER_POINT = 45_000
SCORE_PER_HOUR = 3_600 / SECONDS_PER_POINT


def hot_scores(net: Any, created_at: Any) -> NDArray[Any]:
    """`hot`, for arrays."""
    order = np.sign(net) * np.log10(np.maximum(np.abs(net), 1))
    return np.asarray(order + (created_at - EPOCH) / SECONDS_PER_POINT).round(7)


def hot(net: int, created_at: float) -> float:
    """The score of a post with this many more upvotes than downvotes.

    >>> hot(4700, 1_700_000_000)
    12580.8275867
    """
    return float(hot_scores(net, created_at))


def hours_ahead(net: int) -> float:
    """How far its votes have moved a post forward in time.

    >>> hours_ahead(10)
    12.5
    """
    return round(hot(net, EPOCH) / SCORE_PER_HOUR, 5)


def next_vote_seconds(net: int) -> float:
    """How far one more upvote would move it.

    >>> next_vote_seconds(10)
    1862.67
    """
    return round((hot(net + 1, EPOCH) - hot(net, EPOCH)) * SECONDS_PER_POINT, 2)
