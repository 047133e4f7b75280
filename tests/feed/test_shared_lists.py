"""The read function serves the learned ranking to those with no fresh feed. Data is simulated."""

import pytest

from streamrec import Post, PostDeleted, Preferences, Vote
from streamrec.sources.simulated import SimulatedSite
from tests.sites import DAY, Site, all_pages


@pytest.fixture
def site(site):
    site.send(*SimulatedSite(0).history(site.now - 2 * DAY, site.now))
    site.recommender.maintain()
    return site


def served(site, user, limit=10):
    return [item["post_id"] for item in site.fcall(user, limit)["items"]]


@pytest.mark.parametrize("user", ["unknown", ""])
def test_a_new_reader_gets_what_ranking_on_the_spot_gives(site, user):
    assert served(site, user, 5) == site.ids(user or None, 5) != site.ids("unknown", 5, "hot")
    site.now += 700
    assert served(site, user) == site.ids("unknown", 10, "hot")


def test_someone_back_after_days_gets_todays_learned_list_of_their_community(site):
    site.send(*(Post(f"old{i}", f"w{i}", site.now - 9 * DAY, "tiny") for i in range(9)))
    site.send(*(Vote("ada", f"old{i}", 1, site.now - 9 * DAY) for i in range(9)))
    site.post("theirs", "News", 1, community="tiny")
    site.recommender.maintain()
    assert not site.redis.exists("streamrec:feed:ada")
    assert served(site, "ada")[0] == "theirs"
    assert set(served(site, "ada")[1:]) <= set(site.ids("unknown", 40))


def test_the_lists_obey_every_filter_at_read_time_and_lose_no_post(site):
    site.post("private", "Secret", votes=30, community="club", subscribers_only=True)
    site.recommender.maintain()
    first, second, *_ = site.fcall("ada")["items"]
    site.send(PostDeleted(first["post_id"], site.now))
    site.send(Preferences("ada", site.now, {second["community"]: 5_000}))
    assert second["community"] not in [item["community"] for item in site.fcall("ada")["items"]]
    everything = all_pages(lambda cursor: site.fcall("ada", 100, cursor))
    assert not everything & {"private", first["post_id"]}
    assert len(everything) == len(site.ids("ada", 1_000))


def test_another_strategy_takes_the_lists_away(site):
    other = Site(site.url, site.now, strategy="hot")
    other.recommender.maintain()
    other.close()
    assert served(site, "unknown") == site.ids("unknown", 10, "hot")
