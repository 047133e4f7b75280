"""Which place a post gets: bonuses and handicaps, one copy of a link, and then the caps.

The read function's page/fill.lua does the same for hot sets, from the favourites computed here.
"""

import math
from typing import Any

import msgspec
import numpy as np

from streamrec.feed.crowding import community_rate, spread
from streamrec.feed.policy import SAME_TEXT_SECONDS, SUBSCRIPTION_BONUS
from streamrec.ranking.kernels import Array, inner_kernel, kernel
from streamrec.ranking.request import Request
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.slate import FAVOURITES, Slate
from streamrec.ranking.taste import Taste

_POINTS_PER_LOG_LIFT = 0.5
_NO_LINKS = np.zeros(0, np.int64)
_KNOWN, _SHOWN = 1, 2  # the user has acted on or seen a copy of a link; an earlier page had one


class Favourite(msgspec.Struct, omit_defaults=True, gc=False):
    """A community's bonus in points of hot score, and the share of a feed that it may take."""

    bonus: float
    rate: float
    is_active: bool = True
    """Whether the user has upvoted or posted there, beside any subscription."""


def arrange(request: Request, rows: Array, scores: Array, limit: int) -> tuple[Array, bool]:
    """The places in `rows` of all that could be in a feed, in order, and whether the caps hold.

    The caps apply to the first `limit`. It adjusts the scores.
    """
    tables, slate, reader = request.tables, request.slate, request.reader
    sort_keys, links = np.empty(len(rows)), np.zeros((2 << len(rows).bit_length(), 3), np.int64)
    shown = np.array([int(x, 16) for x in reader.shown_links]) if reader.shown_links else _NO_LINKS
    actions, seen = request.known
    left = _adjust(
        tables.posts, slate.stances, slate.state, actions, seen, shown, links,
        rows, scores, sort_keys,
    )  # fmt: skip
    order = sort_keys.argsort()[:left]
    caps_hold = spread(tables.posts, request.taste, slate, rows, order, min(limit, len(order)))
    return order, caps_hold


def adjusted(request: Request, rows: Array, scores: Array) -> Array:
    """Scores under the user's subscriptions and handicaps, for a list with no caps or folding."""
    stances = request.slate.stances[request.tables.posts["community"][rows]]
    result: Array = scores + SUBSCRIPTION_BONUS * stances["subscribed"] - stances["handicap"]
    return result


def lift(request: Request, rows: Array, scores: Array, row: int, place: int) -> int:
    """Raise a post to a place, as it would be with no handicaps. Return it, or 0 if it stays."""
    best = np.empty(place + 1)
    return _lift(request.tables.posts, request.slate.stances, rows, scores, row, best)


@kernel
def _lift(posts: Array, stances: Array, rows: Array, scores: Array, row: int, best: Array) -> int:
    best[:], own = -np.inf, -1
    for i in range(len(rows)):
        score = scores[i] + SUBSCRIPTION_BONUS * stances[posts[rows[i]].community].subscribed
        if rows[i] == row:
            own = i
        elif score > best[-1]:
            place = len(best) - 1
            while place and score > best[place - 1]:
                best[place], place = best[place - 1], place - 1
            best[place] = score
    wanted = best[-1] + 5e-5 - SUBSCRIPTION_BONUS * stances[posts[row].community].subscribed
    if own < 0 or scores[own] >= wanted:
        return 0
    scores[own] = wanted
    return row


def favourites(request: Request) -> dict[str, Favourite]:
    """For the user who is loaded."""
    values, is_active = np.empty((2, FAVOURITES)), np.empty(FAVOURITES, bool)
    _describe_favourites(request.tables, request.taste, request.slate, values, is_active)
    names = map(request.site.name_of, filter(None, request.slate.favourites.tolist()))
    return dict(
        zip(names, map(Favourite, *values.tolist(), is_active.tolist(), strict=False), strict=False)
    )


@kernel
def _describe_favourites(
    tables: Tables, taste: Taste, slate: Slate, values: Array, is_active: Array
) -> None:
    totals = tables.totals[0]
    for i, tag in enumerate(slate.favourites):
        usual = (tables.tags[tag].ups + max(tables.tags[tag].posts, 1)) / (
            totals.ups + totals.posts + 1
        )
        bonus = _POINTS_PER_LOG_LIFT * math.log1p(taste.tags[tag].long / usual)
        values[0, i] = (
            round(100 * (bonus + SUBSCRIPTION_BONUS * slate.stances[tag].subscribed)) / 100
        )
        values[1, i] = community_rate(taste, slate, tag)
        is_active[i] = taste.tags[tag].long > 0


@inner_kernel
def _find(links: Array, link: int) -> int:
    place = link & (len(links) - 1)
    while links[place, 0] != 0 and links[place, 0] != link + 1:
        place = (place + 1) & (len(links) - 1)
    return place


@inner_kernel
def _mark(links: Array, link: int, mark: int) -> None:
    place = _find(links, link)
    if links[place, 0]:
        links[place, 2] = mark


@inner_kernel
def _known_post(posts: Array, actions: Array, seen: Array, i: int) -> Any:
    return posts[actions[i].row if i < len(actions) else seen[i - len(actions)]]


@inner_kernel
def _has_known_copy(posts: Array, actions: Array, seen: Array, post: Any, after: float) -> bool:
    has_url = post.link == post.own_link
    for i in range(len(actions) + len(seen)):
        known = _known_post(posts, actions, seen, i)
        is_near = has_url or abs(known.created - post.created) < SAME_TEXT_SECONDS
        if known.link == post.link and known.created > after and is_near:
            return True
    return False


@kernel
def _adjust(
    posts: Array, stances: Array, state: Array, actions: Array, seen: Array, shown_links: Array,
    links: Array, rows: Array, scores: Array, sort_keys: Array,
) -> int:  # fmt: skip
    """Apply subscriptions and handicaps, and give all but one copy of a link an infinite sort key.

    The copy is chosen before handicaps count, or a handicap could raise a post by dropping its
    neighbour. `links` is a zeroed table, from a link to its best copy, both plus one, and its mark.
    Return how many posts are left.
    """
    live_after, left = state[0].live_after, 0
    for row in rows:
        links[_find(links, posts[row].link), 0] = posts[row].link + 1
    for i in range(len(actions) + len(seen)):
        _mark(links, _known_post(posts, actions, seen, i).link, _KNOWN)
    for link in shown_links:
        _mark(links, link, _SHOWN)
    for i in range(len(rows)):
        post = posts[rows[i]]
        scores[i] += SUBSCRIPTION_BONUS * stances[post.community].subscribed
        sort_keys[i] = -scores[i] - (post.own_link & 1023) * 1e-11  # ties go one way everywhere
        place = _find(links, post.link)
        holder, mark = links[place, 1], links[place, 2]
        if (
            mark == _SHOWN
            or (holder and sort_keys[holder - 1] <= sort_keys[i])
            or (mark == _KNOWN and _has_known_copy(posts, actions, seen, post, live_after))
        ):
            sort_keys[i] = np.inf
        else:
            if holder:
                sort_keys[holder - 1] = np.inf
            links[place, 1] = i + 1
    for i in range(len(rows)):
        handicap = stances[posts[rows[i]].community].handicap
        scores[i] -= handicap
        sort_keys[i] += handicap
        left += sort_keys[i] < np.inf
    return left
