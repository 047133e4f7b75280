"""Taking a slice's actions out of a copy of the tallies, and putting them back one by one."""

from typing import Any

from streamrec.ranking.kernels import Array, inner_kernel, long_kernel, wide
from streamrec.ranking.site.credence import weigh
from streamrec.ranking.site.records import CLICK, HALF_LIVES_SECONDS, LESS, WROTE_VALUE
from streamrec.ranking.site.tables import Tables, all_likes

_TRUSTED_HALF_LIVES = 25  # further back, rounding drowns what is left of a trend


@inner_kernel
def count(post: Any, action: Any, sign: int) -> None:
    """What lib/tallies.lua does for an action."""
    value, is_earned = wide(action.value), action.is_earned
    if value in (WROTE_VALUE, LESS):
        return
    post.ups += sign * (value == 1)
    post.downs += sign * (value == -1)
    post.unproven_likes += sign * (value > 0 and not is_earned)
    post.unproven_downs += sign * (value < 0 and not is_earned)
    if value >= CLICK:
        post.interactions[value - CLICK] += sign
    for i, half_life in enumerate(HALF_LIVES_SECONDS):
        fade = 0.5 ** (abs(action.first - post.trend_at) / half_life)
        old, new = (fade, 1.0 * sign) if action.first > post.trend_at else (1.0, fade * sign)
        post.unproven_trend[i] = post.unproven_trend[i] * old + new * (value > 0 and not is_earned)
        post.trend[i] = post.trend[i] * old + new * is_earned * value * (value < CLICK)
        post.stir[0, i] = post.stir[0, i] * old + new * is_earned * (value == CLICK)
        post.stir[1, i] = post.stir[1, i] * old + new * is_earned * (value > CLICK)
    post.trend_at = max(post.trend_at, action.first)


@long_kernel
def rewind(tables: Tables, actions: Array, whole_after: float) -> None:
    """Leave in each tally only the votes from outside the slice, all of which are older."""
    for action in actions:
        count(tables.posts[action.row], action, wide(-1))
    for post in tables.posts:
        post.ups, post.downs = max(post.ups, 0), max(post.downs, 0)
        for kind in range(len(post.interactions)):
            post.interactions[kind] = max(post.interactions[kind], 0)
        likes, clicks = all_likes(post), post.interactions[0]
        post.unproven_likes = unproven = min(max(post.unproven_likes, 0), likes)
        post.unproven_downs = min(max(post.unproven_downs, 0), post.downs)
        span = max(post.trend_at - whole_after, 0.0)
        for i, half_life in enumerate(HALF_LIVES_SECONDS):
            growth = 2 ** (span / half_life) if span < _TRUSTED_HALF_LIVES * half_life else 0.0
            post.trend[i] = min(max(post.trend[i] * growth, -post.downs), post.ups)
            post.unproven_trend[i] = min(max(post.unproven_trend[i] * growth, 0), unproven)
            post.stir[0, i] = min(max(post.stir[0, i] * growth, 0), clicks)
            post.stir[1, i] = min(max(post.stir[1, i] * growth, 0), likes - post.ups - clicks)
        post.trend_at -= span
        weigh(tables, post, False)
