"""A feed: a strategy's scores under the feed rules."""

from typing import NamedTuple, cast

import msgspec
import numpy as np

from streamrec.feed.variety import Favourite, arrange, favourites
from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.reasons import WORDS, Reason
from streamrec.ranking.request import Reader, Request
from streamrec.ranking.site.site import Site
from streamrec.ranking.strategies import BY_NAME, Blend
from streamrec.settings import STRATEGIES, check_choice

_REASONS = len(Reason)


class FeedItem(msgspec.Struct, frozen=True, gc=False):
    """A recommended post. Scores compare only within one feed."""

    post_id: str
    score: float
    reason: str


class Ranked(NamedTuple):
    """A feed as arrays, best first."""

    rows: Array
    scores: Array
    reasons: Array


class _Words(dict[int, str]):
    """The words for each pair of a tag and a reason."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def __missing__(self, key: int) -> str:
        name = self._site.name_of(key // _REASONS)
        self[key] = words = WORDS[Reason(key % _REASONS)].format(community=name, domain=name)
        return words


@kernel
def _word_keys(posts: Array, rows: Array, reasons: Array, keys: Array) -> None:
    for i in range(len(rows)):
        post = posts[rows[i]]
        tag = post.domain if reasons[i] == Reason.DOMAIN.value else post.community
        keys[i] = tag * _REASONS + reasons[i]


class Ranker:
    """Ranks one site's posts. It is not safe to share between threads."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.strategies = {name: kind(site) for name, kind in BY_NAME.items()}
        self.blend = cast(Blend, self.strategies["blend"])
        self._request = Request(site)
        self._words = _Words(site)

    def rank(self, reader: Reader, strategy: str, limit: int, now: float) -> Ranked:
        """The reader's best posts. The search widens until there are enough."""
        check_choice("strategy", strategy, STRATEGIES)
        request, now = self._request, float(now)  # an int would have the loops compiled again
        request.begin(reader, now)
        scorer = self.strategies[strategy if request.has_history else "hot"]
        depth = first_depth = limit + len(reader.shown_links)
        while True:
            scorer.propose(request, depth)
            rows = request.candidates()
            scores, reasons = scorer.score(request, rows)
            order, left = arrange(request, rows, scores, reasons, limit)
            # If many were muted or were copies, a post that was not proposed may beat those left.
            is_thin = (
                scorer.is_exact
                and depth == first_depth
                and request.count - left > depth - limit / 2
            )
            if (
                (len(order) == limit and not is_thin)
                or depth >= len(scorer.shortlist(now).rows)
                or not limit
            ):
                return Ranked(rows[order], scores[order], reasons[order])
            depth *= 8

    def ids(self, ranked: Ranked) -> list[str]:
        """The ids of a feed's posts."""
        ids: list[str] = self.site.ids[ranked.rows].tolist()
        return ids

    def items(self, ranked: Ranked, ids: list[str] | None = None) -> list[FeedItem]:
        """A feed with its reasons in words. Pass its `ids` if they are at hand."""
        keys = np.empty(len(ranked.rows), np.int64)
        _word_keys(self.site.tables.posts, ranked.rows, ranked.reasons, keys)
        words = map(self._words.__getitem__, keys.tolist())
        return list(map(FeedItem, ids or self.ids(ranked), ranked.scores.tolist(), words))

    def favourites(self, strategy: str) -> dict[str, Favourite]:
        """The main communities of the user who was ranked last."""
        return favourites(self._request, with_bonuses=strategy != "hot")

    def public(self, rows: Array, now: float) -> Array:
        """Those of these posts that are live and that anyone may see."""
        request = self._request
        request.begin(Reader(), float(now))
        request.open_slate()
        request.consider(rows, len(rows))
        return request.candidates().copy()
