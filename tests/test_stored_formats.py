"""What a release stored keeps opening. `formats/` holds a snapshot of Redis in each format.

`python -m tests.test_stored_formats` writes the present format's. Never replace a released one.
"""

import json
import shutil
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from streamrec import Preferences, Seen, UserErased, Vote
from streamrec.store.base import FORMAT_VERSION
from tests.model import count_differences, expected_state, random_events, stored_state, traces_of
from tests.servers import RedisServer
from tests.sites import Site

FOLDER, NOW = Path(__file__).with_name("formats"), 1_700_000_000.0
EVENTS = list(islice(random_events(1, NOW, users=20, posts=40), 900))


def open_site(server):
    site = Site(server.url, clusters=2)
    site.now = NOW
    return site


def write_snapshot():
    with TemporaryDirectory() as folder:
        server = RedisServer(folder)
        site = open_site(server)
        site.send(*EVENTS, UserErased("gone", NOW), Seen("ada", ["p1", "p2"], NOW))
        site.send(Preferences("ada", NOW, muted_communities=["c0"]))
        site.recommender.maintain()
        site.redis.save()
        shutil.copy(Path(folder, "dump.rdb"), FOLDER / f"{FORMAT_VERSION}.rdb")
        site.close()
        server.kill()


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def site(request, tmp_path):
    shutil.copy(FOLDER / f"{request.param}.rdb", tmp_path / "dump.rdb")
    server = RedisServer(tmp_path)
    site = open_site(server)
    yield site
    site.close()
    server.kill()


def test_the_ledger_is_whole_and_takes_more_events(site):
    assert count_differences(expected_state(EVENTS, NOW), stored_state(site.redis)) == 0
    more = list(islice(random_events(2, NOW, users=30, posts=40), 900))
    more = [event for event in more if event["type"] != "post"]
    site.send(*EVENTS, *more)
    assert count_differences(expected_state(EVENTS + more, NOW), stored_state(site.redis)) == 0


def test_the_stored_models_and_preferences_give_the_stored_feeds(site):
    assert site.redis.hlen("streamrec:models") == 2
    keys = site.redis.keys("streamrec:feed:*")
    assert len(keys) > 15
    for feed in map(json.loads, site.redis.mget(keys)):
        ids = [item["post_id"] for item in feed["items"]]
        ranked_now = site.ids(feed["user_id"], 100)
        assert (ranked_now[:1], sorted(ranked_now)) == (ids[:1], sorted(ids))
        assert [item["post_id"] for item in site.fcall(feed["user_id"], 100)["items"]] == ids


def test_an_erasure_still_refuses_a_redelivery(site):
    site.send(Vote("gone", "p1", 1, NOW - 1))
    assert traces_of(site.redis, "gone") == []


if __name__ == "__main__":
    write_snapshot()
