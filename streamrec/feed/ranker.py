"""A feed: a strategy's scores under the feed rules."""

from typing import NamedTuple, cast

import msgspec
import numpy as np

from streamrec.events.serving import Tuning
from streamrec.feed.crowding import gather_varied
from streamrec.feed.explain import Words, settle
from streamrec.feed.lifts import Lift, lifts
from streamrec.feed.variety import Favourite, adjusted, arrange, favourites, lift
from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.reasons import CODES
from streamrec.ranking.request import USUAL_TUNING, Reader, Request
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.slate import Slate, is_eligible
from streamrec.ranking.strategies import BY_NAME, Blend
from streamrec.ranking.strategies.base import Favouring, Strategy
from streamrec.settings import STRATEGIES, check_choice

_RIVALS = 100
"""A reason says what sets a post apart from so many of the best, however short the page."""


class FeedItem(msgspec.Struct, frozen=True, gc=False):
    """A recommended post. Scores compare only within one feed."""

    post_id: str
    score: float
    reason: str
    reason_code: str = ""
    because_post_id: str | None = None
    """The user's own upvote that is the cause, if one is."""


class Ranked(NamedTuple):
    """A feed, best first."""

    rows: Array
    scores: Array
    reasons: list[int]
    word_keys: list[int]
    because_ids: list[str | None]


class Ranker:
    """Ranks one site's posts. It is not safe to share between threads."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.strategies = dict[str, Strategy]()
        for name, kind in BY_NAME.items():
            self.strategies[name] = kind(site, self.strategies.values())
        self.blend = cast(Blend, self.strategies["blend"])
        self.model = 0
        """The version of the blend's weights."""
        self._request = Request(site)
        self._words = Words(site)

    def rank(
        self, reader: Reader, strategy: str, limit: int, now: float, tuning: Tuning = USUAL_TUNING
    ) -> Ranked:
        """The reader's best posts. The search widens until there are enough."""
        check_choice("strategy", strategy, STRATEGIES)
        request, now = self._request, float(now)  # an int would have the loops compiled again
        request.begin(reader, now, self.blend.weights.worths, tuning)
        scorer = self._scorer(strategy)
        depth = first_depth = limit + len(reader.shown_links)
        seeks_variety = scorer.is_exact  # any other's candidates are mostly varied enough
        while True:
            scorer.propose(request, depth)
            may_have_more = not seeks_variety or gather_varied(request, 2 * depth)
            if scorer.is_exact:
                request.gather_copies()
            lucky, place = scorer.chance(request)
            rows = request.candidates()
            scores = scorer.score(request, rows)
            lucky = lucky and lift(request, rows, scores, lucky, place)
            order, caps_hold = arrange(request, rows, scores, limit)
            # If many were muted or were copies, a post that was not proposed may beat those left.
            lost = request.count - len(order)
            is_thin = scorer.is_exact and depth == first_depth and lost > depth - limit / 2
            is_done = len(order) >= limit and not is_thin and (caps_hold or not may_have_more)
            is_done |= len(order) < limit and request.count < depth  # there are no more
            if is_done or depth >= len(request.shortlist.rows) or not limit:
                return self._explained(scorer, rows, scores, order, limit, lucky)
            depth *= 8 if seeks_variety or len(order) < limit else 1
            seeks_variety = True

    def order(
        self, reader: Reader, strategy: str, rows: Array, now: float, tuning: Tuning
    ) -> Ranked:
        """Those of these posts that are eligible, live or not, best first. Muted words stay."""
        check_choice("strategy", strategy, STRATEGIES)
        request = self._request
        request.begin(reader, float(now), self.blend.weights.worths, tuning)
        scorer = self._scorer(strategy)
        scorer.propose(request, 0)
        request.open_slate(only_live=False)
        request.consider(rows, len(rows))
        rows = request.slate.rows[: request.count]
        scores = adjusted(request, rows, scorer.score(request, rows))
        return self._explained(scorer, rows, scores, np.argsort(-scores, kind="stable"), len(rows))

    def why(
        self, reader: Reader, strategy: str, row: int, now: float, tuning: Tuning
    ) -> list[Lift]:
        """What sets a post apart from the reader's best ones."""
        rivals = self.rank(reader, strategy, _RIVALS, now, tuning).rows
        return lifts(self._request, self._scorer(strategy), row, rivals) if len(rivals) else []

    def ids(self, ranked: Ranked) -> list[str]:
        """The ids of a feed's posts."""
        ids: list[str] = self.site.ids.take(ranked.rows).tolist()
        return ids

    def items(self, ranked: Ranked, ids: list[str] | None = None) -> list[FeedItem]:
        """A feed with its reasons in words. Pass its `ids` if they are at hand."""
        words = map(self._words.__getitem__, ranked.word_keys)
        codes = [CODES[reason] for reason in ranked.reasons]
        ids, scores = ids or self.ids(ranked), ranked.scores.tolist()
        return list(map(FeedItem, ids, scores, words, codes, ranked.because_ids, strict=True))

    def favourites(self) -> dict[str, Favourite]:
        """The main communities of the user who was ranked last."""
        return favourites(self._request)

    def public(self, rows: Array, now: float) -> Array:
        """Those of these posts that are live and that anyone may see."""
        request = self._request
        request.begin(Reader(), float(now))
        request.open_slate()
        request.consider(rows, len(rows))
        return request.candidates().copy()

    def tags_seen(self, reader: Reader, field: str, now: float) -> Array:
        """By row, one tag of each post that a reader may see, muted words apart, and else 0.

        It is negative if the post is not live.
        """
        request, tags = self._request, self.site.tables.posts[field]
        request.begin(reader, float(now))
        seen = np.empty(len(self.site), np.int32)
        _keep_eligible(request.tables, request.slate, self.site.live_after(float(now)), tags, seen)
        return seen

    def for_anyone(self, rows: Array, rivals: int, now: float) -> Ranked:
        """The blend's scores and reasons, in the posts' own order, for a reader with no history.

        No rule applies. The first so many are the best.
        """
        request, places = self._request, np.arange(len(rows))
        request.begin(Reader(), float(now))
        scores = self.blend.score(request, rows)
        causes = self.blend.explain(request, rows, places, places[:rivals])
        return Ranked(rows, scores, causes["reason"].tolist(), [], [])

    def _scorer(self, strategy: str) -> Strategy:
        """With no history, only weights that have been fitted know better than hot."""
        scorer = self.strategies[strategy]
        needs_history = isinstance(scorer, Favouring) or (
            scorer is self.blend
            and not (self.blend.weights.are_fitted or len(self._request.reader.impressions))
        )
        return self.strategies["hot"] if needs_history and not self._request.has_history else scorer

    def _explained(
        self, scorer: Strategy, rows: Array, scores: Array, order: Array, limit: int, lucky: int = 0
    ) -> Ranked:
        rivals, order = order[: max(limit, _RIVALS)], order[:limit]
        causes, chosen = scorer.explain(self._request, rows, order, rivals), rows[order]
        keys, because_ids = settle(self._request, rows, chosen, causes, lucky)
        return Ranked(chosen, scores[order], causes["reason"].tolist(), keys, because_ids)


@kernel
def _keep_eligible(
    tables: Tables, slate: Slate, live_after: float, tags: Array, out: Array
) -> None:
    for row in range(len(out)):
        post = tables.posts[row]
        is_seen = post.created > 0 and is_eligible(tables, slate, post)
        out[row] = is_seen * (tags[row] if post.created > live_after else -tags[row])
