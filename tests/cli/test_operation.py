"""The embedded store, start-up checks, health, the demo and installation."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import redis

import streamrec
from streamrec import Post, Recommender, StoreError, StoreUnavailable
from tests.servers import STREAMREC, Process, eventually
from tests.sites import DAY

GARBAGE = """
import gc, sys, threading, weakref
from streamrec.cli import main, memory

memory._TIDY_SECONDS = 0.1
main(["status", "--redis-url", sys.argv[1]])
for _ in range(2):
    cycle = lambda: None
    cycle.own, freed = cycle, threading.Event()
    weakref.finalize(cycle, freed.set)
    gc.collect()  # which makes it old
    del cycle
    assert freed.wait(60)
"""


def test_a_command_collects_old_cycles_again_and_again(redis_server):
    ended = subprocess.run([sys.executable, "-c", GARBAGE, redis_server.url], timeout=120)
    assert ended.returncode == 0


def test_the_public_names():
    assert streamrec.__all__ == [
        "Community",
        "Interaction",
        "InvalidArgument",
        "InvalidEvent",
        "LogError",
        "Post",
        "PostDeleted",
        "Preferences",
        "Producer",
        "Recommender",
        "Seen",
        "Shown",
        "StoreError",
        "StoreUnavailable",
        "StreamrecError",
        "Suspension",
        "TasteReset",
        "UserErased",
        "Vote",
    ]


def test_two_commands_share_a_data_folder_and_a_kill_leaves_no_server(tmp_path):
    folder = tmp_path / ("a long name with spaces " * 6)
    owner = Process([STREAMREC, "worker", "--data-dir", folder], tmp_path / "log")
    eventually(lambda: "working" in owner.output())
    with Recommender(data_dir=folder) as attached:
        attached.ingest([Post("p", "Title", time.time())])
        socket = Path((folder / "lock").read_text())
        owner.kill()
        eventually(lambda: not socket.parent.exists())
        with pytest.raises(StoreUnavailable, match="cannot reach Redis"):
            attached.hot()
    with Recommender(data_dir=folder) as next_owner:
        assert [item.post_id for item in next_owner.hot()] == ["p"]
        assert Path((folder / "lock").read_text()).exists()
    assert not Path((folder / "lock").read_text()).exists()


def test_commands_that_start_together_start_one_server(tmp_path):
    workers = [
        Process([STREAMREC, "worker", "--data-dir", tmp_path], tmp_path / f"{i}.out")
        for i in range(3)
    ]
    try:
        eventually(lambda: all("working" in worker.output() for worker in workers))
        with redis.Redis(unix_socket_path=(tmp_path / "lock").read_text()) as client:
            eventually(lambda: client.hlen("streamrec:workers") == 3)
    finally:
        assert [worker.stop(10) for worker in workers] == [0, 0, 0]


def test_a_default_never_shrinks_the_stores_windows(tmp_path):
    with Recommender(data_dir=tmp_path, live_days=400, history_days=400) as recommender:
        recommender.ingest([Post("old", "Title", time.time() - 300 * DAY)])
    with Recommender(data_dir=tmp_path) as recommender:
        recommender.maintain()
        assert [item.post_id for item in recommender.feed("u")] == ["old"]


def test_an_evicting_redis_and_a_later_format_are_refused(redis_server, command):
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    refused = command("worker", "--redis-url", redis_server.url)
    assert refused.returncode == 2
    assert "maxmemory-policy noeviction" in refused.stderr
    redis_server.client.config_set("maxmemory-policy", "noeviction")
    Recommender(redis_url=redis_server.url).close()
    assert redis_server.client.hincrby("streamrec:meta", "format") == 3
    with pytest.raises(StoreError, match="format 3"):
        Recommender(redis_url=redis_server.url)


@pytest.mark.slow
def test_status_fails_when_the_workers_go_silent(stack, command):
    (worker,) = stack.start_workers()
    eventually(lambda: command("status", *stack.options).returncode == 0)
    worker.signal(signal.SIGSTOP)
    eventually(lambda: "no worker is running" in command("status", *stack.options).stdout)


def test_the_demo_replays_real_files(command, real_data):
    files = [f"--{name}={real_data / 'deskdrop' / name}.csv" for name in ("posts", "votes")]
    result = command("demo", "--once", *files)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Feed of ") == result.stdout.count(" 10. ") == 3


def test_without_a_redis_program_it_says_how_to_get_one(command):
    result = command("demo", "--once", env={"PATH": "/nowhere"})
    assert result.returncode == 2
    assert "apt install redis-server" in result.stderr
