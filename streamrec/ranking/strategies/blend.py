"""The default strategy: a candidate stage, then weights learned from the site's own votes."""

from collections.abc import Iterable

import numpy as np

from streamrec.ranking.causes import attribute, lifts_of, new_scratch
from streamrec.ranking.chance import Chances
from streamrec.ranking.kernels import Array, kernel, wide
from streamrec.ranking.penalties import LOGITS_PER_POINT, charge_distaste, charge_gaming
from streamrec.ranking.reasons import CAUSE
from streamrec.ranking.request import Request
from streamrec.ranking.shortlist import ALWAYS_FRESH_POSTS
from streamrec.ranking.signals import POST_COLUMNS, SIGNALS, post_signals, user_signals
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import Tables, grown
from streamrec.ranking.slate import Slate, consider_key
from streamrec.ranking.strategies.base import Strategy
from streamrec.ranking.taste import AUTHOR_TASTE, Taste
from streamrec.ranking.titles.keywords import TERM_SPACE
from streamrec.ranking.weights import Weights

_LEAST_DEPTH = 100
_REACH = 100  # in a keyword's posts, or the like: under a narrow scope hardly any is eligible
_MERIT_LIFE = 0.02  # of the time since a post's last vote
_NO_TASTES = np.zeros(0, AUTHOR_TASTE)


class Blend(Strategy):
    """Scores the best posts overall and of each thing that the user has shown interest in."""

    lists_topics = True

    def __init__(self, site: Site, others: Iterable[Strategy] = ()) -> None:
        super().__init__(site, others)
        self.weights = self._weighed_by = Weights.starting()
        self._cache = np.zeros((0, POST_COLUMNS), np.float32)
        self._scratch = new_scratch()
        self._chances: Chances | None = None

    def merit(self, rows: Array, now: float) -> Array:
        """Among many, a post that has not changed keeps its merit until it is somewhat older."""
        posts, due = self.site.tables.posts, np.empty(len(rows), np.int32)
        if self._weighed_by is not self.weights:
            self._weighed_by, posts["merit_at"] = self.weights, 0
        life = _MERIT_LIFE * (len(rows) > ALWAYS_FRESH_POSTS)
        due = due[: _outdated(posts, rows, now, life, due)]
        signals = self._post_signals(due, now)
        signals[:, POST_COLUMNS:] = self.weights.typical[POST_COLUMNS:]
        posts["merit"][due] = self._fair_logits(due, signals, _NO_TASTES)
        merits: Array = posts["merit"][rows]
        return merits

    def propose(self, request: Request, depth: int) -> None:
        shortlist, depth = self.shortlist(request.now), max(depth, _LEAST_DEPTH)
        request.gather(shortlist, 3 * depth // 4, 3 * depth // 2)
        _consider_kindred(
            request.tables, request.taste, request.slate,
            shortlist.starts, shortlist.pool, shortlist.first_author,
        )  # fmt: skip
        if request.count < 3 * depth // 2:
            request.consider(request.best, 3 * depth // 2)

    def chance(self, request: Request) -> tuple[int, int]:
        known, shortlist, now = self._chances, request.shortlist, request.now
        if not known or (known.shortlist, known.hour) != (shortlist, now // 3_600):
            known = self._chances = Chances(shortlist, request.tables, now)
        return known.draw(request)

    def score(self, request: Request, rows: Array) -> Array:
        self._signals = signals = self._post_signals(rows, request.now)
        user_signals(request.tables, request.taste, rows, request.now, signals)
        self._hidden, weights = self.weights.hidden(signals), self.weights
        logits = self._fair_logits(rows, signals, request.taste.authors, self._hidden)
        trust, tuning = float(weights.trust[0]), request.tuning
        asked_for_less = request.taste.summary["lesses"][0]  # which is an instruction
        fixed = 1.0 if asked_for_less else (1 - trust) * tuning.downvotes
        strengths = trust * tuning.downvotes, fixed, tuning.fatigue
        ignored, scores = request.slate.ignored, np.empty(len(rows))
        charge_distaste(ignored, weights.aversion, *strengths, rows, signals, logits, scores)
        return scores

    def explain(self, request: Request, rows: Array, order: Array, rivals: Array) -> Array:
        causes, weights = np.empty(len(order), CAUSE), self.weights
        attribute(
            request.tables, request.taste, weights.linear, weights.inner, weights.outer,
            1 / LOGITS_PER_POINT, rows, self._signals, self._hidden, order, rivals, request.now,
            self._scratch, causes,
        )  # fmt: skip
        return causes

    def lifts(self, request: Request, rows: Array) -> Array:
        """Each reason's lift, in points, of the last of the rows just scored over the others."""
        places = np.arange(len(rows))
        self.explain(request, rows, places[-1:], places[:-1])
        return lifts_of(self._signals[-1], self._scratch) / LOGITS_PER_POINT

    def _fair_logits(
        self, rows: Array, signals: Array, tastes: Array, hidden: Array | None = None
    ) -> Array:
        tables, logits = self.site.tables, self.weights.logits(signals, hidden)
        limit = self.weights.stuffed_from
        charge_gaming(tables.posts, tables.authors, tastes, limit, rows, signals, logits)
        return logits

    def _post_signals(self, rows: Array, now: float) -> Array:
        self._cache = grown(self._cache, len(self.site.tables.posts))
        signals = np.empty((len(rows), len(SIGNALS)), np.float32)
        post_signals(self.site.tables, self._cache, rows, now, signals)
        return signals


@kernel
def _outdated(posts: Array, rows: Array, now: float, life: float, due: Array) -> int:
    """Their signals go too, as track records change through other posts' votes."""
    count = 0
    for row in rows:
        post = posts[row]
        if abs(now - post.merit_at) >= life * (now - max(post.created, post.trend_at)):
            post.merit_at, post.signals_at, due[count] = now, 0, row
            count += 1
    return count


@kernel
def _consider_kindred(
    tables: Tables, taste: Taste, slate: Slate, starts: Array, pool: Array, first_author: int
) -> None:
    """Add the best posts of the user's keywords, clusters, domains and authors."""
    me = taste.summary[0]
    terms, two, reach = 0, wide(2), wide(_REACH)
    for i in range(me.tags):
        tag = wide(taste.touched_tags[i])
        if tag < TERM_SPACE and terms < 20 and taste.tags[tag].long > me.long_norm:
            consider_key(tables, slate, starts, pool, tag, two, reach)
            terms += 1
        elif tag >= TERM_SPACE:  # a cluster, a community or a domain
            quota = int(0.8 + 15 * taste.tags[tag].long / (me.long + 1))
            consider_key(tables, slate, starts, pool, tag, quota, reach)
    for author in taste.touched_authors[: min(me.authors, 25)]:
        if taste.authors[author].liked > 0:
            consider_key(tables, slate, starts, pool, first_author + author, two, reach)
