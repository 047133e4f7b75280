"""Events in time order, and the actions among them that are held out."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamrec.errors import TooLittleData
from streamrec.events.kinds import NO_TIME, Action, Event, Post, PostDeleted, Vote
from streamrec.events.precedence import VOTE_TIES, precedence

HELD_OUT_SHARE = 0.2
LEAST_REQUESTS = 100


def liking(action: Action) -> int:
    """1 for an action in a post's favour, -1 for one against it, and 0 for an undo."""
    if isinstance(action, Vote):
        return action.value
    return 0 if action.undone else -1 if action.kind == "less" else 1


def kind_of(action: Action) -> str:
    """An action replaces its user's earlier one of the same kind on the same post."""
    return "vote" if isinstance(action, Vote) else action.kind


class Timeline(NamedTuple):
    """Each post in its latest version, and the timed votes and interactions on those posts."""

    posts: list[Post]
    actions: list[Action]

    @classmethod
    def of(cls, events: Iterable[Event]) -> Timeline:
        """Sort events. Actions with one time keep their order."""
        latest: dict[str, Post | PostDeleted] = {}
        actions = []
        for event in events:
            if isinstance(event, Action):
                actions.append(event)
            elif isinstance(event, Post | PostDeleted):
                rival = latest.get(event.post_id)
                latest[event.post_id] = max(rival, event, key=precedence) if rival else event
        posts = {post_id: post for post_id, post in latest.items() if isinstance(post, Post)}
        actions = [each for each in actions if each.timestamp > NO_TIME and each.post_id in posts]
        actions.sort(key=attrgetter("timestamp"))
        moments = groupby(actions, attrgetter("timestamp"))
        return cls(
            sorted(posts.values(), key=attrgetter("created_at")),
            [action for _, tied in moments for action in _winners(tied)],
        )

    def late_likes(self) -> list[int]:
        """The places of the late first actions that are in a post's favour."""
        return [place for place, action in self._late_firsts() if liking(action) > 0]

    def held_out(self, count: int) -> set[int]:
        """The places of evenly spaced late likes."""
        places = self.late_likes()
        if len(places) < LEAST_REQUESTS:
            raise TooLittleData(
                f"too little data to evaluate: the last fifth of the {len(self.actions):,} timed "
                f"actions on known posts has {len(places)} first upvotes, clicks, comments, saves "
                f"or shares, and {LEAST_REQUESTS} are needed"
            )
        return _spaced(places, count)

    def held_out_downvotes(self, count: int) -> set[int]:
        """The same for downvotes, or none if there are too few for a figure."""
        places = [
            place
            for place, action in self._late_firsts()
            if isinstance(action, Vote) and action.value < 0
        ]
        return _spaced(places, count) if len(places) >= LEAST_REQUESTS else set()

    def steps(self) -> Iterator[tuple[int, list[Post], Action]]:
        """Each action's place, the posts that appeared since the one before it, and the action."""
        start = end = 0
        for place, action in enumerate(self.actions):
            while end < len(self.posts) and self.posts[end].created_at <= action.timestamp:
                end += 1
            yield place, self.posts[start:end], action
            start = end

    def _late_firsts(self) -> Iterator[tuple[int, Action]]:
        """Of the last fifth, each action that is its user's first on another's post."""
        touched = {(post.author, post.post_id) for post in self.posts}
        start = (1 - HELD_OUT_SHARE) * len(self.actions)
        for place, action in enumerate(self.actions):
            pair = action.user_id, action.post_id
            if place >= start and pair not in touched:
                yield place, action
            touched.add(pair)


def _spaced(places: list[int], count: int) -> set[int]:
    return {places[i] for i in np.linspace(0, len(places) - 1, count, dtype=int)}


def _winners(actions: Iterable[Action]) -> Iterable[Action]:
    """Of actions with one time, the one that counts for each user, post and kind."""
    best: dict[tuple[str, str, str], Action] = {}
    for action in actions:
        key = action.user_id, action.post_id, kind_of(action)
        rival = best.setdefault(key, action)
        if rival is not action and VOTE_TIES[liking(action)] > VOTE_TIES[liking(rival)]:
            best[key] = action
    return best.values()
