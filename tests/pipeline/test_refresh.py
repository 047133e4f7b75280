"""The outbox, with a list in place of Kafka."""

import json
from dataclasses import replace

import pytest

from streamrec import LogError, Seen, UserErased, Vote
from streamrec.pipeline.ingest import Place, ingest_from_log
from streamrec.pipeline.refresh import refresh
from streamrec.store.progress import join_log
from tests.model import traces_of


class Topic(list):
    """A site that Kafka feeds, and the values published for it."""

    def __init__(self, site):
        self.site, self.store = site, site.recommender._store
        self.store.settings = replace(self.store.settings, kafka="127.0.0.1:1")
        join_log(self.store.shards[0], {}, self.store.hashed.secret)

    def send(self, *events):
        ingest_from_log(self.store, events, Place("users", {"users:0": (0, 0)}))

    def publish(self, records):
        self.extend(value and json.loads(value)["user_id"] for _, value in records)

    def drain(self, publish=None):
        mirror = self.site.recommender._pipeline.mirror
        assert not all(refresh(mirror, 50, publish or self.publish) for _ in range(20))
        return [self.pop(0) for _ in list(self)]


@pytest.fixture
def topic(site):
    site.post("p")
    site.post("q")
    topic = Topic(site)
    topic.send(Vote("ada-1", "p", 1, site.now))
    assert topic.drain() == ["ada-1"]
    return topic


def test_an_event_just_after_an_erasure_does_not_cancel_its_tombstone(site, topic):
    topic.send(UserErased("ada-1", site.now), Seen("ada-1", ["p"], site.now + 1))
    assert topic.drain() == [None, "ada-1"]
    topic.send(Seen("ada-1", ["q"], site.now + 2))
    assert topic.drain() == ["ada-1"]


def test_a_tombstone_outlasts_a_failed_publication(site, topic):
    def fail(_):
        raise LogError("Kafka is away")

    topic.send(UserErased("ada-1", site.now), Seen("ada-1", ["p"], site.now + 1))
    with pytest.raises(LogError):
        topic.drain(fail)
    assert topic.drain() == [None, "ada-1"]


def test_an_erasure_during_a_publication_gets_its_own_tombstone(site, topic):
    def erase_meanwhile(records):
        topic.publish(records)
        topic.send(UserErased("ada-1", site.now + 2))

    topic.send(UserErased("ada-1", site.now), Seen("ada-1", ["p"], site.now + 1))
    topic.send(Seen("ada-1", ["q"], site.now + 3))
    assert topic.drain(erase_meanwhile) == [None, "ada-1"] * 2
    topic.send(UserErased("ada-1", site.now + 4))
    assert topic.drain() == [None]
    assert traces_of(site.redis, "ada-1") == []


def test_a_voters_feed_does_not_wait_for_feeds_that_have_merely_aged(site):
    def refreshed():
        return {user.user_id for user in refresh(site.recommender._pipeline.mirror, 50, len)}

    site.post("p", votes=2)
    site.recommender.maintain()
    site.now += 300
    site.vote("voter", "p")
    assert [refreshed() for _ in range(3)] == [{"voter"}, {"crowd0", "crowd1"}, set()]


def test_a_feed_is_made_again_when_the_post_of_an_early_vote_arrives(site):
    site.vote("u", "late")
    site.recommender.maintain()
    site.post("late")
    assert site.redis.zrange("streamrec:due", 0, -1) == [b"u"]


def test_an_undo_from_the_log_keeps_a_user_from_being_dormant(site):
    old = site.post("old", hours_old=200, author="u")
    site.post("new")
    site.recommender.maintain()
    site.vote("u", "old", value=0)
    site.redis.zadd("streamrec:active", {"u": old.created_at})  # as a vote from Kafka leaves it
    site.recommender.maintain()
    assert site.redis.exists("streamrec:feed:u")
