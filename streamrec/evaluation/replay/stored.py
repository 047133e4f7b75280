"""The live store's posts and votes as events, read without changing anything."""

from collections.abc import Iterator

from streamrec.events.kinds import Event, Post, Vote
from streamrec.ranking.records import NOBODY, VOTE_ENTRY
from streamrec.store import Store
from streamrec.store.snapshot import snapshot


def stored_events(store: Store, now: float) -> Iterator[Event]:
    """Users go by their keyed hashes. Of each user's votes on a post, only the latest is kept."""
    store.require_whole()
    for changes in snapshot(store, now):
        for i, (post_id, post) in enumerate(zip(changes.posted, changes.posts, strict=True)):
            author = changes.authors[8 * i : 8 * i + 8]
            if post and not post.is_deleted:
                yield Post(
                    post_id,
                    post.title,
                    post.created_at,
                    community=post.community or None,
                    domain=post.domain or None,
                    url=post.url or None,
                    author=None if author == NOBODY else author.hex(),
                    subscribers_only=post.subscribers_only,
                )
        entries = zip(changes.voted, VOTE_ENTRY.iter_unpack(changes.votes), strict=True)
        for post_id, (user, time, value) in entries:
            yield Vote(user.hex(), post_id, value, time)
