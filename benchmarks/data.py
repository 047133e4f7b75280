"""A folder with posts.csv, votes.csv and perhaps interactions.csv, for the quality benchmarks."""

import math
from argparse import ArgumentParser
from collections import deque
from pathlib import Path

import numpy as np

from streamrec import Recommender
from streamrec.cli.files import add_file_arguments, read_events
from streamrec.evaluation.replay.protocol import WARM_UP_ACTIONS
from streamrec.evaluation.replay.timeline import Timeline


def read_timeline(folder):
    parser = ArgumentParser()
    add_file_arguments(parser)
    paths = [Path(folder, f"{name}.csv") for name in ("posts", "votes", "interactions")]
    files = [f"--{path.stem}={path}" for path in paths if path.exists()]
    return Timeline.of(read_events(parser.parse_args(files)))


def replay(timeline, asked, added=(), **settings):
    """The library as it stands just before each asked action. `added` has times and events."""
    now, pending, added = 0.0, [], deque(added)
    learns_from = min(asked) - WARM_UP_ACTIONS
    with Recommender(clock=lambda: now, **settings) as recommender:
        for place, posts, action in timeline.steps():
            now = action.timestamp
            pending += posts
            while added and added[0][0] <= now:
                pending.append(added.popleft()[1])
            if place in asked or len(pending) >= (500 if place >= learns_from else 10_000):
                assert not recommender.ingest(pending).rejected
                recommender.maintain()
                pending = []
            if place in asked:
                yield recommender, action
            pending.append(action)


def gain(top, post_id):
    return 1 / math.log2(top.index(post_id) + 2) if post_id in top[:10] else 0.0


def ndcg(gains):
    return f"{np.mean(gains):.3f} ±{1.96 * np.std(gains) / math.sqrt(len(gains)):.3f}"
