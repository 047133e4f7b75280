"""Reading a feed, through the Redis function and through HTTP alike."""

import json

import httpx
import pytest
import redis

from streamrec import Post, PostDeleted, Seen, Vote
from tests.servers import ROOT, STREAMREC, Process, RedisServer, eventually, free_port
from tests.sites import DAY, Site, allow_frontend


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    server = RedisServer(folder)
    api = Process(
        [STREAMREC, "serve", "--redis-url", server.url, "--port", port], folder / "api.log"
    )
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client:
        api.wait_for_port(port)
        client.get("/health")  # the port is open before the store is
        yield server, client
    api.kill()
    server.kill()


@pytest.fixture
def site(served):
    """The server's own worker refreshes the stored feeds. It also outlives an emptied Redis."""
    server, client = served
    server.client.flushall()
    site = Site(server.url)
    eventually(lambda: client.get("/users/u/feed").status_code == 200)
    yield site
    site.close()


@pytest.fixture(params=["fcall", "http"])
def read(request, served, site):
    def over_http(user, limit=25, cursor=None):
        query = {"limit": limit, "cursor": cursor or ""}
        return served[1].get(f"/users/{user}/feed", params=query).raise_for_status().json()

    return site.fcall if request.param == "fcall" else over_http


def ids(page):
    return [item["post_id"] for item in page["items"]]


def stored(site, user):
    eventually(lambda: not site.redis.exists("streamrec:due", "streamrec:leased"))
    return ids(json.loads(site.redis.get(f"streamrec:feed:{user}")))


def test_an_empty_site_and_an_unknown_user(site, read):
    assert read("nobody") == {"items": [], "cursor": None, "arm": None, "model": 0, "receipt": "0"}
    site.post("p", "<b>Hi</b> 100%", votes=2, community="c", url="https://a.example/")
    (item,) = read("nobody", 50)["items"]
    assert item | {"score": 0} == {
        "post_id": "p",
        "title": "<b>Hi</b> 100%",
        "community": "c",
        "domain": "a.example",
        "score": 0,
        "url": "https://a.example/",
        "net_score": 2,
        "created_at": site.now,
        "reason": "From the hot list",
        "reason_code": "hot",
        "because_post_id": None,
    }


def test_voted_written_and_seen_posts_are_gone_at_the_next_read(site, read):
    for name in ("voted", "seen", "first", "kept"):
        site.post(name, votes=5)
    site.vote("u", "first")
    assert "voted" in stored(site, "u")
    site.redis.zadd("streamrec:leased", {"u": 2**52})  # holds the stored feed as it is
    site.vote("u", "voted")
    site.post("written", votes=50, author="u")
    site.send(Seen("u", ["seen"], site.now))
    assert ids(read("u")) == ["kept"]


@pytest.mark.parametrize("user", ["u", "nobody"])
def test_paging_has_no_repeat_and_no_skip_while_ranks_move(site, read, user):
    site.send(*(Post(f"p{i}", f"w{i}", site.now - 600 * i) for i in range(131)))
    site.vote("u", "p130")
    stored(site, "u")
    order, page = ids(read(user, 20)), read(user, 10)
    site.send(*(Vote(f"v{i}", order[14], 1, site.now) for i in range(500)))
    site.vote("u", "p130")
    stored(site, "u")
    pages = [page, read(user, 10, page["cursor"])]
    assert order[14] in ids(pages[1])
    while pages[-1]["cursor"]:
        pages.append(read(user, 25, pages[-1]["cursor"]))
    shown = [post_id for page in pages for post_id in ids(page)]
    assert len(shown) == len(set(shown)) == 130 + (user == "nobody")


def test_a_deleted_post_never_shows_again(site, read):
    post = site.post("gone", hours_old=1, votes=3)
    site.post("liked")
    site.vote("u", "liked")
    assert stored(site, "u") == ["gone"]
    site.send(PostDeleted("gone", site.now))
    site.send(Vote("late", "gone", 1, site.now), post)
    assert ids(read("u")) == []
    assert ids(read("nobody")) == ["liked"]


def test_a_post_that_expires_is_not_served(site, read):
    site.send(Post("ending", "T", site.now - 7 * DAY + 2), Post("liked", "T", site.now))
    site.vote("u", "liked")
    site.now += 2
    eventually(lambda: ids(read("u")) == [])
    assert ids(read("nobody")) == ["liked"]


def test_a_private_post_goes_to_subscribers_only_and_only_while_they_are(site, read, served):
    site.post("private", "Secret plans", community="club", subscribers_only=True)
    site.post("public", "Public plans", community="club")
    site.vote("outsider", "public")
    site.prefer("u", subscribed_communities=["club"])
    assert "private" in stored(site, "u")
    assert "private" in ids(read("u"))
    assert ids(read("outsider")) == []
    eventually(lambda: served[1].get("/clusters").json())
    site.post("twin", "Public plans too", community="club")
    for path in ("/hot", "/hot?community=club", "/clusters", "/posts/twin/similar"):
        text = served[1].get(path).raise_for_status().text.lower()
        assert ("public plans" in text, "secret" in text, '"private"' in text) == (
            True,
            False,
            False,
        )
    for path in ("/posts/private/score", "/posts/private/similar"):
        assert served[1].get(path).status_code == 404
    site.send(PostDeleted("twin", site.now))
    stored(site, "u")
    site.redis.zadd("streamrec:leased", {"u": 2**52})
    site.prefer("u")
    assert [(item["post_id"], item["reason"]) for item in read("u")["items"]] == [
        ("public", "From the hot list")
    ]


def test_a_user_back_after_days_gets_todays_posts_of_their_communities(site):
    site.post("old", community="50% {baking}")
    site.post("old news", community="news", votes=30)
    site.vote("u", "old")
    stored(site, "u")
    site.now += 3 * DAY
    site.post("news", community="news", votes=5)
    site.post("today", community="50% {baking}", hours_old=1)
    first = site.fcall("u")["items"][0]
    assert (first["post_id"], first["reason"]) == ("today", "You are active in 50% {baking}")


def test_the_function_answers_on_a_replica_and_comes_back_by_itself(site, tmp_path, served):
    site.post("p")
    served[0].client.config_set("repl-diskless-sync-delay", 0)
    replica = RedisServer(tmp_path, "--replicaof", "127.0.0.1", served[0].port)
    arguments = ("streamrec_feed", 1, "streamrec:feed:u", 5)
    try:
        assert '"p"' in eventually(
            lambda: replica.client.fcall(*arguments), ignoring=[redis.RedisError]
        )
    finally:
        replica.kill()
    site.redis.function_flush()
    assert b'"p"' in eventually(
        lambda: site.redis.fcall(*arguments), ignoring=[redis.ResponseError]
    )


def test_the_documented_acl_reads_feeds_and_no_votes(site):
    for i in range(3):
        site.post(f"p{i}", community="c", url=f"https://a.example/{i}")
    site.vote("u", "p0")
    site.send(Seen("u", ["p1"], site.now))
    site.prefer("u", subscribed_communities=["c"])
    stored(site, "u")
    with allow_frontend(site.url, ROOT / "docs/frontend.md") as frontend:
        for now in (site.now, site.now + DAY):
            assert ids(
                json.loads(frontend.fcall("streamrec_feed", 1, "streamrec:feed:u", 5, "", now))
            ) == ["p2"]
        assert (
            frontend.zcard("streamrec:hot") == len(frontend.zrevrange("streamrec:hot:c", 0, 9)) == 3
        )
        assert frontend.get("streamrec:feed:u")
        for denied in (
            "HGET streamrec:ledger:u vp0",
            "LRANGE streamrec:recent:u 0 -1",
            "HGETALL streamrec:hidden:u",
            "KEYS *",
            "DEL streamrec:hot",
            "ZRANGE streamrec:active 0 -1",
            "HGET streamrec:meta secret",
        ):
            with pytest.raises(redis.exceptions.NoPermissionError):
                frontend.execute_command(*denied.split())


@pytest.mark.parametrize("arguments", [(0,), ("ten",), (1_001,), (5, "nonsense")])
def test_the_function_explains_bad_arguments(site, arguments):
    with pytest.raises(redis.ResponseError, match="must be"):
        site.redis.fcall("streamrec_feed", 1, "streamrec:feed:u", *arguments)


def test_a_stored_feed_is_read_past_its_first_items_whatever_their_ids_hold(site):
    for i in range(60):
        site.post(f'}},{{"post_id":"{i}]}}', f"Title {i}", i / 10)
    site.vote("u", '},{"post_id":"0]}')
    site.recommender.maintain()
    stored = ids(json.loads(site.redis.get("streamrec:feed:u")))
    assert ids(site.fcall("u", 3)) == stored[:3]
    site.send(Seen("u", stored[:50], site.now))
    assert ids(site.fcall("u", 3)) == stored[50:53]
