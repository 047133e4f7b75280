"""Title clusters: spherical k-means with forgetting, on TF-IDF vectors.

Unit-length centroids keep one cluster from swallowing the rest. Each step is a function of the last
model and the new posts alone, so any worker can take the next one.
"""

from functools import lru_cache
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.late import late
from streamrec.ranking.site.tables import FIRST_CLUSTER
from streamrec.ranking.titles.keywords import TERM_SPACE, term

_KEPT_TERMS = 256
_MEMORY_POSTS = 20_000  # a cluster's mass halves in this many posts
# Of the community and the domain, against a keyword as rare. An image host says little of a topic.
_NAME_WEIGHTS = (0.7, 0.3)
_STARVED = 0.05  # of the mean mass
_SEED_TRIALS = 6
_BATCH = 2_048


class Centroids:
    """Each cluster's heaviest terms, their values, their rarities, and its decayed post count."""

    def __init__(self, terms: Array, values: Array, rarities: Array, masses: Array) -> None:
        self.terms, self.values, self.rarities, self.masses = terms, values, rarities, masses
        used = np.flatnonzero(values.ravel() > 0)
        used = used[np.argsort(terms.ravel()[used], kind="stable")]
        self._starts = np.searchsorted(terms.ravel()[used], np.arange(TERM_SPACE + 1))
        self._clusters = used // _KEPT_TERMS
        self._weights = (values * rarities).ravel()[used]

    @classmethod
    def none(cls) -> Self:
        """The model of a site with no posts."""
        empty = np.zeros((0, _KEPT_TERMS), np.float32)
        return cls(empty.astype(np.uint16), empty, empty, np.zeros(0))

    def arrays(self) -> dict[str, Array]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in ("terms", "values", "rarities", "masses")}

    def assign(self, posts: Array, rows: Array) -> None:
        """Set these posts' clusters. A post that shares no term with any centroid has none."""
        sums = np.zeros(len(self.masses) + 1)
        _assign(posts, rows, self._starts, self._clusters, self._weights, sums)


@lru_cache(maxsize=50_000)
def name_term(name: str) -> int:
    """The place in the vector of a community or a domain, whose name starts with `c` or `d`."""
    return term(f"{name[0]}:{name[1:]}") if name[1:] else 0


@kernel
def _assign(
    posts: Array, rows: Array, starts: Array, clusters: Array, weights: Array, sums: Array
) -> None:
    for row in rows:
        post = posts[row]
        for cluster in range(len(sums)):
            sums[cluster] = 0
        for place in post.terms:
            for i in range(starts[place], starts[place + 1]):
                sums[clusters[i]] += weights[i]
        for kind, place in enumerate(post.name_terms):
            for i in range(starts[place], starts[place + 1]):
                sums[clusters[i]] += weights[i] * _NAME_WEIGHTS[kind]
        post.cluster, best = 0, 0.0
        for cluster in range(len(sums)):
            if sums[cluster] > best:
                post.cluster, best = FIRST_CLUSTER + cluster, sums[cluster]


def rarities(posts: Array) -> Array:
    """Each term's inverse document frequency among these posts."""
    counts = sum(
        np.bincount(posts[field].ravel(), minlength=TERM_SPACE) for field in ("terms", "name_terms")
    )
    rarity: Array = np.log((len(posts) + 2) / (counts + 1)).astype(np.float32)
    rarity[0] = 0
    return rarity


def fit_centroids(
    model: Centroids, posts: Array, rarity: Array, count: int, seed: int
) -> Centroids:
    """Move up to `count` centroids towards new posts."""
    random = np.random.default_rng(seed)
    for batch in np.array_split(posts, -(-len(posts) // _BATCH)):
        model = _step(model, batch, rarity, count, random)
    return model


def _matrix(terms: Array, values: Array) -> Any:
    starts = np.arange(len(terms) + 1) * terms.shape[1]
    parts = (values.ravel().astype(np.float32), terms.ravel().astype(np.int32), starts)
    matrix = late("scipy.sparse").csr_matrix(parts, shape=(len(terms), TERM_SPACE))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return late("sklearn.preprocessing").normalize(matrix) if len(terms) else matrix


def _step(
    model: Centroids, posts: Array, rarity: Array, count: int, random: np.random.Generator
) -> Centroids:
    names = posts["name_terms"]
    vectors = _matrix(
        np.hstack([posts["terms"], names]),
        np.hstack([rarity[posts["terms"]], rarity[names] * _NAME_WEIGHTS]),
    )
    vectors = vectors[vectors.getnnz(axis=1) > 0]
    if not vectors.shape[0]:
        return model
    centres = _matrix(model.terms[:count], model.values[:count])
    masses = model.masses[:count] * 0.5 ** (len(posts) / _MEMORY_POSTS)
    centres, masses = _reseed(centres, masses, vectors, count, random)

    # The old centroids join the batch with their mass, which is the inertia that fades. One lasting
    # estimator could not serve: its counts only grow, its number of clusters is fixed, it would
    # hold dense centroids over every term, and the next step may be another worker's.
    samples = late("scipy.sparse").vstack([centres, vectors], format="csr")
    columns = np.unique(samples.indices)
    samples = samples[:, columns]
    kmeans = late("sklearn.cluster").MiniBatchKMeans(
        len(masses), init=samples[: len(masses)].toarray(), n_init=1, reassignment_ratio=0
    )
    inertia = np.sqrt(masses) + 1e-3  # the length of a sum of loosely related unit vectors
    weights = np.concatenate([np.maximum(inertia, masses / 4), np.ones(vectors.shape[0])])
    with threadpool_limits(1, user_api="openmp"):
        kmeans.partial_fit(samples, sample_weight=weights)
    masses = masses + np.bincount(kmeans.labels_[len(masses) :], minlength=len(masses))

    padding = max(_KEPT_TERMS + 1 - len(columns), 0)
    moved = np.pad(kmeans.cluster_centers_, ((0, 0), (0, padding)))
    kept = np.argpartition(-moved, _KEPT_TERMS, axis=1)[:, :_KEPT_TERMS]
    values = np.take_along_axis(moved, kept, axis=1)
    terms = np.pad(columns, (0, padding))[kept].astype(np.uint16)
    return Centroids(terms, values / np.linalg.norm(values, axis=1)[:, None], rarity[terms], masses)


def _reseed(
    centres: Any, masses: Array, vectors: Any, count: int, random: np.random.Generator
) -> tuple[Any, Array]:
    """Start missing and starved clusters on new posts, preferring those that fit no cluster."""
    starved = np.flatnonzero(masses < _STARVED * masses.sum() / count)[: 1 + count // 20]
    wanted = count - len(masses) + len(starved)
    fit = np.zeros(vectors.shape[0])
    if len(masses):
        fit = (vectors @ centres.T).max(axis=1).toarray().ravel()
    seeds, transposed = list[int](), vectors.T.tocsr()
    while len(seeds) < wanted and (odds := np.where(fit < 0.7, (1 - fit) ** 4, 0)).any():
        trials = random.choice(len(odds), _SEED_TRIALS, p=odds / odds.sum())
        fits = np.maximum(fit, (vectors[trials] @ transposed).toarray())
        best = fits.sum(axis=1).argmax()
        seeds.append(int(trials[best]))
        fit = fits[best]
    reborn = starved[: max(len(seeds) - (count - len(masses)), 0)]
    order = np.arange(len(masses) + len(seeds) - len(reborn))
    order[reborn] = len(order) + np.arange(len(reborn))
    head_start = 2 * _STARVED * masses.sum() / count
    masses = np.concatenate([masses, np.full(len(seeds), head_start)])
    centres = late("scipy.sparse").vstack([centres, vectors[seeds]], format="csr")
    return centres[order], masses[order]
