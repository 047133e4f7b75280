"""`implicit`'s ALS and item kNN, alone and added to hot, on the same requests as the blend.

Each is refitted hourly, and is given the user's upvotes up to the request. Its options, its window
of history and its weight against hot are tuned on earlier requests of the same site.

usage: python -m benchmarks.peers FOLDER
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.data import gain, ndcg, read_timeline
from streamrec.evaluation.replay.protocol import REQUESTS, Setup, predict
from streamrec.events.kinds import DAY_SECONDS
from streamrec.ranking.hot import hot_scores

TUNING_REQUESTS = 600
WEIGHTS = (None, 0.03, 0.1, 0.3, 0.6, 1, 2, 4)  # None is the model alone
GRIDS = {
    "ALS": [
        {"days": days, "factors": factors, "alpha": alpha, "regularization": regularization}
        for days in (0.25, 1, 3, 14)
        for factors in (8, 32)
        for alpha, regularization in ((3, 1), (30, 10))
    ],
    "item kNN": [
        {"days": days, "kind": kind, "K": neighbours}
        for days in (0.25, 1, 3, 14)
        for kind in ("cosine", "BM25")
        for neighbours in (30, 300)
    ],
}


def fit(name, options, matrix):
    """A function from a user's row of upvotes to a score for every post."""
    if name == "ALS":
        model = AlternatingLeastSquares(**options, iterations=8, random_state=0, num_threads=1)
        model.fit(matrix, show_progress=False)
        return lambda row: model.item_factors @ model.recalculate_user(0, row)
    model = {"cosine": CosineRecommender, "BM25": BM25Recommender}[options["kind"]](
        options["K"], num_threads=1
    )
    model.fit(matrix.astype(float), show_progress=False)
    return lambda row: (row @ model.similarity).toarray().ravel()


class Peers:
    def __init__(self, timeline):
        rows = {post.post_id: row for row, post in enumerate(timeline.posts)}
        self.created = np.array([post.created_at for post in timeline.posts])
        self.posts = np.array([rows[vote.post_id] for vote in timeline.actions])
        self.times = np.array([vote.timestamp for vote in timeline.actions])
        self.values = np.array([vote.value for vote in timeline.actions])
        names = [vote.user_id for vote in timeline.actions] + [
            post.author or "" for post in timeline.posts
        ]
        self.users, self.authors = np.split(
            np.unique(names, return_inverse=True)[1], [len(self.times)]
        )

    def gains(self, name, options, places):
        """For each weight against hot, the gain of each request."""
        options, gains, hour = dict(options), defaultdict(list), None
        days = options.pop("days")
        for place in sorted(places):
            now, user = self.times[place], self.users[place]
            if hour != (hour := now // 3_600 * 3_600):
                start, end = np.searchsorted(self.times, [hour - days * DAY_SECONDS, hour])
                start = min(start, end - 10)  # a quiet night leaves nothing to fit
                ups = start + np.flatnonzero(self.values[start:end] > 0)
                items, columns = np.unique(self.posts[ups], return_inverse=True)
                voters = np.unique(self.users[ups], return_inverse=True)[1]
                score = fit(
                    name, options, csr_matrix((np.ones(len(ups), np.float32), (voters, columns)))
                )
            is_mine = self.users[:place] == user
            voted, personal = self.posts[:place][is_mine], np.zeros(len(self.created))
            if (liked := np.isin(items, voted[self.values[:place][is_mine] > 0])).any():
                personal[items] = score(csr_matrix(liked.astype(np.float32)))
            live = np.arange(*np.searchsorted(self.created, [now - 7 * DAY_SECONDS, now], "right"))
            live = live[~np.isin(live, voted) & (self.authors[live] != user)]
            net = np.bincount(self.posts[:place], self.values[:place], len(self.created))[live]
            hot, personal = hot_scores(net, self.created[live]), personal[live]
            personal /= max(personal.max(), 1e-12)
            for weight in WEIGHTS:
                # Alone, a model with nothing to say falls back on popularity, as is usual.
                scores = personal + 1e-9 * net if weight is None else hot + weight * personal
                gains[weight].append(
                    gain(live[np.argsort(-scores)[:10]].tolist(), self.posts[place])
                )
        return gains


def main(folder):
    timeline = read_timeline(folder)
    asked, peers = timeline.held_out(REQUESTS), Peers(timeline)
    earlier = timeline._replace(actions=timeline.actions[: min(asked)]).held_out(TUNING_REQUESTS)
    predictions = list(predict(timeline, asked, Setup(["blend", "hot"])))
    ours = {
        name: [gain(each.feeds[name], each.post_id) for each in predictions]
        for name in ("blend", "hot")
    }

    def row(name, gains, options=""):
        print(
            f"| {name} | {ndcg(gains)} | {sum(ours['blend']) / sum(gains):.2f}x | {options} |",
            flush=True,
        )

    print("| Feed | nDCG@10 | The blend is | Tuned to |\n|---|---|---|---|")
    for name, gains in ours.items():
        row(name, gains)
    for name, grid in GRIDS.items():
        tried = [(options, peers.gains(name, options, earlier)) for options in grid]
        for label, weights in ((name, WEIGHTS[:1]), (f"{name} + hot", WEIGHTS[1:])):
            choices = [(sum(gains[w]), options, w) for options, gains in tried for w in weights]
            _, options, weight = max(choices, key=lambda choice: choice[0])
            row(label, peers.gains(name, options, asked)[weight], options | {"weight": weight})


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="implicit")
    with threadpool_limits(1):
        main(sys.argv[1])
