"""The title clusters, and searching them by a word."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from streamrec.feed.explore import Clusters, ClusterView, top_words
from streamrec.feed.ranker import FeedItem
from streamrec.pipeline.pages import describe
from streamrec.store.site.lookups import read_posts
from streamrec.web.backend import Backend
from streamrec.web.schemas import Cluster, answers, reply

_WORDS = 6


def cluster_routes(backend: Backend) -> APIRouter:
    """The endpoint, bound to a backend."""
    router, mirror, store = APIRouter(), backend.pipeline.mirror, backend.store
    known = dict[int, tuple[list[str], list[str]]]()

    def words_of(view: ClusterView) -> list[str]:
        """They are worked out again when a cluster's best posts have changed."""
        wordings, words = known.get(view.number, (None, []))
        if wordings != view.wordings:
            posts = read_posts(store, view.best).values()
            words = top_words([post.title for post, _ in posts], _WORDS)
            known[view.number] = view.wordings, words
        return words

    @router.get("/clusters", responses=answers(list[Cluster]))
    def clusters(word: Annotated[str, Query(max_length=256)] = "") -> Response:
        """The clusters with public live posts, or with those whose titles have a word."""
        with mirror.serving(now := store.clock.for_reading()) as (ranker, _):
            clusters = Clusters(ranker, now)
        views = clusters.views(word)
        items = [FeedItem(id_, 0, "") for view in views for id_ in view.examples]
        posts, found = {post.post_id: post for post in describe(store, items)}, []
        for view in views:
            examples = [posts[id_] for id_ in view.examples if id_ in posts]
            found.append(Cluster(view.number, view.size, words_of(view), examples, view.matches))
        return reply(found)

    return router
