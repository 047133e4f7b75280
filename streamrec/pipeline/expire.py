"""Taking out of the store what has been erased, has expired or has had to give way."""

from streamrec.store import Store


def expire(store: Store) -> bool:
    """Take one small step of erasure and one of expiry. Return whether more may be left."""
    now = store.clock.for_writing()
    return bool(store.run("erase", now) | store.run("expire", now))


def make_room(store: Store, now: float, arrived_by: str = "+inf") -> None:
    """Bring the votes that wait for their posts down to the limit, longest waiting first."""
    terms = {"limit": store.settings.max_pending_votes, "arrived_by": arrived_by}
    while store.run("evict", now, terms):
        pass
