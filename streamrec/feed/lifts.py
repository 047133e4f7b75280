"""Why a post is where it is: its lead over the mean of its rivals, taken apart into hours."""

import msgspec
import numpy as np

from streamrec.feed.policy import SUBSCRIPTION_BONUS
from streamrec.ranking.hot import EPOCH, SCORE_PER_HOUR, hot_scores
from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request
from streamrec.ranking.strategies import Blend, Strategy
from streamrec.ranking.strategies.lemmy_hot import LemmyHot

_NAMES = {
    Reason.COMMUNITY: "Taste for its community",
    Reason.TITLE: "Taste for its title",
    Reason.DOMAIN: "Taste for its domain",
    Reason.AUTHOR: "Taste for its author",
    Reason.CLUSTER: "Taste for its topic",
    Reason.NEW: "Age",
    Reason.RISING: "Recent votes",
    Reason.POPULAR: "Votes",
    Reason.AUTHOR_RECORD: "Its author's record",
}


class Lift(msgspec.Struct):
    """One cause, and the hours by which it moves a post ahead of its rivals, or behind them."""

    cause: str
    hours: float


def lifts(request: Request, scorer: Strategy, row: int, rivals: Array) -> list[Lift]:
    """For the user who is loaded, largest first. They add up to the post's lead."""
    rows = np.append(rivals, row).astype(np.int32)
    posts, scores = request.tables.posts, scorer.score(request, rows)

    def lead(values: Array) -> float:
        return float(values[-1] - values[:-1].mean())

    if isinstance(scorer, Blend):
        points = scorer.lifts(request, rows)
        parts, rest = {name: float(points[r]) for r, name in _NAMES.items()}, "All other signals"
    elif isinstance(scorer, LemmyHot):
        parts, rest = {}, "Votes and age"
    else:
        votes = hot_scores(posts["ups"][rows] - posts["downs"][rows], EPOCH)
        parts = {"Votes": lead(votes), "Age": lead(hot_scores(0, posts["created"][rows]))}
        rest = "Favoured by the strategy"
    parts[rest] = lead(scores) - sum(parts.values())
    stances = request.slate.stances[posts["community"][rows]]
    parts["Subscriptions"] = lead(SUBSCRIPTION_BONUS * stances["subscribed"])
    parts["Handicaps"] = lead(-stances["handicap"])
    found = [Lift(cause, round(points / SCORE_PER_HOUR, 2)) for cause, points in parts.items()]
    return sorted((lift for lift in found if lift.hours), key=lambda lift: -lift.hours)
