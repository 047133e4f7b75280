"""One user as an operator sees them: what they did, what they like, and what they may see."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from streamrec.feed.content import eligibility
from streamrec.feed.explore import top_words
from streamrec.pipeline.follow import Mirror
from streamrec.ranking.request import contain
from streamrec.ranking.site.records import PostRecord
from streamrec.store import Store
from streamrec.store.site.lookups import read_posts
from streamrec.store.users import people

_LATEST_LIKES, _TASTES_EACH = 100, 6
_HELD = ("votes", "interactions", "posts", "seen", "shown", "preferences", "suspension")


class Deed(msgspec.Struct):
    """`kind` is `upvote`, `downvote`, `post` or an interaction's."""

    kind: str
    post_id: str
    timestamp: float
    title: str | None
    """Null if the post is unknown, deleted or closed to the user."""
    community: str | None


class Tastes(msgspec.Struct):
    """Of their latest likes since any reset: how many each community and domain has."""

    likes: int
    communities: dict[str, int]
    domains: dict[str, int]
    words: list[str]


class Profile(msgspec.Struct):
    """A user is known once an event of theirs is held. Reading a feed is none."""

    is_known: bool
    actions: int
    history: list[Deed]
    """The latest of the actions, newest first."""
    tastes: Tastes
    standing: str | None
    is_suspended: bool
    taste_reset_at: float | None


def open_posts(
    store: Store, user_id: str, post_ids: Sequence[str]
) -> dict[str, tuple[PostRecord, int]]:
    """Those that a user, or with no id anyone, may open, with their net scores. Mutes shut none."""
    held = eligibility.holds(people.read_preferences(store, user_id)) if user_id else []
    return {
        post_id: (post, net)
        for post_id, (post, net) in read_posts(store, post_ids).items()
        if {*held, *eligibility.unlisted((), user_id and post.community)}.issuperset(post.needs)
    }


def read_profile(store: Store, user_id: str, limit: int) -> Profile:
    """From all that is held on a user."""
    held = people.export(store, user_id)
    actions, reset_at = _actions(held), held["taste_reset_at"]
    liked = _liked([action for action in actions if reset_at is None or action[2] > reset_at])
    found = open_posts(store, user_id, [*liked, *(post_id for _, post_id, _ in actions[:limit])])
    posts = {post_id: post for post_id, (post, _) in found.items()}
    history = []
    for kind, post_id, time in actions[:limit]:
        post = posts.get(post_id)
        names = (post.title, post.community or None) if post else (None, None)
        history.append(Deed(kind, post_id, time, *names))
    return Profile(
        any(map(held.get, _HELD)) or reset_at is not None,
        len(actions),
        history,
        _tastes([posts[post_id] for post_id in liked if post_id in posts]),
        held["standing"],
        bool(held["suspension"] and held["suspension"]["suspended"]),
        reset_at,
    )


def read_communities(mirror: Mirror, user_id: str, now: float) -> dict[str, int]:
    """Each community with a post that the user may see, live or not, and its live posts."""
    with mirror.serving(now, user_id) as (ranker, reader):
        site, tags = ranker.site, ranker.tags_seen(reader, "community", now)
    if muted := reader.preferences.muted_wordings:
        live = np.flatnonzero(tags > 0)
        tags[live[contain(site.wordings[live].tolist(), muted)]] = 0
    every = np.abs(tags)
    listed, counts = np.flatnonzero(np.bincount(every)), np.bincount(every, tags > 0)
    return dict(sorted((site.name_of(tag), int(counts[tag])) for tag in listed.tolist() if tag))


def _actions(held: dict[str, Any]) -> list[tuple[str, str, float]]:
    """The kind, post and time of each that has not been undone, newest first."""
    actions = [
        ("upvote" if vote["value"] > 0 else "downvote", vote["post_id"], vote["timestamp"])
        for vote in held["votes"]
        if vote["value"]
    ]
    actions += [
        (each["kind"], each["post_id"], each["timestamp"])
        for each in held["interactions"]
        if not each["undone"]
    ]
    actions += [("post", post["post_id"], post["created_at"]) for post in held["posts"]]
    return sorted(actions, key=itemgetter(2), reverse=True)


def _liked(actions: list[tuple[str, str, float]]) -> list[str]:
    """The latest posts, each once, without those that they opened and then turned down."""
    disliked = {post_id for kind, post_id, _ in actions if kind in ("downvote", "less")}
    posts = dict.fromkeys(post_id for _, post_id, _ in actions if post_id not in disliked)
    return list(posts)[:_LATEST_LIKES]


def _tastes(liked: list[PostRecord]) -> Tastes:
    def commonest(names: list[str]) -> dict[str, int]:
        return dict(Counter(filter(None, names)).most_common(_TASTES_EACH))

    return Tastes(
        len(liked),
        commonest([post.community for post in liked]),
        commonest([post.domain for post in liked]),
        top_words([post.title for post in liked], 2 * _TASTES_EACH),
    )
