"""Endpoints about posts. They are for anyone, so none shows a private or an adult post."""

from fastapi import APIRouter, HTTPException, Response

from streamrec.feed.explore import cluster_views, similar_posts, top_words
from streamrec.feed.ranker import FeedItem
from streamrec.pipeline import lists
from streamrec.pipeline.pages import Page, describe
from streamrec.ranking.hot import hot, hours_ahead, next_vote_seconds
from streamrec.store.lookups import read_posts
from streamrec.web.backend import Backend
from streamrec.web.requests import Community, Cursor, Id, Limit
from streamrec.web.schemas import Cluster, PostScore, answers, reply

_TITLES_PER_CLUSTER = 20


def post_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, mirror, store = APIRouter(), backend.pipeline.mirror, backend.store

    def public_post(post_id: str) -> tuple[float, int]:
        post, net = read_posts(store, [post_id]).get(post_id, (None, 0))
        if post is None or post.needs:
            raise HTTPException(404, "there is no public post with this id")
        return post.created_at, net

    @router.get("/hot", responses=answers(Page))
    def hot_list(community: Community = "", limit: Limit = 25, cursor: Cursor = "") -> Response:
        """A page of the hottest live posts of the site, or of one community."""
        items, next_cursor = lists.hot(store, community or None, limit, cursor)
        return reply(Page(describe(store, items), next_cursor))

    @router.get("/posts/{post_id:id}/score", responses=answers(PostScore, 404))
    def score(post_id: Id) -> Response:
        """How many hours its votes have moved a post forward, and what one more is worth."""
        created_at, net = public_post(post_id)
        for post in describe(store, [FeedItem(post_id, hot(net, created_at), "")]):
            return reply(PostScore(post, hours_ahead(net), next_vote_seconds(net)))
        raise HTTPException(404, "the post has just been deleted")

    @router.get("/posts/{post_id:id}/similar", responses=answers(Page, 404))
    def similar(post_id: Id, limit: Limit = 10) -> Response:
        """Live posts with similar titles. The score is the cosine."""
        public_post(post_id)
        with mirror.serving(now := store.clock.for_reading()) as (ranker, _):
            mirror.borrow([post_id], now)
            cosines = similar_posts(ranker, post_id, limit, now)
        items = [
            FeedItem(other, cosine, "Has a similar title", "similar")
            for other, cosine in cosines.items()
        ]
        return reply(Page(describe(store, items)))

    @router.get("/clusters", responses=answers(list[Cluster]))
    def clusters() -> Response:
        """The title clusters that have live posts, largest first, with their top words."""
        with mirror.serving(now := store.clock.for_reading()) as (ranker, _):
            views = cluster_views(ranker, _TITLES_PER_CLUSTER, now)
        items = [FeedItem(post_id, 0, "") for view in views for post_id in view.post_ids]
        posts, found = {post.post_id: post for post in describe(store, items)}, []
        for view in views:
            best = [posts[post_id] for post_id in view.post_ids if post_id in posts]
            words = top_words([post.title for post in best], 6)
            found.append(Cluster(view.number, view.size, words, best[:3]))
        return reply(found)

    return router
