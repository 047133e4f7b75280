"""What each part of the blend adds: nDCG@10 when it learns and ranks without it.

A part is a group of signals, one signal, or one of `PARTS`. `embeddings` is measured by adding it.

usage: python -m benchmarks.signals FOLDER [PART ...]
"""

import sys
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from benchmarks.data import gain, ndcg, read_timeline, replay
from streamrec.evaluation.replay.protocol import REQUESTS
from streamrec.learning import descent, models, timeline
from streamrec.learning.samples import draw_samples
from streamrec.learning.standing import Standings
from streamrec.pipeline.fitting import vetting
from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.signals.track_record import POPULAR_WORDS
from streamrec.ranking.strategies import Blend
from streamrec.ranking.weights import Weights

TITLE_MODEL = "Xenova/all-MiniLM-L6-v2"
PARTS = {
    "learning": [(models, "_LEAST_SAMPLES", np.inf)],
    "chance": [(Blend, "chance", lambda *_: (0, 0))],
    "defence": [
        (vetting, "vet", lambda _, __, none, ___: Standings(none, none, [])),
        (timeline, "_MOST_OF_ONE", 1),
        (descent, "_HONEST_TITLES", 1),
    ],
}


def gains(events, part=""):
    """A signal that is 0 in every sample, and whose weights start at 0, never counts."""
    is_added = part == "embeddings"
    kept = np.array([is_added or part not in (s.group, s.name) for s in SIGNALS], np.float32)
    kept[POPULAR_WORDS] = 1  # it sets the penalty on stuffing, which benchmarks.gaming measures
    start = Weights.starting()
    start = start._replace(linear=start.linear * kept, inner=start.inner * kept[:, None])

    def masked_samples(*arguments):
        samples = draw_samples(*arguments)
        return samples._replace(signals=samples.signals * kept, disliked=samples.disliked * kept)

    masks = [(Weights, "starting", lambda: start), (models, "draw_samples", masked_samples)]
    with ExitStack() as patches:
        for change in masks + PARTS.get(part, []):
            patches.enter_context(patch.object(*change))
        asked = replay(
            events, events.held_out(REQUESTS), title_model=TITLE_MODEL if is_added else None
        )
        tops = ((site.feed(action.user_id, 10), action.post_id) for site, action in asked)
        return np.array([gain([item.post_id for item in top], post_id) for top, post_id in tops])


def main(folder, *parts):
    full = gains(events := read_timeline(folder))
    print(f"| Part | Its gain, paired |\n|---|---|\n| all | {ndcg(full)} |", flush=True)
    for part in parts or [*dict.fromkeys(signal.group for signal in SIGNALS), *PARTS]:
        sign = -1 if part == "embeddings" else 1
        print(f"| {part} | {ndcg(sign * (full - gains(events, part)))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
