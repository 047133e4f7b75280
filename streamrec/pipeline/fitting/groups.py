"""Keeping the clusters of users current, in the process that ranks by them."""

import threading
from dataclasses import dataclass
from weakref import ref

import numpy as np

from streamrec.learning.groups import Grouping
from streamrec.pipeline.follow import Copy, Mirror
from streamrec.ranking.site.history import read_actions
from streamrec.ranking.strategies import BY_NAME
from streamrec.ranking.strategies.user_groups import UserGroups
from streamrec.settings import STRATEGIES, check_choice
from streamrec.store.users.histories import SLICE_ACTIONS, read_recent

_SLICE_USERS = 20_000
_UPVOTES_PER_VOTE = 1_000  # an update's cost grows with the upvotes held, so its step does too


@dataclass
class _Fitted:
    copy: ref[Copy]
    grouping: Grouping
    erasures: int
    refit_at: int
    updated_at: int = 0
    """Both are counts of the site's votes."""
    since: float = 0.0


class GroupKeeper:
    """Refits when the votes have grown by 5% of a slice, or after an erasure.

    In between, it follows the users who are active. Other threads rank on meanwhile.
    """

    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._turn = mirror, threading.Lock()
        self._fitted: dict[str, _Fitted] = {}

    def update(self, name: str, now: float) -> None:
        """Do what is due for a strategy, if it has groups. Only a first fit is waited for."""
        mirror = self._mirror
        check_choice("strategy", name, STRATEGIES)
        if not issubclass(BY_NAME[name], UserGroups):
            return
        if not self._turn.acquire(blocking=name not in self._fitted):
            return
        try:
            with mirror.lock:
                mirror.catch_up(now)
                copy = mirror.copy
            self._update(name, copy, now)
        finally:
            self._turn.release()

    def _update(self, name: str, copy: Copy, now: float) -> None:
        fitted, state, strategy = self._fitted.get(name), copy.state, copy.ranker.strategies[name]
        assert isinstance(strategy, UserGroups)
        if (
            fitted
            and (fitted.copy(), fitted.erasures) == (copy, state.erasures)
            and state.votes < fitted.refit_at
        ):
            if state.votes <= fitted.updated_at + len(fitted.grouping) // _UPVOTES_PER_VOTE:
                return
        else:
            fitted = None
        recent = read_recent(
            self._mirror.store, _SLICE_USERS, SLICE_ACTIONS, fitted.since if fitted else 0
        )
        with self._mirror.lock:
            posts, rows = copy.site.posts[["created", "community", "domain"]], copy.site.numbering()
        actions = read_actions(recent.histories, rows)
        if not fitted:
            grouping = Grouping(type(strategy), posts, actions)
            refit_at = state.votes + len(actions) // 20 + 1
            fitted = _Fitted(ref(copy), grouping, state.erasures, refit_at)
        keys = np.array(list(map(hash, recent.users)), np.int64)
        strategy.groups = fitted.grouping.update(posts, actions, keys, copy.site.live_after(now))
        fitted.updated_at, fitted.since = state.votes, min(max(recent.latest, fitted.since), now)
        self._fitted[name] = fitted
