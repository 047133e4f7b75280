"""Which place a post gets: bonuses and handicaps, one copy of a link, and no crowding.

The read function's lib/fill.lua does the same for hot sets, from the favourites computed here.
"""

import math

import msgspec
import numpy as np

from streamrec.feed.policy import FREE_PLACES, LEAST_RATE, SUBSCRIPTION_BONUS
from streamrec.ranking.kernels import Array, inner_kernel, kernel
from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.slate import FAVOURITES, Slate, interest
from streamrec.ranking.taste import Taste

_POINTS_PER_LOG_LIFT = 0.5
_SUBSCRIBED = int(Reason.SUBSCRIBED)


class Favourite(msgspec.Struct, gc=False):
    """A community's bonus in points of hot score, and the share of a feed that it may take."""

    bonus: float
    rate: float


def arrange(
    request: Request, rows: Array, scores: Array, reasons: Array, limit: int
) -> tuple[Array, int]:
    """The places in `rows` of a feed's posts, and how many could have been in it.

    It adjusts their scores and reasons.
    """
    tables, slate, reader = request.tables, request.slate, request.reader
    sort_keys, links = np.empty(len(rows)), np.zeros((2 << len(rows).bit_length(), 2), np.int64)
    shown = np.array([int(link, 16) for link in reader.shown_links], np.int64)
    _adjust(
        tables.posts, slate, reader.actions, reader.seen, shown, links,
        rows, scores, reasons, sort_keys,
    )  # fmt: skip
    order = sort_keys.argsort()[: np.count_nonzero(sort_keys < np.inf)]
    _spread(tables.posts, request.taste, slate, rows, order, min(limit, len(order)))
    return order[:limit], len(order)


def favourites(request: Request, *, with_bonuses: bool) -> dict[str, Favourite]:
    """For the user who is loaded. Without bonuses, only a subscription gives one."""
    values, scale = np.empty((2, FAVOURITES)), _POINTS_PER_LOG_LIFT * with_bonuses
    _describe_favourites(request.tables, request.taste, request.slate, scale, values)
    names = map(request.site.name_of, filter(None, request.slate.favourites.tolist()))
    return dict(zip(names, map(Favourite, *values.tolist()), strict=False))


@inner_kernel
def _rate(taste: Taste, slate: Slate, community: int) -> float:
    share = interest(taste, slate, community) if slate.stances[community].favourite else 0.0
    return max(LEAST_RATE, math.floor(25 + 75 * share + 1e-4) / 100)


@kernel
def _describe_favourites(
    tables: Tables, taste: Taste, slate: Slate, scale: float, values: Array
) -> None:
    totals = tables.totals[0]
    for i, tag in enumerate(slate.favourites):
        usual = (tables.tags[tag].ups + max(tables.tags[tag].posts, 1)) / (
            totals.ups + totals.posts + 1
        )
        bonus = scale * math.log1p(taste.tags[tag].long / usual)
        values[0, i] = (
            round(100 * (bonus + SUBSCRIPTION_BONUS * slate.stances[tag].subscribed)) / 100
        )
        values[1, i] = _rate(taste, slate, tag)


@inner_kernel
def _find(links: Array, link: int) -> int:
    place = link & (len(links) - 1)
    while links[place, 0] != 0 and links[place, 0] != link + 1:
        place = (place + 1) & (len(links) - 1)
    return place


@inner_kernel
def _drop(links: Array, link: int, sort_keys: Array) -> None:
    holder = links[_find(links, link), 1]
    if holder:
        sort_keys[holder - 1] = np.inf


@kernel
def _adjust(
    posts: Array, slate: Slate, actions: Array, seen: Array, shown_links: Array, links: Array,
    rows: Array, scores: Array, reasons: Array, sort_keys: Array,
) -> None:  # fmt: skip
    """Apply subscriptions and handicaps, and give all but one copy of a link an infinite sort key.

    The copy is chosen before handicaps count, or a handicap could raise a post by dropping its
    neighbour. `links` is a zeroed table, from a link to its best copy, both plus one.
    """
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
    for i in range(len(actions) + len(seen)):
        post = posts[actions[i].row if i < len(actions) else seen[i - len(actions)]]
        if post.created > slate.state[0].live_after:
            _drop(links, post.link, sort_keys)
    for i in range(len(rows)):
        handicap = slate.stances[posts[rows[i]].community].handicap
        scores[i] -= handicap
        sort_keys[i] += handicap


@inner_kernel
def _has_room(taste: Taste, slate: Slate, community: int, places: int) -> bool:
    """A community with a bonus has been asked for, so it has no cap."""
    stance = slate.stances[community]
    rate = 1.0 if community == 0 or stance.handicap < 0 else _rate(taste, slate, community)
    return bool(stance.placed + 1 <= FREE_PLACES + rate * places)


@kernel
def _spread(
    posts: Array, taste: Taste, slate: Slate, rows: Array, order: Array, limit: int
) -> None:
    """Reorder the first `limit` places so that no community crowds out the user's others."""
    stances = slate.stances
    for place in range(limit):
        chosen = place
        for i in range(place, len(order)):
            community = posts[rows[order[i]]].community
            stance = stances[community]
            is_other = stance.handicap <= 0 and (stance.favourite or stance.subscribed)
            if (i == place or is_other) and _has_room(taste, slate, community, place + 1):
                chosen = i
                break
        pick = order[chosen]
        for i in range(chosen, place, -1):
            order[i] = order[i - 1]
        order[place] = pick
        stances[posts[rows[pick]].community].placed += 1
    for place in range(limit):
        stances[posts[rows[order[place]]].community].placed = 0
