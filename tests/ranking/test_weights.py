"""Stored weights outlast a change of the signals."""

import numpy as np

from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.weights import Weights


def test_weights_go_by_name_and_a_new_signal_starts_at_its_own():
    draw = np.random.default_rng(0)
    learned = Weights(*(draw.normal(size=a.shape).astype(np.float32) for a in Weights.starting()))
    order = draw.permutation(len(SIGNALS))
    stored = {
        name: array[order] if len(array) == len(SIGNALS) else array
        for name, array in learned.arrays().items()
    }
    stored["aversion"] = learned.aversion[[*order, -1]]
    assert all(map(np.array_equal, Weights.from_arrays(stored), learned, strict=False))

    stored["signals"][order == 0] = "gone"  # so the first signal is new to this store
    loaded = Weights.from_arrays(stored)
    assert loaded.linear[0] == np.float32(SIGNALS[0].starting_weight)
    assert np.array_equal(loaded.linear[1:], learned.linear[1:])
    typical = learned.typical[None]
    assert np.allclose(loaded.hidden(typical), learned.hidden(typical), atol=1e-4)
    assert len({signal.name for signal in SIGNALS}) == len(SIGNALS)
