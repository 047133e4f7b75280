"""Views of the live posts that belong to no user: similar posts, and the clusters."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from streamrec.ranking.keywords import keywords, tokens
from streamrec.ranking.ranker import Ranker
from streamrec.ranking.tables import FIRST_CLUSTER, Array

_POSTS_PER_TERM = 300


class ClusterView(NamedTuple):
    """A cluster's number, its count of public live posts, and the best of them."""

    number: int
    size: int
    post_ids: list[str]


def similar_posts(ranker: Ranker, post_id: str, limit: int, now: float) -> dict[str, float]:
    """Public live posts by the TF-IDF cosine of their titles to this post's, one for each link."""
    site, shortlist = ranker.site, ranker.blend.shortlist(now)
    posts, tables = site.tables.posts, site.tables
    post = posts[site.rows.get(post_id, 0)]
    terms = post["terms"][post["terms"] > 0].astype(np.int64)
    lists = [shortlist.of_key(term)[:_POSTS_PER_TERM] for term in terms]
    rows = _public(ranker, np.unique(np.concatenate([shortlist.arrivals(), *lists])), now)

    def squared_rarity(terms: Array) -> Array:
        rarity = np.log((tables.totals["posts"] + 2) / (tables.tags["posts"][terms] + 1))
        return np.where(terms > 0, rarity**2, 0)

    theirs = posts["terms"][rows]
    weights = squared_rarity(theirs)
    norms = np.sqrt(weights.sum(axis=1) * squared_rarity(terms).sum()) + 1e-9
    cosines = (weights * np.isin(theirs, terms)).sum(axis=1) / norms
    similar, links = dict[str, float](), {post["link"]}
    for i in np.argsort(-cosines):
        if len(similar) == limit or cosines[i] == 0:
            break
        if (link := posts["link"][rows[i]]) not in links:
            links.add(link)
            similar[site.rows.keys_in_order[rows[i]]] = round(float(cosines[i]), 4)
    return similar


def cluster_views(ranker: Ranker, posts_each: int, now: float) -> list[ClusterView]:
    """The clusters that have public live posts, largest first."""
    site = ranker.site
    rows = _public(ranker, ranker.blend.shortlist(now).rows, now)
    numbers = site.tables.posts["cluster"][rows] - FIRST_CLUSTER
    order = np.argsort(numbers, kind="stable")
    views = []
    for number, start, size in zip(
        *np.unique(numbers[order], return_index=True, return_counts=True), strict=True
    ):
        best = rows[order[start : start + min(size, posts_each)]]
        if number >= 0:
            views.append(
                ClusterView(int(number), int(size), [site.rows.keys_in_order[row] for row in best])
            )
    return sorted(views, key=lambda view: -view.size)


def top_words(titles: list[str], count: int) -> list[str]:
    """The commonest keywords of these titles, each in its commonest spelling.

    >>> top_words(["Baking bread", "I baked bread", "Baking pies"], 2)
    ['baking', 'bread']
    """
    stems = Counter(stem for title in titles for stem in keywords(title))
    spellings = Counter(token for title in titles for token in tokens(title))
    spelling = {stem: word for word, _ in spellings.most_common()[::-1] for stem in keywords(word)}
    return [spelling.get(stem, stem) for stem, _ in stems.most_common(count)]


def _public(ranker: Ranker, rows: Array, now: float) -> Array:
    posts = ranker.site.tables.posts
    is_live = posts["created"][rows] > max(now - ranker.site.live_seconds, 0)
    public: Array = rows[is_live & ~posts["private"][rows]]
    return public
