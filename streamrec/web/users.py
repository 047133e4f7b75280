"""Endpoints about users and what they send: their profile, preferences, export and events."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response

from streamrec.errors import InvalidEvent
from streamrec.events.validation import Ignored, decode_message
from streamrec.pipeline.profiles import Profile, read_profile
from streamrec.pipeline.receipts import count_outcomes
from streamrec.store.notices.rejections import Rejected, note_rejections
from streamrec.store.users import people
from streamrec.store.users.votes import Cast, read_votes
from streamrec.web.backend import Backend
from streamrec.web.requests import Body, Id, Limit
from streamrec.web.schemas import Events, Receipt, Refusal, UserPreferences, answers, content, reply


def user_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, store = APIRouter(), backend.store

    @router.get("/users/{user_id:id}/preferences", responses=answers(UserPreferences))
    def preferences(user_id: Id) -> Response:
        """A user's preferences. To change one, send all of them in a `preferences` event."""
        record = people.read_preferences(store, user_id)
        return reply(msgspec.convert(record, UserPreferences, from_attributes=True))

    @router.get("/users/{user_id:id}/profile", responses=answers(Profile))
    def profile(user_id: Id, limit: Limit = 25) -> Response:
        """Whether a user is known, their latest actions and their tastes."""
        return reply(read_profile(store, user_id, limit))

    @router.get("/users/{user_id:id}/votes", responses=answers(list[Cast]))
    def votes(
        user_id: Id, post_id: Annotated[list[str], Query(max_length=100, description="Repeat it")]
    ) -> Response:
        """A user's votes on these posts."""
        return reply(read_votes(store, user_id, post_id))

    @router.get("/users/{user_id:id}/export", responses=answers(dict[str, Any]))
    def export(user_id: Id) -> Response:
        """All that is held on a user."""
        return reply(people.export(store, user_id))

    @router.get("/users", responses=answers(list[str]))
    def users(limit: Limit = 25) -> Response:
        """The ids of the users who were active last."""
        return reply(people.read_active_users(store, limit))

    @router.post(
        "/events",
        responses=answers(Receipt, 413, 415),
        openapi_extra={"requestBody": content(Events) | {"required": True}},
    )
    def events(body: Body) -> Response:
        """Send one event or an array, each with its `type`. The answer comes once they are safe."""
        ignored, now = Ignored(), store.clock.for_validating()
        valid, rejected = decode_message(body, None, now, ignored)
        note_rejections(store, [Rejected(each, "HTTP", now) for each in rejected])
        if rejected and not valid:
            raise InvalidEvent("; ".join(f"event {r.position}: {r.reason}" for r in rejected))
        backend.inlet.write(valid, ignored)
        accepted, too_old, erased = count_outcomes(store, valid)
        refusals = [Refusal(rejection.position, rejection.reason) for rejection in rejected]
        return reply(Receipt(accepted, too_old, refusals, erased, list(ignored.names)))

    return router
