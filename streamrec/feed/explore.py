"""Views of the live posts that belong to no user: similar posts, and the clusters."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from streamrec.feed.content.wording import muting, plain_text
from streamrec.feed.ranker import Ranker
from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.request import Reader, contain
from streamrec.ranking.site.tables import FIRST_CLUSTER, FIRST_NAME, Tables, rarity
from streamrec.ranking.titles.keywords import spelled_keywords

_POSTS_PER_TERM = 300
_BEST, _EXAMPLES = 20, 3
_MOST_CLUSTERS = FIRST_NAME - FIRST_CLUSTER


class ClusterView(NamedTuple):
    """A cluster's public live posts: how many there are, and the best."""

    number: int
    size: int
    best: tuple[str, ...]
    wordings: list[str]
    """Of the best, sorted."""
    matches: int
    examples: list[str]
    """The ids of the best that match."""


def similar_posts(ranker: Ranker, post_id: str, limit: int, now: float) -> dict[str, float]:
    """Public live posts by the cosine of their titles to this post's, one for each link.

    It is that of their vectors where this post has one, and else that of TF-IDF.
    """
    site, shortlist = ranker.site, ranker.blend.shortlist(now)
    posts, row = site.tables.posts, int(site.rows_of(post_id.encode())[0])
    if row and site.tables.vectors[row].any():
        lists, measure = [shortlist.rows], _vector_cosines
    else:
        terms, measure = filter(None, posts["terms"][row].tolist()), _title_cosines
        lists = [shortlist.of_key(term)[:_POSTS_PER_TERM] for term in terms]
    rows = ranker.public(np.unique(np.concatenate([shortlist.arrivals(), *lists])), now)
    measure(site.tables, row, rows, cosines := np.empty(len(rows)))
    similar, links = dict[str, float](), {posts["link"][row]}
    for i in np.argsort(-cosines):
        if len(similar) == limit or cosines[i] <= 0:
            break
        if (link := posts["link"][rows[i]]) not in links:
            links.add(link)
            similar[site.ids[rows[i]]] = round(float(cosines[i]), 4)
    return similar


class Clusters:
    """The public live posts by cluster. Once made, it needs no lock on the site."""

    def __init__(self, ranker: Ranker, now: float) -> None:
        self._site, self._listed = ranker.site, ranker.blend.shortlist(now).rows
        self._tags = ranker.tags_seen(Reader(), "cluster", now)

    def views(self, word: str) -> list[ClusterView]:
        """Those with posts that match, those with most first.

        A title matches if it has the word in any inflection, or a stem that begins with it.
        """
        site, tags = self._site, self._tags
        sizes, best = matches, examples = self._best(tags)
        if word.strip():
            live = np.flatnonzero(tags > 0)
            starts = {f" {plain_text(word)}", *(part.rstrip() for part in muting(word))}
            matching = np.zeros_like(tags)
            live = live[contain(site.wordings[live].tolist(), starts)]
            matching[live] = tags[live]
            matches, examples = self._best(matching)
        views = [
            ClusterView(
                number,
                int(sizes[number]),
                tuple(site.ids[rows := best[number, : sizes[number]]].tolist()),
                sorted(site.wordings[rows].tolist()),
                int(matches[number]),
                site.ids[examples[number, : min(matches[number], _EXAMPLES)]].tolist(),
            )
            for number in np.flatnonzero(matches).tolist()
        ]
        return sorted(views, key=lambda view: (-view.matches, -view.size))

    def _best(self, tags: Array) -> tuple[Array, Array]:
        sizes, best = (
            np.zeros(_MOST_CLUSTERS, np.int64),
            np.empty((_MOST_CLUSTERS, _BEST), np.int32),
        )
        _sort_out(self._listed, tags, sizes, best)
        return sizes, best


def top_words(titles: list[str], count: int) -> list[str]:
    """The commonest keywords of these titles, each in its commonest spelling.

    >>> top_words(["Baking bread", "I baked bread", "Baking pies"], 2)
    ['baking', 'bread']
    """
    pairs = [pair for title in titles for pair in spelled_keywords(title)]
    spellings = dict(pair for pair, _ in reversed(Counter(pairs).most_common()))
    return [spellings[stem] for stem, _ in Counter(stem for stem, _ in pairs).most_common(count)]


@inner_kernel
def _shared_weight(tables: Tables, row: int, other: int) -> float:
    total = 0.0
    for term in tables.posts[row].terms:
        for theirs in tables.posts[other].terms:
            if term and term == theirs:
                total += rarity(tables, term) ** 2
    return total


@kernel
def _vector_cosines(tables: Tables, row: int, others: Array, cosines: Array) -> None:
    own = tables.vectors[row]
    for i, other in enumerate(others):
        theirs, product = tables.vectors[other], np.int32(0)
        for k in range(len(own)):
            product = np.int32(product + np.int32(own[k]) * np.int32(theirs[k]))
        cosines[i] = min(product / 127**2, 1.0)


@kernel
def _title_cosines(tables: Tables, row: int, others: Array, cosines: Array) -> None:
    own = _shared_weight(tables, row, row)
    for i in range(len(others)):
        other = wide(others[i])
        norms = math.sqrt(own * _shared_weight(tables, other, other)) + 1e-9
        cosines[i] = _shared_weight(tables, row, other) / norms


@kernel
def _sort_out(listed: Array, tags: Array, sizes: Array, best: Array) -> None:
    for row in listed:
        number = tags[row] - FIRST_CLUSTER
        if number >= 0:
            if sizes[number] < _BEST:
                best[number, sizes[number]] = row
            sizes[number] += 1
