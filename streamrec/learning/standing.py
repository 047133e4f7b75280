"""What accounts have earned. A standing cannot be had at once, by chance, or from one's friends.

It takes a day of activity, and likes that fall where and when those of established accounts do.
On a site's first days no one has one, and every action counts in full.
"""

from typing import NamedTuple

import numpy as np

from streamrec.learning.rings import Accounts, Ring, find_rings
from streamrec.ranking.kernels import Array
from streamrec.ranking.site.credence import Credence, plausible
from streamrec.ranking.site.records import CLICK, LESS, WROTE_VALUE
from streamrec.ranking.site.tables import picked

_LEAST_SECONDS = 20 * 3_600
_LEAST_VOUCHED = 3  # likes that an established account shares
_FOUNDING_SHARE = 1 / 3  # of a slice's time
_ROUNDS = 2
_AGE_BINS = 14  # each twice as long as the last, up to the live window
_LEAST_EARNED_LIKES = 100
_LEAST_ODDS = 0.05
_CREDENCE_POSTS = 20_000


class Standings(NamedTuple):
    """For each of a slice's accounts."""

    is_earned: Array
    is_aimless: Array
    """Whether its likes look random."""
    rings: list[Ring]


def vet(posts: Array, actions: Array, was_suspected: Array, live_seconds: float) -> Standings:
    """Judge some accounts by their actions. The tallies count those as they are marked."""
    count = len(was_suspected)
    was_earned = np.bincount(actions["user"], actions["is_earned"], count) > 0
    actions = picked(actions, np.flatnonzero(posts["created"][actions["row"]]))
    values, timed = actions["value"], picked(actions, np.flatnonzero(actions["first"]))
    is_like = (values == 1) | (values >= CLICK)
    if not len(timed):
        return Standings(was_earned, np.zeros(count, bool), [])
    first, last = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(first, timed["user"], timed["first"])
    np.maximum.at(last, timed["user"], timed["first"])
    start = np.quantile(timed["first"], 0.01)
    is_founder = first <= start + _FOUNDING_SHARE * (last.max() - start)
    is_founder &= ~was_suspected

    writers = np.full(len(posts), -1)
    writers[actions["row"][values == WROTE_VALUE]] = actions["user"][values == WROTE_VALUE]
    is_public = (values != WROTE_VALUE) & (values != LESS)
    votes = _firsts(actions, is_public & (writers[actions["row"]] != actions["user"]))
    likes = picked(votes, np.flatnonzero(votes["value"] > 0))
    if not len(likes):
        return Standings(was_earned, np.zeros(count, bool), [])
    accounts, rings = Accounts(first, is_founder, was_earned, was_suspected), list[Ring]()
    downvotes = picked(votes, np.flatnonzero(votes["value"] < 0))
    for own, is_own, counted in (
        (likes, is_like, _likes(posts)),
        (downvotes, values == -1, posts["downs"]),
    ):
        rest = np.maximum(counted - np.bincount(actions["row"], is_own, len(posts)), 0)
        rings += find_rings(posts, own, rest, writers, accounts)
    is_free = np.ones(count, bool)
    for ring in rings:
        is_free[ring.members] = False
    inside = np.bincount(actions["row"], actions["is_earned"] & is_like, len(posts))
    outside = np.maximum(_likes(posts) - posts["unproven_likes"] - inside, 0)
    is_voucher = (is_founder | was_earned) & is_free
    for _ in range(_ROUNDS):
        vouches = is_voucher[likes["user"]]
        others = outside + np.bincount(likes["row"], vouches, len(posts))
        vouched = np.bincount(likes["user"], others[likes["row"]] > vouches, count)
        evidence = _by_place(posts, likes, others, vouches), _by_time(posts, likes, live_seconds)
        slack = 1.0 + was_earned  # or one on the edge would be counted again and again
        is_aimless = np.any([_falls_short(each, likes, vouches, slack) for each in evidence], 0)
        is_earned = (vouched >= _LEAST_VOUCHED) & (last - first >= _LEAST_SECONDS) | was_earned
        is_earned &= ~is_aimless & is_free
        is_voucher = is_earned | (is_voucher & ~is_aimless)
    return Standings(is_earned, is_aimless, rings)


def _firsts(actions: Array, chosen: Array) -> Array:
    """Of these, each account's first on each post, in time order."""
    places = np.flatnonzero(chosen)
    places = places[np.argsort(actions["first"][places], kind="stable")]
    pairs = actions["user"][places].astype(np.int64) << 32 | actions["row"][places]
    return picked(actions, places[np.sort(np.unique(pairs, return_index=True)[1])])


def _likes(posts: Array) -> Array:
    likes: Array = posts["ups"] + posts["interactions"].sum(axis=1)
    return likes


def _by_place(posts: Array, likes: Array, others: Array, vouches: Array) -> Array:
    """The log odds of each like following others', against its being for any post of that day."""
    days = posts["community"].astype(np.int64) << 20 | (posts["created"] // 86_400).astype(np.int64)
    peers = np.unique_inverse(days).inverse_indices
    usual = (np.bincount(peers, others) / np.bincount(peers))[peers]
    odds: Array = np.log((others[likes["row"]] - vouches + 0.5) / (usual[likes["row"]] + 0.5))
    return odds


def _by_time(posts: Array, likes: Array, live_seconds: float) -> Array:
    """The same for its post's age being one at which posts get liked, against any while live."""
    ages = (likes["first"] - posts["created"][likes["row"]]) / live_seconds
    bins = np.clip(np.floor(np.log2(np.maximum(ages, 1e-9))) + _AGE_BINS, 0, _AGE_BINS - 1)
    weights = 1.0 if not likes["is_earned"].any() else likes["is_earned"]
    shares = np.bincount(bins.astype(int), weights * (likes["first"] > 0), _AGE_BINS) + 1
    widths = np.maximum(2.0 ** np.arange(-_AGE_BINS, 0), 2.0 ** (1 - _AGE_BINS))
    odds: Array = np.log(shares / shares.sum() / widths)[bins.astype(int)]
    odds[(likes["first"] == 0) | (ages >= 1)] = 0
    return odds


def _falls_short(odds: Array, likes: Array, vouches: Array, slack: Array) -> Array:
    """Whether an account's mean is below even odds, and below the usual, by more than chance."""
    usual = odds[vouches] if vouches.any() else odds
    counts = np.bincount(likes["user"], minlength=len(slack))
    sums = np.bincount(likes["user"], odds - min(usual.mean(), 0), len(slack))
    short: Array = sums < -slack * (usual.std() + 0.1) * np.sqrt(counts)
    return short


def fit_credence(posts: Array) -> Credence:
    """From how the newest posts' unproven likes rise with their earned ones.

    Random likes add the same to every post, so they do not show in that slope.
    """
    newest = np.argsort(-posts["created"], kind="stable")[:_CREDENCE_POSTS]
    ages = posts["created"].max() - posts["created"][newest]
    posts = picked(posts, newest[(ages < 30 * 86_400) & (posts["created"][newest] > 0)])
    unproven = posts["unproven_likes"] * 1.0
    earned = _likes(posts) - unproven
    if earned.sum() < _LEAST_EARNED_LIKES:
        return Credence()
    odds = unproven[earned > 0].sum() / earned.sum()
    for _ in range(3):
        kept = unproven <= plausible(earned, odds)
        odds = max(unproven[kept].sum() / max(earned[kept].sum(), 1), _LEAST_ODDS)
    earned, unproven = earned[kept], unproven[kept]
    spread, doubt = max(earned.var() - earned.mean(), 0), earned.mean() / np.sqrt(len(earned))
    together = np.mean(earned * unproven) - earned.mean() * unproven.mean()
    slope = (together + doubt * odds) / (spread + doubt + 1e-9)
    return Credence(float(odds), float(np.clip(slope / odds, 0, 1)))
