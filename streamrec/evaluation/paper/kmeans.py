"""Plain k-means for sparse rows with millions of columns.

scikit-learn's `KMeans` keeps several dense copies of the centres and reads them across the grain.
Here the centres stay sparse, and the one dense copy has each column's k values side by side.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

MAX_ROUNDS = 100
_BLOCK_ROWS = 8_192
_ROUNDING = 1e-3

Labels = NDArray[np.int32]


def kmeans(rows: csr_array, centres: csr_array) -> tuple[Labels, csr_array]:
    """Each row's cluster and the final centres, by Lloyd's algorithm from these centres.

    An empty cluster takes the row that lies farthest from its own centre.
    """
    k = centres.shape[0]
    lengths = _squared_lengths(rows)
    labels = np.full(rows.shape[0], -1, np.int32)
    for _ in range(MAX_ROUNDS):
        moved, offsets = nearest(rows, centres)
        empty = np.flatnonzero(np.bincount(moved, minlength=k) == 0)
        if len(empty):
            distances = lengths + offsets
            farthest = np.argpartition(-distances, len(empty))[: len(empty)]
            farthest = farthest[distances[farthest] > _ROUNDING]
            moved[farthest] = empty[: len(farthest)]
        if np.array_equal(moved, labels):
            break
        labels = moved
        centres = members(labels, k) @ rows
        centres.data /= np.repeat(np.bincount(labels, minlength=k), np.diff(centres.indptr))
    used, renumbered = np.unique(labels, return_inverse=True)
    return renumbered.astype(np.int32), centres[used]


def nearest(rows: csr_array, centres: csr_array) -> tuple[Labels, NDArray[np.float32]]:
    """Each row's nearest centre, and the squared distance to it less the row's squared length."""
    by_column = (-2 * centres).T.toarray(order="C")
    lengths = _squared_lengths(centres)
    labels, offsets = np.empty(rows.shape[0], np.int32), np.empty(rows.shape[0], np.float32)

    def assign(start: int) -> None:
        block = slice(start, start + _BLOCK_ROWS)
        distances = rows[block] @ by_column
        distances += lengths
        labels[block] = distances.argmin(axis=1)
        offsets[block] = distances[np.arange(len(distances)), labels[block]]

    with ThreadPoolExecutor() as pool:
        list(pool.map(assign, range(0, rows.shape[0], _BLOCK_ROWS)))
    return labels, offsets


def members(labels: Labels, k: int) -> csr_array:
    """Clusters by rows: 1 where the row is in the cluster."""
    places = np.arange(len(labels), dtype=np.int32)
    return csr_array((np.ones(len(labels), np.float32), (labels, places)), shape=(k, len(labels)))


def _squared_lengths(rows: csr_array) -> NDArray[np.float32]:
    squares = csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    return np.asarray(squares.sum(axis=1))
