"""The events that streamrec accepts, and their limits. A kind's first field is its Kafka key."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

DAY_SECONDS = 86_400
NO_TIME = 0.0
"""The timestamp of a vote whose time is unknown. It loses to any timed vote."""

Id = Annotated[str, Meta(min_length=1, max_length=256, description="An integer means its digits")]
Name = Annotated[str, Meta(min_length=1, max_length=256)]
Ids = Annotated[list[Id], Meta(max_length=5_000)]
Time = Annotated[float, Meta(ge=0, description="Unix seconds, or an ISO 8601 string")]
Hours = Annotated[float, Meta(ge=-10_000, le=10_000)]
InteractionKind = Literal["click", "comment", "save", "share", "less"]
INTERACTION_KINDS: tuple[str, ...] = get_args(InteractionKind)


class Vote(Struct, tag="vote", frozen=True, gc=False):
    """A user's vote on a post: 1, -1, or 0 to undo. The latest one counts."""

    user_id: Id
    post_id: Id
    value: Literal[1, -1, 0]
    timestamp: Time


class Interaction(Struct, tag="interaction", frozen=True, omit_defaults=True, gc=False):
    """Something else that a user did with a post. The latest of each kind counts."""

    user_id: Id
    post_id: Id
    kind: InteractionKind
    timestamp: Time
    undone: bool = False


Action = Vote | Interaction


class Post(Struct, tag="post", frozen=True, omit_defaults=True, gc=False):
    """A new post, or the whole of an edited one with a later `updated_at`."""

    post_id: Id
    title: Annotated[str, Meta(min_length=1, max_length=20_000)]
    created_at: Time
    community: Id | None = None
    domain: Name | None = None
    url: Annotated[str, Meta(max_length=8_192)] | None = None
    author: Id | None = None
    updated_at: Time | None = None
    subscribers_only: bool = False
    nsfw: bool = False
    language: Name | None = None
    labels: Annotated[tuple[Id, ...], Meta(max_length=50)] = ()


class PostDeleted(Struct, tag="post_deleted", frozen=True):
    """A post's removal. Only a `Post` with a later `updated_at` brings it back."""

    post_id: Id
    timestamp: Time


class Community(Struct, tag="community", frozen=True, omit_defaults=True):
    """Who may see all of a community's posts. The latest event replaces the earlier ones whole."""

    community: Id
    timestamp: Time
    subscribers_only: bool = False
    unlisted: bool = False
    nsfw: bool = False
    removed: bool = False


class Preferences(Struct, tag="preferences", frozen=True, omit_defaults=True):
    """All of a user's preferences. The latest event replaces the earlier ones whole."""

    user_id: Id
    timestamp: Time
    handicaps: Annotated[dict[Name, Hours], Meta(max_length=5_000)] = {}
    subscribed_communities: Ids = []
    muted_communities: Ids = []
    muted_words: Annotated[list[Name], Meta(max_length=500)] = []
    muted_authors: Ids = []
    muted_domains: Annotated[list[Name], Meta(max_length=5_000)] = []
    muted_labels: Ids = []
    languages: Annotated[list[Name], Meta(max_length=500)] = []
    show_nsfw: bool = False


class Seen(Struct, tag="seen", frozen=True):
    """Posts that a user has been shown and should not get again."""

    user_id: Id
    post_ids: Annotated[list[Id], Meta(max_length=1_000)]
    timestamp: Time


class Shown(Struct, tag="shown", frozen=True, omit_defaults=True):
    """A page that a user was shown, in its order. Each event with its own time counts."""

    user_id: Id
    post_ids: Annotated[list[Id], Meta(max_length=1_000)]
    timestamp: Time
    receipt: Annotated[str, Meta(max_length=20_000)] | None = None


class TasteReset(Struct, tag="taste_reset", frozen=True):
    """A user's feed starts afresh. What they did up to this time still counts and stays hidden."""

    user_id: Id
    timestamp: Time


class Suspension(Struct, tag="suspension", frozen=True):
    """Hides a user's posts and takes their votes out of every count, or lifts that."""

    user_id: Id
    timestamp: Time
    suspended: bool = True


class UserErased(Struct, tag="user_erased", frozen=True):
    """Forget everything that a user did up to this time."""

    user_id: Id
    timestamp: Time


Event = (
    Vote
    | Interaction
    | Post
    | PostDeleted
    | Community
    | Preferences
    | Seen
    | Shown
    | TasteReset
    | Suspension
    | UserErased
)

KINDS_BY_TYPE: dict[str, type[Event]] = {
    kind.__struct_config__.tag: kind for kind in get_args(Event)
}

KINDS_BY_TOPIC: dict[str, tuple[type[Event], ...]] = {
    "votes": (Vote,),
    "posts": (Post, PostDeleted, Community),
    "interactions": (Interaction, Shown, Seen),
    "users": (Preferences, Seen, TasteReset, Suspension, UserErased),
}
"""The input topics, without their prefix. `type` may be left out for a topic's first kind.
A kind that two accept is sent to the later.
"""


def key_of(event: Struct) -> str:
    """Whom or what an event is about."""
    key: str = getattr(event, event.__struct_fields__[0])
    return key


def is_too_old(event: object, horizon: float) -> bool:
    """Whether the event concerns only the time before `horizon`, where history begins."""
    if isinstance(event, Action):
        return NO_TIME < event.timestamp <= horizon
    if isinstance(event, Post):
        return event.created_at <= horizon
    return isinstance(event, PostDeleted | Seen | Shown) and event.timestamp <= horizon
