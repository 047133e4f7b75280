import time

import pytest

from tests.fake_reddit import FakeReddit
from tests.servers import STREAMREC, Process, eventually

CREDENTIALS = {
    "STREAMREC_REDDIT_CLIENT_ID": "app",
    "STREAMREC_REDDIT_CLIENT_SECRET": "hunter2",
    "STREAMREC_REDDIT_USERNAME": "u/ann",
}


@pytest.fixture
def site():
    with FakeReddit(time.time) as server:
        yield server


@pytest.fixture
def run(site, command):
    def run(*arguments, env=CREDENTIALS):
        urls = ["--api-url", site.url, "--token-url", f"{site.url}/token"]
        return command("reddit", *arguments, *urls, env=env)

    return run


def test_follow_resumes_after_a_restart(site, run, redis_server):
    kept, removed = site.submit(2)
    options = ["--once", "--redis-url", redis_server.url]
    first = run("follow", "r/Pics", "private", *options)
    assert first.returncode == 1
    assert "403 for /r/private/new" in first.stderr
    site.posts[removed]["removed_by_category"] = "moderator"
    [new] = site.submit(1)
    second = run("follow", "pics", *options)
    assert second.returncode == 0
    assert "sent 2 new or changed posts" in second.stderr
    assert redis_server.client.zrange("streamrec:hot", 0, -1) == [kept, new]


def test_follow_stops_if_every_subreddit_is_refused(run):
    done = run("follow", "private")
    assert done.returncode == 2
    assert "none of the subreddits" in done.stderr


def test_hydrate_prepares_a_dump_for_import(site, run, command, tmp_path):
    ids = [*site.submit(2), "gone"]
    (tmp_path / "dump").write_text("".join(f"ann,t3_{id_},1\n" for id_ in ids))
    assert "2 fetched, 1 unknown" in run("hydrate", "--votes=dump").stdout
    done = command("import", "--posts=reddit-posts.jsonl", "--votes=dump")
    assert (done.returncode, done.stderr) == (0, "")
    assert "posts: 2 accepted" in done.stdout


def test_mistakes_are_explained_before_any_request(site, run):
    assert "set STREAMREC_REDDIT_CLIENT_ID" in run("follow", "pics", env={}).stderr
    assert "not the name of a subreddit" in run("follow", "pics/top").stderr
    assert "--votes FILE" in run("hydrate").stderr
    assert site.requests == []


def test_follow_goes_on_until_it_is_told_to_stop(site, redis_server, tmp_path):
    urls = ["--api-url", site.url, "--token-url", f"{site.url}/token"]
    options = ["--poll-seconds=1", "--redis-url", redis_server.url, *urls]
    follower = Process(
        [STREAMREC, "reddit", "follow", "pics", *options], tmp_path / "log", CREDENTIALS
    )
    try:
        eventually(lambda: len(site.requests) > 2)
        [new] = site.submit(1)
        eventually(lambda: redis_server.client.zscore("streamrec:hot", new))
    finally:
        status = follower.stop()
    assert status == 0
