"""The interface of a strategy, and plain hot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from weakref import proxy

import numpy as np

from streamrec.ranking.hot import SECONDS_PER_POINT, hot_scores
from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import CAUSE, NO_ACTION, Reason
from streamrec.ranking.request import Request
from streamrec.ranking.shortlist import Shortlist, Shortlists
from streamrec.ranking.site.site import Site


class Strategy(ABC):
    """Proposes candidates and scores them. The feed rules are applied around it."""

    is_exact = False
    """Whether it promises the very order that scoring every post would give."""

    lists_topics = False
    """Whether it takes candidates by domain, cluster and keyword."""

    def __init__(self, site: Site, others: Iterable[Strategy] = ()) -> None:
        """It shares the shortlist of any other that has the same `merit`."""
        self.site = site
        alike = [other._shortlists for other in others if type(other).merit is type(self).merit]
        merit = partial(type(self).merit, proxy(self))  # a cycle would keep a replaced site alive
        self._shortlists: Shortlists = (
            alike[0] if alike else Shortlists(site, merit, has_topics=self.lists_topics)
        )

    def shortlist(self, now: float) -> Shortlist:
        """The live posts by `merit`."""
        return self._shortlists.at(now)

    def merit(self, rows: Array, now: float) -> Array:
        """How good each post is for no one in particular."""
        posts = self.site.tables.posts
        return hot_scores(posts["ups"][rows] - posts["downs"][rows], posts["created"][rows])

    @abstractmethod
    def propose(self, request: Request, depth: int) -> None:
        """Gather candidates that should hold the user's best `depth` posts."""

    def chance(self, request: Request) -> tuple[int, int]:
        """After `propose`, a candidate that is owed a place whatever its score, and that place."""
        return 0, 0

    @abstractmethod
    def score(self, request: Request, rows: Array) -> Array:
        """Each post's score, in points of hot score."""

    @abstractmethod
    def explain(self, request: Request, rows: Array, order: Array, rivals: Array) -> Array:
        """A `CAUSE` for each of `order`. It and `rivals` are places in the rows scored last."""


class Hot(Strategy):
    """Reddit's hot ranking."""

    is_exact = True

    def propose(self, request: Request, depth: int) -> None:
        shortlist = self.shortlist(request.now)
        request.gather(shortlist, 2 * depth, depth)
        voted_on = shortlist.voted_on()
        request.consider(voted_on, len(voted_on))

    def score(self, request: Request, rows: Array) -> Array:
        return self.merit(rows, request.now)

    def explain(self, request: Request, rows: Array, order: Array, rivals: Array) -> Array:
        scores, causes = self.merit(rows, request.now), np.empty(len(order), CAUSE)
        causes["reason"], causes["action"] = Reason.HOT, NO_ACTION
        causes["lift"] = scores[order] - scores[rivals].sum() / max(len(rivals), 1)
        return causes


class Favouring(Hot):
    """The shape of the paper's approaches: a set of posts by hot, then the rest by hot."""

    reason: Reason

    @abstractmethod
    def favoured(self, request: Request) -> Callable[[Array], Array]:
        """The user's set, as a test of whether each of some posts is in it."""

    def searched(self, request: Request) -> Array:
        """After `favoured`, a part of the shortlist that has all of the set."""
        return request.best

    def propose(self, request: Request, depth: int) -> None:
        super().propose(request, depth)
        self._is_favoured = self.favoured(request)
        rows, quota = self.searched(request), 2 * depth
        for part in (rows[:4_000], rows[4_000:20_000], rows[20_000:]):
            if quota and len(part):
                quota -= request.consider(part[self._is_favoured(part)], quota)

    def score(self, request: Request, rows: Array) -> Array:
        scores = super().score(request, rows)
        above_the_rest = self.site.live_seconds / SECONDS_PER_POINT + 10
        scores[self._is_favoured(rows)] += above_the_rest
        return scores

    def explain(self, request: Request, rows: Array, order: Array, rivals: Array) -> Array:
        causes = super().explain(request, rows, order, rivals)
        causes[self._is_favoured(rows[order])] = np.inf, self.reason, NO_ACTION
        return causes
