"""What each group of the blend's signals adds: nDCG@10 when it learns and ranks without them.

usage: python -m benchmarks.signals FOLDER
"""

import sys
from unittest.mock import patch

import numpy as np

from benchmarks.data import gain, ndcg, read_timeline
from streamrec.evaluation.replay.protocol import REQUESTS, Setup, predict
from streamrec.learning import models
from streamrec.learning.samples import draw_samples
from streamrec.ranking.signals import POST_COLUMNS, SIGNALS
from streamrec.ranking.weights import Weights

GROUPS = [signal.group for signal in SIGNALS]


def gains(timeline, without=(), learns=True):
    """A signal that is 0 in every sample, and whose weights start at 0, never counts."""
    kept = np.array([group not in without for group in GROUPS], np.float32)
    start = Weights.starting()
    start = start._replace(linear=start.linear * kept, inner=start.inner * kept[:, None])

    def masked_samples(past, worths, count, *arguments):
        samples = draw_samples(past, worths, count if learns else 1, *arguments)
        return samples._replace(signals=samples.signals * kept)

    with (
        patch.object(Weights, "starting", lambda: start),
        patch.object(models, "draw_samples", masked_samples),
    ):
        predictions = predict(timeline, timeline.held_out(REQUESTS), Setup(["blend"]))
        return np.array([gain(each.feeds["blend"], each.post_id) for each in predictions])


def main(folder):
    timeline = read_timeline(folder)
    full = gains(timeline)
    print(f"| Without | nDCG@10 | Loss, paired |\n|---|---|---|\n| nothing | {ndcg(full)} | |")
    trials = {group: {"without": [group]} for group in GROUPS}
    trials["all personal signals"] = {"without": GROUPS[POST_COLUMNS:]}
    trials["learning"] = {"learns": False}
    for name, trial in trials.items():
        reduced = gains(timeline, **trial)
        print(f"| {name} | {ndcg(reduced)} | {ndcg(full - reduced)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
