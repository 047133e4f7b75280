"""What the blend knows about a post, and about a post for one user."""

import math

from streamrec.ranking import columns as c
from streamrec.ranking.hot import SECONDS_PER_POINT
from streamrec.ranking.tables import HALF_LIVES_SECONDS, Array, Tables, kernel
from streamrec.ranking.taste import Taste, cache_voters, log_hours, rarity

_CACHE_SECONDS = 2.0


@kernel
def _record(tables: Tables, ups: int, posts: int, own_ups: int) -> float:
    """The log of the upvotes per other post of an author or a tag, against the site's."""
    usual = (tables.totals[0].ups + 1) / (tables.totals[0].posts + 1)
    return math.log((ups - own_ups + 3 * usual) / ((posts + 2) * usual))


@kernel
def describe(tables: Tables, row: int, now: float, out: Array) -> None:
    """Fill the first columns of `out`, which are the same for every user."""
    post, tags = tables.posts[row], tables.tags
    for column in range(c.OF_POSTS):
        out[column] = 0
    seconds, ups, net = max(now - post.created, 0.0), int(post.ups), post.ups - post.downs
    age = log_hours(seconds) / 2
    order = math.copysign(math.log1p(abs(net)), net)
    out[c.AGE] = age
    out[c.AGE_SQUARED] = age * age / 2
    out[c.DAYS] = min(seconds / 259_200, 3)
    out[c.NET] = order
    out[c.HOT] = max(order / 2.3 - seconds / SECONDS_PER_POINT, -6) / 2
    out[c.NO_VOTES] = ups == 0
    out[c.DOWNVOTED] = post.downs / (ups + post.downs + 3)
    quiet = max(now - post.trend_at, 0.0)
    for i, half_life in enumerate(HALF_LIVES_SECONDS):
        trend = max(post.trend[i], 0) * 0.5 ** (quiet / half_life) if ups else 0.0
        out[c.TREND_15_MINUTES + i] = math.log1p(trend)
    last_vote_at = max(tables.entries[post.newest].time, post.created)
    out[c.SINCE_LAST_VOTE] = log_hours(now - last_vote_at) / 2

    if post.author:
        author = tables.users[post.author]
        out[c.AUTHOR_RECORD] = _record(tables, author.ups, author.posts, ups)
        out[c.AUTHOR_POSTS] = math.log1p(author.posts) / 3
        out[c.AUTHOR_VOTES] = math.log1p(author.cast) / 3
    if post.domain:
        out[c.DOMAIN_RECORD] = _record(tables, tags[post.domain].ups, tags[post.domain].posts, ups)
    out[c.NO_DOMAIN] = post.domain == 0
    if post.community:
        out[c.COMMUNITY_RECORD] = _record(
            tables, tags[post.community].ups, tags[post.community].posts, ups
        )
        out[c.COMMUNITY_SIZE] = -rarity(tables, int(post.community)) / 3
    total = best = norm = 0.0
    count = 0
    for term in post.terms:
        if term == 0:
            break
        record = _record(tables, tags[term].ups, tags[term].posts, ups)
        total, best, count = total + record, max(best, record), count + 1
        norm += rarity(tables, int(term)) ** 2
    out[c.KEYWORDS_RECORD] = 2 * total / (count + 1)
    out[c.BEST_KEYWORD_RECORD] = best
    out[c.TITLE_LENGTH] = math.log1p(post.title_length) - 4
    out[c.QUESTION] = post.is_question
    out[c.TITLE_WEIGHT] = math.sqrt(norm + 1e-3) / 10


@kernel
def post_signals(tables: Tables, cache: Array, rows: Array, now: float, out: Array) -> None:
    """Describe each post. One that has not changed keeps its signals for a moment."""
    for i in range(len(rows)):
        row = int(rows[i])
        if abs(now - tables.posts[row].signals_at) > _CACHE_SECONDS:
            describe(tables, row, now, cache[row])
            tables.posts[row].signals_at = now
        cached, x = cache[row], out[i]
        for column in range(c.OF_POSTS):
            x[column] = cached[column]


@kernel
def _soft(value: float) -> float:
    """Like log1p for the values met here, and much cheaper."""
    if value == 0:
        return 0.0
    return 2 * (math.sqrt(math.sqrt(1 + 2 * value)) - 1) if value < 50 else math.log(value) + 0.43


@kernel
def user_signals(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    """Fill the other columns of `out` for the loaded taste, after `describe`."""
    me, tags, all_ups = taste.summary[0], tables.tags, tables.totals[0].ups + tables.totals[0].posts
    history, away = math.log1p(me.long) / 2, log_hours(now - me.last_at) / 3
    usual_age, usual_ups = me.log_age / (me.liked + 1) / 2, (me.log_ups + 2) / (me.liked + 1) / 2
    community, lift, recent_lift = 0, 0.0, 0.0
    for i in range(len(rows)):
        row = int(rows[i])
        post, x = tables.posts[row], out[i]

        mine = taste.tags[post.community]
        if post.community != community:  # candidates come in runs of one community
            community, lift, recent_lift = int(post.community), 0.0, 0.0
            if community:
                usual = (tags[community].ups + tags[community].posts) / all_ups
                lift = math.log((mine.long / usual + 1) / (me.long + 1)) / 2
                recent_lift = math.log((mine.short / usual + 0.5) / (me.short + 0.5)) / 2
        x[c.COMMUNITY_LIFT], x[c.RECENT_COMMUNITY_LIFT], x[c.DOMAIN_LIFT] = lift, recent_lift, 0
        x[c.COMMUNITY_SHARE] = mine.long / (me.long + 1)
        x[c.KNOWN_COMMUNITY] = mine.long > 0
        x[c.LAST_COMMUNITY] = post.community != 0 and post.community == me.last_community
        if taste.tags[post.domain].long:
            usual = (tags[post.domain].ups + tags[post.domain].posts) / all_ups
            x[c.DOMAIN_LIFT] = _soft(taste.tags[post.domain].long / (me.long * usual + 0.5))
        author = taste.users[post.author]
        x[c.LIKED_AUTHOR] = _soft(author.liked)
        x[c.AUTHOR_IS_A_FAN] = _soft(author.fan)
        x[c.AUTHOR_IS_A_PEER] = _soft(8 * author.peer)

        long = short = 0.0
        for term in post.terms:
            if term == 0:
                break
            long += taste.tags[term].long
            short += taste.tags[term].short
        weight = 10 * x[c.TITLE_WEIGHT]
        x[c.TITLE] = 2 * math.sqrt(long / (weight * me.long_norm))
        x[c.RECENT_TITLE] = 2 * math.sqrt(short / (weight * me.short_norm))
        x[c.CLUSTER_SHARE] = math.sqrt(taste.tags[post.cluster].long / (me.long + 1))

        peers = recent = liked = 0.0
        known = voters = 0
        for user in taste.voters[cache_voters(tables, taste, row)]:
            if user == 0:
                break
            voter = taste.users[user]
            peers, recent = peers + voter.peer, recent + voter.recent_peer
            liked += voter.liked + voter.fan
            known += voter.peer > 0
            voters += 1
        x[c.PEERS] = _soft(8 * peers)
        x[c.RECENT_PEERS] = _soft(16 * recent)
        x[c.PEER_SHARE] = known / (voters + 1)
        x[c.LIKED_VOTERS] = _soft(liked)

        x[c.NEW_SINCE_LAST_ACTION] = post.created > me.last_at
        x[c.NEW_SINCE_LAST_VISIT] = post.created > me.visit_at
        x[c.NEAR_LAST_POST] = 1 / (1 + abs(post.created - me.last_created) / 3_600)
        x[c.UNUSUAL_AGE] = abs(x[c.AGE] - usual_age)
        x[c.HISTORY] = history
        x[c.AWAY] = away
        x[c.USUAL_AGE] = usual_age
        x[c.USUAL_VOTES] = usual_ups
        x[c.WRITES] = me.wrote / (me.long + 1)
        x[c.VOTED_SINCE] = tables.entries[post.newest].time > me.last_at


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
