"""Training samples, from replaying a slice of recent actions in time order.

The slice's votes are first taken out of a copy of the tallies, so a sample's signals stand as they
did before its vote and every later one. No order of arrival and no backlog can leak a label.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamrec.ranking.kernels import Array, inner_kernel, long_kernel, wide
from streamrec.ranking.signals import SIGNALS, post_signals, user_signals
from streamrec.ranking.site.records import CLICK, HALF_LIVES_SECONDS, LESS, WROTE_VALUE
from streamrec.ranking.site.tables import Tables, credit, likes, picked
from streamrec.ranking.taste import HISTORY, Taste, load_taste, new_taste

RIVALS = 40
_RECENT_UPVOTES = 300
_FLAT_RANKS = 5.0
_POOL = 40_000  # samples come from the latest upvotes, the newer the likelier
_SLICE_ACTIONS, _SLICE_SAMPLES = 10_000, 100  # either takes about 10 ms
_DEBUTS_PER_SAMPLE = 0.25  # or a rush of new accounts would set everyone's weights
_MOST_HIDDEN = 2_000
_TRUSTED_HALF_LIVES = 25  # further back, rounding drowns what is left of a trend
_CURSOR = np.dtype([(name, "i8") for name in ("first", "end", "upvotes", "met")], align=True)


class Slice(NamedTuple):
    """Some users' actions, and a copy of the tables that counts them all. It serves one replay."""

    tables: Tables
    actions: Array
    whole_after: float
    """No one else has acted since this time."""
    live_seconds: float


class Samples(NamedTuple):
    """Each is a liked post followed by rivals, whose offsets correct for their sampling odds."""

    signals: Array
    offsets: Array
    votes: int
    """How many likes they stand for."""
    disliked: Array
    """The signals of posts that were voted down, or got a `less`, drawn at the same rate."""


class _Timeline(NamedTuple):
    live_seconds: float
    worths: Array
    actions: Array
    """By user, and then by time."""
    firsts: Array
    """Where each user's actions begin."""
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


def draw_samples(
    past: Slice, worths: Array, count: int, seed: int, pause: Callable[[], None]
) -> Samples:
    """Up to `count` upvotes with their rivals. It calls `pause` between short slices of work."""
    random, tables = np.random.default_rng(seed), past.tables
    (line, kept), upvotes = _plan(past, worths, count, random), int(tables.totals["ups"][0])
    for records in (tables.authors, tables.tags):
        records["posts"] = records["ups"] = 0
    tables.totals["posts"] = tables.totals["ups"] = 0
    _rewind(tables.posts, line.actions, past.whole_after)
    taste, no_cache = new_taste(tables), np.zeros((0, 0), np.float32)
    signals = np.zeros((len(line.sampled), 1 + RIVALS, len(SIGNALS)), np.float16)
    offsets = np.zeros((len(line.sampled), 1 + RIVALS), np.float32)
    fresh, taken = np.zeros((_SLICE_SAMPLES, *signals.shape[1:]), np.float32), 0
    cuts = [*range(0, len(line.order), _SLICE_ACTIONS), *line.sampled[::_SLICE_SAMPLES].tolist()]
    for start, stop in pairwise(sorted({*cuts, len(line.order)})):
        dice = random.random((_SLICE_SAMPLES, RIVALS))
        new = _replay(tables, taste, line, start, stop, dice, no_cache, fresh, offsets[taken:])
        signals[taken : taken + new] = fresh[:new]
        taken += new
        pause()
    is_like = line.actions["value"][line.order[line.sampled]] > 0
    return Samples(
        signals[is_like], offsets[is_like], max(int(upvotes * kept), 1), signals[~is_like, 0]
    )


def _plan(
    past: Slice, worths: Array, count: int, random: np.random.Generator
) -> tuple[_Timeline, float]:
    """The replay's order, and its samples: users' first actions on others' live posts.

    Also the share of those drawn that it has kept.
    """
    posts, actions = past.tables.posts, past.actions
    held = np.flatnonzero(posts["created"][actions["row"]])
    by_time = held[np.argsort(actions["time"][held], kind="stable")]
    by_user = np.argsort(actions["user"][by_time], kind="stable")
    actions, order = picked(actions, by_time[by_user]), np.empty(len(held), np.int32)
    order[by_user] = np.arange(len(held))

    ages = actions["time"] - posts["created"][actions["row"]]
    pairs = actions["user"].astype(np.int64) * len(posts) + actions["row"]
    usable = np.zeros(len(actions), bool)
    usable[np.unique(pairs, return_index=True)[1]] = True
    usable &= ~np.isin(pairs, pairs[actions["value"] == WROTE_VALUE])
    usable &= (ages >= 0) & (ages < past.live_seconds) & (actions["time"] >= past.whole_after)
    usable &= actions["time"] - ages > past.tables.totals["counts_after"][0]
    pool = np.flatnonzero(usable[order])[::-1][:_POOL]
    odds = 1 / (np.arange(len(pool)) + count / 2)
    drawn = pool[np.argsort(random.exponential(size=len(pool)) / odds)[:count]]
    is_debut = np.diff(actions["user"], prepend=-1)[order[drawn]] != 0
    is_kept = ~is_debut | (np.cumsum(is_debut) <= _DEBUTS_PER_SAMPLE * np.sum(~is_debut))
    sampled = np.sort(drawn[is_kept])

    known = np.flatnonzero(posts["created"] > past.tables.totals["counts_after"][0])
    by_age = known[np.argsort(posts["created"][known], kind="stable")].astype(np.int32)
    places = np.full(len(posts), -1, np.int32)
    places[by_age] = np.arange(len(by_age))
    firsts = np.searchsorted(actions["user"], np.arange(actions["user"].max(initial=0) + 1))
    return _Timeline(
        past.live_seconds, worths, actions, firsts, order, sampled, by_age, places,
        np.zeros(_RECENT_UPVOTES, np.int32), *np.zeros((2, len(posts)), np.int32),
        np.zeros(1 + RIVALS, np.int32), np.zeros(1, _CURSOR),
    ), len(sampled) / max(len(drawn), 1)  # type: ignore[call-arg]  # fmt: skip


@inner_kernel
def _count(post: Any, action: Any, sign: int) -> None:
    """What lib/tallies.lua does for an action."""
    value = wide(action.value)
    if value in (WROTE_VALUE, LESS):
        return
    post.ups += sign * (value == 1)
    post.downs += sign * (value == -1)
    if value >= CLICK:
        post.interactions[value - CLICK] += sign
    for i, half_life in enumerate(HALF_LIVES_SECONDS):
        fade = 0.5 ** (abs(action.time - post.trend_at) / half_life)
        old, new = (fade, 1.0 * sign) if action.time > post.trend_at else (1.0, fade * sign)
        post.trend[i] = post.trend[i] * old + new * value * (value < CLICK)
        post.stir[0, i] = post.stir[0, i] * old + new * (value == CLICK)
        post.stir[1, i] = post.stir[1, i] * old + new * (value > CLICK)
    post.trend_at = max(post.trend_at, action.time)


@long_kernel
def _rewind(posts: Array, actions: Array, whole_after: float) -> None:
    """Leave in each tally only the votes from outside the slice, all of which are older."""
    for action in actions:
        _count(posts[action.row], action, wide(-1))
    for post in posts:
        post.ups, post.downs = max(post.ups, 0), max(post.downs, 0)
        span = max(post.trend_at - whole_after, 0.0)
        for kind in range(len(post.interactions)):
            post.interactions[kind] = max(post.interactions[kind], 0)
        clicks = post.interactions[0]
        for i, half_life in enumerate(HALF_LIVES_SECONDS):
            growth = 2 ** (span / half_life) if span < _TRUSTED_HALF_LIVES * half_life else 0.0
            post.trend[i] = min(max(post.trend[i] * growth, -post.downs), post.ups)
            post.stir[0, i] = min(max(post.stir[0, i] * growth, 0), clicks)
            post.stir[1, i] = min(max(post.stir[1, i] * growth, 0), likes(post) - post.ups - clicks)
        post.trend_at -= span


@inner_kernel
def _is_rival(tables: Tables, liked: Any, post: Any) -> bool:
    """Preferences are not replayed, so a rival may need no more than the liked post does."""
    for place in (post.gates, tables.tags[post.community].gates, tables.authors[post.author].gates):
        while tables.gates[place]:
            if tables.gates[place] < 0 and not _needs(tables, liked, tables.gates[place]):
                return False
            place += 1
    return True


@inner_kernel
def _needs(tables: Tables, post: Any, gate: int) -> bool:
    for place in (post.gates, tables.tags[post.community].gates):
        while tables.gates[place]:
            if tables.gates[place] == gate:
                return True
            place += 1
    return False


@inner_kernel
def _draw_rivals(tables: Tables, line: _Timeline, dice: Array, offsets: Array) -> None:
    """Half the rivals are drawn by recency and half from the latest upvotes."""
    first, end = line.cursor[0].first, line.cursor[0].end
    rows, span = line.rows, math.log1p((end - first) / _FLAT_RANKS)
    ring = min(max(line.cursor[0].upvotes, 1), _RECENT_UPVOTES)
    for i in range(RIVALS):
        spread = (i // 2 + dice[i]) / (RIVALS // 2)
        if i % 2:
            row = line.recent[int(spread * ring)]
        else:
            rank = min(int(_FLAT_RANKS * math.expm1(spread * span)), end - first - 1)
            row = line.posts_by_age[end - 1 - rank]
        is_open = first <= line.places[row] < end and line.hidden_at[row] != line.cursor[0].met
        if not (is_open and _is_rival(tables, tables.posts[rows[0]], tables.posts[row])):
            rows[1 + i], offsets[1 + i] = rows[0], -np.inf
            continue
        by_rank = math.log1p(1 / (end - 1 - line.places[row] + _FLAT_RANKS)) / span
        draws = RIVALS / 2 * (by_rank + line.recent_counts[row] / ring)
        rows[1 + i], offsets[1 + i] = row, -math.log(draws)


@long_kernel
def _replay(
    tables: Tables, taste: Taste, line: _Timeline, start: int, stop: int,
    dice: Array, no_cache: Array, signals: Array, offsets: Array,
) -> int:  # fmt: skip
    """Count a part of the actions, and return how many samples it gave."""
    posts, by_age, at, taken = tables.posts, line.posts_by_age, line.cursor[0], 0
    for step in range(start, stop):
        place = line.order[step]
        action = line.actions[place]
        row, now, first = action.row, action.time, line.firsts[action.user]
        while at.end < len(by_age) and posts[by_age[at.end]].created <= now:
            credit(tables, posts[by_age[at.end]], 1, likes(posts[by_age[at.end]]))
            at.end += 1
        if at.met < len(line.sampled) and step == line.sampled[at.met]:
            at.met += 1
            while posts[by_age[at.first]].created <= now - line.live_seconds:
                at.first += 1
            load_taste(
                tables, taste, line.actions[max(place - HISTORY, first) : place], line.worths, now
            )
            for earlier in line.actions[max(place - _MOST_HIDDEN, first) : place + 1]:
                line.hidden_at[earlier.row] = at.met
            line.rows[0] = row
            _draw_rivals(tables, line, dice[taken], offsets[taken])
            post_signals(tables, no_cache, line.rows, now, signals[taken])
            user_signals(tables, taste, line.rows, now, signals[taken])
            taken += 1
        _count(posts[row], action, wide(1))
        if action.value == 1 or action.value >= CLICK:
            if line.places[row] < at.end:
                credit(tables, posts[row], 0, wide(1))
            line.recent_counts[line.recent[at.upvotes % _RECENT_UPVOTES]] -= 1
            line.recent[at.upvotes % _RECENT_UPVOTES] = row
            line.recent_counts[row] += 1
            at.upvotes += 1
    return taken
