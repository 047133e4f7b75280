"""The title clusters, and searching them by a word."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from streamrec.feed.explore import ClusterView, cluster_views, top_words
from streamrec.feed.ranker import FeedItem
from streamrec.feed.wording import muting
from streamrec.pipeline.pages import describe
from streamrec.web.backend import Backend
from streamrec.web.schemas import Cluster, answers, reply

_TITLES_FOR_WORDS, _WORDS, _EXAMPLES = 20, 6, 3


def cluster_routes(backend: Backend) -> APIRouter:
    """The endpoint, bound to a backend."""
    router, mirror, store = APIRouter(), backend.pipeline.mirror, backend.store

    @router.get("/clusters", responses=answers(list[Cluster]))
    def clusters(word: Annotated[str, Query(max_length=256)] = "") -> Response:
        """The clusters with public live posts, or with those whose titles have a word."""
        with mirror.serving(now := store.clock.for_reading()) as (ranker, _):
            views = cluster_views(ranker, now)
        matches = {view.number: _holding(view, word) for view in views}
        views = sorted(
            (view for view in views if matches[view.number]), key=lambda v: -len(matches[v.number])
        )
        ids = {id_ for view in views for id_ in view.post_ids[:_TITLES_FOR_WORDS]}
        ids |= {id_ for own in matches.values() for id_ in own[:_EXAMPLES]}
        posts = {p.post_id: p for p in describe(store, [FeedItem(id_, 0, "") for id_ in ids])}
        found = []
        for number, post_ids, _ in views:
            titles = [posts[id_].title for id_ in post_ids[:_TITLES_FOR_WORDS] if id_ in posts]
            examples = [posts[id_] for id_ in matches[number][:_EXAMPLES] if id_ in posts]
            words = top_words(titles, _WORDS)
            found.append(Cluster(number, len(post_ids), words, examples, len(matches[number])))
        return reply(found)

    return router


def _holding(view: ClusterView, word: str) -> list[str]:
    """The posts whose titles have a word in any inflection, or one that begins with it."""
    ids: list[str] = view.post_ids.tolist()
    if not word.strip():
        return ids
    starts = [part.rstrip() for part in muting(word)]
    titles = zip(ids, view.wordings.tolist(), strict=True)
    return [id_ for id_, wording in titles if any(map(wording.__contains__, starts))]
