"""Intervals that stay valid however often they are looked at. The user is the unit.

They use Robbins's normal mixture boundary, with the estimated variance of the sum over users as its
clock. A user who returns makes one look's sum more like the next, which only lowers the chance of
ever crossing the boundary.
"""

import math

import msgspec
import numpy as np

from streamrec.ranking.kernels import Array

ALPHA = 0.05
_MIXTURE = 25.0  # the boundary is tightest where a sum's variance is about ten times this
_FEW = 10  # users: with so many, a variance that they give is taken to be twice as large


class Interval(msgspec.Struct, frozen=True):
    """An estimate and its bounds."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half its width."""
        return (self.high - self.low) / 2


def boundary(variance: float, alpha: float) -> float:
    """What a sum with no drift ever exceeds, either way, with a chance of at most `alpha`."""
    clock = variance + _MIXTURE
    return math.sqrt(clock * math.log(clock / (_MIXTURE * alpha**2)))


def _around(value: float, margin: float) -> Interval:
    return Interval(*(round(each, 6) + 0.0 for each in (value, value - margin, value + margin)))


def _spread(values: Array) -> float:
    """The variance of their mean."""
    return float(values.var(ddof=1) * (1 + _FEW / len(values)) / len(values))


def mean(values: Array, alpha: float = ALPHA) -> Interval | None:
    """Of a number for each user, if there are enough."""
    if (count := len(values)) < _FEW:
        return None
    return _around(float(values.mean()), boundary(_spread(values) * count**2, alpha) / count)


def difference(first: Array, second: Array, alpha: float, *, is_paired: bool) -> Interval | None:
    """The first mean less the second. If paired, the two are of the same users."""
    if is_paired:
        return mean(first - second, alpha)
    if min(len(first), len(second)) < _FEW:
        return None
    weight = len(first) * len(second) / (len(first) + len(second))
    margin = boundary((_spread(first) + _spread(second)) * weight**2, alpha) / weight
    return _around(float(first.mean() - second.mean()), margin)


def lift(first: Array, second: Array, alpha: float, *, is_paired: bool) -> Interval | None:
    """The same as a share of the second, by the delta method, once that is clearly above 0."""
    if not (base := mean(second, alpha)) or base.low <= 0 or len(first) < _FEW:
        return None
    ratio = float(first.mean() / second.mean())
    gap = difference(first, ratio * second, alpha, is_paired=is_paired)
    return gap and _around(ratio - 1, gap.margin / base.value)


def are_even(counts: list[int], alpha: float) -> bool:
    """Whether each arm has the users that a fair hash would give it."""
    total, share = sum(counts), 1 / len(counts)
    limit = boundary(total * share * (1 - share), alpha / len(counts))
    return bool(np.all(np.abs(np.array(counts) - total * share) <= limit))


def as_if_in_every_arm(arms: list[Array], known: list[int]) -> list[Array]:
    """Paired rows for all the users, whose means are right although idle new ones are unknown.

    It is Horvitz and Thompson's estimate, with the `known` first users of each arm centred.
    """
    usual = np.concatenate([rows[:count] for rows, count in zip(arms, known, strict=True)])
    centre = usual.sum(axis=0) / max(len(usual), 1)
    bases = [
        np.outer(np.arange(len(rows)) < n, centre) for rows, n in zip(arms, known, strict=True)
    ]
    return [
        np.concatenate(
            [base + (i == own) * len(arms) * (arms[i] - base) for i, base in enumerate(bases)]
        )
        for own in range(len(arms))
    ]


def growth_needed(gap: Interval) -> float:
    """How many times the data would put the interval clear of 0, if the estimate stayed."""
    return 1.2 * (gap.margin / gap.value) ** 2 if gap.value else math.inf  # the boundary widens
