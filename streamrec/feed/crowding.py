"""No community and no author fills a page while others have posts left.

The read function's page/crowds.lua does the same for hot sets.
"""

import math
from typing import Any

import numpy as np

from streamrec.feed.policy import AUTHOR_RATE, FREE_PLACES, LEAST_RATE
from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.request import Request
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.slate import Slate, consider, interest
from streamrec.ranking.taste import Taste

_COMMUNITY_IS_FULL, _AUTHOR_IS_FULL = 1, 2  # the larger counts as worse
_NO_CROWDS = np.zeros((0, 2), np.int32)


def gather_varied(request: Request, depth: int) -> bool:
    """Add what could fill `depth` places under the caps, however far down the shortlist it lies.

    Return whether the list may have more to offer.
    """
    shortlist, user = request.shortlist, (request.tables, request.taste, request.slate)
    for tag in request.boosted.tolist():
        if tag < shortlist.first_author:  # or else it is newer than the list
            _gather(*user, shortlist.of_key(tag), _NO_CROWDS, False, depth)
    if request.reader.community:
        return _gather(*user, request.best, _NO_CROWDS, False, depth)
    has_more = request.own is not None and _gather(*user, *request.own, True, depth)
    if request.reader.only_subscribed:
        return has_more
    return _gather(*user, shortlist.rows, shortlist.crowds, False, depth)


@inner_kernel
def community_rate(taste: Taste, slate: Slate, community: int) -> float:
    """The share of a feed that a community may take, by the user's interest in it."""
    share = interest(taste, slate, community) if slate.stances[community].favourite else 0.0
    return max(LEAST_RATE, math.floor(25 + 75 * share + 1e-4) / 100)


@inner_kernel
def _fullness(taste: Taste, slate: Slate, post: Any, places: int) -> int:
    """Which caps a post would break. A community has none on its own page, or with a bonus."""
    stance, fullness = slate.stances[post.community], 0
    if stance.placed + 1 > FREE_PLACES + LEAST_RATE * places and post.community:
        is_asked_for = stance.handicap < 0 or slate.state[0].scope == post.community
        rate = 1.0 if is_asked_for else community_rate(taste, slate, post.community)
        fullness = _COMMUNITY_IS_FULL * (stance.placed + 1 > FREE_PLACES + rate * places)
    if post.author and slate.authors_placed[post.author] + 1 > FREE_PLACES + AUTHOR_RATE * places:
        fullness += _AUTHOR_IS_FULL
    return fullness


@inner_kernel
def _clear_counts(posts: Array, slate: Slate) -> None:
    for row in slate.rows[: slate.state[0].count]:
        slate.stances[posts[row].community].placed = slate.authors_placed[posts[row].author] = 0


@kernel
def _gather(
    tables: Tables, taste: Taste, slate: Slate, rows: Array, crowds: Array,
    only_subscribed: bool, depth: int,
) -> bool:  # fmt: skip
    """Posts over a cap are added too, up to a page for each crowd, for when no other is left.

    An author's further posts are spares, in case they alone have any in other communities.
    `crowds`, unless it is empty, is as in `Shortlist`, which makes passing a post over cheap.
    """
    wanted, spares, most = depth, depth, depth + FREE_PLACES
    for i in range(len(rows)):
        post = tables.posts[rows[i]]
        community = crowds[i, 0] if len(crowds) else post.community
        stance = slate.stances[community]
        if stance.placed > most or stance.handicap > 0 or only_subscribed > stance.subscribed:
            continue
        author = crowds[i, 1] if len(crowds) else post.author
        is_spare = slate.authors_placed[author] > most
        if is_spare and (not spares or stance.placed > FREE_PLACES + LEAST_RATE * depth):
            continue
        if consider(tables, slate, rows[i : i + 1], wide(1)):
            fullness = _fullness(taste, slate, post, depth)
            slate.stances[post.community].placed += is_spare or fullness < _AUTHOR_IS_FULL
            slate.authors_placed[post.author] += post.author > 0 and fullness != _COMMUNITY_IS_FULL
            wanted, spares = wanted - (fullness == 0), spares - is_spare
            if not wanted:
                break
    _clear_counts(tables.posts, slate)
    return not wanted


@kernel
def spread(posts: Array, taste: Taste, slate: Slate, rows: Array, order: Array, limit: int) -> bool:
    """Give each of the first `limit` places to the best post that breaks no cap, or else the least.

    A handicapped post is never moved up. Return whether every cap holds.
    """
    holds = True
    for place in range(limit):
        chosen, least = place, _fullness(taste, slate, posts[rows[order[place]]], place + 1)
        for i in range(place + 1, len(order)):
            if not least:
                break
            post = posts[rows[order[i]]]
            fullness = _fullness(taste, slate, post, place + 1)
            if fullness < least and slate.stances[post.community].handicap <= 0:
                chosen, least = i, fullness
        pick = order[chosen]
        for i in range(chosen, place, -1):
            order[i] = order[i - 1]
        order[place], holds = pick, holds and not least
        slate.stances[posts[rows[pick]].community].placed += 1
        slate.authors_placed[posts[rows[pick]].author] += 1
    _clear_counts(posts, slate)
    return holds
