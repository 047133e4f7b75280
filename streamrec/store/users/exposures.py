"""Reading what an experiment's report rests on: its users, the pages they saw and what they did."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from streamrec.events.serving import Experiment
from streamrec.feed.receipts import Exposure
from streamrec.store.base import Store
from streamrec.store.serving import read_records
from streamrec.store.shards.scans import scan, scan_pairs
from streamrec.store.shards.shard import Shard
from streamrec.store.users.histories import Entry, read_entries, read_heeded

_USERS_AT_ONCE = 200
_exposure = msgspec.msgpack.Decoder(Exposure).decode


class Participant(NamedTuple):
    """A user with their pages in time order, and their ledger."""

    user_id: str
    exposures: list[Exposure]
    entries: list[Entry]


def read_participants(
    store: Store, experiment: Experiment, active_after: float, is_enrolled: Callable[[str], bool]
) -> Iterator[Participant]:
    """The enrolled users who have been active since a time, without the suspended."""
    store.require_whole()
    for shard in store.shards:
        users = filter(is_enrolled, _users(shard, experiment, active_after))
        while batch := list(islice(users, _USERS_AT_ONCE)):
            with shard.using() as redis:
                reads = redis.pipeline(transaction=False).hmget(shard.key("irregular"), batch)
                for user in batch:
                    reads.zrange(shard.key(f"exposed:{experiment.id}:{user}"), 0, -1)
                suspensions, *pages = reads.execute()
            ledgers = defaultdict[int, dict[tuple[str, str], Entry]](dict)
            for entry in read_entries(read_heeded(shard, batch)):
                ledgers[entry.user][entry.letter, entry.post_id] = entry
            for i, user in enumerate(batch):
                if suspensions[i] != b"1":
                    yield Participant(user, list(map(_exposure, pages[i])), [*ledgers[i].values()])


def _users(shard: Shard, experiment: Experiment, active_after: float) -> list[str]:
    """A voter from Kafka is only due, or leased, until their next feed."""
    users = set(scan(shard, "SSCAN", f"exposed:{experiment.id}"))
    for name, least in (("due", 0), ("leased", 0), ("active", active_after)):
        members = scan_pairs(shard, "ZSCAN", name)
        users.update(user for user, time in members if float(time) >= least)
    return sorted(user.decode() for user in users)


def read_own_exposures(store: Store, user_id: str) -> dict[str, list[dict[str, Any]]]:
    """For an export: the pages of each experiment that a user was shown."""
    shard, records = store.shards.of(user_id), read_records(store).values()
    names = {each.id: each.name for each in records if isinstance(each, Experiment)}
    with shard.using() as redis:
        ids = [id_.decode() for id_ in redis.zrange(shard.key("exposures"), 0, -1)]
        pages = {id_: redis.zrange(shard.key(f"exposed:{id_}:{user_id}"), 0, -1) for id_ in ids}
    return {
        names.get(id_, id_): [msgspec.structs.asdict(_exposure(page)) for page in own]
        for id_, own in pages.items()
        if own
    }
