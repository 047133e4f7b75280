"""Endpoints about posts. Unless they name a user, none shows a private or an adult post."""

from fastapi import APIRouter, HTTPException, Response

from streamrec.feed.explore import similar_posts
from streamrec.feed.ranker import FeedItem
from streamrec.pipeline import lists
from streamrec.pipeline.pages import Page, describe
from streamrec.pipeline.profiles import open_posts, read_communities
from streamrec.ranking.hot import hot, hours_ahead, next_vote_seconds
from streamrec.web.backend import Backend
from streamrec.web.requests import Community, Cursor, Id, Limit, Viewer
from streamrec.web.schemas import PostScore, answers, reply


def post_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, mirror, store = APIRouter(), backend.pipeline.mirror, backend.store

    def open_post(post_id: str, user_id: str) -> tuple[float, int]:
        for post, net in open_posts(store, user_id, [post_id]).values():
            return post.created_at, net
        whose = "that this user may see" if user_id else "that is public"
        raise HTTPException(404, f"there is no post with this id {whose}")

    @router.get("/hot", responses=answers(Page))
    def hot_list(community: Community = "", limit: Limit = 25, cursor: Cursor = "") -> Response:
        """A page of the hottest live posts of the site, or of one community."""
        items, next_cursor = lists.hot(store, community or None, limit, cursor)
        return reply(Page(describe(store, items), next_cursor))

    @router.get("/posts/{post_id:id}/score", responses=answers(PostScore, 404))
    def score(post_id: Id, user_id: Viewer = "") -> Response:
        """How many hours its votes have moved a post forward, and what one more is worth."""
        created_at, net = open_post(post_id, user_id)
        for post in describe(store, [FeedItem(post_id, hot(net, created_at), "")]):
            return reply(PostScore(post, hours_ahead(net), next_vote_seconds(net)))
        raise HTTPException(404, "the post has just been deleted")

    @router.get("/posts/{post_id:id}/similar", responses=answers(Page, 404))
    def similar(post_id: Id, limit: Limit = 10, user_id: Viewer = "") -> Response:
        """Public live posts with similar titles. The score is the cosine."""
        open_post(post_id, user_id)
        with mirror.serving(now := store.clock.for_reading()) as (ranker, _):
            mirror.borrow([post_id], now)
            cosines = similar_posts(ranker, post_id, limit, now)
        items = [
            FeedItem(other, cosine, "Has a similar title", "similar")
            for other, cosine in cosines.items()
        ]
        return reply(Page(describe(store, items)))

    @router.get("/communities", responses=answers(dict[str, int]))
    def communities(user_id: Viewer = "") -> Response:
        """The communities, however quiet, each with its count of live posts."""
        return reply(read_communities(mirror, user_id, store.clock.for_reading()))

    return router
