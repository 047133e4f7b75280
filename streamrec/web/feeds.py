"""Endpoints that rank: a user's feed, a visitor's, and the caller's own candidates."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from streamrec.feed.options import read_options, read_user
from streamrec.pipeline.lists import Why
from streamrec.pipeline.pages import FeedPage, Page, describe, feed_page
from streamrec.web.backend import Backend
from streamrec.web.requests import Body, Community, Cursor, Id, Limit, Strategy, Viewer, read_object
from streamrec.web.schemas import Candidates, answers, content, reply


def feed_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, store = APIRouter(), backend.store
    whose = [
        {
            "name": "user_id",
            "in": "path",
            "required": True,
            "schema": {"type": "string", "minLength": 1, "maxLength": 256},
        }
    ]

    @router.get("/feed", responses=answers(FeedPage))
    @router.get(
        "/users/{user_id:id}/feed", responses=answers(FeedPage), openapi_extra={"parameters": whose}
    )
    def feed(
        request: Request,
        strategy: Strategy,
        limit: Limit = 25,
        cursor: Cursor = "",
        community: Community = "",
        subscribed: bool = False,
        exclude: Annotated[tuple[str, ...], Query(description="Repeat it for each id")] = (),
        include_seen: bool = False,
        preferences: Annotated[str, Query(description="As a JSON object")] = "",
        peek: Annotated[bool, Query(description="Do not count the user as active")] = False,
    ) -> Response:
        """A page of a user's or a visitor's feed, ranked on the spot. By default, by their arm."""
        user_id = read_user(request.path_params["user_id"]) if request.path_params else ""
        given = {
            "community": community,
            "subscribed": subscribed,
            "exclude": exclude,
            "include_seen": include_seen,
        }
        options = {name: value for name, value in given.items() if value}
        chosen = read_options(
            options
            | {"preferences": read_object("preferences", preferences) if preferences else None}
        )
        if user_id and not peek:
            backend.readers.append(user_id)
        return reply(feed_page(backend.pipeline, user_id, limit, strategy, cursor, chosen))

    @router.post(
        "/users/{user_id:id}/rank",
        responses=answers(Page, 413, 415),
        openapi_extra={"requestBody": content(Candidates) | {"required": True}},
    )
    def rank(user_id: Id, body: Body) -> Response:
        """Your own candidates, best first, without those that the user may not see."""
        fields = read_object("the body", body)
        post_ids, strategy = fields.pop("post_ids", None), fields.pop("strategy", None)
        items = backend.pipeline.rank(user_id, post_ids, str(strategy or ""), read_options(fields))
        return reply(Page(describe(store, items)))

    @router.get("/posts/{post_id:id}/why", responses=answers(Why))
    def why_it_ranks(
        post_id: Id,
        strategy: Strategy,
        user_id: Viewer = "",
        community: Community = "",
        subscribed: bool = False,
    ) -> Response:
        """What lifts a post, or holds it back, in a user's or a visitor's feed."""
        options = read_options({"community": community or None, "subscribed": subscribed})
        return reply(backend.pipeline.why(user_id, post_id, strategy, options))

    return router
