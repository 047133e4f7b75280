"""The operator's decisions: the default strategy, the experiments and the pinned model."""

import logging
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from streamrec.events.serving import BLEND, Arm, Default, Experiment, Serving, arm_text
from streamrec.feed.arms import Plan
from streamrec.store.shards.shard import Shard

if TYPE_CHECKING:
    from streamrec.store.base import Store

PLAN_FIELDS = ("default", "experiment", "pinned")
"""Of `site`."""

_record = msgspec.json.Decoder(Serving).decode

logger = logging.getLogger(__name__)


@lru_cache(maxsize=8)
def plan_of(
    default: bytes | str | None, experiment: bytes | str | None, pinned: bytes | str | None
) -> Plan:
    """From the values of `PLAN_FIELDS`."""
    return Plan(
        msgspec.json.decode(default, type=Default).arm if default else BLEND,
        msgspec.json.decode(experiment, type=Experiment) if experiment else None,
        int(pinned or 0),
    )


def read_plan(store: Store) -> Plan:
    """As it is now."""
    return plan_of(*map(store.shards.any(Shard.look).site.get, PLAN_FIELDS))


def read_records(store: Store) -> dict[str, Serving]:
    """The latest record of each name, on whichever shard."""
    parts = store.shards.on_key("serving", lambda redis, key: redis.hvals(key))
    records = sorted(map(_record, {text for part in parts for text in part}), key=_time)
    return {record.name: record for record in records}


def _time(record: Serving) -> float:
    return record.timestamp


def next_timestamp(earlier: Serving | None) -> float:
    """For a record that is to replace another, whatever this machine's clock says."""
    return round(max(time.time(), earlier.timestamp + 0.001 if earlier else 0), 3)


def write_records(
    store: Store, records: Iterable[Serving], pin: tuple[float, int] | None = None
) -> None:
    """A shard that is down gets them from `spread_records`."""
    texts = [msgspec.json.encode(record).decode() for record in records]
    store.shards.each(lambda shard: shard.run("serve", 0, {"records": texts, "pin": pin}))


def set_default(store: Store, arm: Arm) -> None:
    """Serve everyone who is in no experiment by this."""
    earlier = read_records(store).get("")
    if not isinstance(earlier, Default) or earlier.arm != arm:
        if isinstance(earlier, Default):
            logger.warning(
                "the default strategy was %s, and is now %s", *map(arm_text, (earlier.arm, arm))
            )
        write_records(store, [Default("", next_timestamp(earlier), arm)])
    store.plan = store.plan._replace(default=arm)


def _latest_pin(store: Store) -> tuple[float, int]:
    sites = [standing.site for standing in store.shards.each(Shard.look).values()]
    return max((float(site.get("pinned_at", 0)), int(site.get("pinned", 0))) for site in sites)


def set_pin(store: Store, version: int) -> None:
    """Rank by this model, or with 0 by the latest."""
    write_records(store, [], (round(max(time.time(), _latest_pin(store)[0] + 0.001), 3), version))


def spread_records(store: Store) -> None:
    """Bring the shards that have missed a decision up to date."""
    write_records(store, read_records(store).values(), _latest_pin(store))
