"""How near a title's vector is to those of the titles that a user liked. It needs a title model."""

import math

import numpy as np

from streamrec.ranking.kernels import Array, inner_kernel
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.columns import OF_USER
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste

MEANING = OF_USER.column("embeddings", "meaning", 1.5, Reason.TITLE)
RECENT_MEANING = OF_USER.column("embeddings", "recent_meaning", 0.5, Reason.TITLE)

_SCALE = 4 / 127  # a cosine of 0.25 makes 1


@inner_kernel
def _products(vector: Array, long: Array, short: Array) -> tuple[int, int]:
    """In 32 bits, at which the processor takes many at once."""
    first = second = np.int32(0)
    for i in range(len(vector)):
        first = np.int32(first + np.int32(vector[i]) * np.int32(long[i]))
        second = np.int32(second + np.int32(vector[i]) * np.int32(short[i]))
    return int(first), int(second)


@inner_kernel
def _norm(vector: Array) -> float:
    total = 1e-9
    for value in vector:
        total += float(value) ** 2
    return math.sqrt(total)


@OF_USER.filler
def _fill(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    """Both are measured from the site's mean, which says nothing of a taste."""
    out[:, MEANING] = out[:, RECENT_MEANING] = 0
    if not tables.vectors.shape[1]:
        return
    long, short = taste.meanings[0], taste.meanings[1]
    long_scale, short_scale = _SCALE / _norm(long), _SCALE / _norm(short)
    usual = _products(tables.vectors[0], long, short)
    for i, row in enumerate(rows):
        own = _products(tables.vectors[row], long, short)
        if own[0] or own[1]:
            out[i, MEANING] = (own[0] - usual[0]) * long_scale
            out[i, RECENT_MEANING] = (own[1] - usual[1]) * short_scale
