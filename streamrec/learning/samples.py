"""Training samples, from replaying a slice of recent actions in time order.

The slice's votes are first taken out of a copy of the tallies, so a sample's signals stand as they
did before its vote and every later one. No order of arrival and no backlog can leak a label.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamrec.learning.rewind import count, rewind
from streamrec.learning.rivals import choose_rivals
from streamrec.learning.timeline import RIVALS, Slice, Timeline, plan
from streamrec.ranking.kernels import Array, long_kernel, wide
from streamrec.ranking.signals import SIGNALS, post_signals, user_signals
from streamrec.ranking.site.credence import weigh
from streamrec.ranking.site.records import CLICK
from streamrec.ranking.site.tables import Tables, credit
from streamrec.ranking.taste import HISTORY, Taste, load_taste, new_taste

_SLICE_ACTIONS, _SLICE_SAMPLES = 10_000, 100  # either takes about 10 ms
_MOST_HIDDEN = 2_000


class Samples(NamedTuple):
    """Each is a liked post followed by rivals, whose offsets correct for their sampling odds."""

    signals: Array
    offsets: Array
    depths: Array
    """The log of each one's place on the page that its user was shown, or zeros."""
    times: Array
    votes: int
    """How many likes they stand for."""
    disliked: Array
    """The signals of posts that were voted down, or got a `less`, drawn at the same rate."""

    def part(self, chosen: Array) -> Samples:
        """Some of the likes."""
        signals, offsets, depths, times = (each[chosen] for each in self[:4])
        return self._replace(signals=signals, offsets=offsets, depths=depths, times=times)


def draw_samples(
    past: Slice, worths: Array, most: int, seed: int, pause: Callable[[], None]
) -> Samples:
    """Up to `most` upvotes with their rivals. It calls `pause` between short slices of work."""
    random, tables = np.random.default_rng(seed), past.tables
    (line, kept), upvotes = plan(past, worths, most, random), int(tables.totals["ups"][0])
    for records in (tables.authors, tables.tags):
        records["posts"] = records["ups"] = 0
    tables.totals["posts"] = tables.totals["ups"] = 0
    rewind(tables, line.actions, past.whole_after)
    taste, no_cache = new_taste(tables), np.zeros((0, 0), np.float32)
    signals = np.zeros((len(line.sampled), 1 + RIVALS, len(SIGNALS)), np.float16)
    offsets = np.zeros((len(line.sampled), 2, 1 + RIVALS), np.float32)
    fresh, taken = np.zeros((_SLICE_SAMPLES, *signals.shape[1:]), np.float32), 0
    cuts = [*range(0, len(line.order), _SLICE_ACTIONS), *line.sampled[::_SLICE_SAMPLES].tolist()]
    for start, stop in pairwise(sorted({*cuts, len(line.order)})):
        dice = random.random((_SLICE_SAMPLES, RIVALS))
        new = _replay(tables, taste, line, start, stop, dice, no_cache, fresh, offsets[taken:])
        signals[taken : taken + new] = fresh[:new]
        taken += new
        pause()
    actions, votes = line.actions[line.order[line.sampled]], max(int(upvotes * kept), 1)
    disliked = signals[actions["value"] < 0, 0]
    every = Samples(signals, offsets[:, 0], offsets[:, 1], actions["time"], votes, disliked)
    return every.part(actions["value"] > 0)


@long_kernel
def _replay(
    tables: Tables, taste: Taste, line: Timeline, start: int, stop: int,
    dice: Array, no_cache: Array, signals: Array, offsets: Array,
) -> int:  # fmt: skip
    """Count a part of the actions, and return how many samples it gave."""
    posts, by_age, at, taken = tables.posts, line.posts_by_age, line.cursor[0], 0
    for step in range(start, stop):
        place = line.order[step]
        action = line.actions[place]
        row, now, first = action.row, action.time, line.firsts[action.user]
        while at.end < len(by_age) and posts[by_age[at.end]].created <= now:
            credit(tables, posts[by_age[at.end]], 1, 1.0 * posts[by_age[at.end]].likes)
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
            choose_rivals(tables, line, action, dice[taken], offsets[taken, 0], offsets[taken, 1])
            post_signals(tables, no_cache, line.rows, now, signals[taken])
            user_signals(tables, taste, line.rows, now, signals[taken])
            taken += 1
        count(posts[row], action, wide(1))
        weigh(tables, posts[row], line.places[row] < at.end)
        if action.value == 1 or action.value >= CLICK:
            line.recent_counts[line.recent[at.upvotes % len(line.recent)]] -= 1
            line.recent[at.upvotes % len(line.recent)] = row
            line.recent_counts[row] += 1
            at.upvotes += 1
    return taken
