"""The order in which a slice of recent actions is replayed, and which of them become samples."""

from typing import NamedTuple

import numpy as np

from streamrec.ranking.kernels import Array
from streamrec.ranking.site.impressions import NO_IMPRESSIONS
from streamrec.ranking.site.records import WROTE_VALUE
from streamrec.ranking.site.tables import Tables, picked

RIVALS = 40
_RECENT_UPVOTES = 300
_POOL = 40_000  # samples come from the latest upvotes, the newer the likelier
_DEBUTS_PER_SAMPLE = 0.25  # or a rush of new accounts would set everyone's weights
_UNPROVEN_PER_EARNED = 0.5
_MOST_OF_ONE, _LEAST_OF_ONE = 0.03, 20  # an account's part of the samples, and what any may have
_CURSOR = np.dtype([(name, "i8") for name in ("first", "end", "upvotes", "met")], align=True)


class Slice(NamedTuple):
    """Some users' actions, and a copy of the tables that counts them all. It serves one replay."""

    tables: Tables
    actions: Array
    whole_after: float
    """No one else has acted since this time."""
    live_seconds: float
    impressions: Array = NO_IMPRESSIONS
    barred: Array = np.zeros(0, np.int64)
    """The users from whom nothing is learned."""


class Timeline(NamedTuple):
    """A replay's plan, and its scratch space."""

    live_seconds: float
    worths: Array
    actions: Array
    """By user, and then by time."""
    firsts: Array
    """Where each user's actions begin."""
    impressions: Array
    shown_firsts: Array
    """The same for what they were shown."""
    order: Array
    sampled: Array
    posts_by_age: Array
    places: Array
    """Each post's place in `posts_by_age`."""
    recent: Array
    """A ring of the posts of the latest upvotes."""
    recent_counts: Array
    hidden_at: Array
    """For each post, the last sample whose user had acted on it."""
    rows: Array
    cursor: Array
    """The range of `posts_by_age` that is live, and how many upvotes and samples have passed."""


def plan(
    past: Slice, worths: Array, most: int, random: np.random.Generator
) -> tuple[Timeline, float]:
    """Each action comes at its first time. Also the share of the samples drawn that it has kept."""
    posts, actions = past.tables.posts, past.actions
    held = np.flatnonzero(posts["created"][actions["row"]])
    by_time = held[np.argsort(actions["first"][held], kind="stable")]
    by_user = np.argsort(actions["user"][by_time], kind="stable")
    actions, order = picked(actions, by_time[by_user]), np.empty(len(held), np.int32)
    actions["time"], order[by_user] = actions["first"], np.arange(len(held))

    pool = np.flatnonzero(_is_usable(past, actions)[order])[::-1][:_POOL]
    odds = 1 / (np.arange(len(pool)) + most / 2)
    drawn = pool[np.argsort(random.exponential(size=len(pool)) / odds)[:most]]
    sampled = np.sort(_bounded(past, actions, order, drawn))

    known = np.flatnonzero(posts["created"] > past.tables.totals["counts_after"][0])
    by_age = known[np.argsort(posts["created"][known], kind="stable")].astype(np.int32)
    places = np.full(len(posts), -1, np.int32)
    places[by_age] = np.arange(len(by_age))
    users = np.arange(actions["user"].max(initial=0) + 2)
    return Timeline(
        past.live_seconds, worths, actions, np.searchsorted(actions["user"], users),
        past.impressions, np.searchsorted(past.impressions["user"], users), order, sampled,
        by_age, places, np.zeros(_RECENT_UPVOTES, np.int32), *np.zeros((2, len(posts)), np.int32),
        np.zeros(1 + RIVALS, np.int32), np.zeros(1, _CURSOR),
    ), len(sampled) / max(len(drawn), 1)  # type: ignore[call-arg]  # fmt: skip


def _is_usable(past: Slice, actions: Array) -> Array:
    """Users' first actions on others' live posts. Only an account with a standing may dislike."""
    posts, site = past.tables.posts, past.tables.totals[0]
    ages = actions["time"] - posts["created"][actions["row"]]
    pairs = actions["user"].astype(np.int64) * len(posts) + actions["row"]
    usable = np.zeros(len(actions), bool)
    usable[np.unique(pairs, return_index=True)[1]] = True
    usable &= ~np.isin(pairs, pairs[actions["value"] == WROTE_VALUE])
    usable &= (ages >= 0) & (ages < past.live_seconds) & (actions["time"] >= past.whole_after)
    usable &= actions["time"] - ages > site["counts_after"]
    usable &= ~np.isin(actions["user"], past.barred)
    if site["odds"]:
        is_believed = (actions["value"] > 0) & (posts["unproven_worth"][actions["row"]] > 0)
        usable &= actions["is_earned"] | is_believed
    return usable


def _bounded(past: Slice, actions: Array, order: Array, drawn: Array) -> Array:
    """Without what is over the part of any one account, of debuts, and of unproven accounts."""
    users, site = actions["user"][order[drawn]], past.tables.totals[0]
    by_user, turns = np.argsort(users, kind="stable"), np.empty(len(users))
    turns[by_user] = np.arange(len(users)) - np.searchsorted(users[by_user], users[by_user])
    drawn = drawn[turns < max(_MOST_OF_ONE * len(drawn), _LEAST_OF_ONE)]
    if site["odds"]:
        drawn = _thinned(
            drawn, ~actions["is_earned"][order[drawn]], _UNPROVEN_PER_EARNED * site["worth"] ** 2
        )
    is_debut = np.diff(actions["user"], prepend=-1)[order[drawn]] != 0
    return _thinned(drawn, is_debut, _DEBUTS_PER_SAMPLE)


def _thinned(drawn: Array, is_limited: Array, per_other: float) -> Array:
    kept: Array = drawn[~is_limited | (np.cumsum(is_limited) <= per_other * np.sum(~is_limited))]
    return kept
