"""The limit on votes whose posts have not arrived."""

from collections.abc import Sequence
from itertools import count, filterfalse

from streamrec.events.kinds import Event, Post, Vote
from streamrec.events.validation import Rejection
from streamrec.store.base import Store
from streamrec.store.connection import redis_errors


def screen_pending(
    store: Store, events: list[Event], rejected: Sequence[Rejection] = ()
) -> tuple[list[Event], list[Rejection]]:
    """Refuse new votes for unknown posts while the limit on such votes is reached.

    The refusals join those of the batch's events that were `rejected` already.
    """
    limit = store.settings.max_pending_votes
    with redis_errors():
        room = limit - int(store.redis.hget(store.key("meta"), "pending_votes") or 0)
        if room >= len(events):
            return events, list(rejected)
        votes = list({(e.post_id, e.user_id) for e in events if type(e) is Vote})
        lookups = store.redis.pipeline(transaction=False)
        for post_id, user_id in votes:
            lookups.exists(store.key(f"post:{post_id}"))
            lookups.hexists(store.key(f"votes:{post_id}"), user_id)
        found = lookups.execute()
    arriving = {event.post_id for event in events if type(event) is Post}
    new = {
        v for i, v in enumerate(votes) if not (v[0] in arriving or any(found[2 * i : 2 * i + 2]))
    }
    too_many = set(sorted(new)[max(room, 0) :])
    reason = (
        f"post_id: unknown, and {limit:,} votes already wait for their posts (max_pending_votes)"
    )
    kept, refused = [], list(rejected)
    taken = {rejection.position for rejection in rejected}
    for event, position in zip(events, filterfalse(taken.__contains__, count()), strict=False):
        if type(event) is Vote and (event.post_id, event.user_id) in too_many:
            refused.append(Rejection(event, reason, position))
        else:
            kept.append(event)
    return kept, refused
