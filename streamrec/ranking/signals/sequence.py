"""Where a user has got to. People work their way along a list, and seldom go back."""

import math

from streamrec.ranking.hot import SECONDS_PER_POINT
from streamrec.ranking.kernels import Array
from streamrec.ranking.signals.age import AGE, NET
from streamrec.ranking.signals.columns import OF_USER, soft
from streamrec.ranking.site.credence import believed_share
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste, log_hours

IN_SESSION = OF_USER.column("sequence", "in_session", 0.0)
NEXT_OLDER = OF_USER.column("sequence", "next_older", 0.6)
NEXT_NEWER = OF_USER.column("sequence", "next_newer", 0.3)
OLDER_THAN_LAST = OF_USER.column("sequence", "older_than_last", 0.4)
NEXT_BY_HOT = OF_USER.column("sequence", "next_by_hot", 0.3)
BELOW_LAST = OF_USER.column("sequence", "below_last", 0.0)
SINCE_POSTED = OF_USER.column("sequence", "since_posted", 0.0)
PASSED_OVER = OF_USER.column("sequence", "passed_over", -0.5)

_SESSION_SECONDS = 600
_ACTIONS = 20


@OF_USER.filler
def _fill(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    count = min(taste.summary[0].actions, _ACTIONS)
    last, latest = tables.posts[taste.actions[0].row], taste.actions[:count]
    session = 2 * math.exp(min(latest[0].time - now, 0) / _SESSION_SECONDS) if count else 0.0
    last_age, last_net = (
        log_hours(now - last.created) / 2,
        math.log1p(last.ups * believed_share(last)),
    )
    for i in range(len(rows)):
        post, x = tables.posts[rows[i]], out[i]
        created, pull = post.created, session * (1 if post.community == last.community else 0.25)
        above = (x[NET] - last_net) / 2.3 + (created - last.created) / SECONDS_PER_POINT
        is_older, near = created < last.created, pull / (1 + 15 * abs(x[AGE] - last_age))
        x[IN_SESSION], x[OLDER_THAN_LAST] = pull / 2, pull * is_older
        x[NEXT_OLDER], x[NEXT_NEWER] = near * is_older, near * (not is_older)
        x[NEXT_BY_HOT], x[BELOW_LAST] = pull / (1 + 8 * abs(above)), pull / 2 * (above < 0)
        since = passed = 0.0
        for action in latest:
            if action.time <= created:
                break
            other = tables.posts[action.row]
            since += 1
            passed += other.created < created and other.community == post.community
        x[SINCE_POSTED], x[PASSED_OVER] = soft(since), soft(passed)
