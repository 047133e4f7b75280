"""Fitting the blend's weights to samples."""

from collections.abc import Callable

import numpy as np

from streamrec.learning.samples import Samples
from streamrec.ranking.kernels import Array
from streamrec.ranking.weights import Weights

BATCH = 128
_LEARNING_RATE = 0.004
_PRIOR_VOTES = 30.0  # how many upvotes the starting weights are worth


def fit_weights(
    weights: Weights, samples: Samples, steps: int, seed: int, pause: Callable[[], None]
) -> Weights:
    """Continue training by Adam on a sampled softmax, with a `pause` after each step.

    The fewer votes the site has, the harder the weights are pulled to the starting ones.
    """
    random, (signals, offsets, votes) = np.random.default_rng(seed), samples
    fitted = Weights(*(array.copy() for array in weights))
    fitted.typical[:] = signals[:, 0].mean(axis=0, dtype=np.float32)
    start, pull = Weights.starting(), _PRIOR_VOTES / votes
    means, squares = ([np.zeros_like(array) for array in fitted[:4]] for _ in range(2))
    order = np.resize(random.permutation(len(signals)), (steps, BATCH))
    for step, batch in enumerate(order, 1):
        rate = _LEARNING_RATE * min(step / 3, 1) * (1 - (step - 1) / steps)
        gradients = _gradients(fitted, signals[batch].astype(np.float32), offsets[batch])
        for i, gradient in enumerate(gradients):
            gradient += pull * (fitted[i] - start[i])
            means[i] += 0.2 * (gradient - means[i])
            squares[i] += 0.02 * (gradient * gradient - squares[i])
            spread = np.sqrt(squares[i] / (1 - 0.98**step)) + 1e-6
            fitted[i][...] -= rate * means[i] / (1 - 0.8**step) / spread
        pause()
    if not all(np.isfinite(array).all() for array in fitted):  # every later fit would inherit it
        raise FloatingPointError("training gave weights that are not finite")
    return fitted


def _gradients(weights: Weights, signals: Array, offsets: Array) -> list[Array]:
    rows = signals.reshape(-1, signals.shape[-1])
    hidden = weights.hidden(rows)
    logits = weights.logits(rows, hidden).reshape(offsets.shape) + offsets
    errors = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[:, 0] -= 1
    errors = errors.ravel() / len(offsets)
    active = (hidden > 0) * errors[:, None]
    inner, bias = rows.T @ active * weights.outer, active.sum(axis=0) * weights.outer
    return [errors @ rows, inner, bias, errors @ hidden]
