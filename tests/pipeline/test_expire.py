"""What leaves the store with time."""

import json

from streamrec import Post, Vote
from tests.model import stored_state, tallies_that_differ, traces_of
from tests.sites import DAY


def test_votes_leave_with_their_posts_however_long_the_ledger(site):
    ages = {f"p{i}": (80 if i % 2 else 10) * DAY for i in range(1_500)}
    site.send(*(Post(id_, "T", site.now - age, author="writer") for id_, age in ages.items()))
    site.send(*(Vote("bot", id_, 1, site.now * (i % 3 > 0)) for i, id_ in enumerate(ages)))
    site.send(Vote("brief", "p1", 1, site.now), Vote("untimed", "stray", 1, 0))
    assert site.copy.site.posts["ups"].sum() == 1_501
    site.now += 20 * DAY
    site.recommender.maintain()
    ledger = stored_state(site.redis)["ledger"]
    kept = {id_ for id_, age in ages.items() if age == 10 * DAY}
    assert ledger.keys() == {(id_, "bot") for id_ in kept} | {("stray", "untimed")}
    assert tallies_that_differ(site.redis, ledger) == []
    assert (
        site.redis.hlen("streamrec:hidden:bot") == site.redis.hlen("streamrec:ledger:writer") == 750
    )
    assert site.copy.site.tables.totals[0].tolist()[:2] == (750, 750)
    site.now += 71 * DAY
    site.recommender.maintain()
    assert [traces_of(site.redis, text) for text in ("bot", "brief", "untimed", "writer")] == [
        []
    ] * 4


def test_a_user_who_is_away_for_a_week_keeps_only_their_favourites(site):
    site.post("old", community="baking")
    site.vote("away", "old")
    site.vote("reads", "old")
    site.recommender.maintain()
    for _ in range(2):
        site.now += 3.6 * DAY
        site.fcall("reads")
        site.recommender.maintain()
    assert site.redis.keys("streamrec:feed:*") == [b"streamrec:feed:reads"]
    site.post("news", community="news")
    site.post("today", community="baking", hours_old=1)
    first = site.fcall("away")["items"][0]
    assert (first["post_id"], first["reason"]) == ("today", "You are active in baking")
    site.recommender.maintain()
    assert json.loads(site.redis.get("streamrec:feed:away"))["items"]
    assert not site.redis.hexists("streamrec:hidden:", "away")


def test_importing_old_votes_stores_no_feeds(site):
    site.post("old", hours_old=24 * 30, community="baking")
    site.send(Vote("u", "old", 1, site.now - 29 * DAY))
    site.recommender.maintain()
    assert site.redis.keys("streamrec:feed:*") == []
    assert b"baking" in site.redis.hget("streamrec:hidden:", "u")


def test_a_vote_that_came_before_its_post_leaves_with_it(site):
    site.vote("u", "old")
    site.post("old", hours_old=24 * 80)
    site.now += 11 * DAY
    site.recommender.maintain()
    assert stored_state(site.redis)["ledger"] == {}
