"""The columns of the blend's input, and the functions that fill them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from streamrec.ranking.kernels import inner_kernel, rough_kernel
from streamrec.ranking.reasons import Reason


class Signal(NamedTuple):
    """Weights are stored by a signal's name, so one that changes its meaning needs a new one."""

    name: str
    group: str
    starting_weight: float
    reason: Reason


class Columns:
    """Signals, scaled to about 1. Columns count from the left, or with a step of -1 the right."""

    def __init__(self, step: int) -> None:
        self.signals: list[Signal] = []
        self.fillers: list[Callable[..., None]] = []
        self._step = step

    def column(
        self, group: str, name: str, starting_weight: float, reason: Reason = Reason.HOT
    ) -> int:
        """Declare a signal, and return its place in a row. What it adds counts towards `reason`."""
        self.signals.append(Signal(name, group, starting_weight, reason))
        return len(self.signals) - 1 if self._step > 0 else -len(self.signals)

    def filler[Function: Callable[..., Any]](self, function: Function) -> Function:
        """Declare a function that fills some of the columns."""
        self.fillers.append(compiled := rough_kernel(function))
        return compiled


OF_POST = Columns(1)
"""Signals that are the same for every user. A filler takes `tables, row, now, out`, all 0."""

OF_USER = Columns(-1)
"""A filler takes `tables, taste, rows, now, out`, with a row for each post and OF_POST filled."""


@inner_kernel
def soft(value: float) -> float:
    """Like log1p for the values met here, and much cheaper."""
    if value == 0:
        return 0.0
    return 2 * (math.sqrt(math.sqrt(1 + 2 * value)) - 1) if value < 50 else math.log(value) + 0.43
