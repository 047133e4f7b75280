"""A folder with posts.csv and votes.csv, for the quality benchmarks."""

import math
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from streamrec.cli.files import add_file_arguments, read_events
from streamrec.evaluation.replay.timeline import Timeline


def read_timeline(folder):
    parser = ArgumentParser()
    add_file_arguments(parser)
    files = [f"--{name}={Path(folder, name)}.csv" for name in ("posts", "votes")]
    return Timeline.of(read_events(parser.parse_args(files)))


def gain(top, post_id):
    return 1 / math.log2(top.index(post_id) + 2) if post_id in top[:10] else 0.0


def ndcg(gains):
    return f"{np.mean(gains):.3f} ±{1.96 * np.std(gains) / math.sqrt(len(gains)):.3f}"
