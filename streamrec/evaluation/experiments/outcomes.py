"""What each user did in an experiment. It follows from the store alone, in any order of arrival."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from streamrec.events.kinds import DAY_SECONDS
from streamrec.events.serving import Experiment
from streamrec.events.validation import MAX_SKEW_SECONDS
from streamrec.feed.arms import enrolment
from streamrec.feed.receipts import Exposure
from streamrec.ranking.kernels import Array
from streamrec.ranking.site.records import CLICK, WROTE
from streamrec.store.users.exposures import Participant
from streamrec.store.users.histories import Entry

CREDIT_SECONDS = 3_600
"""An action is credited to the latest page that had its post, for so long."""

KNOWN_SECONDS = 14 * DAY_SECONDS
"""Without pages, a user counts who acted up to so long before they were taken in, or later."""

METRICS = ("upvotes", "downvotes", "interactions", "return_visits", "posts_shown")
_UPVOTES, _DOWNVOTES, _INTERACTIONS, _VISITS, _SHOWN = range(len(METRICS))
_VISIT_GAP_SECONDS = 1_800


class Outcomes:
    """For each arm, a row of `METRICS` for each of its users. Interleaved arms share theirs."""

    def __init__(
        self, experiment: Experiment, users: Iterable[Participant], horizon: float
    ) -> None:
        self._experiment, self._horizon = experiment, horizon
        self._credited, self._known, self._new = (
            [list[list[int]]() for _ in experiment.arms] for _ in range(3)
        )
        self._actors = np.zeros(len(experiment.arms))
        self.models = defaultdict[tuple[int, int], Counter[str]](Counter)
        """The posts shown and the credited actions of each model's version and arm's number."""
        self.began_at = math.inf
        """The first time at which anything counted."""
        for user in users:
            self._add(user)
        shown = np.array(list(map(len, self._credited)))
        self.has_pages = experiment.interleaves or bool(np.all(2 * shown > self._actors))
        """Whether only credited actions count, and only users who were shown a page."""
        rows = (
            self._credited
            if self.has_pages
            else map(list.__add__, self._known, self._new, strict=False)
        )
        self.arms: list[Array] = [np.array(each, float).reshape(-1, len(METRICS)) for each in rows]
        self.known = list(map(len, self._credited if self.has_pages else self._known))
        """Each arm's first so many users count whatever it does. The others do as they acted."""

    def _add(self, user: Participant) -> None:
        experiment = self._experiment
        entered_at, number = enrolment(experiment, user.user_id)
        assert entered_at is not None
        own, end = None if experiment.interleaves else number, experiment.stopped_at or math.inf
        actions = [each for each in user.entries if each.value and each.letter != WROTE]
        times = [each.first for each in user.entries if entered_at <= each.first <= end]
        last = end + MAX_SKEW_SECONDS  # a page that was cached keeps its receipt
        if pages := [
            p for p in user.exposures if p.number == own and self._horizon < p.timestamp <= last
        ]:
            rows, shown_at = self._credit(pages, actions), [page.timestamp for page in pages]
            rows[number][_VISITS] = _returns([t for t in times if t >= shown_at[0]] + shown_at)
            for arm in range(len(rows)) if own is None else [own]:
                self._credited[arm].append(rows[arm])
            self.began_at = min(self.began_at, shown_at[0])
        self.began_at = min([self.began_at, *filter(None, times)])
        self._actors[number] += bool(times)
        is_known = any(0 < entered_at - each.first <= KNOWN_SECONDS for each in user.entries)
        if is_known or times:
            (self._known if is_known else self._new)[number].append(row := [0] * len(METRICS))
            for action in actions:
                row[_metric(action)] += entered_at <= action.first <= end
            row[_VISITS] = _returns(times)

    def _credit(self, pages: list[Exposure], actions: list[Entry]) -> list[list[int]]:
        rows = [[0] * len(METRICS) for _ in self._experiment.arms]
        showings = defaultdict[str, list[Exposure]](list)
        for page in pages:
            for post_id, arm in page.arms.items():
                showings[post_id].append(page)
                rows[arm][_SHOWN] += 1
                self.models[page.model, arm][METRICS[_SHOWN]] += 1
        for action in actions:
            for page in reversed(showings.get(action.post_id, ())):
                if 0 <= action.first - page.timestamp <= CREDIT_SECONDS:
                    arm = page.arms[action.post_id]
                    rows[arm][_metric(action)] += 1
                    self.models[page.model, arm][METRICS[_metric(action)]] += 1
                    break
        return rows


def net_likes(rows: Array) -> Array:
    """What decides: each user's upvotes and interactions, less their downvotes."""
    likes: Array = rows[:, _UPVOTES] + rows[:, _INTERACTIONS] - rows[:, _DOWNVOTES]
    return likes


def _metric(action: Entry) -> int:
    """`less` is a downvote."""
    return _INTERACTIONS if action.value >= CLICK else _UPVOTES if action.value > 0 else _DOWNVOTES


def _returns(times: list[float]) -> int:
    return sum(later - time >= _VISIT_GAP_SECONDS for time, later in pairwise(sorted(times)))
