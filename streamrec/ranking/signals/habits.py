"""When a user comes, and how old and how popular the posts that they upvote are."""

import math

from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.age import AGE, NET
from streamrec.ranking.signals.columns import OF_USER
from streamrec.ranking.signals.trend import SINCE_LAST_VOTE
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste, log_hours

NEW_SINCE_LAST_ACTION = OF_USER.column("habits", "new_since_last_action", 0.2, Reason.NEW)
NEW_SINCE_LAST_VISIT = OF_USER.column("habits", "new_since_last_visit", 0.2, Reason.NEW)
NEAR_LAST_POST = OF_USER.column("habits", "near_last_post", 0.0)
UNUSUAL_AGE = OF_USER.column("habits", "unusual_age", -0.1)
HISTORY = OF_USER.column("habits", "history", 0.0)
AWAY = OF_USER.column("habits", "away", 0.0)
USUAL_AGE = OF_USER.column("habits", "usual_age", 0.0)
USUAL_VOTES = OF_USER.column("habits", "usual_votes", 0.0)
SUITS_VOTES = OF_USER.column("habits", "suits_votes", 0.1)
WRITES = OF_USER.column("habits", "writes", 0.0)
VOTED_SINCE = OF_USER.column("habits", "voted_since", 0.0)


@OF_USER.filler
def _fill(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    me = taste.summary[0]
    history, away = math.log1p(me.long) / 2, log_hours(now - me.last_at)
    usual_age, usual_ups = me.log_age / (me.liked + 1) / 2, (me.log_ups + 2) / (me.liked + 1) / 2
    for i in range(len(rows)):
        post, x = tables.posts[rows[i]], out[i]
        x[NEW_SINCE_LAST_ACTION] = post.created > me.last_at
        x[NEW_SINCE_LAST_VISIT] = post.created > me.visit_at
        x[NEAR_LAST_POST] = 1 / (1 + abs(post.created - me.last_created) / 3_600)
        x[UNUSUAL_AGE] = abs(x[AGE] - usual_age)
        x[HISTORY] = history
        x[AWAY] = away / 3
        x[USUAL_AGE] = usual_age
        x[USUAL_VOTES] = usual_ups
        x[SUITS_VOTES] = x[NET] * (usual_ups - 1)
        x[WRITES] = me.wrote / (me.long + 1)
        x[VOTED_SINCE] = post.likes > 0 and x[SINCE_LAST_VOTE] < away / 2
