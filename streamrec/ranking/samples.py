"""Training samples, from replaying the ledger in time order.

A sample's signals are taken before its vote and every later one. They depend on the ledger alone,
so neither the order of arrival nor a backlog can leak a label.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamrec.events.kinds import NO_TIME
from streamrec.ranking import columns
from streamrec.ranking.ledger import credit, is_hidden, link_entry
from streamrec.ranking.network import Samples
from streamrec.ranking.signals import describe, user_signals
from streamrec.ranking.site import Site
from streamrec.ranking.tables import Array, Tables, copied, kernel, long_kernel, new_tables
from streamrec.ranking.taste import Taste, load_taste, new_taste

RIVALS = 40
_RECENT_UPVOTES = 300
_FLAT_RANKS = 5.0
_POOL = 40_000  # samples come from the latest upvotes, the newer the likelier
_SLICE_ENTRIES, _SLICE_SAMPLES = 10_000, 100  # either takes about 10 ms
_CACHED_POSTS = 2**14
_CURSOR = np.dtype([(name, "i8") for name in ("first", "end", "upvotes", "met")], align=True)


class _Timeline(NamedTuple):
    live_seconds: float
    order: Array
    sampled: Array
    posts_by_age: Array
    places: Array
    """Each post's place in `posts_by_age`."""
    recent: Array
    """A ring of the posts of the latest upvotes."""
    recent_counts: Array
    rows: Array
    cursor: Array
    """The range of `posts_by_age` that is live, and how many upvotes and samples have passed."""


def copy_history(site: Site) -> Tables:
    """The part of training that needs the site to stand still. The copy serves for one replay."""
    votes = int(site.posts["ups"].sum() + site.posts["downs"].sum())
    empty = new_tables(1, votes + 1, len(site.tables.users), len(site.tables.tags))
    return empty._replace(posts=copied(site.posts), entries=copied(site.entries))


def draw_samples(
    history: Tables, live_seconds: float, count: int, seed: int, pause: Callable[[], None]
) -> Samples:
    """Up to `count` upvotes with their rivals. It calls `pause` between short slices of work."""
    random = np.random.default_rng(seed)
    line, usable = _plan(history, live_seconds, count, random)
    _clear_tallies(history.posts)
    taste = new_taste(history, _CACHED_POSTS)
    signals = np.zeros((len(line.sampled), 1 + RIVALS, columns.COUNT), np.float16)
    offsets = np.zeros((len(line.sampled), 1 + RIVALS), np.float32)
    fresh, taken = np.zeros((_SLICE_SAMPLES, *signals.shape[1:]), np.float32), 0
    cuts = [*range(0, len(line.order), _SLICE_ENTRIES), *line.sampled[::_SLICE_SAMPLES].tolist()]
    for start, stop in pairwise(sorted({*cuts, len(line.order)})):
        dice = random.random((_SLICE_SAMPLES, RIVALS))
        new = _replay(history, taste, line, start, stop, dice, fresh, offsets[taken:])
        signals[taken : taken + new] = fresh[:new]
        taken += new
        pause()
    return Samples(signals[:taken], offsets[:taken], usable * taken // max(len(line.sampled), 1))


def _plan(
    history: Tables, live_seconds: float, count: int, random: np.random.Generator
) -> tuple[_Timeline, int]:
    """The replay's order and samples, and how many upvotes could be samples."""
    posts, entries = history.posts, history.entries
    order = np.argsort(entries["time"], kind="stable").astype(np.int32)
    usable = np.empty(len(order), bool)
    _mark_usable(history, live_seconds, usable)
    pool = np.flatnonzero(usable[order])[::-1][:_POOL]
    odds = 1 / (np.arange(len(pool)) + count / 2)
    sampled = np.sort(pool[np.argsort(random.exponential(size=len(pool)) / odds)[:count]])

    known = np.flatnonzero(posts["created"]).astype(np.int32)
    by_age = known[np.argsort(posts["created"][known], kind="stable")]
    places = np.zeros(len(posts), np.int32)
    places[by_age] = np.arange(len(by_age))
    line = _Timeline(
        live_seconds, order, sampled, by_age, places, np.zeros(_RECENT_UPVOTES, np.int32),
        np.zeros(len(posts), np.int32), np.zeros(1 + RIVALS, np.int32), np.zeros(1, _CURSOR),
    )  # fmt: skip
    return line, int(usable.sum())


@long_kernel
def _mark_usable(history: Tables, live_seconds: float, usable: Array) -> None:
    """Upvotes on others' live posts."""
    for i, entry in enumerate(history.entries):
        post = history.posts[entry.post]
        was_live = post.created > NO_TIME and 0 <= entry.time - post.created < live_seconds
        usable[i] = entry.value == 1 and was_live and post.author != entry.user


@long_kernel
def _clear_tallies(posts: Array) -> None:
    for post in posts:
        post.ups = post.downs = post.newest = post.authorship = 0
        post.trend_at = 0
        for i in range(len(post.trend)):
            post.trend[i] = 0


@kernel
def _draw_rivals(tables: Tables, line: _Timeline, user: int, dice: Array, offsets: Array) -> None:
    """Half the rivals are drawn by recency and half from the latest upvotes."""
    first, end = line.cursor[0].first, line.cursor[0].end
    rows, span = line.rows, math.log1p((end - first) / _FLAT_RANKS)
    for i in range(RIVALS):
        spread = (i // 2 + dice[i]) / (RIVALS // 2)
        if i % 2:
            row = int(line.recent[int(spread * _RECENT_UPVOTES)])
        else:
            rank = min(int(_FLAT_RANKS * math.expm1(spread * span)), end - first - 1)
            row = int(line.posts_by_age[end - 1 - rank])
        is_live = tables.posts[row].created > 0 and first <= line.places[row] < end
        if not is_live or row == rows[0] or is_hidden(tables, user, row):
            rows[1 + i], offsets[1 + i] = rows[0], -np.inf
            continue
        by_rank = math.log1p(1 / (end - 1 - line.places[row] + _FLAT_RANKS)) / span
        draws = RIVALS / 2 * (by_rank + line.recent_counts[row] / _RECENT_UPVOTES)
        rows[1 + i], offsets[1 + i] = row, -math.log(draws)


@long_kernel
def _replay(
    tables: Tables, taste: Taste, line: _Timeline, start: int, stop: int,
    dice: Array, signals: Array, offsets: Array,
) -> int:  # fmt: skip
    """Link a slice of the entries into the tables, and return how many samples it gave."""
    posts, by_age, at, taken = tables.posts, line.posts_by_age, line.cursor[0], 0
    for step in range(start, stop):
        entry = tables.entries[line.order[step]]
        user, row, now = int(entry.user), int(entry.post), entry.time
        while at.end < len(by_age) and posts[by_age[at.end]].created <= now:
            credit(tables, posts[by_age[at.end]], 1, 0)
            at.end += 1
        if at.met < len(line.sampled) and step == line.sampled[at.met]:
            at.met += 1
            while posts[by_age[at.first]].created <= now - line.live_seconds:
                at.first += 1
            load_taste(tables, taste, user, now)
            if taste.summary[0].rows:
                line.rows[0] = row
                _draw_rivals(tables, line, user, dice[taken], offsets[taken])
                for i in range(1 + RIVALS):
                    describe(tables, int(line.rows[i]), now, signals[taken, i])
                user_signals(tables, taste, line.rows, now, signals[taken])
                taken += 1
        if entry.value:
            link_entry(tables, int(line.order[step]))
        if entry.value == 1:
            line.recent_counts[line.recent[at.upvotes % _RECENT_UPVOTES]] -= 1
            line.recent[at.upvotes % _RECENT_UPVOTES] = row
            line.recent_counts[row] += 1
            at.upvotes += 1
    return taken
