"""Plain k-means for sparse rows with millions of columns.

scikit-learn's `KMeans` keeps several dense copies of the centres and reads them across the grain.
Here the one dense copy has each column's k sums side by side, and only rows that move change it.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from streamrec.ranking.kernels import Array, long_kernel

MAX_ROUNDS = 100
_BLOCK_ROWS = 2_048
_ROUNDING = 1e-3

Labels = NDArray[np.int32]


class Centres:
    """Each is the mean of some rows. It is kept as their sum and their count."""

    def __init__(self, rows: csr_array) -> None:
        self.sums, self.counts = rows.T.toarray(order="C"), np.ones(rows.shape[0])
        self._squares = _squared_lengths(rows).astype(np.float64)

    def __len__(self) -> int:
        return len(self.counts)

    def clear(self) -> None:
        """Leave each with no rows."""
        self.sums[:] = self._squares[:] = 0

    def move(self, rows: csr_array, old: Labels, new: Labels) -> None:
        """Take the rows out of their old clusters, where those are not -1, and into the new."""
        _move(rows.indptr, rows.indices, rows.data, old, new, self.sums, self._squares)
        self.counts = np.bincount(new, minlength=len(self))

    def nearest(self, rows: csr_array) -> tuple[Labels, Array]:
        """Each row's nearest centre, and the squared distance less the row's squared length."""
        shares, (count, _) = 1 / np.maximum(self.counts, 1), rows.shape
        lengths = np.where(self.counts > 0, self._squares * shares**2, np.inf)
        labels, offsets = np.empty(count, np.int32), np.empty(count)

        def assign(start: int) -> None:
            block = slice(start, start + _BLOCK_ROWS)
            _nearest(
                rows.indptr[start:], rows.indices, rows.data, self.sums, shares, lengths,
                np.empty(len(self), np.float32), labels[block], offsets[block],
            )  # fmt: skip

        with ThreadPoolExecutor() as pool:
            list(pool.map(assign, range(0, count, _BLOCK_ROWS)))
        return labels, offsets


def kmeans(rows: csr_array, starts: csr_array) -> tuple[Labels, Centres]:
    """Each row's cluster and the final centres, by Lloyd's algorithm from these starts.

    An empty cluster takes the row that lies farthest from its own centre, if any lies apart.
    """
    centres, lengths = Centres(starts), _squared_lengths(rows)
    labels = np.full(rows.shape[0], -1, np.int32)
    for number in range(MAX_ROUNDS):
        moved, offsets = centres.nearest(rows)
        empty = np.flatnonzero(np.bincount(moved, minlength=len(centres)) == 0)
        if len(empty):
            distances = lengths + offsets
            farthest = np.argpartition(-distances, len(empty))[: len(empty)]
            farthest = farthest[distances[farthest] > _ROUNDING]
            moved[farthest] = empty[: len(farthest)]
        if np.array_equal(moved, labels):
            break
        if not number:
            centres.clear()
        centres.move(rows, labels, moved)
        labels = moved
    return labels, centres


def members(labels: Labels, k: int) -> csr_array:
    """Rows by clusters: 1 where the row is in the cluster."""
    starts = np.arange(len(labels) + 1, dtype=np.int32)
    return csr_array((np.ones(len(labels), np.float32), labels, starts), shape=(len(labels), k))


def _squared_lengths(rows: csr_array) -> NDArray[np.float32]:
    squares = csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    return np.asarray(squares.sum(axis=1))


@long_kernel
def _nearest(
    starts: Array, columns: Array, values: Array, sums: Array, shares: Array, lengths: Array,
    products: Array, labels: Array, offsets: Array,
) -> None:  # fmt: skip
    for row in range(len(labels)):
        products[:], label, least = 0, 0, np.inf
        for cell in range(starts[row], starts[row + 1]):
            value, column = values[cell], sums[columns[cell]]
            for centre in range(len(products)):
                products[centre] += value * column[centre]
        for centre in range(len(products)):
            offset = lengths[centre] - 2 * shares[centre] * products[centre]
            if offset < least:
                label, least = centre, offset
        labels[row], offsets[row] = label, least


@long_kernel
def _move(
    starts: Array, columns: Array, values: Array, old: Labels, new: Labels,
    sums: Array, squares: Array,
) -> None:  # fmt: skip
    """The values are counts, so the sums gather no rounding."""
    for row in range(len(new)):
        if old[row] != new[row]:
            for centre, sign in ((old[row], -1.0), (new[row], 1.0)):
                for cell in range(starts[row], starts[row + 1] if centre >= 0 else 0):
                    change, column = sign * values[cell], sums[columns[cell]]
                    squares[centre] += change * (2 * column[centre] + change)
                    column[centre] += change
