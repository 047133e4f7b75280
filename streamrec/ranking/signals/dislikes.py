"""How much a post resembles what the user has voted down or asked for less of."""

import math

from streamrec.ranking.kernels import Array
from streamrec.ranking.signals.age import DOWNVOTED
from streamrec.ranking.signals.columns import OF_USER
from streamrec.ranking.signals.track_record import TITLE_WEIGHT
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste

DISLIKED_TITLE = OF_USER.column("dislikes", "disliked_title", 0.0)
DISLIKED_KIND = OF_USER.column("dislikes", "disliked_kind", 0.0)
DISLIKED_AUTHOR = OF_USER.column("dislikes", "disliked_author", 0.0)
DISLIKES = OF_USER.column("dislikes", "dislikes", 0.0)
DISLIKES_WITH_OTHERS = OF_USER.column("dislikes", "dislikes_with_others", 0.0)


@OF_USER.filler
def _fill(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    me = taste.summary[0]
    share = me.disliked / (me.disliked + me.long + 2)
    for i in range(len(rows)):
        post, x, title, kind = tables.posts[rows[i]], out[i], 0.0, 0.0
        if me.downs:
            for term in post.terms:
                title += taste.tags[term].down
            for index in (post.community, post.domain, post.cluster):
                tag = taste.tags[index]
                kind += tag.down / (tag.down + tag.long + 2)
        author = taste.authors[post.author]
        x[DISLIKED_TITLE] = math.sqrt(title / (10 * x[TITLE_WEIGHT] * me.down_norm))
        x[DISLIKED_KIND] = kind
        x[DISLIKED_AUTHOR] = author.disliked / (author.disliked + author.liked + 1)
        x[DISLIKES], x[DISLIKES_WITH_OTHERS] = 2 * share, 4 * share * x[DOWNVOTED]
