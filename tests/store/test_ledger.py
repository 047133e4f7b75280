"""Votes, posts and erasures, in any order and any number of times."""

import random
from itertools import islice, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec import Post, PostDeleted, Preferences, Recommender, Seen, UserErased, Vote
from streamrec.ranking.hot import hot, next_vote_seconds
from tests.model import expected_state, random_events, stored_state, tallies_that_differ, traces_of
from tests.sites import DAY, Site


@pytest.mark.parametrize(
    ("ups", "downs", "created", "score"),
    [
        (10, 0, 1134028003, 1.0),
        (1, 0, 1700000000, 12577.1554889),
        (0, 0, 1700000000, 12577.1554889),
        (0, 1, 1700000000, 12577.1554889),
        (2, 0, 1700000000, 12577.4565189),
        (50, 40, 1700000000, 12578.1554889),
        (0, 10, 1700000000, 12576.1554889),
        (4700, 0, 1700000000, 12580.8275867),
    ],
)
def test_redis_and_the_core_give_reddits_hot_score(ups, downs, created, score):
    votes = [Vote(f"u{i}", "p", 1 if i < ups else -1, created) for i in range(ups + downs)]
    with Recommender(clock=lambda: created) as recommender:
        recommender.ingest([Post("p", "Title", created, "c"), *votes])
        assert recommender.hot()[0].score == recommender.hot("c")[0].score == score
    assert hot(ups - downs, created) == score


def test_votes_as_time():
    assert [next_vote_seconds(net) for net in (10, 50, 4700)] == [1862.67, 387.01, 4.16]


def test_any_order_and_redelivery_gives_the_models_state(redis_server, site):
    @given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 80))
    @settings(max_examples=40)
    def check(seed, count, batch):
        site.redis.flushall()
        draw, events = random.Random(seed), list(islice(random_events(seed, site.now, 5, 6), count))
        events += [{"type": "user_erased", "user_id": "user-1-", "timestamp": site.now - 2_750}]
        events += [
            event | {"value": draw.choice([1, -1, 0])} for event in events if "value" in event
        ][:20]
        delivered = events + draw.choices(events, k=count // 2)
        draw.shuffle(delivered)
        with Recommender(redis_url=redis_server.url, clock=lambda: site.now) as follower:
            for start in range(0, len(delivered), batch):
                assert follower.ingest(delivered[start : start + batch]).rejected == []
                follower.feed("user-2-")
            expected = expected_state(events, site.now)
            assert stored_state(site.redis) == expected
            assert tallies_that_differ(site.redis, expected["ledger"]) == []
            followed = {item.post_id: item.score for item in follower.feed("new", 100, "hot")}
            assert followed == pytest.approx(expected["hot"].get("hot", {}), abs=2e-7)
            with Recommender(redis_url=redis_server.url, clock=lambda: site.now) as newcomer:
                assert set(newcomer.feed("user-2-", 100, "hot")) == set(
                    follower.feed("user-2-", 100, "hot")
                )

    check()


def test_repeats_flips_and_undoing_leave_the_profile_where_it_began(site):
    for i, title in enumerate(
        ["Rye bread", "Rust traits", "Rye bread again", "Rust macros", "Tea"]
    ):
        site.post(f"p{i}", title, i, community=f"c{i % 2}", author=f"a{i % 2}")
    site.vote("u", "p0")
    before, scores = site.recommender.feed("u"), []
    for value in (1, 1, -1, 0, 0):
        site.vote("u", "p1", value=value)
        scores.append(site.net("p1"))
        assert ("p1" in site.ids("u")) == ("p1" in str(site.fcall("u"))) == (value == 0)
    assert scores == [1, 1, -1, 0, 0]
    assert site.recommender.feed("u") == before


def test_votes_may_come_before_their_post_and_strays_expire(site):
    site.send(
        Vote("a", "p", 0, site.now - 1),
        Vote("b", "p", 1, site.now),
        Vote("c", "stray", 1, site.now),
    )
    site.send(Vote("a", "p", 1, site.now - 2), Vote("d", "p", 1, 0), Vote("b", "p", -1, 0))
    post = site.post("p", hours_old=1)
    assert site.recommender.hot()[0].score == hot(2, post.created_at)
    assert site.redis.hget("streamrec:meta", "pending_votes") == b"1"
    site.now += 91 * DAY
    site.recommender.maintain()
    assert traces_of(site.redis, "stray") == []
    assert site.redis.hget("streamrec:meta", "pending_votes") == b"0"
    assert stored_state(site.redis) == {"ledger": {}, "net": {}, "hot": {}}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_removed_post_that_is_approved_is_live_with_its_new_title(site, order):
    now = site.now
    events = [
        Post("p", "Tpyo", now - 30),
        PostDeleted("p", now - 20),
        Post("p", "Typo", now - 30, updated_at=now - 10),
    ]
    for place in order:
        site.send(events[place], Vote(f"u{place}", "p", 1, now))
    (item,) = site.fcall("reader")["items"]
    assert (item["title"], item["net_score"]) == ("Typo", 3)
    assert site.ids("reader") == ["p"]
    site.send(PostDeleted("p", now - 10))  # a deletion wins a tie
    assert site.ids("reader") == site.recommender.hot() == []


def test_erasure_takes_every_trace_in_steps_and_later_events_start_afresh(site):
    user, now = "bot-to-forget", site.now
    past = [Post(f"p{i}", "Title", now - 9, author=user if i < 3 else None) for i in range(2_000)]
    past += [Vote(user, f"p{i}", i % 3 - 1, now - 5) for i in range(2_100)]
    past += [Seen(user, ["p1"], now - 5)]
    site.send(*past)
    site.prefer(user, muted_words=["tea"])
    site.recommender.maintain()
    assert site.copy.site.posts["author"].any()
    site.send(UserErased(user, site.now))
    assert traces_of(site.redis, user) == []
    site.send(*past)
    site.recommender.maintain()
    assert traces_of(site.redis, user) == []
    assert stored_state(site.redis)["net"] == {}
    assert not site.copy.site.posts[["author", "ups", "downs"]].astype("i4,i4,i4").view("i4").any()

    site.vote(user, "p0")
    assert site.net("p0") == 1


@pytest.mark.slow
def test_memory_levels_off_once_the_history_window_is_full(redis_server):
    """A year of traffic, mostly from users who come once."""
    site, sizes = Site(redis_server.url, live_days=2, history_days=20, feed_size=5, clusters=5), []
    for day in range(365):
        site.now += DAY
        posts = [
            Post(f"p{day}-{i}", f"w{day} w{i}", site.now, f"c{day}", author=f"a{day}")
            for i in range(16)
        ]
        votes = [Vote(f"u{day}-{i}", f"p{day}-{i % 17}", 1, site.now) for i in range(20)]
        site.send(
            *posts,
            *votes,
            Seen(f"s{day}", [f"p{day}-0"], site.now),
            Vote("regular", f"p{day}-0", 1, site.now),
        )
        site.recommender.maintain()
        copy = site.copy.site
        stored = (
            sum(site.redis.memory_usage(key, samples=0) for key in site.redis.keys("*"))
            if day % 30 == 0
            else 0
        )
        sizes.append((site.redis.dbsize(), stored, len(copy), len(copy._authors), len(copy._tags)))
    site.close()
    for measure in zip(*sizes, strict=True):
        assert max(measure[180:]) <= 1.15 * max(measure[:180])


def test_no_expired_post_is_served_even_if_expiry_never_runs(site):
    site.post("old", votes=3)
    site.post("other")
    site.vote("u", "other")
    site.recommender.maintain()
    assert site.ids("u") == ["old"]
    site.now += 8 * DAY
    assert site.ids("u") == site.recommender.hot() == site.fcall("u")["items"] == []
    site.recommender.maintain()
    assert site.redis.exists("streamrec:hot", "streamrec:live") == 0


def test_seen_posts_outlive_old_preferences(site):
    site.post("seen")
    site.send(Preferences("u", site.now - 100 * DAY), Seen("u", ["seen"], site.now))
    site.recommender.maintain()
    site.recommender.maintain()
    assert site.ids("u") == []


def test_training_on_votes_whose_posts_never_came():
    with Recommender(clock=lambda: 5_000) as recommender:
        recommender.ingest(Vote(f"u{i % 20}", f"x{i}", 1, 4_000 + i) for i in range(300))
        recommender.maintain()
        assert recommender.feed("u1") == []


@pytest.mark.real_time
def test_a_longer_live_window_brings_posts_back(site):
    site.send(*(Post(f"p{i}", "Title", site.now - 20 * DAY - i) for i in range(700)))
    site.post("too old", hours_old=24 * 40)
    with Recommender(redis_url=site.url, live_days=30) as wider:
        wider.maintain()
    assert len(site.ids("u", 1_000)) == len(site.fcall("u", 1_000)["items"]) == 700
