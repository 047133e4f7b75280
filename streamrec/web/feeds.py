"""Endpoints about users: feeds, preferences and events."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor

from streamrec.errors import InvalidEvent
from streamrec.events.kinds import is_too_old
from streamrec.events.validation import MAX_MESSAGE_BYTES, decode_message
from streamrec.feed.paging import CURSOR_PATTERN
from streamrec.pipeline.pages import Page, feed_page
from streamrec.settings import MAX_FEED_DEPTH, STRATEGIES
from streamrec.store.lookups import read_active_users, read_preferences
from streamrec.web.backend import Backend
from streamrec.web.schemas import Events, Receipt, Refusal, UserPreferences, answers, content, reply

Id = Annotated[str, Path(min_length=1, max_length=256)]
Limit = Annotated[int, Query(ge=1, le=MAX_FEED_DEPTH)]


class _AnyId(PathConvertor):
    regex = r"[\s\S]*"  # an id may hold slashes and line breaks


register_url_convertor("id", _AnyId())


def feed_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, store = APIRouter(), backend.store
    choices: dict[str, Any] = {"enum": list(STRATEGIES)}

    @router.get("/users/{user_id:id}/feed", responses=answers(Page))
    def feed(
        user_id: Id,
        limit: Limit = 25,
        strategy: Annotated[str, Query(json_schema_extra=choices)] = store.settings.strategy,
        cursor: Annotated[str, Query(json_schema_extra={"pattern": CURSOR_PATTERN})] = "",
    ) -> Response:
        """A page of a user's feed, ranked on the spot."""
        backend.readers.append(user_id)
        return reply(feed_page(backend.pipeline, user_id, limit, strategy, cursor))

    @router.get("/users/{user_id:id}/preferences", responses=answers(UserPreferences))
    def preferences(user_id: Id) -> Response:
        """A user's preferences. To change one, send all of them in a `preferences` event."""
        record = read_preferences(store, user_id)
        return reply(msgspec.convert(record, UserPreferences, from_attributes=True))

    @router.get("/users", responses=answers(list[str]))
    def users(limit: Limit = 25) -> Response:
        """The ids of the users who were active last."""
        return reply(read_active_users(store, limit))

    @router.post(
        "/events",
        responses=answers(Receipt, 413, 415),
        openapi_extra={"requestBody": content(Events) | {"required": True}},
    )
    async def events(request: Request) -> Response:
        """Send one event or an array, each with its `type`. The answer comes once they are safe."""
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            raise HTTPException(415, "send Content-Type: application/json")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                raise HTTPException(
                    413, f"the body is over the limit of {MAX_MESSAGE_BYTES:,} bytes"
                )
        return await run_in_threadpool(accept, bytes(body))

    def accept(body: bytes) -> Response:
        now = store.clock.for_validating()
        valid, rejected = decode_message(body, None, now)
        if rejected and not valid:
            raise InvalidEvent("; ".join(f"event {r.position}: {r.reason}" for r in rejected))
        backend.inlet.write(valid, len(rejected))
        too_old = sum(is_too_old(event, now - store.windows.history_seconds) for event in valid)
        refusals = [Refusal(rejection.position, rejection.reason) for rejection in rejected]
        return reply(Receipt(len(valid) - too_old, too_old, refusals))

    return router
