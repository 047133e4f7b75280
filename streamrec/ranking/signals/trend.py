"""How fast a post is getting votes."""

import math

from streamrec.ranking.kernels import Array, wide
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.columns import OF_POST
from streamrec.ranking.site.credence import unproven_trend
from streamrec.ranking.site.records import HALF_LIVES_SECONDS
from streamrec.ranking.site.tables import Tables, all_likes
from streamrec.ranking.taste import log_hours

TREND_15_MINUTES = OF_POST.column("trend", "trend_15_minutes", 0.3, Reason.RISING)
TREND_2_HOURS = OF_POST.column("trend", "trend_2_hours", 0.3, Reason.RISING)
TREND_12_HOURS = OF_POST.column("trend", "trend_12_hours", 0.1, Reason.POPULAR)
TREND_3_DAYS = OF_POST.column("trend", "trend_3_days", 0.0, Reason.POPULAR)
SINCE_LAST_VOTE = OF_POST.column("trend", "since_last_vote", -0.2, Reason.RISING)

_ABOVE_ROUNDING = 1e-6


@OF_POST.filler
def _fill(tables: Tables, row: int, now: float, out: Array) -> None:
    """The last like's time is told from the fading, so that undoing one leaves no trace."""
    post = tables.posts[row]
    quiet, age = max(now - post.trend_at, 0.0), now - post.created
    since, interactions = age, all_likes(post) - post.ups
    for i in range(len(HALF_LIVES_SECONDS) - 1, -1, -1):
        fade = 0.5 ** (quiet / HALF_LIVES_SECONDS[i])
        trend = post.trend[i] + unproven_trend(post, i, wide(post.ups))
        trend = max(trend, 0) * fade if post.ups else 0.0
        out[TREND_15_MINUTES + i] = math.log1p(trend)
        stir = post.stir[0, i] + post.stir[1, i] + unproven_trend(post, i, interactions)
        trend += max(stir, 0) * fade
        if trend > _ABOVE_ROUNDING:
            since = min(-HALF_LIVES_SECONDS[i] * math.log2(trend / (1 + trend)), age)
    out[SINCE_LAST_VOTE] = log_hours(since) / 2
