"""A user's main communities, with which the read function fills a page from hot."""

import math

import msgspec
import numpy as np

from streamrec.ranking.policy import SUBSCRIPTION_BONUS
from streamrec.ranking.request import Request
from streamrec.ranking.rules import Slate, place_rate
from streamrec.ranking.tables import Array, Tables, kernel
from streamrec.ranking.taste import Taste

_MOST = 8
_POINTS_PER_LOG_LIFT = 0.5


class Favourite(msgspec.Struct, gc=False):
    """A community's bonus in points of hot score, and the share of a feed that it may take."""

    bonus: float
    rate: float


def favourites(request: Request, *, with_bonuses: bool) -> dict[str, Favourite]:
    """For the user who is loaded. Without bonuses, only a subscription gives one."""
    tags, values = np.zeros(_MOST, np.int32), np.empty((2, _MOST))
    scale = _POINTS_PER_LOG_LIFT * with_bonuses
    count = _choose(request.tables, request.taste, request.slate, scale, tags, values)
    names = map(request.site.name_of, tags[:count].tolist())
    return dict(zip(names, map(Favourite, *values.tolist()), strict=False))


@kernel
def _choose(
    tables: Tables, taste: Taste, slate: Slate, scale: float, tags: Array, values: Array
) -> int:
    totals = tables.totals[0]
    for count in range(len(tags)):
        best = 0
        for i in range(taste.summary[0].rows):
            tag = int(tables.posts[taste.rows[i]].community)
            if taste.tags[tag].long > taste.tags[best].long:
                is_new = True
                for earlier in tags:
                    is_new &= earlier != tag
                best = tag if is_new else best
        if best == 0:
            return count
        usual = (tables.tags[best].ups + tables.tags[best].posts) / (totals.ups + totals.posts)
        bonus = scale * math.log1p(taste.tags[best].long / usual)
        bonus += SUBSCRIPTION_BONUS * slate.stances[best].subscribed
        tags[count] = best
        values[0, count] = round(100 * bonus) / 100
        values[1, count] = math.floor(100 * place_rate(taste, slate, best) + 1e-6) / 100
    return len(tags)
