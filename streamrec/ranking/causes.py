"""Which true reason did most to lift a post over its rivals in the blend.

A signal's lift is how far the post's value is from the rivals' mean, times the model's mean slope
among them. A reason's lift is the sum over the signals that name it.
"""

import math
from typing import Any

import numpy as np

from streamrec.ranking.kernels import Array, inner_kernel, kernel, rough_kernel, wide
from streamrec.ranking.reasons import NEW_SECONDS, NO_ACTION, POPULAR_NET, Reason
from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.signals.track_record import AUTHOR_RECORD, TITLE_WEIGHT
from streamrec.ranking.signals.trend import TREND_2_HOURS
from streamrec.ranking.site.tables import Tables, rarity
from streamrec.ranking.taste import Taste
from streamrec.ranking.weights import HIDDEN

REASONS = len(Reason)
_SIGNALS = len(SIGNALS)
_REASON_OF = np.array([signal.reason for signal in SIGNALS], np.int64)
_COLUMNS = np.argsort(_REASON_OF)
_FIRSTS = np.searchsorted(_REASON_OF[_COLUMNS], np.arange(REASONS + 1))
"""Reason r has the columns `_COLUMNS[_FIRSTS[r] : _FIRSTS[r + 1]]`."""
_UNTRUE = -2
_LEAST_COSINE = 0.4  # shared among the keywords in common, as one alone may be a collision
_LEAST_TREND = 1.0  # about two upvotes in the last hour
_LEAST_RECORD = 0.4  # half as many upvotes again as usual


def new_scratch() -> Array:
    """Room for `attribute`."""
    return np.empty((4, max(_SIGNALS, HIDDEN, REASONS)), np.float32)


def lifts_of(signals: Array, scratch: Array) -> Array:
    """Each reason's lift of one post, in logits, over the rivals that `attribute` had last."""
    means, slopes = scratch[:2, :_SIGNALS]
    return np.bincount(_REASON_OF, slopes * (signals - means), REASONS)


@inner_kernel
def _likest_title(tables: Tables, taste: Taste, post: Any, weight: float) -> int:
    """Of the latest likes that have each of a title's keywords, the most similar, if any is."""
    best, best_cosine, tried = _UNTRUE, 0.0, _UNTRUE
    for term in post.terms:
        if term == 0:
            break
        if not taste.tags[term].likes or taste.tags[term].latest in (best, tried):
            continue
        tried = wide(taste.tags[term].latest)
        terms, shared, product, norm = tables.posts[taste.actions[tried].row].terms, 0, 0.0, 1e-3
        for theirs in terms:
            if theirs == 0:
                break
            for mine in post.terms:
                if mine == theirs:
                    shared, product = shared + 1, product + rarity(tables, theirs) ** 2
        if math.sqrt(product) * shared < _LEAST_COSINE * weight:  # whatever else the other has
            continue
        for theirs in terms:
            norm += rarity(tables, theirs) ** 2 if theirs else 0.0
        cosine = product / (weight * math.sqrt(norm))
        if cosine * shared >= _LEAST_COSINE and cosine > best_cosine:
            best, best_cosine = tried, cosine
    return best


@inner_kernel
def _evidence(tables: Tables, taste: Taste, post: Any, x: Array, now: float, reason: int) -> int:
    """The action that makes a reason true, NO_ACTION if it is true without one, or _UNTRUE."""
    if reason == Reason.TITLE.value:
        return _likest_title(tables, taste, post, 10 * x[TITLE_WEIGHT])
    if reason == Reason.AUTHOR.value:
        author = taste.authors[post.author]
        return wide(author.latest) if author.likes else _UNTRUE
    if reason == Reason.DOMAIN.value:
        tag = taste.tags[post.domain]
        return wide(tag.latest) if tag.likes else _UNTRUE
    if reason == Reason.CLUSTER.value:
        tag = taste.tags[post.cluster]
        return wide(tag.latest) if tag.up > 0 else _UNTRUE
    if reason == Reason.COMMUNITY.value:
        tag = taste.tags[post.community]
        return _UNTRUE if tag.long <= 0 else wide(tag.latest) if tag.likes == 1 else NO_ACTION
    net = post.ups - post.downs
    is_true = (
        (reason == Reason.NEW.value and now - post.created < NEW_SECONDS)
        or (reason == Reason.RISING.value and x[TREND_2_HOURS] > _LEAST_TREND and net > 0)
        or (reason == Reason.POPULAR.value and net >= POPULAR_NET)
        or (reason == Reason.AUTHOR_RECORD.value and x[AUTHOR_RECORD] > _LEAST_RECORD)
    )
    return NO_ACTION if is_true else _UNTRUE


@rough_kernel
def _describe_rivals(
    linear: Array, inner: Array, outer: Array, signals: Array, hidden: Array, rivals: Array,
    means: Array, slopes: Array, active: Array,
) -> None:  # fmt: skip
    for i in range(len(means)):
        means[i] = active[i] = 0
    for i in rivals:
        for column, value in enumerate(signals[i]):
            means[column] += value
        for unit, value in enumerate(hidden[i]):
            active[unit] += np.float32(value > 0)
    for column in range(_SIGNALS):
        total = 0.0
        for unit in range(HIDDEN):
            total += inner[column, unit] * outer[unit] * active[unit]
        means[column] /= len(rivals)
        slopes[column] = linear[column] + total / len(rivals)


@kernel
def attribute(
    tables: Tables, taste: Taste, linear: Array, inner: Array, outer: Array, scale: float,
    rows: Array, signals: Array, hidden: Array, order: Array, rivals: Array, now: float,
    scratch: Array, causes: Array,
) -> None:  # fmt: skip
    """Fill a cause for each of the candidates in `order`. `scale` turns logits into points."""
    means, slopes, lifts = scratch[0], scratch[1], scratch[2]
    _describe_rivals(linear, inner, outer, signals, hidden, rivals, means, slopes, scratch[3])
    for place, i in enumerate(order):
        x, cause = signals[i], causes[place]
        for reason in range(1, REASONS):
            lift = np.float32(0)
            for k in range(_FIRSTS[reason], _FIRSTS[reason + 1]):
                lift += slopes[_COLUMNS[k]] * (x[_COLUMNS[k]] - means[_COLUMNS[k]])
            lifts[reason] = lift
        cause.reason, cause.action, cause.lift = Reason.HOT.value, NO_ACTION, 0
        while True:
            best, lift = 0, np.float32(0)
            for reason in range(1, REASONS):
                if lifts[reason] > lift:
                    best, lift = reason, lifts[reason]
            if not best:
                break
            action = _evidence(tables, taste, tables.posts[rows[i]], x, now, best)
            if action != _UNTRUE:
                cause.reason, cause.action, cause.lift = best, action, lift * scale
                break
            lifts[best] = 0
