"""The feed rules that hold under every strategy: who may get a post, and in which place."""

from typing import NamedTuple

import numpy as np

from streamrec.events.kinds import NO_TIME
from streamrec.ranking.ledger import is_hidden
from streamrec.ranking.policy import FREE_PLACES, LEAST_RATE, SUBSCRIPTION_BONUS
from streamrec.ranking.reasons import Reason
from streamrec.ranking.tables import OF_USER, Array, Tables, kernel
from streamrec.ranking.taste import Taste

STANCE = np.dtype(
    [("handicap", "f8"), ("round", "i8"), ("placed", "i4"), ("subscribed", "?"), ("muted", "?")],
    align=True,
)
STATE = np.dtype(
    [
        ("user", "i8"),
        ("round", "i8"),
        ("count", "i8"),
        ("subscriptions", "i8"),
        ("live_after", "f8"),
    ],
    align=True,
)
_MOST_HIDDEN_LINKS = 2_000
_SUBSCRIBED = int(Reason.SUBSCRIBED)


class Slate(NamedTuple):
    """Scratch space that holds one user's preferences and candidates at a time."""

    state: Array
    stances: Array
    """The user's stance on each community, by its tag. Handicaps are in points of hot score."""
    rounds: Array
    """For each post, the last round in which it was considered."""
    rows: Array


def new_slate(tables: Tables) -> Slate:
    """Empty scratch space for these tables."""
    posts = len(tables.posts)
    stances = np.zeros(len(tables.tags), STANCE)
    return Slate(np.zeros(1, STATE), stances, np.zeros(posts, np.int64), np.zeros(posts, np.int32))


@kernel
def consider(tables: Tables, slate: Slate, rows: Array, quota: int) -> int:
    """Add eligible posts from the front of a list until `quota` of them are on the slate.

    Handicapped posts are added without counting, so that they cannot keep better ones out.
    Return the count.
    """
    state, counted = slate.state[0], 0
    for row in rows:
        if counted >= quota:
            break
        if abs(slate.rounds[row]) != state.round:
            post = tables.posts[row]
            stance = slate.stances[post.community]
            if (
                post.created <= state.live_after
                or stance.muted
                or (post.private and not stance.subscribed)
                or is_hidden(tables, state.user, int(row))
            ):
                slate.rounds[row] = -state.round
            else:
                slate.rounds[row] = state.round
                slate.rows[state.count] = row
                state.count += 1
        if slate.rounds[row] > 0 and slate.stances[tables.posts[row].community].handicap <= 0:
            counted += 1
    return counted


@kernel
def _find(links: Array, link: int) -> int:
    place = link & (len(links) - 1)
    while links[place, 0] not in (0, link + 1):
        place = (place + 1) & (len(links) - 1)
    return place


@kernel
def _drop(links: Array, link: int, sort_keys: Array) -> None:
    holder = links[_find(links, link), 1]
    if holder:
        sort_keys[holder - 1] = np.inf


@kernel
def adjust(
    tables: Tables, user: int, slate: Slate, shown_links: Array, links: Array,
    rows: Array, scores: Array, reasons: Array, sort_keys: Array,
) -> None:  # fmt: skip
    """Apply subscriptions and handicaps, and give all but one copy of a link an infinite sort key.

    The copy is chosen before handicaps count, or a handicap could raise a post by dropping its
    neighbour. `links` is a zeroed table, from a link to its best copy, both plus one.
    """
    posts = tables.posts
    for i in range(len(rows)):
        post = posts[rows[i]]
        if slate.stances[post.community].subscribed:
            scores[i] += SUBSCRIPTION_BONUS
            reasons[i] = _SUBSCRIBED
        sort_keys[i] = -scores[i] - (post.link & 1023) * 1e-11  # ties go one way on every worker
        place = _find(links, post.link)
        holder = links[place, 1]
        if holder and sort_keys[holder - 1] <= sort_keys[i]:
            sort_keys[i] = np.inf
        else:
            _drop(links, post.link, sort_keys)
            links[place, 0], links[place, 1] = post.link + 1, i + 1
    for link in shown_links:
        _drop(links, link, sort_keys)
    live_after, index = slate.state[0].live_after, tables.users[user].newest
    for _ in range(_MOST_HIDDEN_LINKS):
        entry = tables.entries[index]
        if index == 0 or NO_TIME < entry.time <= live_after:
            break
        if entry.value and posts[entry.post].created > live_after:
            _drop(links, posts[entry.post].link, sort_keys)
        index = entry.older[OF_USER]
    for i in range(len(rows)):
        handicap = slate.stances[posts[rows[i]].community].handicap
        scores[i] -= handicap
        sort_keys[i] += handicap


@kernel
def interest(taste: Taste, slate: Slate, community: int) -> float:
    """A community's share of the user's interest. A subscription counts as one upvote."""
    weight = taste.tags[community].long + slate.stances[community].subscribed
    return float(weight / (taste.summary[0].long + slate.state[0].subscriptions + 1e-9))


@kernel
def place_rate(taste: Taste, slate: Slate, community: int) -> float:
    """The share of a feed that a community may take. One with a bonus has been asked for."""
    if community == 0 or slate.stances[community].handicap < 0:
        return 1.0
    return max(LEAST_RATE, 0.25 + 0.75 * interest(taste, slate, community))


@kernel
def spread(
    tables: Tables, taste: Taste, slate: Slate, rows: Array, order: Array, limit: int
) -> None:
    """Reorder the first `limit` places so that no community crowds out the user's others."""
    stances = slate.stances
    for place in range(limit):
        chosen = place
        for i in range(place, len(order)):
            community = int(tables.posts[rows[order[i]]].community)
            is_other = stances[community].handicap <= 0 and interest(taste, slate, community) > 0
            if (i == place or is_other) and stances[community].placed + 1 <= (
                FREE_PLACES + place_rate(taste, slate, community) * (place + 1)
            ):
                chosen = i
                break
        pick = order[chosen]
        for i in range(chosen, place, -1):
            order[i] = order[i - 1]
        order[place] = pick
        stances[tables.posts[rows[pick]].community].placed += 1
    for place in range(limit):
        stances[tables.posts[rows[order[place]]].community].placed = 0
