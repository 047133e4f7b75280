"""Finishing the recount that a trainer has left."""

from contextlib import suppress

from streamrec.errors import StoreUnavailable
from streamrec.learning.models import Pause, no_pause
from streamrec.store import Store
from streamrec.store.site.models import training
from streamrec.store.users.standings import count_again, recounting


def finish_recount(store: Store, pause: Pause = no_pause) -> None:
    """It takes the trainer's lease, so it does nothing while one is at work or Redis is full."""
    with suppress(StoreUnavailable):
        if shards := recounting(store):
            now = store.clock.for_writing()
            with training(store, "weights", now) as offer:
                for shard in shards if offer else ():
                    with suppress(StoreUnavailable):
                        count_again(shard, [], now, pause)
