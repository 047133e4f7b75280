"""The store against the independent model, which must also be able to fail."""

import random
import struct
from itertools import islice

import pytest

from tests.model import Model, every_kind, find_differences
from tests.model.traffic import SHARES


def fill(site, seed, count):
    """Shuffled, and half of them twice."""
    draw, events = random.Random(seed), list(islice(every_kind(seed, site.now, 30, 50), count))
    delivered = events + draw.sample(events, count // 2)
    draw.shuffle(delivered)
    for start in range(0, len(delivered), 500):
        site.send(*delivered[start : start + 500])
    return Model(site.now, events)


def test_every_kind_gives_the_models_state_and_any_damage_shows(site):
    model, client = fill(site, 1, 12_000), site.redis
    site.recommender.maintain()
    assert model.counts.keys() == SHARES.keys()
    assert find_differences(model, [(client, "streamrec")]) == []

    def lose_a_member(key):
        if client.type(key) == b"hash":
            return client.hdel(key, min(client.hkeys(key)))
        return client.zpopmin(key) if client.type(key) == b"zset" else client.delete(key)

    def raise_a_trend(key):
        tally = client.hget(key, "p0")
        client.hset(key, "p0", tally[:16] + struct.pack("<d", 0.01) + tally[24:])

    names = "ledger:* hidden:u* seen:u* shown:* prefs:u* prefs: post:* resets names erased net"
    patterns = [*names.split(), "tallies", "hot", "hot:*", "adult", "withheld:*", "in:*"]
    for pattern, damage in [(p, lose_a_member) for p in patterns] + [("tallies", raise_a_trend)]:
        key = min(client.keys(f"streamrec:{pattern}"))
        whole = client.dump(key)
        damage(key)
        assert find_differences(model, [(client, "streamrec")]), pattern
        client.restore(key, 0, whole, replace=True)


@pytest.mark.parametrize("kind", SHARES)
def test_one_lost_event_of_each_kind_shows(site, kind):
    events = list(islice(every_kind(2, site.now, 30, 50), 300))
    lost = next(event for event in every_kind(3, site.now + 600, 30, 50) if event["type"] == kind)
    site.send(*events)
    shards = [(site.redis, "streamrec")]
    assert find_differences(Model(site.now, [*events, lost]), shards)
    site.send(lost)
    assert find_differences(Model(site.now, [*events, lost]), shards) == []
