"""Views of the live posts that belong to no user: similar posts, and the clusters."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from streamrec.feed.ranker import Ranker
from streamrec.feed.wording import muting, plain_text
from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.site.tables import FIRST_CLUSTER, Tables, rarity
from streamrec.ranking.titles.keywords import spelled_keywords

_POSTS_PER_TERM = 300
_BEST, _EXAMPLES = 20, 3


class ClusterView(NamedTuple):
    """A cluster's public live posts: how many there are, and the best."""

    number: int
    size: int
    best: tuple[tuple[str, str], ...]
    """Their ids and wordings."""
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


def cluster_views(ranker: Ranker, word: str, now: float) -> list[ClusterView]:
    """The clusters with public live posts that match, those with most first.

    A title matches if it has the word in any inflection, or a stem that begins with it.
    """
    site, listed = ranker.site, ranker.blend.shortlist(now).rows
    public = ranker.public(np.arange(len(site), dtype=np.int32), now)  # quicker in this order
    numbers = np.full(len(site), -1, np.int16)
    numbers[public] = site.tables.posts["cluster"][public].clip(FIRST_CLUSTER - 1) - FIRST_CLUSTER
    numbers = numbers[listed]
    starts = {f" {plain_text(word)}", *(part.rstrip() for part in muting(word))}
    ends = np.bincount(numbers + 1, minlength=1).cumsum()
    views = []
    for number, rows in enumerate(np.split(listed[np.argsort(numbers, kind="stable")], ends)[1:]):
        matching, best = rows, rows[:_BEST]
        if word.strip():
            texts = site.wordings[rows].tolist()
            matching = rows[np.array([any(map(t.__contains__, starts)) for t in texts], bool)]
        if len(matching):
            pairs = tuple(zip(site.ids[best].tolist(), site.wordings[best].tolist(), strict=True))
            examples = site.ids[matching[:_EXAMPLES]].tolist()
            views.append(ClusterView(number, len(rows), pairs, len(matching), examples))
    return sorted(views, key=lambda view: (-view.matches, -view.size))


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
