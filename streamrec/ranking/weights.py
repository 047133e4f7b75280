"""The blend's weights: a linear model with one small hidden layer beside it."""

from collections.abc import Mapping
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.taste import USUAL_WORTHS

HIDDEN = 32
_ROWS_AT_ONCE = 2**18 // (HIDDEN * len(SIGNALS))
"""OpenBLAS gives a larger product to its threads, whose spinning can cost twenty times the work."""

_NO_LIMIT = np.array([100], np.float32)
_USUAL_FALLOFF = np.array([0.7], np.float32)


class Weights(NamedTuple):
    """Turns signals into log odds of an upvote."""

    linear: Array
    inner: Array
    bias: Array
    outer: Array
    falloff: Array
    """One number: a post in place n of a page gets n ** -falloff of the attention."""
    typical: Array
    """The mean signals of an upvoted post, which stand in for the user in the shortlist."""
    worths: Array
    """Of each kind of interaction for a taste, in upvotes."""
    aversion: Array
    """Linear weights, and last a constant, for the log odds that an action is a dislike."""
    trust: Array
    """One number, from 0 to 1: how far those replace the fixed penalty."""
    stuffed_from: Array
    """One number: hardly any liked title has more of `popular_words`."""

    @classmethod
    def starting(cls) -> Self:
        """Sensible linear weights. The hidden layer is silent until it has learned."""
        draws = (np.random.default_rng(crc32(signal.name.encode())) for signal in SIGNALS)
        inner = np.array([random.normal(0, 0.2, HIDDEN) for random in draws], np.float32)
        silent = np.zeros(HIDDEN, np.float32)
        linear = np.array([signal.starting_weight for signal in SIGNALS], np.float32)
        return cls(
            linear,
            inner,
            silent,
            silent,
            _USUAL_FALLOFF,
            np.zeros_like(linear),
            USUAL_WORTHS,
            np.zeros(len(SIGNALS) + 1, np.float32),
            np.zeros(1, np.float32),
            _NO_LIMIT,
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Weights by their signals' names, whichever release stored them.

        A new signal gets its starting weight. One that has gone counts with its typical value.
        """
        stored = {name: row for row, name in enumerate(arrays["signals"].tolist())}
        rows = np.array([stored.pop(signal.name, -1) for signal in SIGNALS])
        gone, is_known = list(stored.values()), rows >= 0
        aversion = arrays.get("aversion", np.zeros(len(arrays["signals"]) + 1, np.float32))
        return cls(
            np.where(is_known, arrays["linear"][rows], cls.starting().linear),
            arrays["inner"][rows] * is_known[:, None],
            arrays["bias"] + arrays["typical"][gone] @ arrays["inner"][gone],
            arrays["outer"],
            arrays.get("falloff", _USUAL_FALLOFF),
            arrays["typical"][rows] * is_known,
            arrays.get("worths", USUAL_WORTHS),
            np.append(
                aversion[rows] * is_known, aversion[-1] + arrays["typical"][gone] @ aversion[gone]
            ),
            arrays.get("trust", np.zeros(1, np.float32)),
            arrays.get("stuffed_from", _NO_LIMIT),
        )

    @property
    def are_fitted(self) -> bool:
        """Whether they have learned anything."""
        return bool(np.count_nonzero(self.typical))

    def arrays(self) -> dict[str, Array]:
        """What is stored."""
        return self._asdict() | {"signals": np.array([signal.name for signal in SIGNALS])}

    def hidden(self, signals: Array) -> Array:
        """The hidden layer's output for each row of signals."""
        layer = np.empty((len(signals), HIDDEN), np.float32)
        for start in range(0, len(signals), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            np.dot(signals[part], self.inner, layer[part])
        _activate(layer, self.bias)
        return layer

    def logits(self, signals: Array, hidden: Array | None = None) -> Array:
        """One number for each row of signals."""
        hidden = self.hidden(signals) if hidden is None else hidden
        return signals @ self.linear + hidden @ self.outer  # type: ignore[no-any-return]


@kernel
def _activate(layer: Array, bias: Array) -> None:
    for row in range(len(layer)):
        for unit in range(HIDDEN):
            layer[row, unit] = max(layer[row, unit] + bias[unit], np.float32(0))
