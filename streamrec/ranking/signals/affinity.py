"""How much a user likes a post's community, domain and author."""

import math

from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.columns import OF_USER, soft
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste

COMMUNITY_LIFT = OF_USER.column("community", "community_lift", 1.0, Reason.COMMUNITY)
RECENT_COMMUNITY_LIFT = OF_USER.column("community", "recent_community_lift", 0.5, Reason.COMMUNITY)
COMMUNITY_SHARE = OF_USER.column("community", "community_share", 0.5, Reason.COMMUNITY)
KNOWN_COMMUNITY = OF_USER.column("community", "known_community", 0.5, Reason.COMMUNITY)
LAST_COMMUNITY = OF_USER.column("community", "last_community", 0.2, Reason.COMMUNITY)
DOMAIN_LIFT = OF_USER.column("author and domain", "domain_lift", 0.4, Reason.DOMAIN)
LIKED_AUTHOR = OF_USER.column("author and domain", "liked_author", 0.7, Reason.AUTHOR)


@OF_USER.filler
def _fill(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    me, tags = taste.summary[0], tables.tags
    all_ups = tables.totals[0].ups + tables.totals[0].posts
    community, lift, recent_lift = 0, 0.0, 0.0
    for i in range(len(rows)):
        post, x = tables.posts[rows[i]], out[i]
        mine = taste.tags[post.community]
        if post.community != community:  # candidates come in runs of one community
            community, lift, recent_lift = post.community, 0.0, 0.0
            if community:
                usual = (tags[community].ups + tags[community].posts) / all_ups
                lift = math.log((mine.long / usual + 1) / (me.long + 1)) / 2
                recent_lift = math.log((mine.short / usual + 0.5) / (me.short + 0.5)) / 2
        x[COMMUNITY_LIFT], x[RECENT_COMMUNITY_LIFT], x[DOMAIN_LIFT] = lift, recent_lift, 0
        x[COMMUNITY_SHARE] = mine.long / (me.long + 1)
        x[KNOWN_COMMUNITY] = mine.long > 0
        x[LAST_COMMUNITY] = post.community != 0 and post.community == me.last_community
        if taste.tags[post.domain].long:
            usual = (tags[post.domain].ups + tags[post.domain].posts) / all_ups
            x[DOMAIN_LIFT] = soft(taste.tags[post.domain].long / (me.long * usual + 0.5))
        x[LIKED_AUTHOR] = soft(float(taste.authors[post.author].liked))
