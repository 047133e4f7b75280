"""The arrays that hold a site in memory. Row 0 of each means 'none'."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from streamrec.ranking.keywords import MAX_TERMS, TERM_SPACE

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

HALF_LIVES_SECONDS = (900.0, 7_200.0, 43_200.0, 259_200.0)
RECENT_VOTERS = 16
OF_USER, OF_POST = 0, 1
WROTE = 2
"""The value of the entry that links an author to a post. Votes are 1 and -1; 0 is a dead entry."""

# Terms, clusters, communities and domains are all tags, numbered in that order.
FIRST_CLUSTER = TERM_SPACE
FIRST_NAME = FIRST_CLUSTER + 1_000

CONTENT = [
    ("created", "f8"),  # 0 while the post is unknown or deleted
    ("link", "i8"),
    ("community", "i4"),
    ("domain", "i4"),
    ("author", "i4"),
    ("private", "?"),
    ("is_question", "?"),
    ("title_length", "u2"),
    ("terms", "u2", MAX_TERMS),
    ("name_terms", "u2", 2),  # the community and the domain, hashed like keywords
]
POST_CONTENT = np.dtype(CONTENT)
POST = np.dtype(
    [
        *CONTENT,
        ("cluster", "i4"),
        ("ups", "i4"),
        ("downs", "i4"),
        ("newest", "i4"),  # the head of its votes, linked newest first
        ("authorship", "i4"),
        ("voters_cached", "?"),
        ("trend", "f4", len(HALF_LIVES_SECONDS)),
        ("trend_at", "f8"),
        ("signals_at", "f8"),
    ]
)
ENTRY = np.dtype(
    [
        ("time", "f8"),
        ("user", "i4"),
        ("post", "i4"),
        ("older", "i4", 2),  # the next entry OF_USER and OF_POST
        ("value", "i1"),
    ]
)
USER = np.dtype([("newest", "i4"), ("posts", "i4"), ("ups", "i4"), ("cast", "i4")], align=True)
TAG = np.dtype([("posts", "i4"), ("ups", "i4")], align=True)
TOTALS = np.dtype([(name, "i8") for name in ("entries", "dead", "posts", "ups")], align=True)


class Tables(NamedTuple):
    """A copy of the ledger, and the tallies that follow from it."""

    posts: Array
    entries: Array
    users: Array
    tags: Array
    slots: Array
    """An open-addressed index from a user and a post to their vote's entry."""
    totals: Array


def new_tables(posts: int, entries: int, users: int, tags: int) -> Tables:
    """Empty tables with room for so many rows."""
    return Tables(
        np.zeros(posts, POST),
        np.zeros(entries, ENTRY),
        np.zeros(users, USER),
        np.zeros(tags, TAG),
        new_slots(entries),
        np.zeros(1, TOTALS),
    )


def new_slots(entries: int) -> Array:
    """An index that stays under two-thirds full."""
    return np.zeros(entries * 3 // 2 + 1, np.int32)


def grown(array: Array, rows: int) -> Array:
    """The array itself if it has this many rows, and else a larger copy."""
    if len(array) >= rows:
        return array
    larger = np.zeros((rows * 3 // 2, *array.shape[1:]), array.dtype)
    _raw(larger)[: len(array)] = _raw(array)
    return larger


def copied(array: Array) -> Array:
    """A copy of a table."""
    return _raw(array).copy().view(array.dtype)


def _raw(array: Array) -> Array:
    """NumPy copies records field by field, which is several times slower than as plain bytes."""
    return array.view(f"V{array.itemsize}") if array.dtype.names else array


def kernel(function: Function, *, is_long: bool = False) -> Function:
    """Compile a loop once per installation. It cannot allocate, which keeps calls cheap."""
    compiled = numba.njit(cache=True, nogil=is_long, error_model="numpy", _nrt=False)(function)
    return cast(Function, compiled)


def long_kernel(function: Function) -> Function:
    """A loop that lets other threads run meanwhile. For a short one, getting back in costs more."""
    return kernel(function, is_long=True)


@kernel
def first_slot(slots: Array, key: int) -> int:
    """Where the search for a key begins in an open-addressed index."""
    return (key * 0x2545F4914F6CDD1D >> 33 & 0x7FFFFFFF) * len(slots) >> 31


@kernel
def next_slot(slots: Array, slot: int) -> int:
    """Where it goes on."""
    return slot + 1 if slot + 1 < len(slots) else 0
