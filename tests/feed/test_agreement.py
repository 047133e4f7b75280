"""The read function's own ranking and Python's give one order, page by page."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec import Post, Preferences, Seen, Vote
from tests.sites import DAY, HOUR, Site

COMMUNITIES = [f"c{i}" for i in range(12)]


def pages(read, limit):
    found, cursor = [], ""
    while cursor is not None:
        ids, cursor = read(limit, cursor)
        found.append(ids)
    return found


def assert_one_order(site, user, limit):
    def in_python(limit, cursor):
        items, cursor = site.recommender._pipeline.feed(user, limit, "hot", cursor)
        return [item.post_id for item in items], cursor

    def in_redis(limit, cursor):
        page = site.fcall(user, limit, cursor)
        return [item["post_id"] for item in page["items"]], page["cursor"]

    site.recommender.maintain()
    site.now += HOUR  # the stored feed is stale
    ranked = pages(in_python, limit)
    assert ranked == pages(in_redis, limit)
    return ranked


def random_site(draw, now):
    skew, count = draw.choice([1, 3, 8]), draw.choice([8, 60, 300])
    bias, titles = draw.choice([1, 4, 30]), draw.choice([1, 1_000])
    events, ids = [], [f"p{i}" for i in range(count)]
    for post_id in ids:
        community = draw.choice([COMMUNITIES[int(12 * draw.random() ** skew)]] * 15 + [None])
        events += [
            Post(
                post_id,
                draw.choice(["Rye", "Rust", "Spoilers", "Lake"]) + f" {draw.randrange(titles)}",
                now - draw.random() * draw.choice([DAY, 7.5 * DAY]),
                community,
                url=draw.choice([None, f"https://a.example/{draw.randrange(count // 2)}"]),
                author=draw.choice(
                    ["u"] + [None] * 10 + [f"a{int(40 * draw.random() ** bias)}"] * 30
                ),
                subscribers_only=bool(community) and draw.random() < 0.1,
            )
        ]
        value = draw.choice([1, 1, -1])
        events += [Vote(f"v{i}", post_id, value, now) for i in range(int(30 * draw.random() ** 6))]
    voted = draw.sample(ids, draw.choice([0, 2, count // 4]))
    events += [Vote("u", id_, draw.choice([1, 1, -1, 0]), now - draw.random()) for id_ in voted]

    def some(choices, *counts):
        return draw.sample(choices, draw.choice(counts))

    handicaps = {name: draw.choice([-100, -3.3, 0, 4.7, 50]) for name in some(COMMUNITIES, 0, 1, 4)}
    subscribed, muted = some(COMMUNITIES, 0, 0, 1, 3, 11), some(COMMUNITIES, 0, 1)
    events += [Preferences("u", now, handicaps, subscribed, muted, some(["spoiler"], 0, 1))]
    return [*events, Seen("u", some(ids, 0, 5), now)]


def test_random_sites_and_preferences(redis_server):
    @given(st.integers(0, 10**9), st.sampled_from([3, 10, 25, 100]))
    @settings(max_examples=60)
    def check(seed, limit):
        redis_server.client.flushall()
        site = Site(redis_server.url, strategy="hot", clusters=1, feed_size=1)
        try:
            site.send(*random_site(random.Random(seed), site.now))
            site.redis.hset("streamrec:meta", mapping={"posts": 0, "votes": 0})  # no need to train
            for user in ("u", "unknown"):
                assert_one_order(site, user, limit)
        finally:
            site.close()

    check()


def test_a_bonus_lifts_the_cap_on_both_paths(redis_server):
    site = Site(redis_server.url, strategy="hot")
    site.send(*(Post(f"c{i % 3}-{i}", "T", site.now - i, f"c{i % 3}") for i in range(120)))
    site.vote("u", "c0-0", "c1-1", "c2-2")
    site.prefer("u", handicaps={"c0": -100})
    assert {post_id[:2] for post_id in assert_one_order(site, "u", 25)[0]} == {"c0"}
    site.close()
