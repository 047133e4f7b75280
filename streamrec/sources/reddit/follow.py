"""One subreddit's new posts, removals and approvals."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from streamrec.events.kinds import Event, Post, PostDeleted
from streamrec.sources.reddit.api import PAGE_POSTS, RedditClient
from streamrec.sources.reddit.posts import to_event

MAX_WATCHED_POSTS = 10_000
_LISTING_PAGES = 10
_OLDER_POSTS_A_POLL = 200

logger = logging.getLogger(__name__)


class Watched(NamedTuple):
    """What was last sent about a post."""

    created_at: int
    removed: bool


class Place(msgspec.Struct):
    """How far a subreddit has been followed. Save it after the events that led to it."""

    posts: dict[str, Watched] = {}
    checked_to: str = ""


def poll(
    client: RedditClient,
    subreddit: str,
    place: Place,
    live_seconds: float,
    clock: Callable[[], float],
) -> tuple[list[Event], Place]:
    """What has changed since `place`, and the new place."""
    horizon = clock() - live_seconds
    posts = {id_: post for id_, post in place.posts.items() if post.created_at > horizon}
    due, checked_to = _due(posts, place.checked_to)
    events: list[Event] = []
    for event in _unseen(client, subreddit, place, horizon, clock):
        if isinstance(event, Post):
            posts[event.post_id] = Watched(int(event.created_at), removed=False)
            events.append(event)
        else:
            posts[event.post_id] = Watched(int(event.timestamp), removed=True)
            events.append(PostDeleted(event.post_id, max(clock(), event.timestamp)))
    for start in range(0, len(due), PAGE_POSTS):
        events += _changes(client, due[start : start + PAGE_POSTS], posts, clock)
    newest = sorted(posts.items(), key=lambda item: item[1])[-MAX_WATCHED_POSTS:]
    return events, Place(dict(newest), checked_to)


def _unseen(
    client: RedditClient, subreddit: str, place: Place, horizon: float, clock: Callable[[], float]
) -> list[Post | PostDeleted]:
    """Page back from the top, oldest first in the result. `before` fails on a deleted anchor."""
    found: dict[str, Post | PostDeleted] = {}
    after = None
    for _ in range(_LISTING_PAGES):
        page, after = client.newest(subreddit, after)
        caught_up = False
        for submission in page:
            caught_up = submission["id"] in place.posts
            event = None if caught_up else to_event(submission, clock())
            if isinstance(event, Post | PostDeleted):
                created_at = event.created_at if isinstance(event, Post) else event.timestamp
                caught_up = created_at <= horizon
                if not caught_up:
                    found[event.post_id] = event
        if caught_up or not after:
            break
    if not caught_up and len(found) > (_LISTING_PAGES - 1) * PAGE_POSTS:
        logger.warning(
            "r/%s: Reddit lists only about 1,000 posts; older ones are missed", subreddit
        )
    return list(reversed(found.values()))


def _due(posts: dict[str, Watched], checked_to: str) -> tuple[list[str], str]:
    """The newest posts at every poll, and the others in turn."""
    by_age = sorted(posts, key=posts.__getitem__, reverse=True)
    older = sorted(by_age[PAGE_POSTS:], key=lambda id_: (id_ <= checked_to, id_))
    turn = older[:_OLDER_POSTS_A_POLL]
    return by_age[:PAGE_POSTS] + turn, turn[-1] if turn else ""


def _changes(
    client: RedditClient, post_ids: list[str], posts: dict[str, Watched], clock: Callable[[], float]
) -> list[Event]:
    """A post that Reddit no longer shows counts as removed, until it shows it again."""
    submissions, now = client.look_up(post_ids), clock()
    events: list[Event] = []
    for id_ in post_ids:
        changed_at = max(now, posts[id_].created_at + 1)
        event = to_event(submissions[id_], now) if id_ in submissions else PostDeleted(id_, now)
        if isinstance(event, PostDeleted) and not posts[id_].removed:
            events.append(PostDeleted(id_, changed_at))
        elif isinstance(event, Post) and posts[id_].removed:
            events.append(msgspec.structs.replace(event, updated_at=changed_at))
        else:
            continue
        posts[id_] = posts[id_]._replace(removed=not posts[id_].removed)
    return events
