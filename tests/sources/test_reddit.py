import base64
import json
import logging
import re
import time
from itertools import pairwise

import msgspec
import pytest

from streamrec.errors import InvalidArgument, SourceError
from streamrec.events.kinds import DAY_SECONDS, Post, PostDeleted
from streamrec.sources.reddit.api import (
    ATTEMPTS,
    Credentials,
    RedditClient,
    RedditRefused,
    RedditUnavailable,
)
from streamrec.sources.reddit.follow import Place, poll
from streamrec.sources.reddit.hydrate import hydrate
from streamrec.sources.reddit.posts import to_event
from tests.fake_reddit import HANG_UP, Clock, FakeReddit

SECRET = "hunter2-secret"
BASIC = base64.b64encode(f"app:{SECRET}".encode()).decode()
CREDENTIALS = Credentials("app", SECRET, "ann")


@pytest.fixture
def reddit():
    with FakeReddit(Clock(int(time.time()))) as server:
        yield server


@pytest.fixture
def client(reddit):
    urls = {"api_url": reddit.url, "token_url": f"{reddit.url}/token"}
    with RedditClient(CREDENTIALS, **urls, clock=reddit.clock, sleep=reddit.clock.sleep) as client:
        yield client


@pytest.fixture
def replay(reddit, real_data):
    def replay(name):
        reddit.script += json.loads((real_data / f"reddit-api/{name}.json").read_bytes())

    return replay


@pytest.fixture
def follow(reddit, client):
    """Poll r/pics a minute later, from a place that has been through its stored form."""
    stored = b"{}"

    def follow():
        nonlocal stored
        reddit.clock.sleep(60)
        place = msgspec.json.decode(stored, type=Place)
        events, place = poll(client, "pics", place, 7 * DAY_SECONDS, reddit.clock)
        stored = msgspec.json.encode(place)
        return events

    return follow


def gaps(reddit):
    return [round(later.at - earlier.at, 3) for earlier, later in pairwise(reddit.requests)]


def test_requests_carry_what_reddit_asks_for(reddit, client):
    client.newest("pics", None)
    token, listing = reddit.requests
    assert token.body == b"grant_type=client_credentials"
    assert token.headers["authorization"] == f"Basic {BASIC}"
    assert listing.headers["authorization"] == "Bearer token-1"
    assert listing.query == {"limit": "100", "raw_json": "1"}
    assert re.fullmatch(r"python:streamrec:[\d.]+ \(by /u/ann\)", listing.headers["user-agent"])


def test_no_minute_holds_over_100_requests(reddit, client):
    for _ in range(110):
        client.look_up(["a"])
    assert min(gaps(reddit)) >= 0.6


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (200, {"x-ratelimit-remaining": "0.0", "x-ratelimit-reset": "42"}, 43),
        (200, {"x-ratelimit-remaining": "10.0", "x-ratelimit-reset": "50"}, 5),
        (200, {"x-ratelimit-remaining": "nan", "x-ratelimit-reset": "soon"}, 0.6),
        (429, {"retry-after": "17"}, 17),
        (429, {"x-ratelimit-reset": "90"}, 90),
        (429, {}, 60),
    ],
)
def test_reddits_own_limits_are_heeded(reddit, client, status, headers, seconds):
    reddit.script += [
        None,
        {"status": status, "headers": headers, "body": {"data": {"children": []}}},
    ]
    client.look_up(["a"])
    client.look_up(["a"])
    assert gaps(reddit)[1] == seconds


def test_a_token_is_renewed_before_it_expires(reddit, client):
    for _ in range(3):
        client.look_up(["a"])
        reddit.clock.sleep(1_700)
    bearers = [r.headers["authorization"][-1] for r in reddit.requests if r.path != "/token"]
    assert bearers == ["1", "1", "2"]


def test_a_401_gets_one_new_token(reddit, client):
    reddit.script += [None, {"status": 401}] * 2
    with pytest.raises(SourceError, match="even a new token"):
        client.look_up(["a"])
    assert len(reddit.requests) == 4


@pytest.mark.parametrize(
    "fault",
    [*({"status": s} for s in (408, 500, 502, 503, 504, 520, 522)), HANG_UP, {"body": "<html>"}],
)
def test_passing_faults_are_retried(reddit, client, fault):
    ids = reddit.submit(1)
    reddit.script += [fault, None, fault, fault]
    assert list(client.look_up(ids)) == ids
    assert 1 <= gaps(reddit)[2] <= 2 <= gaps(reddit)[3] <= 4


def test_retries_end_and_no_secret_is_logged(reddit, client, caplog):
    caplog.set_level(logging.DEBUG)
    reddit.script += [{"body": {"error": f"bad {SECRET}"}}, {"status": 401}, None]
    reddit.script += [{"status": 503, "body": "token-1"}] * ATTEMPTS
    texts = [repr(CREDENTIALS)]
    for error in (SourceError, SourceError, RedditUnavailable):
        with pytest.raises(error) as caught:
            client.look_up(["a"])
        texts.append(str(caught.value))
    assert len(reddit.requests) == 3 + ATTEMPTS
    assert "status 503" in caplog.text
    assert not re.search(f"{SECRET}|{BASIC}|token-1", caplog.text + "".join(texts))


def test_secrets_are_not_sent_in_the_clear(reddit):
    with pytest.raises(InvalidArgument, match="https"):
        RedditClient(CREDENTIALS, api_url=reddit.url, token_url=reddit.url.replace("http", "ftp"))


def test_recorded_listing(reddit, client, replay):
    replay("listing-new")
    submissions = [child["data"] for child in reddit.script[1]["body"]["data"]["children"]]
    reddit.script.append({"body": {"data": {"children": []}}})
    reddit.clock.now = submissions[0]["created_utc"]
    events, _ = poll(client, "askreddit", Place(), DAY_SECONDS, reddit.clock)
    assert [(post.post_id, post.title, post.created_at) for post in reversed(events)] == [
        (post["id"], post["title"].strip(), post["created_utc"]) for post in submissions
    ]


def test_recorded_info_and_own_upvotes(client, replay, reddit):
    replay("info")
    pages = [client.look_up(["a"]) for _ in range(3)]
    assert list(map(len, pages)) == [33, 33, 31]
    replay("own-upvoted")
    reddit.script.popleft()
    submissions = [*client.newest("x", None)[0], *(s for page in pages for s in page.values())]
    posts = [to_event(submission, reddit.clock()) for submission in submissions]
    assert len(posts) == 197
    assert all(post.title and post.community for post in posts)


@pytest.mark.parametrize(
    ("name", "wait_seconds"), [("401-invalid-token", 0.6), ("429-html", 4), ("429-json", 60)]
)
def test_recorded_faults_that_pass(reddit, client, replay, name, wait_seconds):
    replay(name)
    ids = reddit.submit(2)
    assert list(client.look_up(ids)) == ids
    assert max(gaps(reddit)) == wait_seconds


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("token-refused-200", SourceError, "unauthorized_client"),
        ("other-users-upvoted-403", RedditRefused, "403"),
    ],
)
def test_recorded_refusals(client, replay, name, error, cause):
    replay(name)
    with pytest.raises(error, match=cause):
        client.look_up(["a"])


def test_follow_sends_each_post_once_and_pages_back_to_its_place(reddit, follow):
    [first] = reddit.submit(1)
    created_at = reddit.posts[first]["created_utc"]
    assert follow() == [
        Post(first, f"Q&A {first}", created_at, "pics", "example.com", author="ann")
    ]
    assert follow() == []
    later = reddit.submit(250)
    assert [post.post_id for post in follow()] == later


def test_follow_outlives_the_removal_of_its_newest_post(reddit, follow):
    kept, removed = reddit.submit(2)
    follow()
    reddit.posts[removed]["removed_by_category"] = "moderator"
    reddit.posts[kept]["author"] = "[deleted]"
    [new] = reddit.submit(1)
    post, deletion = follow()
    assert (post.post_id, deletion) == (new, PostDeleted(removed, reddit.clock()))
    assert follow() == []
    reddit.posts[removed]["removed_by_category"] = None
    [approved] = follow()
    assert approved.post_id == removed
    assert approved.updated_at > deletion.timestamp


def test_follow_checks_older_posts_in_turn(reddit, follow):
    ids = reddit.submit(650)
    follow()
    for id_ in ids[::50]:
        del reddit.posts[id_]
    assert sorted(event.post_id for _ in range(3) for event in follow()) == ids[::50]


def test_follow_says_when_the_listing_ends_too_soon(reddit, follow, caplog):
    reddit.submit(1_100)
    assert len(follow()) == 1_000
    assert "older ones are missed" in caplog.text


def test_follow_leaves_out_expired_and_invalid_posts(reddit, follow):
    old, untitled, good = reddit.submit(3)
    reddit.posts[old]["created_utc"] -= 8 * DAY_SECONDS
    reddit.posts[untitled]["title"] = None
    assert [post.post_id for post in follow()] == [good]


def test_hydrate_resumes_and_asks_for_nothing_twice(reddit, client, tmp_path):
    ids, out = reddit.submit(250), tmp_path / "posts.jsonl"
    reddit.posts[ids[1]]["removed_by_category"] = "deleted"
    wanted = ["gone", "not an id", f"t3_{ids[0]}", *ids[1:], *ids[1:]]
    reddit.script += [None, None, *[HANG_UP] * ATTEMPTS]
    with pytest.raises(RedditUnavailable):
        hydrate(client, wanted, out)
    out.write_bytes(out.read_bytes()[:-20])
    reddit.requests.clear()
    assert hydrate(client, wanted, out) == {"done before": 99, "fetched": 152, "not a Reddit id": 1}
    assert [request.query["id"].count("t3_") for request in reddit.requests] == [100, 52]
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["post_id"] for row in rows] == wanted[2:252]
    assert [row["type"] for row in rows[:2]] == ["post", "post_deleted"]


def test_hydrate_keeps_a_whole_last_row_that_has_no_line_end(reddit, client, tmp_path):
    ids, out = reddit.submit(2), tmp_path / "posts.jsonl"
    hydrate(client, ids[:1], out)
    out.write_bytes(out.read_bytes().strip())
    assert hydrate(client, ids, out) == {"done before": 1, "fetched": 1}
    assert [json.loads(line)["post_id"] for line in out.read_text().splitlines()] == ids


def test_hydrate_leaves_another_file_alone(client, tmp_path):
    out = tmp_path / "votes.csv"
    out.write_text("ann,t3_a,1")
    with pytest.raises(SourceError, match="did not write this"):
        hydrate(client, ["a"], out)
    assert out.read_text() == "ann,t3_a,1"
