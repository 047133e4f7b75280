"""The copy in memory: bounded, and right whatever happens while it loads."""

import gc
import logging
import weakref

import pytest

from streamrec import Post, PostDeleted, Recommender, StoreUnavailable, UserErased, Vote
from streamrec.pipeline import follow
from streamrec.settings import STRATEGIES
from streamrec.store.users import histories
from tests.servers import RedisServer
from tests.sites import DAY, Site


def during_load(monkeypatch, act):
    """Act after each page of a load. Returns the list that counts the loads."""
    read, loads = follow.read_newest, []

    def interrupted(*arguments):
        loads.append(1)
        for number, page in enumerate(read(*arguments)):
            yield page
            act(number)

    monkeypatch.setattr(follow, "read_newest", interrupted)
    return loads


def scores(recommender):
    return {item.post_id: item.score for item in recommender.feed("new", 1_000, "hot")}


def test_what_arrives_during_a_load_counts_once(site, monkeypatch):
    site.send(*(Post(f"p{i}", "T", site.now - 2_000 + i // 3) for i in range(990)))
    site.send(*(Vote(f"u{i}", f"p{p}", 1, site.now - 9) for i in range(3) for p in (0, 989)))

    def act(page):
        site.send(UserErased(f"u{page}", site.now - 5), PostDeleted(f"p{399 + page}", site.now))
        site.send(
            *(
                Vote(user, f"p{p}", 1, site.now)
                for user in (f"u{page}", f"v{page}")
                for p in (0, 989)
            )
        )

    during_load(monkeypatch, act)
    assert scores(site.recommender) == pytest.approx(
        {p.post_id: p.score for p in site.recommender.hot(limit=2_000)}, abs=2e-7
    )
    assert site.copy.site.posts["ups"].sum() == site.net("p0") + site.net("p989") == 12


def test_a_slow_load_finishes_and_shows_its_progress(site, monkeypatch, caplog):
    site.send(*(Post(f"p{i}", "T", site.now - i) for i in range(900)))
    with Recommender(redis_url=site.url, clock=lambda: site.now) as other:
        other.maintain()

        def act(page):
            site.now += 3_600
            site.vote(f"u{page}", "p0")
            other.maintain()

        loads, shares = during_load(monkeypatch, act), []
        monkeypatch.setattr(follow, "_LOG_SECONDS", 0)
        site.recommender._pipeline.mirror.on_progress = shares.append
        with caplog.at_level(logging.INFO, "streamrec"):
            assert scores(site.recommender) == scores(other)
    assert (len(loads), shares[-2:], len(shares)) == (1, [1, None], 4)
    assert "400 done, 500 left" in caplog.text


def test_a_copy_holds_few_old_posts_and_still_knows_an_old_taste(site, monkeypatch):
    monkeypatch.setattr(follow, "OLDER_POSTS", 50)
    site.post("news", community="news", votes=3)
    site.post("bread", community="baking", hours_old=2)
    site.post("ancient", community="baking", hours_old=24 * 80)
    site.vote("u", "ancient")
    for day in range(10, 70):
        site.send(*(Post(f"p{day}-{i}", "T", site.now - day * DAY - i) for i in range(20)))
        site.recommender.maintain()
        assert len(site.copy.site) < 130
    assert site.recommender.feed("u")[0].reason in (
        "You are active in baking",
        "Similar to titles that you upvoted or wrote",
    )
    assert site.ids("u") == ["bread", "news"]


@pytest.mark.real_time
def test_a_replaced_copy_is_freed_at_once(site):
    site.post("old", votes=3)
    for strategy in STRATEGIES:
        assert site.ids("u", strategy=strategy) == ["old"]
    gc.disable()
    try:
        first = weakref.ref(site.copy.site)
        Recommender(redis_url=site.url, live_days=40).close()
        assert site.ids("u") == ["old"]
        assert first() is None
    finally:
        gc.enable()


def test_a_copy_follows_redis_back_to_a_snapshot(tmp_path):
    server = RedisServer(tmp_path)
    site = Site(server.url)
    try:
        site.post("kept")
        site.redis.save()
        site.post("lost")
        assert len(site.ids("u")) == 2
        server.kill()
        server.start()
        site.post("later", hours_old=1)
        assert site.ids("u") == ["kept", "later"]
    finally:
        site.close()
        server.kill()


def test_a_clock_that_is_put_back_finds_the_posts_that_were_live_then(site):
    site.post("old", "No spoilers here", 24)
    site.post("other", "Bread", 25)
    site.prefer("muter", muted_words=["spoiler"])
    site.now += 30 * DAY
    assert site.ids("reader") == []
    site.now -= 30 * DAY
    assert site.ids("reader") == ["old", "other"]
    assert site.ids("muter") == ["other"]


@pytest.fixture
def busy(site):
    """A user with a long ledger, sent newest first."""
    posts = [
        Post(f"p{i}", f"w{i % 13} x{i % 7}", site.now - i * 2_000, f"c{i % 5}")
        for i in range(1_200)
    ]
    site.send(*posts)
    site.send(*(Vote("u", p.post_id, 1, p.created_at + 9) for i, p in enumerate(posts) if i % 4))
    return site


def fresh_feed(site):
    """From the whole ledger."""
    ledger = site.redis.hgetall("streamrec:ledger:u")
    history = b"".join(b"%s\xff%s\xff" % entry for entry in ledger.items())
    reader = follow.Reader(site.copy.site.actions_of(history), history=history)
    return site.copy.ranker.items(site.copy.ranker.rank(reader, "blend", 1_000, site.now))


def test_a_long_ledger_is_read_once_and_then_kept_up_to_date(busy, monkeypatch):
    assert busy.recommender.feed("u", 1_000) == fresh_feed(busy)
    assert len(b"".join(busy.redis.lrange("streamrec:recent:u", 0, -1))) < 16 * 300
    with monkeypatch.context() as patch:
        patch.setattr(follow, "scan_history", None)
        busy.vote("u", "p0", "p4")
        busy.vote("u", "p1", "p0", value=0)
        busy.post("mine", author="u")
        assert busy.recommender.feed("u", 1_000) == fresh_feed(busy)
        assert {"p0", "p1", "p4", "mine"} & {*busy.ids("u", 1_000)} == {"p0", "p1"}
    busy.send(UserErased("u", busy.now - 100_000))
    assert busy.recommender.feed("u", 1_000) == fresh_feed(busy)
    assert "p101" in busy.ids("u", 1_000)


def test_a_vote_during_the_scan_of_a_long_ledger_is_not_missed(busy, monkeypatch):
    scan = histories._scan

    def then_vote(*arguments):
        yield from scan(*arguments)
        busy.vote("u", "p0")

    monkeypatch.setattr(histories, "_scan", then_vote)
    busy.ids("u")
    assert "p0" not in busy.ids("u", 1_000)


def test_an_old_post_that_comes_back_stays_hidden_from_a_busy_voter(busy):
    busy.ids("u")
    busy.send(Post("p1101", "Bumped", busy.now, updated_at=busy.now))
    assert "p1101" in busy.ids("other")
    assert "p1101" not in busy.ids("u", 1_000)
    Recommender(redis_url=busy.url, live_days=40).close()
    assert len(busy.ids("u", 1_000)) == 300


def test_a_copy_does_not_outlive_an_emptied_redis(site):
    site.post("ghost")
    assert site.ids("u") == ["ghost"]
    site.redis.flushall()
    with Recommender(redis_url=site.url, clock=lambda: site.now) as other:
        other.ingest([Post("new", "Title", site.now)])
    with pytest.raises(StoreUnavailable):
        site.ids("u")
    assert site.ids("u") == ["new"]


def test_posts_that_come_again_under_a_longer_history_are_served(redis_server):
    site = Site(redis_server.url, history_days=7)
    site.post("old")
    site.now += 10 * DAY
    site.recommender.maintain()
    with Recommender(
        redis_url=site.url, clock=lambda: site.now, live_days=30, history_days=30
    ) as wider:
        wider.ingest([Post("old", "Title", site.now - 10 * DAY)])
    assert site.ids("u") == ["old"]
    site.close()


def test_a_reader_with_a_wrong_clock_leaves_a_long_history_fit_for_others(busy):
    with Recommender(redis_url=busy.url, clock=lambda: busy.now + 30 * DAY) as wrong:
        wrong.feed("u")
    assert busy.recommender.feed("u", 1_000) == fresh_feed(busy)
