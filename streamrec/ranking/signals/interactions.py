"""What people do with a post besides voting, and how much of that the user does."""

import math

from streamrec.ranking.kernels import Array, wide
from streamrec.ranking.signals.columns import OF_POST, OF_USER
from streamrec.ranking.site.credence import believed_share, unproven_trend
from streamrec.ranking.site.records import COUNTED_KINDS, HALF_LIVES_SECONDS
from streamrec.ranking.site.tables import Tables, all_likes
from streamrec.ranking.taste import Taste

CLICKS = OF_POST.column("interactions", "clicks", 0.1)
COMMENTS = OF_POST.column("interactions", "comments", 0.1)
SAVES = OF_POST.column("interactions", "saves", 0.1)
SHARES = OF_POST.column("interactions", "shares", 0.1)
CLICKS_15_MINUTES = OF_POST.column("interactions", "clicks_15_minutes", 0.3)
CLICKS_2_HOURS = OF_POST.column("interactions", "clicks_2_hours", 0.3)
CLICKS_12_HOURS = OF_POST.column("interactions", "clicks_12_hours", 0.1)
CLICKS_3_DAYS = OF_POST.column("interactions", "clicks_3_days", 0.0)
STIR_15_MINUTES = OF_POST.column("interactions", "stir_15_minutes", 0.2)
STIR_2_HOURS = OF_POST.column("interactions", "stir_2_hours", 0.2)
STIR_12_HOURS = OF_POST.column("interactions", "stir_12_hours", 0.1)
STIR_3_DAYS = OF_POST.column("interactions", "stir_3_days", 0.0)
INTERACTS = OF_USER.column("interactions", "interacts", 0.0)


@OF_POST.filler
def _fill(tables: Tables, row: int, now: float, out: Array) -> None:
    post = tables.posts[row]
    for kind in range(COUNTED_KINDS):
        if post.interactions[kind]:
            out[CLICKS + kind] = math.log1p(post.interactions[kind] * believed_share(post)) / 2
    if out[CLICKS] or out[COMMENTS] or out[SAVES] or out[SHARES]:
        others = all_likes(post) - post.ups - post.interactions[0]
        for i, half_life in enumerate(HALF_LIVES_SECONDS):
            fade = 0.5 ** (max(now - post.trend_at, 0.0) / half_life)
            clicks = max(post.stir[0, i], 0) + unproven_trend(post, i, wide(post.interactions[0]))
            stir = max(post.stir[1, i], 0) + unproven_trend(post, i, others)
            out[CLICKS_15_MINUTES + i] = math.log1p(clicks * fade)
            out[STIR_15_MINUTES + i] = math.log1p(stir * fade)


@OF_USER.filler
def _fill_of_user(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    out[:, INTERACTS] = taste.summary[0].clicked / (taste.summary[0].long + 1)
