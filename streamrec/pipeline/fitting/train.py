"""Refitting the shared models. No fit holds the copy's lock."""

import logging
import threading

import numpy as np
from threadpoolctl import ThreadpoolController

from streamrec.learning import models
from streamrec.learning.models import Pause, no_pause
from streamrec.pipeline.fitting.recount import finish_recount
from streamrec.pipeline.fitting.vetting import vetted_slice
from streamrec.pipeline.follow import Copy, Mirror
from streamrec.store.site.models import MODELS, Arrays, spread_models, training

_USERS_PER_SAMPLE = 2

logger = logging.getLogger(__name__)


class Trainer:
    """One process trains at a time, and the others adopt its models."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._store = mirror, mirror.store
        self._turn, self._libraries = threading.Lock(), ThreadpoolController()

    def train(self, now: float, pause: Pause = no_pause) -> None:
        """Refit the models that are due. A process that only reads keeps them to itself."""
        mirror = self._mirror
        with self._turn:
            if not self._store.reads_only:
                spread_models(self._store)
                finish_recount(self._store, pause)
            for name in MODELS:
                if not (copy := self._due(name, now)):
                    continue
                if self._store.reads_only:
                    if arrays := self._fit(name, copy, now, pause):
                        with mirror.lock:
                            copy.adopt(name, arrays)
                    continue
                with training(self._store, name, now) as offer:
                    copy = self._due(name, now) if offer else None
                    if offer and copy and (arrays := self._fit(name, copy, now, pause)):
                        offer(copy.versions[name], arrays)
                mirror.catch_up(now)

    def _due(self, name: str, now: float) -> Copy | None:
        with self._mirror.lock:
            self._mirror.catch_up(now)
            copy = self._mirror.copy
            site, state = copy.site, copy.state
            if name == "clusters":
                is_due = state.posts - copy.fitted_at[name] >= models.posts_per_refit(site)
            else:
                step = models.votes_per_refit(site, state.actions)
                is_due = state.actions - copy.fitted_at[name] >= step
            return copy if is_due else None

    def _fit(self, name: str, copy: Copy, now: float, pause: Pause) -> Arrays:
        """A model's arrays, with its `progress`: the site's count of posts or votes at its fit.

        There are none while a slice cannot be whole: too many feeds are due, or a shard is away.
        """
        progress = copy.state.posts if name == "clusters" else copy.state.actions
        new = progress - copy.fitted_at[name]
        with self._libraries.limit(limits=1, user_api="blas"):  # more only spin on such matrices
            if name == "clusters":
                with self._mirror.lock:
                    model, posts = copy.site.centroids, models.latest_posts(copy.site)
                count = self._store.settings.clusters
                arrays = models.next_centroids(model, posts, new, count, progress).arrays()
            else:
                users = _USERS_PER_SAMPLE * models.samples_wanted(new)
                if not (past := vetted_slice(self._mirror, users, now, pause)):
                    return {}
                credence, pinned = (
                    past.tables.totals[["odds", "worth"]].tolist()[0],
                    copy.plan.pinned,
                )
                shelf = models.next_weights(copy.shelf, past, new, progress, pinned, now, pause)
                if shelf.catalogue.refusals > copy.shelf.catalogue.refusals:
                    logger.warning("a refit was refused; `streamrec model list` says why")
                arrays = shelf.arrays() | {"credence": np.array(credence)}
        return arrays | {"progress": np.array(progress)}
