"""The default strategy: a candidate stage, then weights learned from the site's own votes."""

import numpy as np

from streamrec.ranking import columns
from streamrec.ranking.keywords import TERM_SPACE
from streamrec.ranking.network import Weights
from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request, consider_key
from streamrec.ranking.rules import Slate
from streamrec.ranking.signals import dislike, post_signals, user_signals
from streamrec.ranking.site import Site
from streamrec.ranking.strategies.base import Strategy
from streamrec.ranking.tables import Array, Tables, grown, kernel
from streamrec.ranking.taste import Taste

LOGITS_PER_POINT = 1.5
"""Puts log odds on the scale of hot scores, so that handicaps feel alike under every strategy."""

_LEAST_DEPTH = 100


class Blend(Strategy):
    """Scores the best posts overall and of each thing that the user has shown interest in."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.weights = Weights.starting()
        self._cache = np.zeros((0, columns.OF_POSTS), np.float32)

    def merit(self, rows: Array, now: float) -> Array:
        self.site.tables.posts["signals_at"][rows] = 0  # records change through other posts' votes
        signals = self._post_signals(rows, now)
        signals[:, columns.OF_POSTS :] = self.weights.typical[columns.OF_POSTS :]
        return self.weights.logits(signals)

    def propose(self, request: Request, depth: int) -> None:
        shortlist, depth = self.shortlist(request.now), max(depth, _LEAST_DEPTH)
        request.gather(shortlist, 3 * depth // 4, 3 * depth // 2)
        _consider_kindred(
            request.tables, request.taste, request.slate,
            shortlist.starts, shortlist.pool, shortlist.first_author,
        )  # fmt: skip
        if request.count < 3 * depth // 2:
            request.consider(shortlist.rows, 3 * depth // 2)

    def score(self, request: Request, rows: Array) -> tuple[Array, Array]:
        signals = self._post_signals(rows, request.now)
        user_signals(request.tables, request.taste, rows, request.now, signals)
        scores, reasons = np.empty(len(rows)), np.empty(len(rows), np.int8)
        logits = self.weights.logits(signals)
        _finish(request.tables, request.taste, rows, signals, logits, scores, reasons)
        return scores, reasons

    def _post_signals(self, rows: Array, now: float) -> Array:
        self._cache = grown(self._cache, len(self.site.tables.posts))
        signals = np.empty((len(rows), columns.COUNT), np.float32)
        post_signals(self.site.tables, self._cache, rows, now, signals)
        return signals


@kernel
def _consider_kindred(
    tables: Tables, taste: Taste, slate: Slate, starts: Array, pool: Array, first_author: int
) -> None:
    """Add the best posts of the user's keywords, clusters, domains and authors."""
    me = taste.summary[0]
    terms = authors = 0
    for i in range(me.tags):
        tag = int(taste.touched_tags[i])
        if tag < TERM_SPACE and terms < 20 and taste.tags[tag].long > me.long_norm:
            consider_key(tables, slate, starts, pool, tag, 2)
            terms += 1
        elif tag >= TERM_SPACE:  # a cluster, a community or a domain
            quota = int(0.8 + 15 * taste.tags[tag].long / (me.long + 1))
            consider_key(tables, slate, starts, pool, tag, quota)
    for i in range(me.users):
        user = int(taste.touched_users[i])
        if taste.users[user].liked + taste.users[user].fan > 0 and authors < 25:
            consider_key(tables, slate, starts, pool, first_author + user, 2)
            authors += 1


@kernel
def _explain(tables: Tables, taste: Taste, row: int, signals: Array) -> int:
    """The most particular thing that is true of this post and this user."""
    post = tables.posts[row]
    if signals[columns.TITLE] > 0.8:
        return Reason.TITLE.value
    if taste.users[post.author].liked > 0:
        return Reason.AUTHOR.value
    if signals[columns.DOMAIN_LIFT] > 0.8:
        return Reason.DOMAIN.value
    if taste.tags[post.community].long > 0:
        return Reason.COMMUNITY.value
    is_crowd = post.ups >= 5  # so the reason gives no one's vote away
    if is_crowd and signals[columns.PEER_SHARE] > 0.45:
        return Reason.VOTERS.value
    if signals[columns.TREND_2_HOURS] > 1:
        return Reason.RISING.value
    return Reason.NEW.value if signals[columns.AGE] < 0.3 else Reason.HOT.value


@kernel
def _finish(
    tables: Tables, taste: Taste, rows: Array, signals: Array, logits: Array,
    scores: Array, reasons: Array,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        logit = float(logits[i])
        if taste.summary[0].downs:
            logit -= dislike(tables, taste, int(rows[i]), signals[i, columns.TITLE_WEIGHT])
        scores[i] = round(logit / LOGITS_PER_POINT * 1e4) / 1e4
        reasons[i] = _explain(tables, taste, int(rows[i]), signals[i])
