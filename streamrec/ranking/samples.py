"""Training samples, from replaying the ledger in time order.

A sample's signals are taken before its vote and every later one. They depend on the ledger alone,
so neither the order of arrival nor a backlog can leak a label.
"""

import math
from typing import NamedTuple

import numpy as np

from streamrec.events import NO_TIME
from streamrec.ranking import columns
from streamrec.ranking.ledger import add_entry, credit, is_hidden
from streamrec.ranking.signals import post_signals, user_signals
from streamrec.ranking.site import Site
from streamrec.ranking.tables import WROTE, Array, Tables, kernel, long_kernel, new_tables
from streamrec.ranking.taste import Taste, load_taste, new_taste

RIVALS = 40
_RECENT_UPVOTES = 300
_FLAT_RANKS = 5.0
_POOL = 40_000  # samples come from the latest upvotes, the newer the likelier
_TALLIES = ("ups", "downs", "newest", "authorship", "signals_at", "trend_at", "trend")


class History(NamedTuple):
    """A copy of what training reads, so that it can run while the site moves on."""

    posts: Array
    entries: Array
    users: int
    tags: int
    live_seconds: float


class _Timeline(NamedTuple):
    entries: Array
    order: Array
    posts_by_age: Array
    sampled: Array
    recent: Array
    """A ring of the posts of the latest upvotes."""
    recent_counts: Array
    places: Array
    """Each post's place in `posts_by_age`."""
    rows: Array
    dice: Array


def copy_history(site: Site) -> History:
    """The part of training that needs the site to stand still."""
    posts, entries = (
        array.view(np.uint8).copy().view(array.dtype) for array in (site.posts, site.entries)
    )
    return History(posts, entries, len(site.tables.users), len(site.tables.tags), site.live_seconds)


def draw_samples(history: History, count: int, seed: int) -> tuple[Array, Array, int]:
    """Signals and offsets for `network.fit_weights`, and how many samples there could be."""
    random = np.random.default_rng(seed)
    posts, entries = history.posts, history.entries
    order = np.flatnonzero(entries["value"])
    order = order[np.argsort(entries["time"][order], kind="stable")]
    times, rows = entries["time"][order], entries["post"][order]
    ages = times - posts["created"][rows]
    usable = (entries["value"][order] == 1) & (posts["created"][rows] > NO_TIME) & (ages >= 0)
    usable &= (ages < history.live_seconds) & (posts["author"][rows] != entries["user"][order])
    pool = np.flatnonzero(usable)[::-1][:_POOL]
    odds = 1 / (np.arange(len(pool)) + count / 2)
    sampled = np.sort(pool[np.argsort(random.exponential(size=len(pool)) / odds)[:count]])

    known = np.flatnonzero(posts["created"])
    by_age = known[np.argsort(posts["created"][known], kind="stable")]
    places = np.zeros(len(posts), np.int64)
    places[by_age] = np.arange(len(by_age))
    for name in _TALLIES:
        posts[name] = 0
    tables = new_tables(1, len(order) + 1, history.users, history.tags)._replace(posts=posts)
    timeline = _Timeline(
        entries, order, by_age, np.append(sampled, -1), np.zeros(_RECENT_UPVOTES, np.int32),
        np.zeros(len(posts), np.int32), places, np.zeros(1 + RIVALS, np.int32),
        random.random((len(sampled) + 1, RIVALS)),
    )  # fmt: skip
    signals = np.zeros((len(sampled), 1 + RIVALS, columns.COUNT), np.float32)
    offsets = np.zeros((len(sampled), 1 + RIVALS), np.float32)
    cache = np.zeros((len(posts), columns.OF_POSTS), np.float32)
    taken = _replay(
        tables, new_taste(tables), cache, timeline, history.live_seconds, signals, offsets
    )
    return signals[:taken], offsets[:taken], int(usable.sum()) * taken // max(len(sampled), 1)


@kernel
def _draw_rivals(
    tables: Tables, line: _Timeline, user: int, first: int, end: int, dice: Array, offsets: Array
) -> None:
    """Half the rivals are drawn by recency and half from the latest upvotes."""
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
    tables: Tables, taste: Taste, cache: Array, line: _Timeline, live_seconds: float,
    signals: Array, offsets: Array,
) -> int:  # fmt: skip
    posts, by_age = tables.posts, line.posts_by_age
    first = end = upvotes = met = taken = 0
    for step in range(len(line.order)):
        entry = line.entries[line.order[step]]
        user, row, now = int(entry.user), int(entry.post), entry.time
        while end < len(by_age) and posts[by_age[end]].created <= now:
            credit(tables, posts[by_age[end]], 1, 0)
            end += 1
        if step == line.sampled[met]:
            met += 1
            while posts[by_age[first]].created <= now - live_seconds:
                first += 1
            load_taste(tables, taste, user, now)
            if taste.summary[0].rows:
                line.rows[0] = row
                _draw_rivals(tables, line, user, first, end, line.dice[met], offsets[taken])
                post_signals(tables, cache, line.rows, now, signals[taken])
                user_signals(tables, taste, line.rows, now, signals[taken])
                taken += 1
        add_entry(tables, user, row, int(entry.value), now)
        if entry.value != WROTE and entry.value > 0:
            line.recent_counts[line.recent[upvotes % _RECENT_UPVOTES]] -= 1
            line.recent[upvotes % _RECENT_UPVOTES] = row
            line.recent_counts[row] += 1
            upvotes += 1
    return taken
