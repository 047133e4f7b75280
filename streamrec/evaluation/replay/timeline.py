"""Events in time order, and the upvotes among them that are held out."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamrec.errors import TooLittleData
from streamrec.events.kinds import NO_TIME, Event, Post, PostDeleted, Vote
from streamrec.events.precedence import VOTE_TIES, precedence

HELD_OUT_SHARE = 0.2
LEAST_REQUESTS = 100


class Timeline(NamedTuple):
    """Each post in its latest version, and the timed votes on those posts."""

    posts: list[Post]
    votes: list[Vote]

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Timeline":
        """Sort events. Votes with one time keep their order."""
        latest: dict[str, Post | PostDeleted] = {}
        votes = []
        for event in events:
            if isinstance(event, Vote):
                votes.append(event)
            elif isinstance(event, Post | PostDeleted):
                rival = latest.get(event.post_id)
                latest[event.post_id] = max(rival, event, key=precedence) if rival else event
        posts = {post_id: post for post_id, post in latest.items() if isinstance(post, Post)}
        votes = [vote for vote in votes if vote.timestamp > NO_TIME and vote.post_id in posts]
        votes.sort(key=attrgetter("timestamp"))
        moments = groupby(votes, attrgetter("timestamp"))
        return cls(
            sorted(posts.values(), key=attrgetter("created_at")),
            [vote for _, tied in moments for vote in _winners(tied)],
        )

    def held_out(self, count: int) -> set[int]:
        """The places of evenly spaced upvotes on others' posts, in the last fifth of the votes."""
        authors = {post.post_id: post.author for post in self.posts}
        eligible = [
            place
            for place, vote in enumerate(self.votes)
            if place >= (1 - HELD_OUT_SHARE) * len(self.votes)
            and vote.value > 0
            and authors[vote.post_id] != vote.user_id
        ]
        if len(eligible) < LEAST_REQUESTS:
            raise TooLittleData(
                f"too little data to evaluate: the last fifth of the {len(self.votes):,} timed "
                f"votes on known posts has {len(eligible)} upvotes, and {LEAST_REQUESTS} are "
                "needed. Votes without times can be measured with --protocol paper."
            )
        return {eligible[i] for i in np.linspace(0, len(eligible) - 1, count, dtype=int)}

    def steps(self) -> Iterator[tuple[int, list[Post], Vote]]:
        """Each vote's place, the posts that appeared since the vote before it, and the vote."""
        start = end = 0
        for place, vote in enumerate(self.votes):
            while end < len(self.posts) and self.posts[end].created_at <= vote.timestamp:
                end += 1
            yield place, self.posts[start:end], vote
            start = end


def _winners(votes: Iterable[Vote]) -> Iterable[Vote]:
    """Of votes with one time, the one that counts for each user and post."""
    best: dict[tuple[str, str], Vote] = {}
    for vote in votes:
        rival = best.setdefault((vote.user_id, vote.post_id), vote)
        if VOTE_TIES[vote.value] > VOTE_TIES[rival.value]:
            best[vote.user_id, vote.post_id] = vote
    return best.values()
