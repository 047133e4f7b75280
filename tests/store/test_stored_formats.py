"""What earlier code stored keeps opening. That code comes from git, and writes its store afresh."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from itertools import islice
from pathlib import Path

import pytest

import streamrec
from streamrec import Preferences, Seen, UserErased, Vote
from streamrec.store.base import FORMAT_VERSION
from tests.model import count_differences, expected_state, random_events, stored_state, traces_of
from tests.servers import ROOT, RedisServer
from tests.sites import Site

COMMIT_OF_FORMAT = {1: "3841c40a5bbc1f952ae8f8b2fe206ea0d6da3ebe"}
NOW = 1_700_000_000.0
EVENTS = list(islice(random_events(1, NOW, users=20, posts=40), 900))


def open_site(server):
    site = Site(server.url, clusters=2)
    site.now = NOW
    return site


def write_snapshot(folder):
    assert Path(streamrec.__file__).is_relative_to(folder)
    server = RedisServer(folder)
    try:
        site = open_site(server)
        site.send(*EVENTS, UserErased("gone", NOW), Seen("ada", ["p1", "p2"], NOW))
        site.send(Preferences("ada", NOW, muted_communities=["c0"]))
        site.recommender.maintain()
        site.redis.save()
        site.close()
    finally:
        server.kill()


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def snapshot(request, tmp_path_factory):
    commit, folder = COMMIT_OF_FORMAT[request.param], tmp_path_factory.mktemp("earlier")
    archive = subprocess.run(["git", "archive", commit, "streamrec"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's git history lacks {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as code:
        code.extractall(folder, filter="data")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-m", __name__], cwd=folder, env=environment, check=True)
    return folder / "dump.rdb"


@pytest.fixture
def site(snapshot, tmp_path):
    shutil.copy(snapshot, tmp_path)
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
    write_snapshot(Path.cwd())
