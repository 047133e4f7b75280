"""Only a deliberate step shortens a window, and a command that reads changes nothing."""

import msgspec
import pytest

from streamrec import InvalidArgument, Recommender, Seen
from streamrec.sources.simulated import SimulatedSite
from tests.model import dump
from tests.sites import DAY


@pytest.fixture
def site(site):
    site.post("old", hours_old=24 * 30, votes=3)
    site.post("recent", hours_old=24 * 3, votes=2)
    return site


@pytest.mark.real_time
def test_commands_that_read_change_nothing(site, command):
    site.send(*msgspec.to_builtins(list(SimulatedSite(0).history(site.now - DAY / 3, site.now))))
    site.send(
        *(
            {"type": "vote", "user_id": "u", "post_id": i, "value": 1, "timestamp": 0}
            for i in range(300)
        )
    )
    before = dump(site.redis)
    for arguments in (["status"], ["feed", "u"], ["evaluate"]):
        result = command(*arguments, "--redis-url", site.url, "--history-days", 7, "--live-days", 1)
        assert result.returncode == 0, result.stderr
        assert dump(site.redis) == before


def test_a_command_that_reads_makes_no_store_under_a_mistyped_prefix(redis_server, command):
    for arguments, status in ((["status"], 1), (["feed", "u"], 2)):
        result = command(*arguments, "--redis-url", redis_server.url, "--prefix", "tpyo")
        assert result.returncode == status
        assert "no store with the prefix tpyo" in result.stdout + result.stderr
    assert redis_server.client.dbsize() == 0


@pytest.mark.parametrize(
    ("setting", "loss"),
    [
        ({"history_days": 7}, "deletes 1 posts and their 3 votes, and takes 0"),
        ({"live_days": 1}, "deletes 0 posts and their 0 votes, and takes 1"),
    ],
)
@pytest.mark.real_time
def test_a_shorter_setting_is_refused_with_what_it_would_cost(site, setting, loss):
    before = dump(site.redis)
    with pytest.raises(InvalidArgument, match=f"{loss}.*streamrec windows"):
        Recommender(redis_url=site.url, **setting)
    assert dump(site.redis) == before


@pytest.mark.real_time
def test_the_deliberate_step_says_how_much_goes_and_then_does_it(site, command):
    shorten = ["windows", "--redis-url", site.url, "--history-days", 7]
    refused = command(*shorten)
    assert (refused.returncode, "1 posts and their 3 votes" in refused.stdout) == (1, True)
    site.recommender.maintain()
    assert site.net("old") == 3
    assert command(*shorten, "--delete").returncode == 0
    site.recommender.maintain()
    assert (site.net("old"), site.net("recent")) == (0, 2)
    assert "7 days of history" in command(*shorten[:3]).stdout


def test_an_empty_store_takes_any_window_and_seen_posts_are_data(redis_server):
    Recommender(redis_url=redis_server.url).close()
    with Recommender(redis_url=redis_server.url, live_days=2, clock=lambda: 1e9) as recommender:
        recommender.ingest([Seen("u", ["p"], 1e9)])
    with pytest.raises(InvalidArgument, match="has 2 live days"):
        Recommender(redis_url=redis_server.url, live_days=1)
