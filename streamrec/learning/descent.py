"""Fitting the blend's weights to samples."""

from collections.abc import Callable

import numpy as np

from streamrec.learning.samples import Samples
from streamrec.ranking.kernels import Array
from streamrec.ranking.signals.track_record import POPULAR_WORDS
from streamrec.ranking.weights import Weights

BATCH = 128
_LEARNING_RATE = 0.003
_PRIOR_VOTES = 30.0  # how many upvotes the starting weights are worth
_HONEST_TITLES = 0.98
_PRIOR_DISLIKES = 500  # how many the fixed penalty is worth
_AVERSION_PULL, _AVERSION_KEPT = 10.0, 0.95


def fit_weights(
    weights: Weights, samples: Samples, steps: int, seed: int, pause: Callable[[], None]
) -> Weights:
    """Continue training by Adam on a sampled softmax, with a `pause` after each step.

    The fewer votes the site has, the harder the weights are pulled to the starting ones.
    """
    random, (signals, offsets, depths, _, votes, _) = np.random.default_rng(seed), samples
    fitted = Weights(*(array.copy() for array in weights))
    fitted.typical[:] = signals[:, 0].mean(axis=0, dtype=np.float32)
    fitted.stuffed_from[:] = np.quantile(signals[:, 0, POPULAR_WORDS], _HONEST_TITLES) + 0.05
    start, pull = Weights.starting(), _PRIOR_VOTES / votes
    means, squares = ([np.zeros_like(array) for array in fitted[:5]] for _ in range(2))
    order = np.resize(random.permutation(len(signals)), (steps, BATCH))
    for step, batch in enumerate(order, 1):
        rate = _LEARNING_RATE * min(step / 3, 1) * (1 - (step - 1) / steps)
        rows = signals[batch].astype(np.float32)
        gradients = _gradients(fitted, rows, offsets[batch], depths[batch])
        for i, gradient in enumerate(gradients):
            gradient += pull * (fitted[i] - start[i])
            means[i] += 0.2 * (gradient - means[i])
            squares[i] += 0.02 * (gradient * gradient - squares[i])
            spread = np.sqrt(squares[i] / (1 - 0.98**step)) + 1e-6
            fitted[i][...] -= rate * means[i] / (1 - 0.8**step) / spread
        pause()
    return fitted


def log_likelihoods(weights: Weights, samples: Samples) -> Array:
    """Of each like, among its rivals."""
    rows = samples.signals.reshape(-1, samples.signals.shape[-1]).astype(np.float32)
    logits = weights.logits(rows).reshape(samples.offsets.shape) + samples.offsets
    logits -= weights.falloff * samples.depths
    likelihoods: Array = logits[:, 0] - np.logaddexp.reduce(logits, axis=1)
    return likelihoods


def _gradients(weights: Weights, signals: Array, offsets: Array, depths: Array) -> list[Array]:
    rows = signals.reshape(-1, signals.shape[-1])
    hidden = weights.hidden(rows)
    logits = weights.logits(rows, hidden).reshape(offsets.shape) + offsets
    logits -= weights.falloff * depths
    errors = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[:, 0] -= 1
    errors = errors.ravel() / len(offsets)
    active = (hidden > 0) * errors[:, None]
    inner, bias = rows.T @ active * weights.outer, active.sum(axis=0) * weights.outer
    return [errors @ rows, inner, bias, errors @ hidden, -errors[None] @ depths.ravel()]


def fit_aversion(weights: Weights, samples: Samples, dislikes: int) -> Weights:
    """Logistic regression by Newton's method, held near the last fit, of so many dislikes."""
    if not len(samples.disliked):
        return weights._replace(trust=np.zeros(1, np.float32))
    rows = np.concatenate([samples.disliked, samples.signals[:, 0]]).astype(np.float64)
    rows, labels = (
        np.column_stack([rows, np.ones(len(rows))]),
        np.arange(len(rows)) < len(samples.disliked),
    )
    start = _AVERSION_KEPT * weights.aversion.astype(np.float64)
    fitted, pull = np.zeros_like(start), np.append(np.full(len(start) - 1, _AVERSION_PULL), 0.1)
    for _ in range(8):
        chances = 0.5 + 0.5 * np.tanh(rows @ fitted / 2)
        curvature = rows.T * (chances * (1 - chances)) @ rows + np.diag(pull)
        fitted -= np.linalg.solve(curvature, (chances - labels) @ rows + pull * (fitted - start))
    trust = dislikes / (dislikes + _PRIOR_DISLIKES)
    return weights._replace(aversion=fitted.astype(np.float32), trust=np.array([trust], np.float32))
