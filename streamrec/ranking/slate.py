"""The candidates of one feed, and the user's stance on each community and trait."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamrec.ranking.bundles import Bundle
from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste

FAVOURITES = 8

STANCE = np.dtype(
    [("handicap", "f8"), ("round", "i8"), ("placed", "i4")]
    + [(name, "?") for name in ("subscribed", "favourite", "refused", "held")],
    align=True,
)
STATE = np.dtype(
    [
        *((name, "i8") for name in ("round", "count", "subscriptions", "scope")),
        ("live_after", "f8"),
    ],
    align=True,
)
ANYWHERE, SUBSCRIBED, NOWHERE = 0, -1, -2
"""A feed's scope is one of these, or a community's tag."""


@dataclass(frozen=True, eq=False)
class Slate(Bundle):
    """Scratch space that holds one user's preferences and candidates at a time."""

    state: Array
    stances: Array
    """By tag. Handicaps are in points of hot score."""
    rounds: Array
    """For each post, the last round in which it was considered: negative if it was turned down."""
    rows: Array
    favourites: Array
    """The communities in which the user has most interest, followed by zeros."""
    authors_placed: Array
    authors_muted: Array
    ignored: Array
    """For each post, how often the user has been shown it."""


def new_slate(tables: Tables) -> Slate:
    """Empty scratch space for these tables."""
    posts = len(tables.posts)
    return Slate(
        np.zeros(1, STATE),
        np.zeros(len(tables.tags), STANCE),
        np.zeros(posts, np.int64),
        np.zeros(posts, np.int32),
        np.zeros(FAVOURITES, np.int32),
        np.zeros(len(tables.authors), np.int32),
        np.zeros(len(tables.authors), bool),
        np.zeros(posts, np.int16),
    )


@kernel
def count_impressions(ignored: Array, earlier: Array, impressions: Array, after: float) -> None:
    """Replace one user's counts by another's. Pages with one time count once."""
    for each in earlier:
        ignored[each.row] = 0
    start = 0
    while start < len(impressions):
        end = start
        while end < len(impressions) and impressions[end].time == impressions[start].time:
            if impressions[end].time > after and ignored[impressions[end].row] >= 0:
                ignored[impressions[end].row] = -1 - ignored[impressions[end].row]
            end += 1
        for each in impressions[start:end]:
            ignored[each.row] = abs(ignored[each.row])
        start = end


@inner_kernel
def _passes(gates: Array, stances: Array, place: int) -> bool:
    while gates[place]:
        gate = gates[place]
        if stances[gate].refused if gate > 0 else not stances[-gate].held:
            return False
        place += 1
    return True


@inner_kernel
def is_eligible(tables: Tables, slate: Slate, post: Any) -> bool:
    """Whether the user refuses none of a post's traits, and holds its and its rules' needs."""
    return (
        not slate.authors_muted[post.author]
        and _passes(tables.gates, slate.stances, post.gates)
        and _passes(tables.gates, slate.stances, tables.tags[post.community].gates)
        and _passes(tables.gates, slate.stances, tables.authors[post.author].gates)
    )


@inner_kernel
def is_wanted(slate: Slate, community: int) -> bool:
    """Whether a community is in the feed's scope, and is not muted."""
    scope, stance = slate.state[0].scope, slate.stances[community]
    is_in_scope = scope in (ANYWHERE, community) or (scope == SUBSCRIBED and stance.subscribed)
    return is_in_scope and not stance.refused


@kernel
def consider(tables: Tables, slate: Slate, rows: Array, quota: int) -> int:
    """Add eligible posts from the front of a list until `quota` of them are on the slate.

    Handicapped and ignored posts are added without counting, so that they keep no better one out.
    Return the count.
    """
    state, counted = slate.state[0], 0
    for row in rows:
        if counted >= quota:
            break
        if abs(slate.rounds[row]) != state.round:
            post = tables.posts[row]
            is_open = post.created > state.live_after and is_wanted(slate, wide(post.community))
            if is_open and is_eligible(tables, slate, post):
                slate.rounds[row] = state.round
                slate.rows[state.count] = row
                state.count += 1
            else:
                slate.rounds[row] = -state.round
        if slate.rounds[row] > 0 and slate.stances[tables.posts[row].community].handicap <= 0:
            counted += slate.ignored[row] < 2
    return counted


@inner_kernel
def consider_key(
    tables: Tables, slate: Slate, starts: Array, pool: Array, key: int, quota: int, reach: int
) -> None:
    """Add the best of a key's first `reach` posts in a shortlist. A newer key has none."""
    if key + 2 < len(starts):
        consider(tables, slate, pool[starts[key] : starts[key + 1]][:reach], quota)


@inner_kernel
def interest(taste: Taste, slate: Slate, community: int) -> float:
    """A community's share of the user's interest. A subscription counts as one upvote."""
    weight = taste.tags[community].long + slate.stances[community].subscribed
    return float(weight / (taste.summary[0].long + slate.state[0].subscriptions + 1e-9))


@inner_kernel
def choose_favourites(tables: Tables, taste: Taste, slate: Slate, subscribed: Array) -> None:
    """Replace the slate's favourites by the loaded user's."""
    chosen, actions = slate.favourites, taste.summary[0].actions
    for place in range(FAVOURITES):
        slate.stances[chosen[place]].favourite, chosen[place] = False, 0
    for i in range(actions + len(subscribed)):
        tag = (
            tables.posts[taste.actions[i].row].community if i < actions else subscribed[i - actions]
        )
        if slate.stances[tag].favourite:
            continue
        share = interest(taste, slate, tag)
        if share > interest(taste, slate, chosen[-1]):
            slate.stances[chosen[-1]].favourite, place = False, FAVOURITES - 1
            while place and share > interest(taste, slate, chosen[place - 1]):
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place], slate.stances[tag].favourite = tag, True
