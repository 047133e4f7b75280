"""What the blend knows about a post, and about a post for one user."""

import math

import numpy as np

from streamrec.ranking.hot import SECONDS_PER_POINT
from streamrec.ranking.tables import HALF_LIVES_SECONDS, RECENT_VOTERS, Array, Tables, kernel
from streamrec.ranking.taste import Taste, cache_voters, log_hours, rarity

# Each signal's group and starting weight, in the order of the columns. All are scaled to about 1.
POST_SIGNALS = {
    "age": ("age and votes", -1.2),
    "age squared": ("age and votes", -0.4),
    "days": ("age and votes", -0.6),
    "net": ("age and votes", 0.4),
    "hot": ("age and votes", 0.3),
    "no votes": ("age and votes", 0.0),
    "downvoted": ("age and votes", -1.5),
    "trend 15 minutes": ("trend", 0.3),
    "trend 2 hours": ("trend", 0.3),
    "trend 12 hours": ("trend", 0.1),
    "trend 3 days": ("trend", 0.0),
    "since last vote": ("trend", -0.2),
    "author's record": ("track record", 0.3),
    "author's posts": ("track record", 0.0),
    "author's votes": ("track record", 0.0),
    "domain's record": ("track record", 0.3),
    "no domain": ("track record", 0.0),
    "community's record": ("track record", 0.0),
    "community's share": ("track record", 0.0),
    "keywords' record": ("track record", 0.3),
    "best keyword's record": ("track record", 0.0),
    "title length": ("track record", 0.0),
    "question": ("track record", 0.0),
    "title weight": ("track record", 0.0),
}
USER_SIGNALS = {
    "community lift": ("community", 1.0),
    "recent community lift": ("community", 0.5),
    "community share": ("community", 0.5),
    "known community": ("community", 0.5),
    "last community": ("community", 0.2),
    "domain lift": ("author and domain", 0.4),
    "liked author": ("author and domain", 0.7),
    "author is a fan": ("author and domain", 0.5),
    "title": ("titles and clusters", 1.0),
    "recent title": ("titles and clusters", 0.5),
    "cluster share": ("titles and clusters", 0.7),
    "peers": ("co-voters", 0.4),
    "recent peers": ("co-voters", 0.2),
    "peer share": ("co-voters", 0.0),
    "author is a peer": ("co-voters", 0.1),
    "liked voters": ("co-voters", 0.1),
    "new since last action": ("habits", 0.2),
    "new since last visit": ("habits", 0.2),
    "near last post": ("habits", 0.0),
    "unusual age": ("habits", -0.1),
    "history": ("habits", 0.0),
    "away": ("habits", 0.0),
    "usual age": ("habits", 0.0),
    "usual votes": ("habits", 0.0),
    "writes": ("habits", 0.0),
    "voted since": ("habits", 0.0),
}
SIGNALS = POST_SIGNALS | USER_SIGNALS
PRIOR = np.array([weight for _, weight in SIGNALS.values()], np.float32)
POST_COLUMNS = len(POST_SIGNALS)
TITLE_WEIGHT = list(SIGNALS).index("title weight")

_CACHE_SECONDS = 2.0


@kernel
def _record(tables: Tables, ups: int, posts: int, own_ups: int) -> float:
    """The log of the upvotes per other post of an author or a tag, against the site's."""
    usual = (tables.totals[0].ups + 1) / (tables.totals[0].posts + 1)
    return math.log((ups - own_ups + 3 * usual) / ((posts + 2) * usual))


@kernel
def _describe(tables: Tables, row: int, now: float, out: Array) -> None:
    post, tags = tables.posts[row], tables.tags
    seconds, ups, net = max(now - post.created, 0.0), int(post.ups), post.ups - post.downs
    age = log_hours(seconds) / 2
    order = math.copysign(math.log1p(abs(net)), net)
    out[0], out[1], out[2], out[3] = age, age * age / 2, min(seconds / 259_200, 3), order
    out[4] = max(order / 2.3 - seconds / SECONDS_PER_POINT, -6) / 2
    out[5], out[6] = ups == 0, post.downs / (ups + post.downs + 3)
    quiet = max(now - post.trend_at, 0.0)
    for i, half_life in enumerate(HALF_LIVES_SECONDS):
        out[7 + i] = math.log1p(max(post.trend[i], 0) * 0.5 ** (quiet / half_life)) if ups else 0
    out[11] = log_hours(now - max(tables.entries[post.newest].time, post.created)) / 2

    out[12] = out[13] = out[14] = out[15] = out[17] = out[18] = 0
    if post.author:
        author = tables.users[post.author]
        out[12] = _record(tables, author.ups, author.posts, ups)
        out[13], out[14] = math.log1p(author.posts) / 3, math.log1p(author.cast) / 3
    if post.domain:
        out[15] = _record(tables, tags[post.domain].ups, tags[post.domain].posts, ups)
    out[16] = post.domain == 0
    if post.community:
        out[17] = _record(tables, tags[post.community].ups, tags[post.community].posts, ups)
        out[18] = -rarity(tables, int(post.community)) / 3
    total = best = norm = 0.0
    count = 0
    for term in post.terms:
        if term == 0:
            break
        record = _record(tables, tags[term].ups, tags[term].posts, ups)
        total, best, count = total + record, max(best, record), count + 1
        norm += rarity(tables, int(term)) ** 2
    out[19], out[20] = 2 * total / (count + 1), best
    out[21], out[22] = math.log1p(post.title_length) - 4, post.is_question
    out[TITLE_WEIGHT] = math.sqrt(norm + 1e-3) / 10


@kernel
def post_signals(tables: Tables, cache: Array, rows: Array, now: float, out: Array) -> None:
    """Fill the first columns of `out`. A post that has not changed keeps them for a moment."""
    for i in range(len(rows)):
        row = int(rows[i])
        if abs(now - tables.posts[row].signals_at) > _CACHE_SECONDS:
            _describe(tables, row, now, cache[row])
            tables.posts[row].signals_at = now
        for column in range(POST_COLUMNS):
            out[i, column] = cache[row, column]


@kernel
def _soft(value: float) -> float:
    """Like log1p for the values met here, and much cheaper."""
    return 2 * (math.sqrt(math.sqrt(1 + 2 * value)) - 1) if value < 50 else math.log(value) + 0.43


@kernel
def user_signals(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    """Fill the other columns of `out` for the loaded taste, after `post_signals`."""
    me, tags, all_ups = taste.summary[0], tables.tags, tables.totals[0].ups + tables.totals[0].posts
    history, away = math.log1p(me.long) / 2, log_hours(now - me.last_at) / 3
    usual_age, usual_ups = me.log_age / (me.liked + 1) / 2, (me.log_ups + 2) / (me.liked + 1) / 2
    for i in range(len(rows)):
        row = int(rows[i])
        post, x = tables.posts[row], out[i, POST_COLUMNS:]

        mine = taste.tags[post.community]
        x[0] = x[1] = x[5] = 0
        if post.community:
            usual = (tags[post.community].ups + tags[post.community].posts) / all_ups
            x[0] = math.log((mine.long / usual + 1) / (me.long + 1)) / 2
            x[1] = math.log((mine.short / usual + 0.5) / (me.short + 0.5)) / 2
        x[2], x[3] = mine.long / (me.long + 1), mine.long > 0
        x[4] = post.community != 0 and post.community == me.last_community
        if taste.tags[post.domain].long:
            usual = (tags[post.domain].ups + tags[post.domain].posts) / all_ups
            x[5] = _soft(taste.tags[post.domain].long / (me.long * usual + 0.5))
        author = taste.users[post.author]
        x[6], x[7], x[14] = _soft(author.liked), _soft(author.fan), _soft(8 * author.peer)

        long = short = 0.0
        for term in post.terms:
            if term == 0:
                break
            long += taste.tags[term].long
            short += taste.tags[term].short
        weight = 10 * out[i, TITLE_WEIGHT]
        x[8] = 2 * math.sqrt(long / (weight * me.long_norm))
        x[9] = 2 * math.sqrt(short / (weight * me.short_norm))
        x[10] = math.sqrt(taste.tags[post.cluster].long / (me.long + 1))

        if not post.voters_cached:
            cache_voters(tables, taste, row)
        peers = recent = liked = 0.0
        known = voters = 0
        while voters < RECENT_VOTERS and taste.voters[row, voters]:
            voter = taste.users[taste.voters[row, voters]]
            peers, recent = peers + voter.peer, recent + voter.recent_peer
            liked, known, voters = (
                liked + voter.liked + voter.fan,
                known + (voter.peer > 0),
                voters + 1,
            )
        x[11], x[12], x[13] = _soft(8 * peers), _soft(16 * recent), known / (voters + 1)
        x[15] = _soft(liked)

        x[16], x[17] = post.created > me.last_at, post.created > me.visit_at
        x[18] = 1 / (1 + abs(post.created - me.last_created) / 3_600)
        x[19] = abs(out[i, 0] - usual_age)
        x[20], x[21], x[22], x[23] = history, away, usual_age, usual_ups
        x[24] = me.wrote / (me.long + 1)
        x[25] = tables.entries[post.newest].time > me.last_at


@kernel
def dislike(tables: Tables, taste: Taste, row: int, title_weight: float) -> float:
    """How much a post resembles what the user downvoted.

    Its weights are fixed: a downvote is an instruction, whatever the site's other users do.
    """
    post, title = tables.posts[row], 0.0
    for term in post.terms:
        title += taste.tags[term].down
    total = 5 * math.sqrt(title / (10 * title_weight * taste.summary[0].down_norm))
    for index in (post.community, post.domain, post.cluster):
        tag = taste.tags[index]
        total += 2 * tag.down / (tag.down + tag.long + 2)
    author = taste.users[post.author]
    return float(total + 2 * author.disliked / (author.disliked + author.liked + 1))
