"""Edges of the ledger, the feed rules and erasure, where one wrong line went unnoticed."""

from streamrec import Post, Preferences, Seen, UserErased, Vote
from streamrec.pipeline.refresh import refresh
from tests.model import stored_state, traces_of
from tests.sites import DAY, Site


def read(site, user):
    return [item["post_id"] for item in site.fcall(user)["items"]]


def test_undoing_a_vote_on_ones_own_post_leaves_it_hidden(site):
    site.post("own", author="u")
    site.post("other")
    site.vote("u", "own", "other")
    site.vote("u", "own", "other", value=0)
    assert read(site, "u") == site.ids("u") == ["other"]


def test_an_edit_that_changes_the_author_hides_the_post_from_the_new_one_alone(site):
    post = site.post("p", hours_old=1, author="first-author")
    site.send(Post("p", post.title, post.created_at, author="second", updated_at=site.now))
    assert read(site, "first-author") == site.ids("first-author") == ["p"]
    assert read(site, "second") == site.ids("second") == []


def test_a_private_post_is_in_its_communitys_hot_set_and_not_in_the_sites(site):
    site.post("private", votes=5, community="club", subscribers_only=True)
    site.post("public", community="club")
    assert site.redis.zrange("streamrec:hot", 0, -1) == [b"public"]
    assert site.redis.zrange("streamrec:hot:club", 0, -1) == [b"public", b"private"]


def test_a_posts_next_waiting_vote_keeps_its_own_place_in_the_line(redis_server):
    site = Site(redis_server.url, max_pending_votes=3)
    for user, post_id in (("a", "p"), ("b", "q"), ("c", "p"), ("d", "r"), ("e", "r")):
        site.vote(user, post_id)
    voters = {user for _, user in stored_state(site.redis)["ledger"]}
    site.close()
    assert voters == {"c", "d", "e"}


def test_a_waiting_vote_without_a_time_is_kept_from_its_arrival(site):
    site.post("old", hours_old=89 * 24)
    site.send(Vote("u", "old", 1, site.now), Vote("u", "late", 1, 0))
    site.now += 2 * DAY
    site.recommender.maintain()
    assert stored_state(site.redis)["ledger"].keys() == {("late", "u")}


def test_a_user_who_only_looked_leaves_no_trace_after_the_history_window(site):
    site.post("p")
    site.send(Seen("onlooker", ["p"], site.now))
    assert b"streamrec:seen:onlooker" in traces_of(site.redis, "onlooker")
    site.now += 91 * DAY
    site.recommender.maintain()
    assert traces_of(site.redis, "onlooker") == []


def test_a_vote_from_the_very_time_of_an_erasure_stays_erased_when_redelivered(site):
    site.post("p")
    vote = Vote("gone-1", "p", 1, site.now)
    site.send(vote, UserErased("gone-1", site.now))
    site.send(vote)
    assert site.net("p") == 0
    assert traces_of(site.redis, "gone-1") == []


def test_an_erasure_takes_what_happened_at_its_very_time(site):
    site.post("p", author="gone-1")
    site.send(Vote("gone-1", "p", 1, site.now), Seen("gone-1", ["p"], site.now))
    site.send(Preferences("gone-1", site.now, muted_words=["tea"]))
    site.send(UserErased("gone-1", site.now))
    assert traces_of(site.redis, "gone-1") == []


def test_an_erasure_that_arrives_late_spares_what_came_after_it(site):
    for name in ("before", "voted", "seen", "muted"):
        site.post(name, community=name)
    site.vote("u", "before")
    erasure = UserErased("u", site.now)
    site.vote("u", "voted")
    site.send(Seen("u", ["seen"], site.now))
    site.prefer("u", muted_communities=["muted"])
    site.send(erasure)
    assert (site.net("before"), site.net("voted")) == (0, 1)
    assert read(site, "u") == site.ids("u") == ["before"]


def test_an_earlier_erasure_does_not_undo_a_later_one(site):
    site.post("p", hours_old=1)
    site.send(UserErased("gone-1", site.now))
    site.send(UserErased("gone-1", site.now - 20))
    site.send(Vote("gone-1", "p", 1, site.now - 10))
    assert site.net("p") == 0
    assert traces_of(site.redis, "gone-1") == []


def test_no_feed_is_stored_or_published_while_its_user_is_being_erased(site, monkeypatch):
    site.post("p")
    site.post("q")
    site.vote("gone-1", "p")
    store, records = site.recommender._store.shards[0], []
    run = store.run
    with monkeypatch.context() as patch:  # the worker dies before the erasure's first step
        patch.setattr(store, "run", lambda name, *rest: name != "erase" and run(name, *rest))
        site.send(UserErased("gone-1", site.now))
    leased = refresh(site.recommender._pipeline.mirror, 50, records.extend)
    assert [user.user_id for user in leased] == ["gone-1"]
    assert records == []
    assert not site.redis.exists("streamrec:feed:gone-1")
    site.recommender.maintain()
    assert traces_of(site.redis, "gone-1") == []
