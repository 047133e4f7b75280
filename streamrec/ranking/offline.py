"""The core with no store behind it, for events that come in time order."""

import secrets
from collections import deque
from collections.abc import Sequence

from streamrec.events.kinds import Post, Vote
from streamrec.ranking.ranker import Ranker
from streamrec.ranking.records import (
    NOBODY,
    VOTE_ENTRY,
    Changes,
    Reader,
    describe_post,
    user_hasher,
)
from streamrec.ranking.site import Site


class OfflineSite:
    """Each event simply replaces the state before it."""

    def __init__(self, live_seconds: float) -> None:
        self.site = Site(live_seconds)
        self.ranker = Ranker(self.site)
        self._posts = deque[Post]()
        self._hashed = user_hasher(secrets.token_bytes(16))

    def add(self, posts: Sequence[Post], votes: Sequence[Vote], now: float) -> None:
        """Apply posts, then votes."""
        hashed = self._hashed
        changes = Changes(
            [post.post_id for post in posts],
            [describe_post(post) for post in posts],
            b"".join(hashed(post.author) if post.author else NOBODY for post in posts),
            [vote.post_id for vote in votes],
            b"".join(VOTE_ENTRY.pack(hashed(v.user_id), v.timestamp, v.value) for v in votes),
        )
        self.site.apply(changes, now)
        self._posts.extend(posts)

    def expire(self, horizon: float) -> None:
        """Forget the posts from before a time, with their votes."""
        gone = []
        while self._posts and self._posts[0].created_at <= horizon:
            gone.append(self._posts.popleft().post_id)
        self.site.apply(Changes(gone, [None] * len(gone), NOBODY * len(gone)), horizon)
        self.site.drop_votes(gone)

    def reader(self, user_id: str) -> Reader:
        """A user with no preferences."""
        return Reader(self._hashed(user_id))
