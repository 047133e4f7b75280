"""No one process's clock deletes what others serve."""

import time
from contextlib import suppress

import pytest

from streamrec import InvalidArgument, Post, Recommender, Seen, Vote
from streamrec.settings import Settings
from streamrec.store import Store
from tests.model import stored_state
from tests.sites import DAY

YEAR = 365 * DAY


def fill(recommender, now):
    events = [Post("p", "Title", now - DAY), Post("q", "Other", now), Vote("u", "p", 1, now)]
    assert recommender.ingest([*events, Seen("u", ["x"], now)]).accepted == 4
    recommender.maintain()


@pytest.mark.parametrize("first_stays", [False, True])
@pytest.mark.parametrize("first_clock", [time.time, lambda: time.time()], ids=["real", "own"])
@pytest.mark.parametrize("wrong", [lambda: time.time() * 1_000, lambda: time.time() + YEAR])
def test_a_clock_that_is_ahead_deletes_nothing(redis_server, wrong, first_clock, first_stays):
    url, now = redis_server.url, time.time()
    with Recommender(redis_url=url, clock=first_clock) as first:
        fill(first, now)
        client = first._store.shards[0].redis
        before = stored_state(client)
        if not first_stays:
            first.close()
        with Recommender(redis_url=url, clock=wrong) as second, suppress(InvalidArgument):
            second.ingest([Post("q", "Edited", now, updated_at=now + 1), Seen("u", ["y"], now)])
            second.maintain()
        assert stored_state(client) == before
        assert client.zscore("streamrec:seen:u", "x")
        assert b'"q"' in client.get("streamrec:feed:u")


def test_milliseconds_are_named():
    with Recommender(clock=lambda: 1.7e12) as recommender:
        for call in (recommender.maintain, recommender.hot, lambda: recommender.ingest([])):
            with pytest.raises(InvalidArgument, match=r"clock: .* milliseconds"):
                call()


@pytest.mark.real_time
def test_a_clock_that_jumps_waits_for_the_others_and_then_has_the_store_to_itself(site):
    fill(site.recommender, start := site.now)
    with Recommender(redis_url=site.url, clock=lambda: start) as other:
        assert len(other.hot()) == 2
        site.now += YEAR
        site.recommender.maintain()
        assert len(other.hot()) == 2
    site.recommender.maintain()
    assert stored_state(site.redis) == {"ledger": {}, "net": {}, "hot": {}}


@pytest.mark.real_time
def test_the_real_time_does_not_expire_a_replay_that_is_under_way(site):
    site.now -= 10 * YEAR
    fill(site.recommender, site.now)
    with Recommender(redis_url=site.url) as present:
        present.maintain()
    assert site.ids("reader") == ["q", "p"]


@pytest.mark.real_time
def test_once_the_real_time_has_come_a_replay_cannot_run_ahead_of_it(site):
    fill(site.recommender, site.now)
    with Recommender(redis_url=site.url) as present:
        present.maintain()
    site.now += YEAR
    site.recommender.maintain()
    assert site.net("p") == 1


@pytest.mark.parametrize("error_seconds", [YEAR, -YEAR])
def test_a_machine_with_a_wrong_clock_goes_by_rediss(redis_server, monkeypatch, error_seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + error_seconds)
    with Store(Settings(redis_url=redis_server.url)) as store:
        assert store.clock.for_writing() < now + DAY
        assert store.clock.for_validating() >= now


@pytest.mark.real_time
def test_a_process_that_only_reads_keeps_its_clock_known(site, monkeypatch):
    fill(site.recommender, site.now)
    site.redis.delete("streamrec:clocks")  # as when it has lapsed
    monkeypatch.setattr("streamrec.store.clock._TELL_SECONDS", 0)
    site.ids("u")
    assert site.redis.hlen("streamrec:clocks") == 1
