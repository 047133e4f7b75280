"""The arrays that hold a site's posts in memory. Row 0 of each means 'none'."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamrec.ranking.bundles import Bundle
from streamrec.ranking.kernels import Array, inner_kernel, wide
from streamrec.ranking.site.records import COUNTED_KINDS, HALF_LIVES_SECONDS
from streamrec.ranking.titles.keywords import MAX_TERMS, TERM_SPACE

# Terms, clusters and names, such as communities and domains, are all tags, numbered in that order.
FIRST_CLUSTER = TERM_SPACE
FIRST_NAME = FIRST_CLUSTER + 1_000

_CONTENT = [
    ("created", "f8"),  # 0 while the post is unknown or deleted
    ("link", "i8"),  # shared by copies
    ("own_link", "i8"),  # the same, but a text post's does not depend on its author
    ("community", "i4"),
    ("domain", "i4"),
    ("author", "i4"),
    ("gates", "i4"),  # where its list begins in `Tables.gates`
    ("is_question", "?"),
    ("title_length", "u2"),
    ("terms", "u2", MAX_TERMS),
    ("name_terms", "u2", 2),  # the community and the domain, hashed like keywords
]
_TALLY = [
    ("ups", "<i4"),
    ("downs", "<i4"),
    ("trend_at", "<f8"),
    ("trend", "<f8", len(HALF_LIVES_SECONDS)),  # this and `stir` have only earned actions
    ("unproven_likes", "<i4"),
    ("unproven_downs", "<i4"),
    ("unproven_trend", "<f8", len(HALF_LIVES_SECONDS)),
    ("interactions", "<i4", COUNTED_KINDS),
    ("stir", "<f8", (2, len(HALF_LIVES_SECONDS))),  # the trends of clicks, and of the other kinds
]
POST_CONTENT = np.dtype(_CONTENT)
TALLY = np.dtype(_TALLY)
"""As lib/tallies.lua packs it."""

VOTE_BYTES = 88
"""A tally may end here if its post has no interactions."""

_WEIGHED = [("likes", "f4"), ("dislikes", "f4"), ("unproven_worth", "f4")]
"""What `credence.weigh` makes of a tally."""

_DERIVED = [("cluster", "i4"), ("merit", "f4"), ("merit_at", "f8"), ("signals_at", "f8")]
"""The times say when the blend last worked each out, and are 0 after a change."""

POST = np.dtype([*_CONTENT, *_WEIGHED, *_DERIVED, *_TALLY], align=True)
"""What every feed reads comes first, so that it takes few lines of the processor's cache."""
RECORD = np.dtype(
    [("ups", "f8"), ("posts", "i4"), ("gates", "i4"), ("is_suspect", "?")], align=True
)
"""Of an author or a tag. Its gates, those of a rule, apply to all its posts."""
TOTALS = np.dtype(
    [("posts", "i8"), *((name, "f8") for name in ("ups", "counts_after", "odds", "worth"))],
    align=True,
)
"""The last two are the site's `Credence`."""


@dataclass(frozen=True, eq=False)
class Tables(Bundle):
    """Some posts with their tallies, and the track records of those created after a time."""

    posts: Array
    authors: Array
    tags: Array
    gates: Array
    """Lists of tags that end with 0: a post's traits, and with a minus sign its needs."""
    totals: Array
    vectors: Array
    """Each post's title as 127 times a unit vector, or zeros. Row 0 has the site's mean."""


def new_tables(rows: int) -> Tables:
    """Empty tables with room for so many posts, authors and names."""
    records = np.zeros(rows, RECORD), np.zeros(FIRST_NAME + rows, RECORD)
    rest = np.zeros(rows, np.int32), np.zeros(1, TOTALS), np.zeros((rows, 0), np.int8)
    return Tables(np.zeros(rows, POST), *records, *rest)


def read_tallies(packed: bytes, count: int) -> Array:
    """So many tallies of one length."""
    tallies = np.zeros((count, TALLY.itemsize), np.uint8)
    if count:
        tallies[:, : len(packed) // count] = np.frombuffer(packed, np.uint8).reshape(count, -1)
    return tallies.view(TALLY)[:, 0]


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


def picked(array: Array, rows: Array) -> Array:
    """A copy of some rows of a table."""
    return _raw(array).take(rows).view(array.dtype)


def _raw(array: Array) -> Array:
    """NumPy copies records field by field, which is several times slower than as plain bytes."""
    return array.view(f"V{array.itemsize}") if array.dtype.names else array


@inner_kernel
def all_likes(post: Any) -> int:
    """A post's upvotes and interactions, whoever gave them."""
    counts = post.interactions
    return wide(post.ups + counts[0] + counts[1] + counts[2] + counts[3])


@inner_kernel
def credit(tables: Tables, post: Any, posts: int, ups: float) -> None:
    """Count posts and likes towards the track record of everything that describes a post."""
    if post.created <= tables.totals[0].counts_after:
        return
    tables.totals[0].posts += posts
    tables.totals[0].ups += ups
    tables.authors[post.author].posts += posts
    tables.authors[post.author].ups += ups
    for tag in (post.community, post.domain):
        if tag:
            tables.tags[tag].posts += posts
            tables.tags[tag].ups += ups
    for term in post.terms:
        if term == 0:
            break
        tables.tags[term].posts += posts
        tables.tags[term].ups += ups


@inner_kernel
def rarity(tables: Tables, tag: int) -> float:
    """A term's inverse document frequency."""
    return math.log((tables.totals[0].posts + 2) / (tables.tags[tag].posts + 1))
