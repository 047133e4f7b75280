"""A stream of events, in any order, as the sparse matrices that the paper's approaches read."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from streamrec.events.kinds import Event, Post, PostDeleted, Vote
from streamrec.events.precedence import DELETION_TIE, VOTE_TIES, precedence
from streamrec.ranking.titles.keywords import keywords


@dataclass(frozen=True)
class PaperData:
    """The votes that stand, and their posts. A post that never came has empty rows."""

    votes: csr_array
    """Users by posts: 1 or -1."""
    attributes: csr_array
    """Posts by communities and domains: 1 where the post has it."""
    stems: csr_array
    """Posts by keywords: 1 where the title has it."""


def collect(events: Iterable[Event]) -> PaperData:
    """Read the events once. The latest vote and the latest version of a post count."""
    posts = _numbering()
    votes, versions = _Votes(), _Versions()
    for event in events:
        if isinstance(event, Vote):
            votes.add(posts[event.post_id], event)
        elif isinstance(event, Post | PostDeleted):
            versions.add(posts[event.post_id], event)
    places = _sorted_places(posts)
    posts.clear()
    deleted, attributes, stems = versions.latest(places)
    matrix = votes.latest(places)
    matrix.data[deleted[matrix.indices]] = 0
    matrix.eliminate_zeros()
    voted = np.unique(matrix.indices)
    voters = np.flatnonzero(np.diff(matrix.indptr))
    return PaperData(matrix[voters][:, voted], attributes[voted], stems[voted])


class _Votes:
    """Every vote, at 17 bytes each."""

    def __init__(self) -> None:
        self._numbers = _numbering()
        self._users, self._posts = array("i"), array("i")
        self._values, self._times = array("b"), array("d")

    def add(self, post: int, vote: Vote) -> None:
        self._users.append(self._numbers[vote.user_id])
        self._posts.append(post)
        self._values.append(vote.value)
        self._times.append(vote.timestamp)

    def latest(self, places: NDArray[np.int32]) -> csr_array:
        """Users by posts."""
        users, posts = _sorted_places(self._numbers)[self._users], places[self._posts]
        values = np.asarray(self._values)
        ties = np.array([VOTE_TIES[value] for value in (0, 1, -1)], np.int8)[values]
        last = _winners(users.astype(np.int64) * len(places) + posts, self._times, ties)
        return csr_array(
            (values[last].astype(np.float32), (users[last], posts[last])),
            shape=(len(self._numbers), len(places)),
        )


class _Versions:
    """Every version and deletion of a post."""

    def __init__(self) -> None:
        self._posts, self._times, self._ties = array("i"), array("d"), array("q")
        self._attributes, self._stems = _Rows(), _Rows()

    def add(self, post: int, event: Post | PostDeleted) -> None:
        version, tie = precedence(event)
        self._posts.append(post)
        self._times.append(version)
        self._ties.append(tie)
        if isinstance(event, PostDeleted):
            self._attributes.add([])
            self._stems.add([])
            return
        named = (("community", event.community), ("domain", event.domain))
        self._attributes.add([f"{kind} {name.casefold()}" for kind, name in named if name])
        self._stems.add(keywords(event.title))

    def latest(self, places: NDArray[np.int32]) -> tuple[NDArray[np.bool_], csr_array, csr_array]:
        """For each post: whether it is deleted, its attributes and its stems."""
        posts = places[self._posts]
        last = _winners(posts, self._times, self._ties)
        version = np.full(len(places), len(posts))  # one past the end: the empty row
        version[posts[last]] = last
        deleted = np.append(self._ties, 0)[version] == DELETION_TIE
        return deleted, self._attributes.matrix()[version], self._stems.matrix()[version]


class _Rows:
    """Lists of names, as the rows of a matrix with a column for each name."""

    def __init__(self) -> None:
        self._numbers = _numbering()
        self._columns, self._ends = array("i"), array("i", [0])

    def add(self, names: list[str]) -> None:
        self._columns.extend(map(self._numbers.__getitem__, names))
        self._ends.append(len(self._columns))

    def matrix(self) -> csr_array:
        """The rows, and an empty one after them."""
        columns = _sorted_places(self._numbers)[self._columns]
        return csr_array(
            (np.ones(len(columns), np.float32), columns, self._ends + self._ends[-1:]),
            shape=(len(self._ends), len(self._numbers)),
        )


def _numbering() -> defaultdict[str, int]:
    return defaultdict(count().__next__)


def _sorted_places(numbers: dict[str, int]) -> NDArray[np.int32]:
    """Each number's place among the sorted names, which the order of arrival cannot change."""
    places = np.empty(len(numbers), np.int32)
    places[[numbers[name] for name in sorted(numbers)]] = np.arange(len(numbers))
    return places


def _winners(keys: NDArray[Any], times: Any, ties: Any) -> NDArray[np.intp]:
    """The index of the latest entry for each key."""
    order = np.lexsort((ties, times, keys))
    return order[np.flatnonzero(np.diff(keys[order], append=-1))]
