"""When each model is due, and the work that renews it."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from streamrec.ranking.clusters import Centroids, fit_centroids, rarities
from streamrec.ranking.network import Weights, fit_weights
from streamrec.ranking.ranker import Ranker
from streamrec.ranking.samples import copy_history, draw_samples
from streamrec.ranking.tables import Array

Arrays = dict[str, Array]
"""A model as plain arrays, with its `progress`: the site's count of posts or votes at its fit."""

Pause = Callable[[], None]
"""Called between short slices of a long fit, so that its caller can let other work go first."""

MODELS = ("clusters", "weights")

_MOST_NEW_POSTS = 20_000
_LEAST_POSTS_PER_CLUSTER = 7
_RARITY_POSTS = 100_000
_LEAST_SAMPLES = 50
_SAMPLES_PER_VOTE = 4
_MOST_SAMPLES = 20_000


def no_pause() -> None:
    """Go on at once."""


class Trainer:
    """Renews a ranker's models. It counts events, not seconds, so it needs no clock."""

    def __init__(self, ranker: Ranker, clusters: int) -> None:
        self._ranker, self._clusters = ranker, clusters
        self._fitted_at = dict.fromkeys(MODELS, 0)

    def is_due(self, name: str, progress: int) -> bool:
        """Whether enough has happened for a refit. The step grows with a refit's cost."""
        if name == "clusters":
            posts = len(self._ranker.site.posts)
            step = max(min(posts // 10, 256), posts // 200, 1)
        else:
            entries = len(self._ranker.site.entries)
            step = max(min(entries // 5, 1_000), entries // 200, 100)
        return progress - self._fitted_at[name] >= step

    def plan(self, name: str, progress: int, pause: Pause = no_pause) -> Callable[[], Arrays]:
        """Copy what a refit needs, and return the refit, which can run while the site moves on."""
        new = progress - self._fitted_at[name]
        if name == "clusters":
            fit = self._plan_clusters(new, progress)
        else:
            fit = self._plan_weights(new, progress, pause)

        def refit() -> Arrays:
            with threadpool_limits(1, user_api="blas"):  # more threads only spin on such matrices
                return fit() | {"progress": np.array(progress)}

        return refit

    def adopt(self, name: str, arrays: Arrays) -> None:
        """Start ranking with a model."""
        parts = dict(arrays)
        self._fitted_at[name] = int(parts.pop("progress"))
        if name == "clusters":
            self._ranker.site.use_centroids(Centroids(**parts))
        else:
            self._ranker.blend.weights = Weights(**parts)

    def _plan_clusters(self, new_posts: int, seed: int) -> Callable[[], Arrays]:
        site = self._ranker.site
        latest, model = site.posts[-_RARITY_POSTS:], site.centroids
        latest = latest.take(np.flatnonzero(latest["created"]))

        def fit() -> Arrays:
            if not len(latest):
                return model.arrays()
            new = latest[-min(new_posts, _MOST_NEW_POSTS) :]
            count = min(self._clusters, max(len(latest) // _LEAST_POSTS_PER_CLUSTER, 2))
            return fit_centroids(model, new, rarities(latest), count, seed).arrays()

        return fit

    def _plan_weights(self, new_votes: int, seed: int, pause: Pause) -> Callable[[], Arrays]:
        """After a backlog the fit is longer, so that it catches up at once."""
        site, weights = self._ranker.site, self._ranker.blend.weights
        history, wanted = copy_history(site), _SAMPLES_PER_VOTE * new_votes

        def fit() -> Arrays:
            count = min(max(wanted, 2_000), _MOST_SAMPLES)
            samples = draw_samples(history, site.live_seconds, count, seed, pause)
            if len(samples.signals) < _LEAST_SAMPLES:
                return weights._asdict()
            steps = min(max(wanted // 128, 30), 1_000)
            return fit_weights(weights, samples, steps, seed, pause)._asdict()

        return fit
