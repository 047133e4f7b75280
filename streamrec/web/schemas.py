"""The API's bodies, and their place in the OpenAPI description."""

from typing import Annotated, Any

import msgspec
from fastapi import Response

from streamrec.evaluation.experiments.report import Report, Summary
from streamrec.events.kinds import Event, Id, Preferences
from streamrec.feed.options import Options
from streamrec.monitoring.status import Status
from streamrec.pipeline.lists import MOST_CANDIDATES, Why
from streamrec.pipeline.pages import FeedPage, Page, PageItem
from streamrec.pipeline.profiles import Profile
from streamrec.store.users.votes import Cast


class Problem(msgspec.Struct):
    """What went wrong."""

    detail: str


class Refusal(msgspec.Struct):
    """A rejected event, by its place in the request."""

    position: int
    reason: str


class Receipt(msgspec.Struct, omit_defaults=True):
    """The accepted events are safe. Those from before the history or an erasure change nothing."""

    accepted: int
    too_old: int
    rejected: list[Refusal]
    erased: int = 0
    ignored_fields: list[str] = []


class Candidates(Options, frozen=True, kw_only=True):
    """The posts to rank, and any of a read's options."""

    post_ids: Annotated[list[Id], msgspec.Meta(max_length=MOST_CANDIDATES)]
    strategy: str | None = None


class PostScore(msgspec.Struct):
    """A post's hot score, and its votes as time."""

    post: PageItem
    hours_ahead: float
    next_vote_seconds: float


class Cluster(msgspec.Struct):
    """A title cluster's live posts."""

    cluster: int
    size: int
    words: list[str]
    examples: list[PageItem]
    matches: int
    """The posts that have the word, of which the examples are. With no word, all."""


UserPreferences: Any = msgspec.defstruct(
    "UserPreferences",
    [(field.name, field.type) for field in msgspec.structs.fields(Preferences)[1:]],
)
"""The fields of the user's latest `preferences` event."""


class Overview(Status, kw_only=True):
    """The status, with the server's clock."""

    now: float
    notice: str | None


Events = Event | list[Event]
_BODIES = [
    Problem,
    Receipt,
    PostScore,
    Cluster,
    UserPreferences,
    Overview,
    Page,
    FeedPage,
    Report,
    Summary,
    Events,
    Candidates,
    Profile,
    Cast,
    Why,
]
_REFERENCE = "#/components/schemas/{name}"


def components() -> dict[str, Any]:
    """The named schemas."""
    return dict(msgspec.json.schema_components(_BODIES, ref_template=_REFERENCE)[1])


def content(kind: Any) -> dict[str, Any]:
    """A JSON body of this type, in OpenAPI's terms."""
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    return {"content": {"application/json": {"schema": schema}}}


def answers(kind: Any, *problems: int) -> dict[int | str, dict[str, Any]]:
    """An endpoint's responses."""
    statuses = (200, *problems, 422, 503)
    return {status: content(kind if status == 200 else Problem) for status in statuses}


def reply(body: Any, status: int = 200) -> Response:
    """A JSON response."""
    return Response(msgspec.json.encode(body), status, media_type="application/json")
