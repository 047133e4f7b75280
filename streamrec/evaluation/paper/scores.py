"""The paper's test: withhold a tenth of a user's upvotes, and see if they are recommended."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from streamrec.errors import TooLittleData

WITHHOLD_ONE_IN = 10

Counts = NDArray[Any]


@dataclass(frozen=True)
class Trial:
    """The tested users by the posts that can be recommended."""

    known: csr_array
    """The votes that an approach may see: 1 or -1."""
    withheld: csr_array
    """The upvotes that it has to find."""

    def count(self, chosen: csr_array, pools: csr_array) -> tuple[Counts, Counts]:
        """Each user's found upvotes and set size, without building any set.

        A user's set is the posts of their `chosen` (users by clusters) `pools` (posts by clusters),
        less those they are known to have voted on. One user's pools must not overlap.
        """
        by_post = pools.astype(np.int32)

        def inside(votes: csr_array) -> Counts:
            return np.asarray(((votes != 0) @ by_post).multiply(chosen).sum(axis=1), np.int64)

        offered = chosen @ np.asarray(by_post.sum(axis=0))
        return inside(self.withheld), offered - inside(self.known)

    def score(self, found: Counts, sizes: Counts) -> dict[str, float]:
        """The paper's four figures, and the half-width of Q's 95% interval over users."""
        if not sizes.any():
            raise TooLittleData("its clusters leave no post to recommend to any tested user")
        recalls = found / np.diff(self.withheld.indptr)
        shares = sizes / self.known.shape[1]
        q = recalls.mean() / shares.mean()
        error = np.std(recalls - q * shares, ddof=1) / np.sqrt(len(shares)) / shares.mean()
        return {
            "s": float(recalls.mean()),
            "r_size": float(sizes.mean()),
            "r_ratio": float(shares.mean()),
            "q": float(q),
            "q_margin": float(1.96 * error),
        }

    def found_by_chance(self, sizes: Counts, random: np.random.Generator) -> Counts:
        """What sets of these sizes find, drawn blindly from the posts a user has not voted on."""
        wanted = np.diff(self.withheld.indptr)
        others = self.known.shape[1] - np.diff(self.known.indptr) - wanted
        return np.asarray(random.hypergeometric(wanted, others, sizes))


def upvotes(votes: csr_array) -> csr_array:
    return (votes > 0).astype(np.float32)


def active_users(votes: csr_array) -> NDArray[np.intp]:
    """The users with enough upvotes for a tenth to be at least one."""
    return np.flatnonzero((votes > 0).sum(axis=1) >= WITHHOLD_ONE_IN)


def withhold(votes: csr_array, random: np.random.Generator) -> Trial:
    """Hide a random tenth of each user's upvotes, rounded down."""
    withheld = upvotes(votes)
    for row in np.split(withheld.data, withheld.indptr[1:-1]):
        row[len(row) // WITHHOLD_ONE_IN :] = 0
        random.shuffle(row)
    withheld.eliminate_zeros()
    return Trial(votes - withheld, withheld)
