"""An independent, simple model of a store, traffic for it, and what Redis holds in its terms.
Nothing here imports streamrec.
"""

from tests.model.comparison import (
    Difference,
    count_differences,
    differences,
    expected_state,
    find_differences,
    stored_state,
    tallies_that_differ,
)
from tests.model.expected import HALF_LIVES, Model
from tests.model.stored import dump, traces_of
from tests.model.traffic import every_kind, of_format_1, random_events

__all__ = [
    "HALF_LIVES",
    "Difference",
    "Model",
    "count_differences",
    "differences",
    "dump",
    "every_kind",
    "expected_state",
    "find_differences",
    "of_format_1",
    "random_events",
    "stored_state",
    "tallies_that_differ",
    "traces_of",
]
