"""Work that takes many steps is whole although Redis restarts, and orders its hashes anew."""

import msgspec
import pytest

from streamrec import Community, Post, Suspension, UserErased, Vote
from streamrec.events.serving import Arm
from streamrec.store.serving import set_default
from streamrec.store.shards.scans import scan
from streamrec.store.users.standings import Verdict, write_verdicts
from tests.model import Model, find_differences, stored_state, tallies_that_differ
from tests.sites import DAY, restarts_during

COUNT = 2_500


@pytest.fixture
def sent(site):
    """One user has voted on every post of one community."""
    events = [Post(f"p{i}", "T", site.now - 99, "c") for i in range(COUNT)]
    events += [Vote("u", f"p{i}", 1, site.now - 9) for i in range(COUNT)]
    site.send(*events)
    return events


@pytest.mark.parametrize(
    ("script", "make"),
    [
        ("erase", lambda now: UserErased("u", now)),
        ("tidy", lambda now: Suspension("u", now)),
        ("tidy", lambda now: Community("c", now, removed=True)),
        ("tidy", lambda now: Post("first", "Erster", now, language="de")),
    ],
    ids=["erasure", "suspension", "community", "language"],
)
def test_an_event_reaches_all_that_it_concerns(site, sent, redis_server, script, make):
    with restarts_during(redis_server, script):
        site.send(event := make(site.now))
    model = Model(site.now, msgspec.to_builtins([*sent, event]))
    assert find_differences(model, [(site.redis, "streamrec")]) == []


def test_a_new_standing_counts_every_action(site, sent, redis_server):
    with restarts_during(redis_server, "standing"):
        write_verdicts(site.recommender._store, [Verdict("u", True, "")], site.now, lambda: None)
    assert tallies_that_differ(site.redis, stored_state(site.redis)["ledger"]) == []


def test_every_vote_expires(site, redis_server):
    site.vote("u", *(f"unknown{i}" for i in range(COUNT)))
    site.now += 91 * DAY
    with restarts_during(redis_server, "expire"):
        site.recommender.maintain()
    assert not site.redis.exists("streamrec:ledger:u")


def test_every_feed_ages_with_a_new_default(site, redis_server):
    site.redis.zadd("streamrec:refreshed", {f"u{i}": site.now for i in range(COUNT)})
    set_default(store := site.recommender._store, Arm("hot", "hot"))
    site.redis.hdel("streamrec:replanning", "idle")
    with restarts_during(redis_server, "expire"):
        while store.shards[0].run("expire", site.now):
            pass
    assert site.redis.zcount("streamrec:refreshed", 0, 0) == COUNT


def test_an_export_has_every_vote_once(site, sent, redis_server):
    with restarts_during(redis_server, "reading/ledgers"):
        assert len(site.recommender.export("u")["votes"]) == COUNT


def test_a_scan_from_python_has_every_member(site, redis_server):
    site.redis.sadd("streamrec:some", *(f"u{i}" for i in range(COUNT)))
    with restarts_during(redis_server, "reading/scan"):
        assert len(set(scan(site.recommender._store.shards[0], "SSCAN", "some"))) == COUNT
