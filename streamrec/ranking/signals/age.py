"""A post's age and its votes."""

import math

from streamrec.ranking.hot import SECONDS_PER_POINT
from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.columns import OF_POST
from streamrec.ranking.site.credence import believed_share
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import log_hours

AGE = OF_POST.column("age and votes", "age", -1.2, Reason.NEW)
AGE_SQUARED = OF_POST.column("age and votes", "age_squared", -0.4, Reason.NEW)
DAYS = OF_POST.column("age and votes", "days", -0.6, Reason.NEW)
NET = OF_POST.column("age and votes", "net", 0.4, Reason.POPULAR)
HOT = OF_POST.column("age and votes", "hot", 0.3)
NO_VOTES = OF_POST.column("age and votes", "no_votes", 0.0, Reason.POPULAR)
DOWNVOTED = OF_POST.column("age and votes", "downvoted", -1.5, Reason.POPULAR)


@OF_POST.filler
def _fill(tables: Tables, row: int, now: float, out: Array) -> None:
    post = tables.posts[row]
    ups, downs = post.ups * believed_share(post), post.dislikes
    seconds, net = max(now - post.created, 0.0), ups - downs
    age, order = log_hours(seconds) / 2, math.copysign(math.log1p(abs(net)), net)
    out[AGE] = age
    out[AGE_SQUARED] = age * age / 2
    out[DAYS] = min(seconds / 259_200, 3)
    out[NET] = order
    out[HOT] = max(order / 2.3 - seconds / SECONDS_PER_POINT, -6) / 2
    out[NO_VOTES] = max(1 - ups, 0)
    out[DOWNVOTED] = downs / (ups + downs + 3)
