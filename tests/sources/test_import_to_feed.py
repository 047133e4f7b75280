"""Files in and a feed out, through the command line alone."""

import csv
import json

import pytest

from tests.servers import STREAMREC, Process, eventually
from tests.sources.test_import import POSTS, VOTES


@pytest.fixture(params=["simulated", pytest.param("stacker-news", marks=pytest.mark.slow)])
def folder(request, tmp_path):
    if request.param != "simulated":
        return request.getfixturevalue("real_data") / request.param
    (tmp_path / "posts.csv").write_text(POSTS)
    (tmp_path / "votes.csv").write_text(VOTES)
    return tmp_path


def load(command, folder, *options):
    files = [f"--{topic}={folder / topic}.csv" for topic in ("posts", "votes")]
    done = command("import", *files, "--shift-to-now", *options)
    assert done.returncode == 0, done.stderr


def check_the_last_voters_feed(command, folder, *options):
    with (folder / "votes.csv").open(encoding="utf-8") as file:
        votes = list(csv.DictReader(file))
    user = votes[-1]["user_id"]
    done = command("feed", user, "--json", *options)
    assert done.returncode == 0, done.stderr
    shown = {item["post_id"] for item in json.loads(done.stdout)["items"]}
    assert shown
    assert shown.isdisjoint(vote["post_id"] for vote in votes if vote["user_id"] == user)


def test_embedded(command, folder):
    load(command, folder)
    check_the_last_voters_feed(command, folder)


@pytest.mark.slow
def test_kafka_leads_to_the_same_ranking(command, folder, kafka, redis_server, prefix, tmp_path):
    def ranking(prefix):
        return redis_server.client.zrange(f"{prefix}:hot", -500, -1)

    load(command, folder, "--redis-url", redis_server.url, "--prefix=direct")
    options = ["--kafka", kafka.address, "--redis-url", redis_server.url, "--prefix", prefix]
    load(command, folder, *options)
    worker = Process([STREAMREC, "worker", *options], tmp_path / "worker.log")
    try:
        eventually(lambda: ranking(prefix) == ranking("direct"))
        eventually(lambda: command("feed", "u1", *options).returncode == 0)
        check_the_last_voters_feed(command, folder, *options)
    finally:
        worker.stop()
