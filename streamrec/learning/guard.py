"""Testing a refit against the present model, on likes that neither was trained on."""

import numpy as np

from streamrec.learning.descent import log_likelihoods
from streamrec.learning.samples import Samples
from streamrec.ranking.weights import Weights

_HELD_SHARE, _LEAST_HELD, _MOST_HELD = 1 / 3, 20, 400
_STANDARD_ERRORS = 3.0
_TOLERANCE = 0.02  # in log likelihood: a like that is 2% less likely


def hold_out(samples: Samples, trained_until: float, seed: int) -> tuple[Samples, Samples]:
    """Those to train on, and some that came after the present model's. Too few are none.

    A backlog of old actions brings no newer ones, and then the newest tenth stand in for them.
    """
    new = np.flatnonzero(samples.times > trained_until)
    if len(new) * _HELD_SHARE < _LEAST_HELD:
        new = np.arange(len(samples.times))[len(samples.times) * 9 // 10 :]
    count, is_held = (
        min(int(len(new) * _HELD_SHARE), _MOST_HELD),
        np.zeros(len(samples.times), bool),
    )
    is_held[np.random.default_rng(seed).choice(new, count, replace=False)] = count >= _LEAST_HELD
    return samples.part(~is_held), samples.part(is_held)


def compare(refit: Weights, present: Weights, held: Samples) -> tuple[float | None, str]:
    """The refit's gain for each like, if there are any, and the reason to refuse it, if any."""
    if not all(np.isfinite(array).all() for array in refit):
        return None, "its weights are not finite"
    if not len(held.times):
        return None, ""
    gains = log_likelihoods(refit, held) - log_likelihoods(present, held)
    gain, error = float(gains.mean()), float(gains.std() / np.sqrt(len(gains)))
    # One like that a broken model calls impossible would swell the error, so signs count too.
    excess = float(np.sum(np.sign(-gains)) / np.sqrt(len(gains)))
    is_clear = gain < -_STANDARD_ERRORS * error or excess > _STANDARD_ERRORS
    if gain < -_TOLERANCE and is_clear:
        return gain, (
            f"it found {len(gains)} recent likes {-np.expm1(gain):.0%} less likely than the "
            "present model does"
        )
    return round(gain, 4), ""
