"""What a release stored keeps opening. That code comes from git, and writes its store afresh."""

import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import msgspec
import numpy as np
import pytest
import redis

from streamrec import Post, Recommender, UserErased, Vote
from streamrec.ranking.signals import SIGNALS
from streamrec.store.shards.shard import Shard
from tests.faults import FORMAT_1, unpack_format_1
from tests.model import (
    count_differences,
    expected_state,
    random_events,
    stored_state,
    tallies_that_differ,
    traces_of,
)
from tests.servers import ROOT, RedisServer, eventually
from tests.sites import DAY, Site, allow_frontend, restarts_during
from tests.store.earlier_release import EVENTS, NOW, OTHERS

SENT = EVENTS + msgspec.to_builtins(OTHERS)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with that commit's package and docs."""
    folder = tmp_path_factory.mktemp("earlier")
    if not unpack_format_1(folder):
        pytest.skip(f"this checkout's git history lacks {FORMAT_1}")
    return folder


def start(release, setting, value):
    process = subprocess.Popen(
        [sys.executable, "-m", "tests.store.earlier_release", setting, value],
        cwd=release,
        env=os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_OPT": "0"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert process.stdout.readline().startswith(str(release))
    return process


@pytest.fixture(scope="module")
def folder(release):
    start(release, "data_dir", release / "data").communicate()
    return release / "data"


@pytest.fixture
def server(folder, tmp_path):
    shutil.copytree(folder / "appendonlydir", tmp_path / "appendonlydir")
    server = RedisServer(tmp_path, "--appendonly", "yes")
    server.client.hset("streamrec:offsets", "streamrec.votes:0", 77)
    yield server
    server.kill()


@pytest.fixture
def open_site(server):
    sites = []

    def open_site():
        sites.append(Site(server.url, now=NOW, clusters=2))
        return sites[-1]

    yield open_site
    for site in sites:
        site.close()


def page(client, user, now=NOW):
    reply = client.fcall("streamrec_feed", 1, f"streamrec:feed:{user}", 100, "", now)
    added = {"reason_code", "because_post_id"}
    return [
        {name: item[name] for name in item.keys() - added} for item in json.loads(reply)["items"]
    ]


def assert_whole(client, sent=SENT, *, was_sent_again=False):
    """Format 1 kept no vote's first time."""
    expected = expected_state(sent, NOW)
    if not was_sent_again:
        expected["ledger"] = {k: (at, v, at) for k, (at, v, _) in expected["ledger"].items()}
    assert count_differences(expected, stored_state(client)) == 0
    assert tallies_that_differ(client, expected["ledger"]) == []
    assert client.keys("streamrec:votes:*") == client.keys("streamrec:changes") == []


def test_the_ledger_is_whole_and_takes_more_events(open_site, server):
    pending = int(server.client.hget("streamrec:meta", "pending_votes"))
    site = open_site()
    assert_whole(site.redis)
    assert site.meta("pending_votes") == pending >= 2
    assert site.redis.hgetall("streamrec:offsets") == {b"streamrec.votes:0": b"77"}
    more = [
        e for e in islice(random_events(2, NOW, users=30, posts=40), 900) if e["type"] != "post"
    ]
    more += msgspec.to_builtins([Post("coming0", "Here", NOW), Vote("gone", "p1", 1, NOW - 1)])
    site.send(*SENT, *more)
    assert_whole(site.redis, SENT + more, was_sent_again=True)
    assert traces_of(site.redis, "gone") == []
    site.send(*(UserErased(f"user-{i}-", NOW) for i in range(30)))
    assert traces_of(site.redis, "user-") == []
    site.now += 91 * DAY
    site.recommender.maintain()
    assert stored_state(site.redis) == {"ledger": {}, "net": {}, "hot": {}}


def test_an_embedded_folder_opens_whole(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "data")
    with Recommender(data_dir=tmp_path / "data", clock=lambda: NOW) as recommender:
        assert_whole(recommender._store.shards[0].redis)


def test_preferences_seen_posts_feeds_and_models_carry_over(open_site, server):
    users = ["ada", "unknown", *(f"user-{i}-" for i in range(20))]
    before = [{item["post_id"] for item in page(server.client, user)} for user in users]
    site = open_site()
    assert [{*site.ids(user, 100)} for user in users] == before
    assert [{item["post_id"] for item in page(site.redis, user)} for user in users] == before
    assert "private" in before[0] - before[1]
    stored = np.load(io.BytesIO(site.redis.hget("streamrec:models", "weights")))
    weights = dict(
        zip((s.name for s in SIGNALS), site.copy.ranker.blend.weights.linear, strict=True)
    )
    assert [weights[name] for name in ("age", "title", "voted_since")] == stored["linear"][
        [0, 32, 49]
    ].tolist()
    assert site.copy.site.posts["cluster"].any()
    assert site.redis.exists("streamrec:feed:away")
    site.recommender.maintain()
    assert not site.redis.exists("streamrec:feed:away")
    site.send(Post("private", "Plans", NOW, "club"))
    assert "private" not in site.ids("unknown", 100)


def test_links_and_bylines_are_computed_afresh(open_site, server):
    def copies(client):
        return sorted(
            item["title"] for item in page(client, "member") if item["community"] == "den"
        )

    assert copies(server.client) == ["Twice", "Twice", "V", "V"]
    site = open_site()
    assert copies(site.redis) == ["Twice", "V"]
    site.vote("member", "text1", "video0")
    assert copies(site.redis) == []
    listed = [entry[10:] for entry in site.redis.zrange("streamrec:links", 0, -1)]
    assert len(listed) == len(set(listed))


def test_a_kill_after_any_step_loses_nothing_and_the_earlier_acl_reads_throughout(
    open_site, server, release, monkeypatch
):
    run, kills = Shard.run, 0
    with allow_frontend(server.url, release / "docs/frontend.md") as frontend:
        pages = [page(frontend, user) for user in ("ada", "unknown")]

        def killed_after_two(store, script, *arguments):
            result = run(store, script, *arguments)
            assert [page(frontend, user) for user in ("ada", "unknown")] == pages
            if script == "migration/step" and next(steps) == 1:
                raise KeyboardInterrupt
            return result

        with monkeypatch.context() as patch:
            patch.setattr(Shard, "run", killed_after_two)
            while kills < 100:
                steps = count()
                try:
                    site = open_site()
                    break
                except KeyboardInterrupt:
                    kills += 1
        assert 2 < kills < 100
        assert_whole(site.redis)
        site.recommender.maintain()
        assert page(frontend, "away")[0]["reason"] == "You are active in c1"
        with pytest.raises(redis.exceptions.NoPermissionError):
            frontend.hget("streamrec:ledger:fan0", "vp0")


def test_a_restart_of_redis_skips_no_post(open_site, server):
    early = [f"unknown{i}" for i in range(2_000)]
    with server.raw.pipeline() as writes:
        entry = server.raw.hget("streamrec:votes:p0", "fan0")
        for post_id in early:
            writes.hset(f"streamrec:votes:{post_id}", "fan0", entry)
            writes.zadd("streamrec:history", {post_id: NOW})
        writes.execute()
    with restarts_during(
        server, "migration/step", lambda call: re.match("posts [1-9]", call["reached"])
    ):
        site = open_site()
    assert site.redis.keys("streamrec:votes:*") == []
    assert site.redis.hlen("streamrec:ledger:fan0") == 1 + len(early)


def test_a_failover_that_loses_the_first_calls_of_a_page_skips_no_vote(
    open_site, server, monkeypatch
):
    run, losses = Shard.run, []

    def lose_once(shard, script, now, call=None, *blobs):
        if script != "migration/step" or call["step"] != "posts" or losses:
            return run(shard, script, now, call, *blobs)
        server.client.config_set("appendonly", "no")
        answer = run(shard, script, now, call, *blobs)
        losses.append(answer[0])
        server.kill()
        server.start()
        eventually(server.client.ping, ignoring=[redis.RedisError])
        return answer

    server.client.zadd("streamrec:history", {"p0": math.inf})  # its many votes come last
    monkeypatch.setattr(Shard, "run", lose_once)
    assert_whole(open_site().redis)
    assert losses[0] > 0


def test_processes_that_start_together_share_the_work(open_site):
    with ThreadPoolExecutor(3) as threads:
        sites = [future.result() for future in [threads.submit(open_site) for _ in range(3)]]
    assert_whole(sites[0].redis)


def test_an_erasure_that_was_under_way_is_finished(open_site, server):
    with redis.Redis.from_url(server.url, protocol=2) as client:
        hashed = client.hget("streamrec:votes:p0", "fan1")[:8]
        client.hset("streamrec:erased", hashed, NOW)
        client.hset("streamrec:erasing", "fan1", hashed + b"48")
    site = open_site()
    site.recommender.maintain()
    assert_whole(site.redis, [*SENT, {"type": "user_erased", "user_id": "fan1", "timestamp": NOW}])


def test_the_earlier_release_cannot_write_afterwards(open_site, server, release):
    earlier = start(release, "redis_url", server.url)
    site = open_site()
    assert earlier.communicate("write\n")[0].count("Redis holds format 2") == 2
    assert traces_of(site.redis, "intruder") == []
    assert site.redis.fcall_ro("streamrec_version", 0)


def test_commands_that_read_leave_the_earlier_releases_workers_running(server, command):
    beat = {"name": "w", "at": time.time() + 600, "lag": 0, "stalled": []}
    beat |= {"vote_to_feed_p50_seconds": None, "vote_to_feed_p99_seconds": None}
    server.client.hset("streamrec:workers", "w", json.dumps(beat))
    assert command("status", "--redis-url", server.url).returncode == 0
    assert (
        "Start a worker of this release" in command("feed", "u", "--redis-url", server.url).stderr
    )
    assert server.client.hget("streamrec:meta", "format") == "1"
