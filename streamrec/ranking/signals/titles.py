"""How much a post's title resembles those that a user upvoted or wrote."""

import math

from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.columns import OF_USER
from streamrec.ranking.signals.track_record import TITLE_WEIGHT
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste

TITLE = OF_USER.column("titles and clusters", "title", 1.0, Reason.TITLE)
RECENT_TITLE = OF_USER.column("titles and clusters", "recent_title", 0.5, Reason.TITLE)
CLUSTER_SHARE = OF_USER.column("titles and clusters", "cluster_share", 0.7, Reason.CLUSTER)


@OF_USER.filler
def _fill(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    me = taste.summary[0]
    for i in range(len(rows)):
        post, x = tables.posts[rows[i]], out[i]
        long = short = 0.0
        for term in post.terms:
            if term == 0:
                break
            long += taste.tags[term].long
            short += taste.tags[term].short
        weight = 10 * x[TITLE_WEIGHT]
        x[TITLE] = 2 * math.sqrt(long / (weight * me.long_norm))
        x[RECENT_TITLE] = 2 * math.sqrt(short / (weight * me.short_norm))
        x[CLUSTER_SHARE] = math.sqrt(taste.tags[post.cluster].long / (me.long + 1))
