"""The posts that a liked one is set against: the rest of its page, or else a draw of live ones."""

import math
from typing import Any

import numpy as np

from streamrec.learning.timeline import RIVALS, Timeline
from streamrec.ranking.kernels import Array, inner_kernel
from streamrec.ranking.site.tables import Tables

_FLAT_RANKS = 5.0
_PAGE_SECONDS = 3_600  # for so long, a like is taken to come from a page that had its post
_PAGE_SHARE = 0.75  # the other likes keep the weights in touch with posts that no page had


@inner_kernel
def choose_rivals(
    tables: Tables, line: Timeline, action: Any, dice: Array, offsets: Array, depths: Array
) -> None:
    """Fill `line.rows` after the liked post. An empty place has that post, with no odds."""
    at = _shown_at(line, action) if dice[0] < _PAGE_SHARE else -1
    if at < 0 or not _take_page(line, at, offsets, depths):
        depths[:] = 0
        _draw(tables, line, dice, offsets)


@inner_kernel
def _shown_at(line: Timeline, action: Any) -> int:
    """The place of the latest impression that may have led to an action, or -1."""
    for at in range(line.shown_firsts[action.user + 1] - 1, line.shown_firsts[action.user] - 1, -1):
        each = line.impressions[at]
        if each.row == action.row and 0 <= action.time - each.time < _PAGE_SECONDS:
            return at
    return -1


@inner_kernel
def _take_page(line: Timeline, at: int, offsets: Array, depths: Array) -> int:
    """The posts around an impression, which its user could see. Return how many there are."""
    shown, taken = line.impressions, 0
    depths[0] = math.log1p(shown[at].place)
    for i in range(at - min(shown[at].place, RIVALS // 2), len(shown)):
        row = shown[i].row
        if taken == RIVALS or (i > at and shown[i].place == 0):
            break
        if 0 <= line.places[row] < line.cursor[0].end and line.hidden_at[row] != line.cursor[0].met:
            taken += 1
            line.rows[taken], offsets[taken], depths[taken] = row, 0, math.log1p(shown[i].place)
    for i in range(taken + 1, RIVALS + 1):
        line.rows[i], offsets[i] = line.rows[0], -np.inf
    return taken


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
def _draw(tables: Tables, line: Timeline, dice: Array, offsets: Array) -> None:
    """Half the rivals are drawn by recency and half from the latest upvotes."""
    first, end = line.cursor[0].first, line.cursor[0].end
    rows, span = line.rows, math.log1p((end - first) / _FLAT_RANKS)
    ring = min(max(line.cursor[0].upvotes, 1), len(line.recent))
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
