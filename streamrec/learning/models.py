"""When each shared model is due, and the work that renews it. It counts events, not seconds."""

from collections.abc import Callable

import numpy as np

from streamrec.learning.descent import BATCH, fit_aversion, fit_weights
from streamrec.learning.guard import compare, hold_out
from streamrec.learning.samples import draw_samples
from streamrec.learning.timeline import Slice
from streamrec.learning.versions import Shelf
from streamrec.learning.worths import fit_worths
from streamrec.ranking.kernels import Array
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import picked
from streamrec.ranking.titles.clusters import Centroids, fit_centroids, rarities

Pause = Callable[[], None]
"""Called between short slices of a long fit, so that its caller can let other work go first."""

_MOST_NEW_POSTS = 20_000
_LEAST_POSTS_PER_CLUSTER = 7
_RARITY_POSTS = 100_000
_LEAST_SAMPLES = 50
_SAMPLES_PER_VOTE, _ENOUGH_SAMPLES = 4, 6_000  # past that, each new vote is drawn about once
_MOST_SAMPLES = 20_000
_PASSES, _MOST_PASSES = 2, 8


def no_pause() -> None:
    """Go on at once."""


def posts_per_refit(site: Site) -> int:
    """How many new posts make the clusters due."""
    return max(min(len(site) // 10, 256), len(site) // 200, 1)


def votes_per_refit(site: Site, votes: int) -> int:
    """How many new votes make the weights due, on a site that has had so many."""
    actions = min(votes, int(site.tables.totals["ups"][0]) * 2) + len(site)
    return min(max(min(actions // 5, 1_000), actions // 200, 100), 25_000)


def latest_posts(site: Site) -> Array:
    """A copy of what `next_centroids` needs, oldest first."""
    created = site.posts["created"]
    rows = np.flatnonzero(created > site.holds_after)
    return picked(site.posts, rows[-_RARITY_POSTS:])


def next_centroids(model: Centroids, posts: Array, new: int, count: int, seed: int) -> Centroids:
    """Move the centroids towards the last `new` of the posts."""
    if not len(posts):
        return model
    count = min(count, max(len(posts) // _LEAST_POSTS_PER_CLUSTER, 2))
    return fit_centroids(model, posts[-min(new, _MOST_NEW_POSTS) :], rarities(posts), count, seed)


def samples_wanted(new_votes: int) -> int:
    """How many samples a refit draws."""
    return min(max(_samples_owed(new_votes), 2_000), _MOST_SAMPLES)


def _samples_owed(new_votes: int) -> int:
    return max(min(_SAMPLES_PER_VOTE * new_votes, _ENOUGH_SAMPLES), new_votes)


def next_weights(
    shelf: Shelf, past: Slice, new_votes: int, seed: int, pinned: int, now: float, pause: Pause
) -> Shelf:
    """Go on training, and keep the result unless it is clearly worse.

    After a backlog the fit is longer, so that it catches up at once.
    """
    heeded = picked(past.actions, np.flatnonzero(~np.isin(past.actions["user"], past.barred)))
    weights = shelf.latest._replace(worths=fit_worths(past.tables.posts, heeded))
    is_heard = heeded["is_earned"] | (past.tables.totals["odds"] == 0)
    samples = draw_samples(past, weights.worths, samples_wanted(new_votes), seed, pause)
    if len(samples.signals) < _LEAST_SAMPLES:
        return shelf
    samples, held = hold_out(samples, shelf.catalogue.trained_until, seed)
    weights = fit_aversion(weights, samples, int(np.sum(is_heard & (heeded["value"] < 0))))
    seen = min(_PASSES * _samples_owed(new_votes), _MOST_PASSES * len(samples.signals))
    weights = fit_weights(weights, samples, min(max(seen // BATCH, 30), 1_000), seed, pause)
    gain, fault = compare(weights, shelf.latest, held)
    if fault:
        return shelf.with_refusal(fault, now)
    return shelf.with_fit(weights, gain, float(samples.times.max()), pinned, now)
