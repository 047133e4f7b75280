"""A bounded part of the live store as events, read without changing anything."""

from collections.abc import Iterator
from typing import Any

from streamrec.events.kinds import Event, Interaction, Vote
from streamrec.ranking.site.records import END, INTERACTIONS, NOBODY, VOTED
from streamrec.store import Store
from streamrec.store.site.changes import read_newest
from streamrec.store.users.histories import SLICE_ACTIONS, read_entries, read_recent

MOST_POSTS = 200_000
_KINDS: dict[str, Any] = {letter: kind for kind, (letter, _) in INTERACTIONS.items()}


def stored_events(store: Store) -> Iterator[Event]:
    """The newest posts, and all the actions of the users who were active last.

    Users go by their keyed hashes. Of a user's actions on a post, the store has only the latest
    of each kind, which comes at the time of the first.
    """
    store.require_whole()
    for page in read_newest(store.shards[0], float("inf"), MOST_POSTS):
        ids, _, records, authors = page.posts
        for i, (post_id, post) in enumerate(zip(ids.split(END), records, strict=False)):
            if post and not post.is_deleted:
                author = authors[8 * i : 8 * i + 8]
                yield post.as_event(post_id.decode(), None if author == NOBODY else author.hex())
    recent = read_recent(store, SLICE_ACTIONS // 4, SLICE_ACTIONS)
    users = [store.hashed(user_id).hex() for user_id in recent.users]
    for user, letter, acted_on, _, value, time in read_entries(recent.histories):
        if letter == VOTED:
            yield Vote(users[user], acted_on, value, time)  # type: ignore[arg-type]
        elif letter in _KINDS:
            yield Interaction(users[user], acted_on, _KINDS[letter], time, undone=not value)
